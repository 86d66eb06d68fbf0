#pragma once

#include "ops/window.h"

namespace tensorrill {

// A pool as a window over `image`. Pooling across channels sees each pixel as an image one line high.
struct Pooling {
  ImageShape image;
  Window window;
  Shape output;
};

Pooling describe_pooling(const NodeContext& c, const Shape& input, std::span<const int64_t> ksize,
                         std::span<const int64_t> strides, bool running = true);

}  // namespace tensorrill
