// Depthwise convolutions, which cuDNN would treat as one small convolution for each channel.

#include "kernels/cuda/reduction.cuh"
#include "kernels/cuda/windows.cuh"

namespace tensorrill::core::cuda {
namespace {

using Pass = gpu::ConvolutionPass;

template <class T>
void launch_forward(cudaStream_t stream, const gpu::Windows& windows, Arrays arrays) {
  const Sliding sliding(windows);
  const int64_t channels = windows.out_channels;
  const Divisor multiplier(channels / windows.in_channels);
  const T* in = arrays.get<T>(0);
  const T* filter = arrays.get<T>(1);
  T* out = arrays.get<T>(2);
  for_each(stream, sliding.output.size(), [=] __device__(int64_t i) {
    int64_t channel = 0;
    const Pixel at = sliding.output.locate(i, channel);
    const int64_t source = multiplier.quotient(channel);
    T sum = 0;
    sliding.for_each_input(at, [&](const Pixel& pixel, int64_t tap) {
      sum += in[sliding.input.offset(pixel, source)] * filter[tap * channels + channel];
    });
    out[i] = sum;
  });
}

template <class T>
void launch_input_gradient(cudaStream_t stream, const gpu::Windows& windows, Arrays arrays) {
  const Sliding sliding(windows);
  const int64_t channels = windows.out_channels;
  const int64_t multiplier = channels / windows.in_channels;
  const T* filter = arrays.get<T>(0);
  const T* gradient = arrays.get<T>(1);
  T* out = arrays.get<T>(2);
  for_each(stream, sliding.input.size(), [=] __device__(int64_t i) {
    int64_t source = 0;
    const Pixel at = sliding.input.locate(i, source);
    T sum = 0;
    sliding.for_each_output(at, [&](const Pixel& pixel, int64_t tap) {
      for (int64_t channel = source * multiplier; channel < (source + 1) * multiplier; ++channel) {
        sum += gradient[sliding.output.offset(pixel, channel)] * filter[tap * channels + channel];
      }
    });
    out[i] = sum;
  });
}

template <class T>
RoutinePointer filter_gradient(cudaStream_t stream, const gpu::Windows& windows) {
  const Sliding sliding(windows);
  const Divisor channels(windows.out_channels);
  const Divisor multiplier(windows.out_channels / windows.in_channels);
  const Divisor width(windows.axes[2].taps);
  const int64_t weights = windows.axes[1].taps * width.value() * channels.value();
  const Reduction<T> reduction(weights, sliding.output.pixels(), !windows.channels_first);
  const auto launch = [=](Arrays arrays) {
    const T* in = arrays.get<T>(0);
    const T* gradient = arrays.get<T>(1);
    T* out = arrays.get<T>(2);
    reduction.launch(
        stream, arrays.last(), T{0}, Plus(),
        [=] __device__(int64_t weight, int64_t n) {
          const int64_t channel = channels.peel(weight);
          const int64_t column = width.peel(weight);
          const Pixel at = sliding.output.pixel(n);
          const Pixel read = {at.image, 0, sliding.y.input_at(at.y, weight),
                              sliding.x.input_at(at.x, column)};
          if (!sliding.y.contains(read.y) || !sliding.x.contains(read.x)) return T{0};
          return in[sliding.input.offset(read, multiplier.quotient(channel))] *
                 gradient[sliding.output.offset(at, channel)];
        },
        [=] __device__(int64_t weight, T sum) { out[weight] = sum; });
  };
  return routine_of(launch, reduction.workspace_bytes());
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::Depthwise& depthwise) {
  return dispatch<float, double>(depthwise.dtype, [&]<class T>() {
    if (depthwise.pass == Pass::kFilterGradient) return filter_gradient<T>(context.stream, depthwise.windows);
    const auto launch = depthwise.pass == Pass::kForward ? launch_forward<T> : launch_input_gradient<T>;
    return routine_of(std::bind_front(launch, context.stream, depthwise.windows));
  });
}

}  // namespace tensorrill::core::cuda
