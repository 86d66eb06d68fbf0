#include "kernels/geometry.h"

#include <algorithm>

namespace tensorrill::core {

std::optional<Column> column_operand(const PrepareContext& c) {
  const auto column = [&](int input, int rank) {
    Shape shape = c.input_shape(input);
    shape.dims().resize(rank, 1);
    return Column{input, shape};
  };
  const int rank = c.output_shape(0).rank();
  if (c.op().name == "Select" && c.input_shape(0).rank() == 1) return column(0, rank);
  const auto* layout = c.attrs().find<std::string>("data_format");
  if (layout != nullptr && *layout == "NCHW") return column(1, rank - 1);
  return std::nullopt;
}

void allow_overwriting_inputs(PrepareContext& c) {
  if (!is_plain(c.output_dtype(0))) return;
  for (int i = 0; i < c.num_inputs(); ++i) {
    const bool is_alike = c.input_dtype(i) == c.output_dtype(0) && c.input_shape(i) == c.output_shape(0);
    if (is_alike && c.constant(i) == nullptr) c.allow_in_place(i);
  }
}

SmallVector<bool, 8> reduced_axes(const PrepareContext& c) {
  const int rank = c.input_shape(0).rank();
  SmallVector<bool, 8> is_reduced(rank);
  if (c.op().name == "BiasAddGrad") {
    std::ranges::fill(is_reduced, true);
    is_reduced[c.attr<std::string>("data_format") == "NCHW" ? 1 : rank - 1] = false;
  } else {
    for (const int64_t axis : c.input_value(1).ints()) is_reduced[normalize_axis(axis, rank)] = true;
  }
  return is_reduced;
}

Convolution convolution_of(const PrepareContext& c, Computes computes) {
  const Shape& input = computes == Computes::kInputGradient ? c.output_shape(0) : c.input_shape(0);
  const Shape& filter = computes == Computes::kFilterGradient ? c.output_shape(0) : c.input_shape(1);
  return describe_convolution(c, input, filter);
}

Pooling pooling_of(const PrepareContext& c, const Shape& input) {
  const auto sizes = [&](std::string_view name, int from_end) {
    const auto* attr = c.attrs().find<std::vector<int64_t>>(name);
    return attr != nullptr ? *attr : c.input_value(c.num_inputs() - from_end).ints();
  };
  return describe_pooling(c, input, sizes("ksize", 2), sizes("strides", 1));
}

Gathering::Gathering(const PrepareContext& c) {
  const Shape& params = c.input_shape(0);
  const Shape& indices = c.input_shape(1);
  const int axis = c.num_inputs() > 2 ? normalize_axis(c.input_value(2).as_int(), params.rank()) : 0;
  const int batch_dims = params.rank() + indices.rank() - 1 - c.output_shape(0).rank();
  entries = params.size(0, batch_dims);
  tables = params.size(batch_dims, axis);
  limit = params[axis];
  picks = indices.size(batch_dims, indices.rank());
  width = params.size(axis + 1, params.rank());
}

}  // namespace tensorrill::core
