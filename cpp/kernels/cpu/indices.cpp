#include "kernels/cpu/indices.h"

#include <algorithm>

#include "kernels/cpu/strided_copy.h"

namespace tensorrill::core {
namespace {

// "[1,0]" for an element of a matrix, and nothing for a scalar's.
std::string position_text(const Shape& shape, int64_t element) {
  if (shape.rank() == 0) return "";
  Dims position = shape.strides();
  for (int64_t& entry : position) {
    const int64_t stride = std::exchange(entry, element / entry);
    element %= stride;
  }
  return to_text(Shape(position));
}

}  // namespace

void request_index_scratch(PrepareContext& c, int input) {
  c.request_scratch(index_scratch_bytes(c.input_shape(input)));
}

size_t index_scratch_bytes(const Shape& indices) {
  // Coordinates along no axes have no elements, but each still names a row.
  const int64_t count = indices.rank() > 0 && indices.back() == 0 ? indices.outer_size() : indices.size();
  return multiply_dims(count, sizeof(int64_t));
}

std::span<int64_t> read_indices(const StepContext& s, int input) {
  const Tensor& indices = s.input_tensor(input);
  const std::span wide(s.scratch<int64_t>(), indices.size());
  if (indices.dtype() == DType::kInt32) {
    std::copy_n(indices.data<int32_t>(), wide.size(), wide.begin());
  } else {
    convert(indices.dtype(), indices.data(), DType::kInt64, wide.data(), std::ssize(wide));
  }
  return wide;
}

std::span<int64_t> read_indices_below(const StepContext& s, int input, int64_t limit, std::string_view name) {
  const std::span<int64_t> indices = read_indices(s, input);
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    if (indices[i] < 0 || indices[i] >= limit) {
      fail(Code::kInvalidArgument, "{}{} = {} is not in [0, {})", name,
           position_text(s.input_tensor(input).shape(), i), indices[i], limit);
    }
  }
  return indices;
}

std::span<int64_t> read_coordinates(const StepContext& s, int input, const Shape& shape) {
  const Shape& layout = s.input_tensor(input).shape();
  const int64_t count = layout.outer_size();
  const int64_t depth = layout.back();
  int64_t* rows = read_indices(s, input).data();
  for (int64_t i = 0; i < count; ++i) {
    const std::span<const int64_t> coordinates(rows + i * depth, depth);
    int64_t row = 0;
    for (int axis = 0; axis < depth; ++axis) {
      if (coordinates[axis] < 0 || coordinates[axis] >= shape[axis]) {
        fail(Code::kInvalidArgument, "indices{} = [{}] does not index into shape {}",
             position_text(layout.slice(0, layout.rank() - 1), i), join(coordinates, ", "), shape);
      }
      row = row * shape[axis] + coordinates[axis];
    }
    rows[i] = row;
  }
  return {rows, static_cast<size_t>(count)};
}

std::span<int64_t> read_segment_ids(const StepContext& s, int64_t segments) {
  const std::span<int64_t> ids = read_indices(s, 1);
  for (int64_t i = 0; i < std::ssize(ids); ++i) {
    if (ids[i] < segments) continue;
    fail(Code::kInvalidArgument, "segment_ids[{}] = {} is out of range [0, {})", i, ids[i], segments);
  }
  return ids;
}

std::span<int64_t> read_labels(const StepContext& s, int64_t classes) {
  const std::span<int64_t> labels = read_indices(s, 1);
  for (int64_t i = 0; i < std::ssize(labels); ++i) {
    if (labels[i] >= 0 && labels[i] < classes) continue;
    fail(Code::kInvalidArgument,
         "Received a label value of {} which is outside the valid range of [0, {}). It is labels[{}].",
         labels[i], classes, i);
  }
  return labels;
}

ScatterIndices::ScatterIndices(const PrepareContext& c) : rows(c.input_shape(1)) {
  if (!c.op().name.starts_with("ResourceScatterNd") || rows.rank() == 0) return;
  depth = rows.back();
  rows.dims().pop_back();
}

std::span<int64_t> ScatterIndices::read(const StepContext& s, const Shape& variable) const {
  if (depth < 1 || depth > variable.rank()) {
    fail(Code::kInvalidArgument, "Cannot index {} dimensions of a variable with shape {}", depth, variable);
  }
  const Shape expected = concatenate(rows, variable.slice(static_cast<int>(depth)));
  if (const Shape& updates = s.input_tensor(2).shape(); updates.rank() > 0 && updates != expected) {
    fail(Code::kInvalidArgument,
         "Must have updates.shape = {} or updates.shape = [], got updates.shape {}, indices.shape {}, "
         "params.shape {}",
         expected, updates, s.input_tensor(1).shape(), variable);
  }
  const std::span<int64_t> indices = read_indices(s, 1);
  const std::span<int64_t> slices = indices.first(rows.size());
  for (int64_t row = 0; row < std::ssize(slices); ++row) {
    int64_t slice = 0;
    for (int axis = 0; axis < depth; ++axis) {
      const int64_t index = indices[row * depth + axis];
      if (index < 0 || index >= variable[axis]) {
        fail(Code::kInvalidArgument, "indices[{}] = {} is not in [0, {})", row, index, variable[axis]);
      }
      slice = slice * variable[axis] + index;
    }
    slices[row] = slice;
  }
  return slices;
}

void output_rows(const StepContext& s, int output, const Tensor& source, std::span<const int64_t> rows,
                 const Shape& row) {
  const RowGather gather(source.dtype(), row.size());
  gather(source.data(), rows.data(), std::ssize(rows),
         s.allocate_output(output, concatenate({std::ssize(rows)}, row)));
}

}  // namespace tensorrill::core
