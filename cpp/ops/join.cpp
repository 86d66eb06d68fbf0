// Ops that join tensors along an axis, or take one apart.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

// Output 0 is the elements of the inputs in [first, end), one after another.
void trace_joined(InferContext& c, int first, int end) {
  PartialInts joined;
  for (int i = first; i < end; ++i) {
    const std::optional<PartialInts> ints = c.trace_ints(i);
    if (!ints || std::ssize(joined) > InferContext::kMaxPartialInts) return;
    joined.insert(joined.end(), ints->begin(), ints->end());
  }
  c.set_output_ints(0, std::move(joined));
}

void infer_pack(InferContext& c) {
  Shape shape = c.input_shape(0);
  for (int i = 1; i < c.num_inputs(); ++i) {
    if (c.running() && shape != c.input_shape(i)) {
      fail(Code::kInvalidArgument,
           "Shapes of all inputs must match: values[0].shape = {} != values[{}].shape = {}", shape, i,
           c.input_shape(i));
    }
    shape = merge(shape, c.input_shape(i));
  }
  if (!shape.has_rank()) return;
  shape.dims().insert(normalize_axis(c.attr<int64_t>("axis"), shape.rank() + 1), c.num_inputs());
  c.set_output(0, shape);
  if (shape.rank() == 1) trace_joined(c, 0, c.num_inputs());
}

void infer_unpack(InferContext& c) {
  Shape shape = c.input_shape(0);
  if (!shape.has_rank()) return;
  const int axis = normalize_axis(c.attr<int64_t>("axis"), shape.rank());
  if (!compatible(shape[axis], c.num_outputs())) {
    fail(Code::kInvalidArgument, "Dimension must be {} but is {}", c.num_outputs(), shape[axis]);
  }
  shape.dims().erase(axis);
  const std::optional<PartialInts> ints = c.trace_ints(0);
  for (int i = 0; i < c.num_outputs(); ++i) {
    c.set_output(i, shape);
    if (ints) c.set_output_ints(i, {(*ints)[i]});
  }
}

std::optional<int64_t> axis_input(const InferContext& c, int i) {
  if (!c.running()) c.input_with_rank(i, 0);
  return c.input_int(i);
}

[[noreturn]] void fail_concat(const InferContext& c, int first, int other) {
  const bool same_rank = c.input_shape(first).rank() == c.input_shape(other).rank();
  fail(Code::kInvalidArgument, "ConcatOp : {} should match: shape[0] = {} vs. shape[{}] = {}",
       same_rank ? "Dimensions of inputs" : "Ranks of all input tensors", c.input_shape(first), other - first,
       c.input_shape(other));
}

void infer_concat(InferContext& c) {
  const int first = c.op().name == "Concat" ? 1 : 0;
  const int end = first + c.num_inputs() - 1;
  const std::optional<int64_t> axis_value = axis_input(c, first == 1 ? 0 : end);
  int rank = -1;
  for (int i = first; i < end && rank < 0; ++i) rank = c.input_shape(i).rank();
  if (rank < 0) return;
  if (rank == 0) fail(Code::kInvalidArgument, "Can't concatenate scalars (use tf.stack instead)");
  Shape shape = Shape::unknown_dims(rank);
  if (!axis_value) return c.set_output(0, shape);
  const int axis = normalize_axis(*axis_value, rank);
  int64_t length = 0;
  for (int i = first; i < end; ++i) {
    Shape part = c.running() ? c.input_shape(i) : c.input_with_rank(i, rank);
    if (part.rank() != rank) fail_concat(c, first, i);
    length = add_dims(length, std::exchange(part[axis], kUnknown));
    if (c.running() && !compatible(shape, part)) fail_concat(c, first, i);
    shape = merge(shape, part);
  }
  shape[axis] = length;
  c.set_output(0, shape);
  if (rank == 1) trace_joined(c, first, end);
}

// Where each part of a concatenation begins, given the parts' shapes.
void infer_concat_offset(InferContext& c) {
  Shape vector = {kUnknown};
  for (int i = 1; i < c.num_inputs(); ++i) vector = merge(vector, c.input_with_rank(i, 1));
  for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, vector);
  if (!c.running()) return;
  Shape common = c.input_as_shape(1);
  const int axis = normalize_axis(c.input_value(0)->as_int(), common.rank());
  common[axis] = kUnknown;
  PartialInts offset(common.rank(), 0);
  for (int i = 0; i < c.num_outputs(); ++i) {
    const Shape part = c.input_as_shape(i + 1);
    if (!compatible(common, part)) {
      fail(Code::kInvalidArgument,
           "All dimensions except {} must match. Input {} has shape {}, but input 0 has {}", axis, i, part,
           c.input_as_shape(1));
    }
    c.set_output_ints(i, offset);
    offset[axis] = offset[axis].value_or(0) + part[axis];
  }
}

