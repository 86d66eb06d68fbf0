#pragma once

#include "kernels/cpu/products.h"
#include "ops/window.h"
#include "simd/blocks.h"

namespace tensorrill::core {

// Computes output 0 from one input, both with their channels last.
template <class T>
using ImageStep = std::function<void(const StepContext&, const T* in, T* out)>;

// An input's images or volumes with their channels last: in place, or else transposed into scratch memory.
template <class T>
class ChannelsLast {
 public:
  ChannelsLast(const PrepareContext& c, ScratchPlan<T>& scratch, int input)
      : input_(input),
        shape_(c.input_shape(input)),
        offset_(channels_first(c) ? scratch.reserve(shape_.size()) : -1) {}

  const T* get(const StepContext& s) const {
    if (offset_ < 0) return s.input<T>(input_);
    T* transposed = s.scratch<T>() + offset_;
    transpose_matrices(s, s.input<T>(input_), shape_[0], shape_[1], shape_.size(2, shape_.rank()),
                       transposed);
    return transposed;
  }

 private:
  int input_;
  Shape shape_;
  int64_t offset_;
};

// Makes a step of `kernel`. If the node's channels come first, it transposes them on the way in and out.
template <class T>
Step in_node_layout(const PrepareContext& c, ScratchPlan<T>& scratch, int input, ImageStep<T> kernel) {
  if (!channels_first(c)) {
    return [input, kernel = std::move(kernel)](const StepContext& s) {
      kernel(s, s.input<T>(input), s.output<T>(0));
    };
  }
  const ChannelsLast<T> in(c, scratch, input);
  const Shape& to = c.output_shape(0);
  const int64_t out = scratch.reserve(to.size());
  return [=, kernel = std::move(kernel)](const StepContext& s) {
    kernel(s, in.get(s), s.scratch<T>() + out);
    transpose_matrices(s, s.scratch<T>() + out, to[0], to.size(2, to.rank()), to[1], s.output<T>(0));
  };
}

// The cycles that a depthwise convolution or a pool spends on one line of its output.
inline Cost line_cost(const Window& window, int64_t channels) {
  const auto taps = [](const simd::WindowAxis& axis) {
    return static_cast<double>(std::min(axis.taps, axis.input));
  };
  const int64_t vectors = window.x.output * simd::ceil_div(channels, 12);
  return {(taps(window.y) * taps(window.x) + 8) * static_cast<double>(vectors)};
}

}  // namespace tensorrill::core
