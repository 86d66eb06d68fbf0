#pragma once

#include "kernels/cpu/products.h"
#include "ops/window.h"
#include "simd/blocks.h"

namespace tensorrill {

// Computes output 0 from one input, both as NHWC images.
template <class T>
using ImageStep = std::function<void(const StepContext&, const T* in, T* out)>;

// Makes a step of `kernel`. If the node's images are NCHW, it transposes them on the way in and out.
template <class T>
Step in_node_layout(const PrepareContext& c, ScratchPlan<T>& scratch, int input, ImageStep<T> kernel) {
  if (!channels_first(c)) {
    return [input, kernel = std::move(kernel)](const StepContext& s) {
      kernel(s, s.input<T>(input), s.output<T>(0));
    };
  }
  const Shape& from = c.input_shape(input);
  const Shape& to = c.output_shape(0);
  const int64_t in = scratch.reserve(from.size());
  const int64_t out = scratch.reserve(to.size());
  return [=, kernel = std::move(kernel)](const StepContext& s) {
    transpose_matrices(s, s.input<T>(input), from[0], from[1], from.size(2, 4), s.scratch<T>() + in);
    kernel(s, s.scratch<T>() + in, s.scratch<T>() + out);
    transpose_matrices(s, s.scratch<T>() + out, to[0], to.size(2, 4), to[1], s.output<T>(0));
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

}  // namespace tensorrill
