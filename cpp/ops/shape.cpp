// Ops that report a shape, or give the same elements another one.

#include <algorithm>
#include <limits>

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void set_sizes(InferContext& c, int output, const Dims& sizes) {
  PartialInts ints;
  for (const int64_t size : sizes) {
    if (c.output_dtype(output) == DType::kInt32 && size > std::numeric_limits<int32_t>::max()) {
      if (!c.running()) return;
      fail(Code::kInvalidArgument, "Size {} does not fit in int32; use out_type=int64", size);
    }
    ints.push_back(size == kUnknown ? std::nullopt : std::optional(size));
  }
  c.set_output_ints(output, std::move(ints));
}

void infer_shape(InferContext& c) {
  for (int i = 0; i < c.num_inputs(); ++i) {
    const Shape& shape = c.input_shape(i);
    c.set_output(i, {shape.rank()});
    if (shape.has_rank()) set_sizes(c, i, shape.dims());
  }
}

void infer_size(InferContext& c) {
  c.set_output(0, {});
  set_sizes(c, 0, {c.input_shape(0).size()});
}

void infer_rank(InferContext& c) {
  c.set_output(0, {});
  set_sizes(c, 0, {c.input_shape(0).rank()});
}

void set_reshaped(InferContext& c, Shape shape) {
  const bool is_vector = shape.rank() <= 1;
  c.set_output(0, std::move(shape));
  if (auto ints = c.trace_ints(0); ints && is_vector) c.set_output_ints(0, std::move(*ints));
}

int64_t product_of_positive(const Shape& shape) {
  int64_t product = 1;
  for (const int64_t dim : shape.dims()) product *= std::max<int64_t>(dim, 1);
  return product;
}

void check_multiple(int64_t size, int64_t factor) {
  if (size % factor != 0)
    fail(Code::kInvalidArgument, "Dimension size must be evenly divisible by {} but is {}", factor, size);
}

// The one dimension that `shape` leaves open, given the input's size.
int64_t missing_dimension(const InferContext& c, const Shape& shape) {
  const Shape& input = c.input_shape(0);
  const bool has_zero = shape.dims().contains(0);
  if (has_zero && !c.running()) return kUnknown;
  // Zeros on both sides cancel, so [0, 3] reshaped to [0, -1] stays [0, 3].
  const int64_t size = has_zero ? product_of_positive(input) : input.size();
  const int64_t known = product_of_positive(shape);
  if (size % known == 0 || has_zero) return size / known;
  if (!c.running()) check_multiple(size, known);
  fail(Code::kInvalidArgument,
       "Input to reshape is a tensor with {} values, but the requested shape requires a multiple of {}", size,
       known);
}

void infer_reshape(InferContext& c) {
  const std::optional<PartialInts> sizes = c.input_ints(1);
  if (!sizes) return;
  Shape shape;
  for (const std::optional<int64_t>& size : *sizes) shape.dims().push_back(size.value_or(kUnknown));
  shape.validate();
  const Shape& input = c.input_shape(0);
  const auto open = std::ranges::count(shape.dims(), kUnknown);
  if (open > 1 && c.running())
    fail(Code::kInvalidArgument, "Only one input size may be -1, but the shape is {}", shape);
  if (open == 1 && input.is_defined()) {
    *std::ranges::find(shape.dims(), kUnknown) = missing_dimension(c, shape);
  }
  if (shape.is_defined() && std::ranges::count(input.dims(), kUnknown) == 1) {
    check_multiple(shape.size(), product_of_positive(input));
  }
  if (shape.is_defined() && input.is_defined() && shape.size() != input.size()) {
    if (c.running()) {
      fail(Code::kInvalidArgument,
           "Input to reshape is a tensor with {} values, but the requested shape has {}", input.size(),
           shape.size());
    }
    fail(Code::kInvalidArgument, "Cannot reshape a tensor with {} elements to shape {} ({} elements)",
         input.size(), shape, shape.size());
  }
  set_reshaped(c, std::move(shape));
}

void infer_quantized_reshape(InferContext& c) {
  infer_reshape(c);
  c.set_output(1, c.input_with_rank(2, 0));
  c.set_output(2, c.input_with_rank(3, 0));
}

void infer_expand_dims(InferContext& c) {
  if (!compatible(c.input_shape(1).size(), 1))
    fail(Code::kInvalidArgument, "'dim' input must be a tensor with a single value");
  const std::optional<int64_t> axis = c.input_int(1);
  Shape shape = c.input_shape(0);
  if (!axis || !shape.has_rank()) return;
  shape.dims().insert(normalize_axis(*axis, shape.rank() + 1), 1);
  set_reshaped(c, std::move(shape));
}