// Gives every output what is known without the sizes of the parts. Returns the axis if it is known.
std::optional<int> start_split(InferContext& c, int value_input, int axis_index) {
  const std::optional<int64_t> axis = axis_input(c, axis_index);
  const Shape shape = c.input_with_rank_at_least(value_input, 1);
  if (!shape.has_rank()) return std::nullopt;
  if (axis) return normalize_axis(*axis, shape.rank());
  for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, Shape::unknown_dims(shape.rank()));
  return std::nullopt;
}

void infer_split(InferContext& c) {
  const std::optional<int> axis = start_split(c, 1, 0);
  if (!axis) return;
  Shape shape = c.input_shape(1);
  if (int64_t& length = shape[*axis]; length != kUnknown) {
    if (length % c.num_outputs() != 0) {
      fail(Code::kInvalidArgument,
           "Dimension size must be evenly divisible by {} but is {}: Number of ways to split should evenly "
           "divide the split dimension",
           c.num_outputs(), length);
    }
    length /= c.num_outputs();
  }
  for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, shape);
}

std::vector<int64_t> resolve_split_sizes(const Tensor& requested, int count, int64_t length) {
  if (requested.shape() != Shape{count}) {
    fail(Code::kInvalidArgument,
         "Length of size_splits should be equal to num_outputs, {}, but its shape is {}", count,
         requested.shape());
  }
  std::vector<int64_t> sizes = requested.ints();
  int64_t* open = nullptr;
  int64_t total = 0;
  for (int64_t& size : sizes) {
    if (size < -1) fail(Code::kInvalidArgument, "Split size must be >= -1, but is {}", size);
    if (size >= 0) {
      total = add_dims(total, size);
    } else if (std::exchange(open, &size) != nullptr) {
      fail(Code::kInvalidArgument, "size_splits can only have one -1");
    }
  }
  if (length == kUnknown) return sizes;
  if (open != nullptr ? total > length : total != length) {
    fail(
        Code::kInvalidArgument,
        "Sum of output sizes must match the size of the original Tensor along the split dimension: {} vs. {}",
        total, length);
  }
  if (open != nullptr) *open = length - total;
  return sizes;
}

void infer_split_v(InferContext& c) {
  const Tensor* requested = c.input_value(1);
  const std::optional<int> axis = start_split(c, 0, 2);
  if (!axis) return;
  Shape shape = c.input_shape(0);
  const std::vector<int64_t> sizes = requested != nullptr
                                         ? resolve_split_sizes(*requested, c.num_outputs(), shape[*axis])
                                         : std::vector<int64_t>(c.num_outputs(), kUnknown);
  for (int i = 0; i < c.num_outputs(); ++i) {
    shape[*axis] = sizes[i];
    c.set_output(i, shape);
  }
}

constexpr OpDef kOps[] = {
    {.signature = "Pack(values: N * T) -> (output: T)",
     .attrs = "N: int >= 1; T: type; axis: int = 0",
     .infer = infer_pack},
    {.signature = "Unpack(value: T) -> (output: num * T)",
     .attrs = "num: int >= 0; T: type; axis: int = 0",
     .infer = infer_unpack},
    {.signature = "Concat(concat_dim: int32, values: N * T) -> (output: T)",
     .attrs = "N: int >= 2; T: type",
     .infer = infer_concat},
    {.signature = "ConcatV2(values: N * T, axis: Tidx) -> (output: T)",
     .attrs = "N: int >= 2; T: type; Tidx: index = int32",
     .infer = infer_concat},
    {.signature = "ConcatOffset(concat_dim: int32, shape: N * int32) -> (offset: N * int32)",
     .attrs = "N: int >= 2",
     .infer = infer_concat_offset},
    {.signature = "Split(split_dim: int32, value: T) -> (output: num_split * T)",
     .attrs = "num_split: int >= 1; T: type",
     .infer = infer_split},
    {.signature = "SplitV(value: T, size_splits: Tlen, split_dim: int32) -> (output: num_split * T)",
     .attrs = "num_split: int >= 1; T: type; Tlen: index = int64",
     .infer = infer_split_v},
};

}  // namespace

void add_join_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
