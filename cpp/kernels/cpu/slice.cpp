// Kernels that take a box out of a tensor.

#include "ops/slice.h"

#include "kernels/cpu/families.h"
#include "kernels/cpu/moves.h"

namespace tensorrill {
namespace {

Step prepare_slice(PrepareContext& c) {
  const std::vector<int64_t> starts = c.input_value(1).ints();
  BoxLayout from = row_major(c.input_shape(0));
  for (size_t axis = 0; axis < starts.size(); ++axis) from.offset += starts[axis] * from.strides[axis];
  return prepare_copy(c, c.output_shape(0).dims(), from);
}

Step prepare_strided_slice(PrepareContext& c) {
  const ResolvedSlice slice = resolve_strided_slice(c.input_shape(0), c.attrs(), &c.input_value(1),
                                                    &c.input_value(2), c.input_value(3));
  BoxLayout from = row_major(c.input_shape(0));
  for (size_t axis = 0; axis < slice.starts.size(); ++axis) {
    from.offset += slice.starts[axis] * from.strides[axis];
    from.strides[axis] *= slice.steps[axis];
  }
  return prepare_copy(c, slice.counts, from);
}

}  // namespace

void add_slice_kernels(KernelTable& table) {
  table.add("Slice", prepare_slice);
  table.add("StridedSlice", prepare_strided_slice);
}

}  // namespace tensorrill
