// Ops that reorder, repeat or pad a tensor's elements.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

// A vector input with an element for each axis of input 0, and that input's shape. Nothing if neither
// tells the rank.
std::optional<std::pair<Shape, PartialInts>> per_axis(const InferContext& c, int i) {
  c.input_with_rank(i, 1);
  std::optional<PartialInts> ints = c.input_ints(i);
  if (!ints && !c.input_shape(0).has_rank()) return std::nullopt;
  if (!ints) ints.emplace(c.input_shape(0).rank());
  return std::pair(c.input_with_rank(0, static_cast<int>(ints->size())), std::move(*ints));
}

void infer_transpose(InferContext& c) {
  const auto known = per_axis(c, 1);
  if (!known) return;
  const auto& [input, order] = *known;
  Shape shape;
  Dims seen;
  for (const std::optional<int64_t>& entry : order) {
    if (!entry) return c.set_output(0, Shape::unknown_dims(input.rank()));
    if (*entry >= input.rank() || *entry < (c.running() ? 0 : -input.rank())) {
      fail(Code::kInvalidArgument, "perm dim {} is out of range of input rank {}", *entry, input.rank());
    }
    if (c.running() && seen.contains(*entry))
      fail(Code::kInvalidArgument, "perm holds {} more than once", *entry);
    seen.push_back(*entry);
    shape.dims().push_back(input[normalize_axis(*entry, input.rank())]);
  }
  c.set_output(0, std::move(shape));
}

void infer_invert_permutation(InferContext& c) { c.set_output(0, c.input_with_rank(0, 1)); }

void infer_reverse(InferContext& c) {
  const Shape& shape = c.input_shape(0);
  merge(c.input_with_rank(1, 1)[0], shape.rank());
  c.set_output(0, shape);
}

void infer_reverse_v2(InferContext& c) {
  c.input_with_rank(1, 1);
  const Shape& shape = c.input_shape(0);
  c.set_output(0, shape);
  const Tensor* axes = c.input_value(1);
  if (axes == nullptr || !shape.has_rank()) return;
  Dims seen;
  for (const int64_t entry : axes->ints()) {
    const int axis = normalize_axis(entry, shape.rank());
    if (seen.contains(axis)) fail(Code::kInvalidArgument, "axis {} specified more than once.", axis);
    seen.push_back(axis);
  }
}

void infer_reverse_sequence(InferContext& c) {
  const int64_t batch = c.input_with_rank(1, 1)[0];
  Shape shape = c.input_shape(0);
  if (!shape.has_rank()) return;
  const int batch_axis = normalize_axis(c.attr<int64_t>("batch_dim"), shape.rank());
  const int sequence_axis = normalize_axis(c.attr<int64_t>("seq_dim"), shape.rank());
  if (c.running() && batch_axis == sequence_axis)
    fail(Code::kInvalidArgument, "batch_dim == seq_dim == {}", batch_axis);
  shape[batch_axis] = merge(shape[batch_axis], batch);
  c.set_output(0, std::move(shape));
}

void infer_roll(InferContext& c) {
  c.set_output(0, c.input_with_rank_at_least(0, 1));
  merge(c.input_with_rank_at_most(1, 1), c.input_with_rank_at_most(2, 1));
}

void infer_tile(InferContext& c) {
  auto known = per_axis(c, 1);
  if (!known) return;
  auto& [shape, multiples] = *known;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::optional<int64_t>& multiple = multiples[axis];
    if (multiple && *multiple < (c.running() ? 0 : kUnknown)) {
      fail(Code::kInvalidArgument, "Expected multiples[{}] >= 0, but got {}", axis, *multiple);
    }
    shape[axis] =
        multiple == 0 || shape[axis] == 0 ? 0 : multiply_dims(shape[axis], multiple.value_or(kUnknown));
  }
  c.set_output(0, shape);
}

void infer_broadcast_to(InferContext& c) {
  c.input_with_rank(1, 1);
  Shape shape = c.input_as_shape(1);
  if (!shape.has_rank()) return;
  const Shape input = c.input_with_rank_at_most(0, shape.rank());
  for (int axis = 0; axis < input.rank(); ++axis) {
    int64_t& dim = shape[shape.rank() - input.rank() + axis];
    if (input[axis] != 1) dim = merge(input[axis], dim);
  }
  c.set_output(0, std::move(shape));
}

