#pragma once

#include "ops/window.h"

namespace tensorrill::core {

// The sizes of a convolution, which its two gradients share. Images are volumes that are one pixel deep.
struct Convolution {
  int64_t images;
  simd::WindowAxis z;
  simd::WindowAxis y;
  simd::WindowAxis x;
  int64_t in_channels;
  int64_t out_channels;
  int64_t group_depth;  // The input channels that one output channel reads.

  int64_t groups() const { return in_channels / group_depth; }
  int64_t group_columns() const { return out_channels / groups(); }
  int64_t taps() const { return z.taps * y.taps * x.taps; }
  int64_t in_pixels() const { return images * z.input * y.input * x.input; }
  int64_t out_pixels() const { return images * z.output * y.output * x.output; }
};

// Checks the node's attributes against the shapes of the convolution's input and filter, whose ranks are
// known. While a graph is built, sizes may be unknown.
Convolution describe_convolution(const NodeContext& c, const Shape& input, const Shape& filter,
                                 bool running = true);

}  // namespace tensorrill::core
