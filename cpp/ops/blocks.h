#pragma once

#include "graph/infer_context.h"

namespace tensorrill::core {

// How ExtractImagePatches walks along the rows or the columns of an image.
struct PatchAxis {
  int64_t size;
  int64_t stride;
  int64_t rate;
  int64_t count = kUnknown;
  int64_t padding = 0;  // Before the first pixel.
};

PatchAxis patch_axis(const NodeContext& c, int axis, int64_t dim);

}  // namespace tensorrill::core
