#include "graph/infer_context.h"

#include <algorithm>

namespace tensorrill::core {
namespace {

std::optional<PartialInts> known_ints(const ValueInfo& info) {
  if (info.value) {
    const std::vector<int64_t> values = info.value.ints();
    return PartialInts(values.begin(), values.end());
  }
  if (info.ints) return *info.ints;
  if (!info.shape.is_defined() || info.shape.size() > Shape::kMaxRank) return std::nullopt;
  return PartialInts(info.shape.size());
}

[[noreturn]] void fail_broadcast(const Shape& a, const Shape& b, bool running) {
  for (int back = 1; !running && back <= std::min(a.rank(), b.rank()); ++back) {
    const int64_t x = a[a.rank() - back];
    const int64_t y = b[b.rank() - back];
    if (x != 1 && y != 1) merge(x, y);
  }
  fail(Code::kInvalidArgument, "Incompatible shapes: {} vs. {}", a, b);
}

}  // namespace

Shape InferContext::input_with_rank(int i, int rank) const {
  const Shape& shape = input_shape(i);
  if (!shape.has_rank()) return Shape::unknown_dims(rank);
  if (shape.rank() != rank) {
    fail(Code::kInvalidArgument, "Shape must be rank {} but is rank {}", rank, shape.rank());
  }
  return shape;
}

Shape InferContext::input_with_rank_at_least(int i, int rank) const {
  const Shape& shape = input_shape(i);
  if (shape.has_rank() && shape.rank() < rank) {
    fail(Code::kInvalidArgument, "Shape must be at least rank {} but is rank {}", rank, shape.rank());
  }
  return shape;
}

Shape InferContext::input_with_rank_at_most(int i, int rank) const {
  const Shape& shape = input_shape(i);
  if (shape.rank() > rank) {
    fail(Code::kInvalidArgument, "Shape must be at most rank {} but is rank {}", rank, shape.rank());
  }
  return shape;
}

const ValueInfo& InferContext::consult_value(int i) const {
  const ValueInfo& info = consult(i);
  if (running_ && !info.value) throw ValueNotKnownYet();
  return info;
}

const Tensor* InferContext::input_value(int i) const {
  const Tensor& value = consult_value(i).value;
  return value ? &value : nullptr;
}

std::optional<int64_t> InferContext::input_int(int i) const {
  const Tensor* value = input_value(i);
  if (value == nullptr) return std::nullopt;
  return value->as_int();
}

std::optional<PartialInts> InferContext::input_ints(int i) const {
  input_with_rank_at_most(i, 1);
  return known_ints(consult_value(i));
}

Shape InferContext::input_as_shape(int i) const {
  const std::optional<PartialInts> ints = input_ints(i);
  if (!ints) return Shape::unknown();
  Shape shape;
  for (const std::optional<int64_t>& dim : *ints) {
    if (dim && *dim < 0) fail(Code::kInvalidArgument, "Dimension {} must be >= 0", *dim);
    shape.dims().push_back(dim.value_or(kUnknown));
  }
  return shape;
}

std::optional<PartialInts> InferContext::trace_ints(int i) const {
  const ValueInfo& info = input(i);
  const bool is_index = info.dtype == DType::kInt32 || info.dtype == DType::kInt64;
  if (running_ || !is_index || info.shape.rank() > 1 || info.shape.size() > kMaxPartialInts) {
    return std::nullopt;
  }
  return known_ints(info);
}

void InferContext::set_output(int i, Shape shape) {
  shape.validate();
  outputs_[i].shape = std::move(shape);
}

void InferContext::set_output_value(int i, const Tensor& value) {
  outputs_[i].shape = value.shape();
  outputs_[i].value = value;
}

void InferContext::set_output_ints(int i, PartialInts ints) {
  ValueInfo& output = outputs_[i];
  const bool is_index = output.dtype == DType::kInt32 || output.dtype == DType::kInt64;
  if (!is_index || output.shape.size() != std::ssize(ints)) return;
  Dims known;
  for (const std::optional<int64_t>& element : ints) {
    if (element) known.push_back(*element);
  }
  if (known.size() == ints.size()) {
    output.value = Tensor::from_ints(output.dtype, output.shape, known);
  } else if (!known.empty()) {
    output.ints = std::make_shared<const PartialInts>(std::move(ints));
  }
}

void InferContext::set_output_handle(int i, HandleInfo handle, Shape shape) {
  outputs_[i].shape = std::move(shape);
  outputs_[i].handle = std::make_shared<const HandleInfo>(std::move(handle));
}

void InferContext::pass_through(int input_index, int output_index) {
  const ValueInfo& source = input(input_index);
  ValueInfo& output = outputs_[output_index];
  output.shape = source.shape;
  output.value = source.value;
  output.ints = source.ints;
  output.handle = source.handle;
}

void infer_same_as_input(InferContext& c) { c.set_output(0, c.input_shape(0)); }

void infer_scalar(InferContext& c) {
  for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, {});
}

void infer_all_scalars(InferContext& c) {
  for (int i = 0; i < c.num_inputs(); ++i) c.input_with_rank(i, 0);
  infer_scalar(c);
}

void infer_identity(InferContext& c) {
  for (int i = 0; i < c.num_outputs(); ++i) c.pass_through(i, i);
}

void infer_broadcast(InferContext& c) {
  Shape shape = c.input_shape(0);
  for (int i = 1; i < c.num_inputs(); ++i) {
    std::optional<Shape> both = broadcast(shape, c.input_shape(i));
    if (!both) fail_broadcast(shape, c.input_shape(i), c.running());
    shape = std::move(*both);
  }
  c.set_output(0, std::move(shape));
}

}  // namespace tensorrill::core
