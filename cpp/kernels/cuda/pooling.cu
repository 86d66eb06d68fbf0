// Pools. Each input element gathers its own gradient, so overlapping windows need no atomic additions.

#include <limits>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/windows.cuh"

namespace tensorrill::core::cuda {
namespace {

using Kind = gpu::Pool::Kind;

// Padding does not count towards an average.
template <class T>
__device__ T window_size(const Sliding& sliding, const Pixel& out) {
  const Range zs = sliding.z.taps_inside(out.z);
  const Range ys = sliding.y.taps_inside(out.y);
  const Range xs = sliding.x.taps_inside(out.x);
  return static_cast<T>((zs.end - zs.begin) * (ys.end - ys.begin) * (xs.end - xs.begin));
}

template <class T>
void launch_pool(cudaStream_t stream, const gpu::Pool& pool, Arrays arrays) {
  const Sliding sliding(pool.windows);
  const bool is_max = pool.kind == Kind::kMax;
  const T* in = arrays.get<T>(0);
  T* out = arrays.get<T>(1);
  for_each(stream, sliding.output.size(), [=] __device__(int64_t i) {
    int64_t channel = 0;
    const Pixel at = sliding.output.locate(i, channel);
    T pooled = is_max ? std::numeric_limits<T>::lowest() : 0;
    sliding.for_each_input(at, [&](const Pixel& pixel, int64_t) {
      const T x = in[sliding.input.offset(pixel, channel)];
      pooled = is_max ? (x > pooled ? x : pooled) : pooled + x;  // NaN never wins, as in TensorFlow.
    });
    out[i] = is_max ? pooled : pooled / window_size<T>(sliding, at);
  });
}

template <class T>
void launch_max_gradient(cudaStream_t stream, const gpu::Pool& pool, Arrays arrays) {
  const Sliding sliding(pool.windows);
  const T* in = arrays.get<T>(0);
  const T* gradient = arrays.get<T>(1);
  T* out = arrays.get<T>(2);
  int* winners = arrays.last<int>();  // The tap of each window's first maximum.
  for_each(stream, sliding.output.size(), [=] __device__(int64_t i) {
    int64_t channel = 0;
    const Pixel at = sliding.output.locate(i, channel);
    T largest = 0;
    int winner = -1;
    sliding.for_each_input(at, [&](const Pixel& pixel, int64_t tap) {
      const T x = in[sliding.input.offset(pixel, channel)];
      if (winner >= 0 && !(x > largest)) return;
      largest = x;
      winner = static_cast<int>(tap);
    });
    winners[i] = winner;
  });
  for_each(stream, sliding.input.size(), [=] __device__(int64_t i) {
    int64_t channel = 0;
    const Pixel at = sliding.input.locate(i, channel);
    T sum = 0;
    sliding.for_each_output(at, [&](const Pixel& pixel, int64_t tap) {
      const int64_t window = sliding.output.offset(pixel, channel);
      if (winners[window] == tap) sum += gradient[window];
    });
    out[i] = sum;
  });
}

template <class T>
void launch_average_gradient(cudaStream_t stream, const gpu::Pool& pool, Arrays arrays) {
  const Sliding sliding(pool.windows);
  const T* gradient = arrays.get<T>(0);
  T* out = arrays.get<T>(1);
  for_each(stream, sliding.input.size(), [=] __device__(int64_t i) {
    int64_t channel = 0;
    const Pixel at = sliding.input.locate(i, channel);
    T sum = 0;
    sliding.for_each_output(at, [&](const Pixel& pixel, int64_t) {
      sum += gradient[sliding.output.offset(pixel, channel)] / window_size<T>(sliding, pixel);
    });
    out[i] = sum;
  });
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::Pool& pool) {
  int taps = 1;  // A winner must fit in an `int`.
  for (const simd::WindowAxis& axis : pool.windows.axes) taps = to_int(taps * axis.taps);
  return dispatch<float, double>(pool.dtype, [&]<class T>() {
    if (pool.kind == Kind::kMaxGradient) {
      return routine_of(std::bind_front(launch_max_gradient<T>, context.stream, pool),
                        Sliding(pool.windows).output.size() * sizeof(int));
    }
    const auto launch = pool.kind == Kind::kAverageGradient ? launch_average_gradient<T> : launch_pool<T>;
    return routine_of(std::bind_front(launch, context.stream, pool));
  });
}

}  // namespace tensorrill::core::cuda
