// Repeating each input channel `multiplier` times leaves a convolution with a multiplier of one.
#include <algorithm>
#include <numeric>

#include "kernels/cpu/convolution.h"

namespace tensorrill::core {
namespace {

// The input, or its gradient, with as many channels as the output.
template <class T>
class Repeated {
 public:
  Repeated(ScratchPlan<T>& scratch, const Convolution& conv)
      : size_(conv.in_pixels() * conv.in_channels),
        times_(conv.group_columns()),
        offset_(times_ == 1 ? 0 : scratch.reserve(multiply_dims(size_, times_))) {}

  const T* of(const StepContext& s, const T* in) const {
    if (times_ == 1) return in;
    T* repeated = s.scratch<T>() + offset_;
    s.parallel_for(size_, cost(), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) std::fill_n(repeated + i * times_, times_, in[i]);
    });
    return repeated;
  }

  // Where to write the gradient that `add_up` then brings to `out`.
  T* gradient_for(const StepContext& s, T* out) const { return times_ == 1 ? out : s.scratch<T>() + offset_; }

  void add_up(const StepContext& s, T* out) const {
    if (times_ == 1) return;
    const T* repeated = s.scratch<T>() + offset_;
    s.parallel_for(size_, cost(), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        out[i] = std::accumulate(repeated + i * times_, repeated + (i + 1) * times_, T{0});
      }
    });
  }

 private:
  Cost cost() const { return Cost::per_item(static_cast<double>(times_)); }

  int64_t size_;
  int64_t times_;
  int64_t offset_;
};

// Tells the scheduler the whole cost, and returns that of one of `items` equal parts.
Cost share_cost(PrepareContext& c, const Convolution& conv, int64_t items) {
  const auto lines = static_cast<double>(conv.images * conv.y.output);
  const double cycles = line_cost({conv.y, conv.x}, conv.out_channels).cycles * lines;
  c.set_cost({cycles});
  return Cost::per_item(cycles / static_cast<double>(items));
}

struct Forward {
  template <class T>
  static Step prepare(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv) {
    const Repeated<T> repeated(scratch, conv);
    const int64_t lines = conv.images * conv.y.output;
    const Cost cost = share_cost(c, conv, lines);
    const auto depthwise = simd::window_routines<T>().depthwise;
    return in_node_layout<T>(
        c, scratch, 0, [=, fused = c.epilogue()](const StepContext& s, const T* in, T* out) {
          const simd::WindowPass<T> pass = {
              conv.y, conv.x,        conv.out_channels,         repeated.of(s, in),
              out,    s.input<T>(1), bind_epilogue<T>(fused, s)};
          s.parallel_for(lines, cost, [&](int64_t begin, int64_t end) { depthwise(pass, begin, end); });
        });
  }
};

struct InputGradient {
  template <class T>
  static Step prepare(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv) {
    const Repeated<T> repeated(scratch, conv);
    const int64_t channels = conv.out_channels;
    const int64_t lines = conv.images * conv.y.input;
    const Cost cost = share_cost(c, conv, lines);
    // Without strides, this is a convolution with the taps in reverse.
    const bool reverses = conv.y.stride == 1 && conv.x.stride == 1;
    const int64_t reversed_filter = reverses ? scratch.reserve(conv.taps() * channels) : 0;
    const simd::WindowRoutines<T>& routines = simd::window_routines<T>();
    const auto routine = reverses ? routines.depthwise : routines.depthwise_input_gradient;
    return in_node_layout<T>(c, scratch, 2, [=](const StepContext& s, const T* gradient, T* out) {
      simd::WindowPass<T> pass = {conv.y,       conv.x, channels, gradient, repeated.gradient_for(s, out),
                                  s.input<T>(1)};
      if (reverses) {
        T* filter = s.scratch<T>() + reversed_filter;
        for (int64_t tap = 0; tap < conv.taps(); ++tap) {
          std::copy_n(pass.weights + tap * channels, channels, filter + (conv.taps() - 1 - tap) * channels);
        }
        pass = {reversed(conv.y), reversed(conv.x), channels, gradient, pass.out, filter};
      }
      s.parallel_for(lines, cost, [&](int64_t begin, int64_t end) { routine(pass, begin, end); });
      repeated.add_up(s, out);
    });
  }
};

struct FilterGradient {
  template <class T>
  static Step prepare(PrepareContext& c, ScratchPlan<T>& scratch, const Convolution& conv) {
    constexpr int64_t kFewestPixels = 128;
    const ChannelsLast<T> input(c, scratch, 0);
    const ChannelsLast<T> gradient(c, scratch, 2);
    const Repeated<T> repeated(scratch, conv);
    const int64_t size = c.output_shape(0).size();
    const int64_t lines = conv.images * conv.y.output;
    const int64_t slice_lines = simd::slice_size(lines, simd::ceil_div(kFewestPixels, conv.x.output), 1);
    const PartialSums<T> sums(scratch, simd::ceil_div(lines, slice_lines), size);
    const Cost cost = share_cost(c, conv, sums.slices());
    const auto correlate = simd::window_routines<T>().depthwise_filter_gradient;
    return [=](const StepContext& s) {
      const T* in = repeated.of(s, input.get(s));
      const T* out_gradient = gradient.get(s);
      s.parallel_for(sums.slices(), cost, [&](int64_t begin, int64_t end) {
        for (int64_t slice = begin; slice < end; ++slice) {
          T* out = sums.of_slice(s, slice, s.output<T>(0));
          std::fill_n(out, size, T{0});
          const simd::Range range = simd::nth_range(slice, slice_lines, lines);
          correlate({conv.y, conv.x, conv.out_channels, in, out, out_gradient}, range.begin, range.end);
        }
      });
      sums.add_up(s, s.output<T>(0));
    };
  }
};

}  // namespace

void add_depthwise_kernels(KernelTable& table) {
  table.add("DepthwiseConv2dNative", widening<prepare_convolution<Forward, Computes::kOutput>>);
  table.add("DepthwiseConv2dNativeBackpropInput",
            widening<prepare_convolution<InputGradient, Computes::kInputGradient>>);
  table.add("DepthwiseConv2dNativeBackpropFilter",
            widening<prepare_convolution<FilterGradient, Computes::kFilterGradient>>);
}

}  // namespace tensorrill::core