void check_mirror(const InferContext& c, int64_t padding, int64_t dim) {
  if (!c.op().name.starts_with("MirrorPad") || !c.running()) return;
  const bool repeats_edge = c.attr<std::string>("mode") == "SYMMETRIC";
  if (padding > 0 && padding > (repeats_edge ? dim : dim - 1)) {
    fail(Code::kInvalidArgument, "paddings must be {} the dimension size: {} vs. {}",
         repeats_edge ? "no greater than" : "less than", padding, dim);
  }
}

void infer_pad(InferContext& c) {
  const Shape table = merge(c.input_with_rank(1, 2), {c.input_shape(0).rank(), 2});
  if (c.num_inputs() > 2 && c.running()) c.input_with_rank(2, 0);
  const Tensor* value = c.input_value(1);
  if (table[0] == kUnknown) return;
  if (table[0] > Shape::kMaxRank) fail(Code::kInvalidArgument, "Too many dimensions in tensor: {}", table[0]);
  Shape shape = c.input_with_rank(0, static_cast<int>(table[0]));
  if (value == nullptr) return c.set_output(0, Shape::unknown_dims(shape.rank()));
  const std::vector<int64_t> paddings = value->ints();
  const bool removes = c.op().name == "MirrorPadGrad";
  for (size_t axis = 0; axis < shape.dims().size(); ++axis) {
    const int64_t before = paddings[2 * axis];
    const int64_t after = paddings[2 * axis + 1];
    if (before < 0 || after < 0)
      fail(Code::kInvalidArgument, "Paddings must be non-negative: {} {}", before, after);
    int64_t& dim = shape.dims()[axis];
    const int64_t added = add_dims(before, after);
    if (removes && dim != kUnknown) {
      if (dim < added)
        fail(Code::kInvalidArgument, "Cannot remove a padding of {} from a size of {}", added, dim);
      dim -= added;
    }
    check_mirror(c, std::max(before, after), dim);
    if (!removes) dim = add_dims(dim, added);
  }
  c.set_output(0, std::move(shape));
}

constexpr std::string_view kTransposeAttrs = "T: type; Tperm: index = int32";
constexpr std::string_view kPadAttrs = "T: type; Tpaddings: index = int32";
constexpr std::string_view kMirrorAttrs = "T: type; Tpaddings: index = int32; mode: 'REFLECT' | 'SYMMETRIC'";

constexpr OpDef kOps[] = {
    {.signature = "Transpose(x: T, perm: Tperm) -> (y: T)",
     .attrs = kTransposeAttrs,
     .infer = infer_transpose},
    {.signature = "ConjugateTranspose(x: T, perm: Tperm) -> (y: T)",
     .attrs = kTransposeAttrs,
     .infer = infer_transpose},
    {.signature = "InvertPermutation(x: T) -> (y: T)",
     .attrs = "T: index = int32",
     .infer = infer_invert_permutation},
    {.signature = "Reverse(tensor: T, dims: bool) -> (output: T)",
     .attrs = "T: type",
     .infer = infer_reverse},
    {.signature = "ReverseV2(tensor: T, axis: Tidx) -> (output: T)",
     .attrs = "Tidx: index = int32; T: type",
     .infer = infer_reverse_v2},
    {.signature = "ReverseSequence(input: T, seq_lengths: Tlen) -> (output: T)",
     .attrs = "seq_dim: int; batch_dim: int = 0; T: type; Tlen: index = int64",
     .infer = infer_reverse_sequence},
    {.signature = "Roll(input: T, shift: Tshift, axis: Taxis) -> (output: T)",
     .attrs = "T: type; Tshift: index; Taxis: index",
     .infer = infer_roll},
    {.signature = "Tile(input: T, multiples: Tmultiples) -> (output: T)",
     .attrs = "T: type; Tmultiples: index = int32",
     .infer = infer_tile},
    {.signature = "BroadcastTo(input: T, shape: Tidx) -> (output: T)",
     .attrs = "T: type; Tidx: index = int32",
     .infer = infer_broadcast_to,
     .flags = kElementwise},
    {.signature = "Pad(input: T, paddings: Tpaddings) -> (output: T)",
     .attrs = kPadAttrs,
     .infer = infer_pad},
    {.signature = "PadV2(input: T, paddings: Tpaddings, constant_values: T) -> (output: T)",
     .attrs = kPadAttrs,
     .infer = infer_pad},
    {.signature = "MirrorPad(input: T, paddings: Tpaddings) -> (output: T)",
     .attrs = kMirrorAttrs,
     .infer = infer_pad},
    {.signature = "MirrorPadGrad(input: T, paddings: Tpaddings) -> (output: T)",
     .attrs = kMirrorAttrs,
     .infer = infer_pad},
};

}  // namespace

void add_rearrange_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
