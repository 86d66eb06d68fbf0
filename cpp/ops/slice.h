#pragma once

#include "graph/infer_context.h"

namespace tensorrill {

inline constexpr std::string_view kStridedSliceAttrs =
    "T: type; Index: index; begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; "
    "new_axis_mask: int = 0; shrink_axis_mask: int = 0";

// What a StridedSlice reads along each axis of its input, and the shape in which it presents that.
struct ResolvedSlice {
  Dims starts;
  Dims steps;
  Dims counts;
  Shape shape;
};

// The masks come from `attrs`. Without `begin` or `end`, only counts and dimensions mean anything, and those
// that depend on the missing values are unknown.
ResolvedSlice resolve_strided_slice(const Shape& input, const Attrs& attrs, const Tensor* begin,
                                    const Tensor* end, const Tensor& strides);

}  // namespace tensorrill
