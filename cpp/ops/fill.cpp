// Ops that make a tensor from a few numbers.

#include <cmath>

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void infer_fill(InferContext& c) {
  // Old graphs spell a vector of one size as a scalar, and a scalar as a vector of one value.
  if (!c.running()) c.input_with_rank(0, 1);
  if (!c.running() || c.input_shape(1) != Shape{1}) c.input_with_rank(1, 0);
  const Shape shape = c.input_as_shape(0);
  c.set_output(0, shape);
  const bool is_short =
      shape.is_defined() && shape.rank() <= 1 && shape.size() <= InferContext::kMaxPartialInts;
  if (const std::optional<PartialInts> value = c.trace_ints(1); is_short && value && value->size() == 1) {
    c.set_output_ints(0, PartialInts(shape.size(), value->front()));
  }
}

template <class T>
void check_range(T start, T limit, T delta) {
  if (delta == 0) fail(Code::kInvalidArgument, "Requires delta != 0");
  if (delta > 0 && start > limit)
    fail(Code::kInvalidArgument, "Requires start <= limit when delta > 0: {}/{}", start, limit);
  if (delta < 0 && start < limit)
    fail(Code::kInvalidArgument, "Requires start >= limit when delta < 0: {}/{}", start, limit);
}

int64_t checked_length(double length) {
  if (std::isnan(length) || length >= 0x1p62)
    fail(Code::kInvalidArgument, "A range cannot have {} elements", length);
  return static_cast<int64_t>(length);
}

template <class T>
int64_t floating_range_length(double start, double limit, double delta) {
  check_range(start, limit, delta);
  return checked_length(
      std::ceil(std::abs((static_cast<T>(limit) - static_cast<T>(start)) / static_cast<T>(delta))));
}

void infer_integer_range(InferContext& c, int64_t start, int64_t limit, int64_t delta) {
  check_range(start, limit, delta);
  // Unsigned, since the distance between two int64 values may not be one.
  const auto distance = static_cast<uint64_t>(delta > 0 ? limit - start : start - limit);
  const auto step = static_cast<uint64_t>(delta > 0 ? delta : -delta);
  const uint64_t steps = distance == 0 ? 0 : (distance - 1) / step + 1;
  checked_length(static_cast<double>(steps));
  const auto length = static_cast<int64_t>(steps);
  c.set_output(0, {length});
  if (c.running() || length > InferContext::kMaxPartialInts) return;
  PartialInts ints;
  for (int64_t i = 0; i < length; ++i) ints.emplace_back(start + i * delta);
  c.set_output_ints(0, std::move(ints));
}

void infer_range(InferContext& c) {
  for (int i = 0; i < 3; ++i) {
    if (!c.running() || c.input_shape(i) != Shape{1}) c.input_with_rank(i, 0);
  }
  const Tensor* start = c.input_value(0);
  const Tensor* limit = c.input_value(1);
  const Tensor* delta = c.input_value(2);
  if (start == nullptr || limit == nullptr || delta == nullptr) return c.set_output(0, {kUnknown});
  const DType dtype = c.output_dtype(0);
  if (is_integer(dtype)) return infer_integer_range(c, start->as_int(), limit->as_int(), delta->as_int());
  const auto length = dtype == DType::kFloat64 ? floating_range_length<double> : floating_range_length<float>;
  c.set_output(0, {length(start->as_double(), limit->as_double(), delta->as_double())});
}

void infer_lin_space(InferContext& c) {
  for (int i = 0; i < 3; ++i) c.input_with_rank(i, 0);
  const std::optional<int64_t> count = c.input_int(2);
  if (count && *count <= 0) fail(Code::kInvalidArgument, "Requires num > 0: {}", *count);
  c.set_output(0, {count.value_or(kUnknown)});
}

void infer_one_hot(InferContext& c) {
  for (int i = 1; i < (c.running() ? 4 : 2); ++i) c.input_with_rank(i, 0);
  const int64_t axis = c.attr<int64_t>("axis");
  if (axis < -1) fail(Code::kInvalidArgument, "axis must be >= -1, but is {}", axis);
  const std::optional<int64_t> depth = c.input_int(1);
  if (depth && *depth < 0) fail(Code::kInvalidArgument, "depth must be non-negative, got: {}", *depth);
  Shape shape = c.input_shape(0);
  if (!shape.has_rank()) return;
  shape.dims().insert(normalize_axis(axis, shape.rank() + 1), depth.value_or(kUnknown));
  c.set_output(0, std::move(shape));
}

constexpr OpDef kOps[] = {
    {.signature = "Fill(dims: index_type, value: T) -> (output: T)",
     .attrs = "T: type; index_type: index = int32",
     .infer = infer_fill},
    {.signature = "ZerosLike(x: T) -> (y: T)", .attrs = "T: type", .infer = infer_same_as_input},
    {.signature = "OnesLike(x: T) -> (y: T)", .attrs = "T: number | bool", .infer = infer_same_as_input},
    {.signature = "Range(start: Tidx, limit: Tidx, delta: Tidx) -> (output: Tidx)",
     .attrs = "Tidx: floating | index = int32",
     .infer = infer_range},
    {.signature = "LinSpace(start: T, stop: T, num: Tidx) -> (output: T)",
     .attrs = "T: floating; Tidx: index = int32",
     .infer = infer_lin_space},
    {.signature = "OneHot(indices: TI, depth: int32, on_value: T, off_value: T) -> (output: T)",
     .attrs = "axis: int = -1; T: type; TI: uint8 | int8 | index = int64",
     .infer = infer_one_hot},
};

}  // namespace

void add_fill_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