void infer_squeeze(InferContext& c) {
  const Shape& input = c.input_shape(0);
  if (!input.has_rank()) return;
  Dims axes;
  for (const int64_t axis : c.attr<std::vector<int64_t>>("squeeze_dims")) {
    axes.push_back(normalize_axis(axis, input.rank()));
  }
  if (axes.empty() && !input.is_defined()) return;
  Shape shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (axes.empty() ? input[axis] != 1 : !axes.contains(axis)) {
      shape.dims().push_back(input[axis]);
    } else if (!compatible(input[axis], 1)) {
      fail(Code::kInvalidArgument, "Can not squeeze dim[{}], expected a dimension of 1, got {}", axis,
           input[axis]);
    }
  }
  set_reshaped(c, std::move(shape));
}

void infer_ensure_shape(InferContext& c) {
  const auto& expected = c.attr<Shape>("shape");
  if (c.running() && !compatible(c.input_shape(0), expected)) {
    fail(Code::kInvalidArgument, "Shape of tensor {} is not compatible with expected shape {}.",
         c.input_shape(0), expected);
  }
  c.set_output(0, merge(c.input_shape(0), expected));
}

void infer_bitcast(InferContext& c) {
  const DType from = c.input_dtype(0);
  const DType to = c.output_dtype(0);
  Shape shape = c.input_shape(0);
  if (!shape.has_rank()) return;
  const auto from_size = static_cast<int64_t>(size_of(from));
  const auto to_size = static_cast<int64_t>(size_of(to));
  if (from_size > to_size) shape.dims().push_back(from_size / to_size);
  if (from_size < to_size) {
    if (shape.rank() == 0 || !compatible(shape.back(), to_size / from_size)) {
      fail(Code::kInvalidArgument, "Cannot bitcast from {} to {}: the last dimension of {} must be {}", from,
           to, shape, to_size / from_size);
    }
    shape.dims().pop_back();
  }
  c.set_output(0, std::move(shape));
}

void infer_broadcast_args(InferContext& c) {
  const int64_t first = c.input_with_rank(0, 1)[0];
  const int64_t second = c.input_with_rank(1, 1)[0];
  c.set_output(0, {first == kUnknown || second == kUnknown ? kUnknown : std::max(first, second)});
  if (c.input_value(0) == nullptr || c.input_value(1) == nullptr) return;
  const Shape a = c.input_as_shape(0);
  const Shape b = c.input_as_shape(1);
  if (const std::optional<Shape> both = broadcast(a, b)) return set_sizes(c, 0, both->dims());
  if (c.running()) fail(Code::kInvalidArgument, "Incompatible shapes: {} vs. {}", a, b);
}

constexpr std::string_view kSizeAttrs = "T: type; out_type: index = int32";

constexpr OpDef kOps[] = {
    {.signature = "Shape(input: T) -> (output: out_type)", .attrs = kSizeAttrs, .infer = infer_shape},
    {.signature = "ShapeN(input: N * T) -> (output: N * out_type)",
     .attrs = "N: int >= 1; T: type; out_type: index = int32",
     .infer = infer_shape},
    {.signature = "Size(input: T) -> (output: out_type)", .attrs = kSizeAttrs, .infer = infer_size},
    {.signature = "Rank(input: T) -> (output: int32)", .attrs = "T: type", .infer = infer_rank},
    {.signature = "Reshape(tensor: T, shape: Tshape) -> (output: T)",
     .attrs = "T: type; Tshape: index = int32",
     .infer = infer_reshape},
    {.signature = "QuantizedReshape(tensor: T, shape: Tshape, input_min: float32, input_max: float32) -> "
                  "(output: T, output_min: float32, output_max: float32)",
     .attrs = "T: type; Tshape: index = int32",
     .infer = infer_quantized_reshape},
    {.signature = "ExpandDims(input: T, dim: Tdim) -> (output: T)",
     .attrs = "T: type; Tdim: index = int32",
     .infer = infer_expand_dims},
    {.signature = "Squeeze(input: T) -> (output: T)",
     .attrs = "T: type; squeeze_dims: list(int) = []",
     .infer = infer_squeeze},
    {.signature = "EnsureShape(input: T) -> (output: T)",
     .attrs = "shape: shape; T: type",
     .infer = infer_ensure_shape},
    {.signature = "Bitcast(input: T) -> (output: type)",
     .attrs = "T: number | quantized; type: number | quantized",
     .infer = infer_bitcast},
    {.signature = "BroadcastArgs(s0: T, s1: T) -> (r0: T)",
     .attrs = "T: index = int32",
     .infer = infer_broadcast_args},
};

}  // namespace

void add_shape_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
