// Kernels that take a box out of a tensor, or write one into zeros or a variable.

#include "ops/slice.h"

#include <algorithm>

#include "device/device.h"
#include "device/variable.h"
#include "kernels/cpu/moves.h"

namespace tensorrill::core {
namespace {

Step prepare_slice(PrepareContext& c) {
  const std::vector<int64_t> starts = c.input_value(1).ints();
  BoxLayout from = row_major(c.input_shape(0));
  for (size_t axis = 0; axis < starts.size(); ++axis) from.offset += starts[axis] * from.strides[axis];
  return prepare_copy(c, c.output_shape(0).dims(), from);
}

BoxLayout layout_of(const ResolvedSlice& slice, const Shape& whole) {
  BoxLayout layout = row_major(whole);
  for (size_t axis = 0; axis < slice.starts.size(); ++axis) {
    layout.offset += slice.starts[axis] * layout.strides[axis];
    layout.strides[axis] *= slice.steps[axis];
  }
  return layout;
}

// One step serves all positions.
Step prepare_moving_index(PrepareContext& c) {
  const Shape& whole = c.input_shape(0);
  const ResolvedSlice slice = resolve_strided_slice(whole, c.attrs(), nullptr, nullptr, c.input_value(3));
  const DType dtype = c.input_dtype(0);
  std::optional<StridedCopy> box;
  if (slice.shape.size() > 0)
    box.emplace(dtype, slice.counts, layout_of(slice, whole), row_major(slice.counts));
  c.set_cost({20 + static_cast<double>(slice.shape.size())});
  return [=, strides = whole.strides(), is_wide = c.input_dtype(1) == DType::kInt64](const StepContext& s) {
    int64_t offset = 0;
    for (const auto [entry, axis] : slice.indexed) {
      const int64_t index = is_wide ? s.input<int64_t>(1)[entry] : s.input<int32_t>(1)[entry];
      offset += checked_index(index, whole[axis], axis) * strides[axis];
    }
    if (box) box->copy(s.input(0) + offset * size_of(dtype), s.output(0));
  };
}

Step prepare_strided_slice(PrepareContext& c) {
  if (c.constant(1) == nullptr && c.device().gpu == nullptr && only_indexes(c.attrs(), c.input_shape(3)[0]))
    return prepare_moving_index(c);
  const ResolvedSlice slice = resolve_strided_slice(c.input_shape(0), c.attrs(), &c.input_value(1),
                                                    &c.input_value(2), c.input_value(3));
  return prepare_copy(c, slice.counts, layout_of(slice, c.input_shape(0)));
}

Step prepare_strided_slice_grad(PrepareContext& c) {
  constexpr int kPart = 4;
  const Shape& whole = c.output_shape(0);
  const ResolvedSlice slice =
      resolve_strided_slice(whole, c.attrs(), &c.input_value(1), &c.input_value(2), c.input_value(3));
  const Shape part(slice.counts);
  if (part.size() > 0 && std::ranges::all_of(slice.steps, [](int64_t step) { return step == 1; })) {
    SampleGrid window;
    for (int axis = 0; axis < whole.rank(); ++axis) window.push_back({-slice.starts[axis], 1, whole[axis]});
    Moves moves(c);
    copy_window(moves, window, part, Moves::kZero, row_major(whole), kPart);
    return moves.finish();
  }
  Step clear = prepare_copy(c, {whole.size()}, {.strides = {0}}, Moves::kZero);
  if (part.size() == 0) return clear;
  Moves moves(c);
  moves.copy(slice.counts, kPart, row_major(part), 0, layout_of(slice, whole));
  Step copy = moves.finish();
  if (part.size() == whole.size()) return copy;
  return [clear = std::move(clear), copy = std::move(copy)](const StepContext& s) {
    clear(s);
    copy(s);
  };
}

// The slice is resolved in the step, since a variable's shape is certain only under its lock.
Step prepare_slice_assign(PrepareContext& c) {
  const Shape& bounds = c.input_shape(1);
  if (bounds.rank() != 1 || c.input_shape(2) != bounds || c.input_shape(3) != bounds) {
    fail(Code::kInvalidArgument, "Expected begin, end, and strides to be 1D equal size tensors");
  }
  return [masks = c.attrs()](const StepContext& s) {
    const Tensor& value = s.input_tensor(4);
    Variable::from_handle(s.input_tensor(0)).update(value.dtype(), [&](Tensor& whole) {
      const ResolvedSlice slice = resolve_strided_slice(whole.shape(), masks, &s.input_tensor(1),
                                                        &s.input_tensor(2), s.input_tensor(3));
      if (slice.shape.size() == 0) return;
      if (slice.shape != value.shape()) {
        fail(Code::kUnimplemented, "sliced l-value shape {} does not match r-value shape {}", slice.shape,
             value.shape());
      }
      StridedCopy(value.dtype(), slice.counts, row_major(Shape(slice.counts)),
                  layout_of(slice, whole.shape()))
          .copy(value.data(), whole.data());
    });
  };
}

}  // namespace

void add_slice_kernels(KernelTable& table) {
  table.add("Slice", prepare_slice);
  table.add("StridedSlice", prepare_strided_slice);
  table.add("StridedSliceGrad", prepare_strided_slice_grad);
  table.add("ResourceStridedSliceAssign", prepare_slice_assign);
}

}  // namespace tensorrill::core
