#pragma once

#include "graph/infer_context.h"

// Follows arithmetic on sizes while a graph is built, so that `reshape(x, [-1, h * w])` has a static shape.
namespace tensorrill::core {

// The rule of Add, Sub, Mul, FloorDiv, FloorMod, Maximum and Minimum.
void infer_size_arithmetic(InferContext& c);
// For Prod, once its output's shape is set.
void trace_product(InferContext& c);

}  // namespace tensorrill::core
