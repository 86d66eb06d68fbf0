#pragma once

#include "graph/infer_context.h"

namespace tensorrill::core {

inline constexpr std::string_view kStridedSliceAttrs =
    "T: type; Index: index; begin_mask: int = 0; end_mask: int = 0; ellipsis_mask: int = 0; "
    "new_axis_mask: int = 0; shrink_axis_mask: int = 0";

// What a StridedSlice reads along each axis of its input, and the shape in which it presents that.
struct ResolvedSlice {
  // An entry of `begin` that picks one position along an axis.
  struct Index {
    int entry;
    int axis;
  };

  Dims starts;
  Dims steps;
  Dims counts;
  Shape shape;
  SmallVector<Index, 2> indexed = {};
};

// Counts a negative index from the end, and fails if it is out of bounds.
int64_t checked_index(int64_t index, int64_t dim, int axis);

// Whether each entry of a StridedSlice is a single index or has no bounds, as in `x[:, t]`. Then the shape
// does not depend on `begin`, which in a loop changes all the time.
bool only_indexes(const Attrs& attrs, int64_t entries);

// The masks come from `attrs`. Without `begin` or `end`, only counts and dimensions mean anything, and those
// that depend on the missing values are unknown.
ResolvedSlice resolve_strided_slice(const Shape& input, const Attrs& attrs, const Tensor* begin,
                                    const Tensor* end, const Tensor& strides);

}  // namespace tensorrill::core
