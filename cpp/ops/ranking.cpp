#include <limits>

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

void check_indexable(int64_t count) {
  if (count > std::numeric_limits<int32_t>::max()) {
    fail(Code::kInvalidArgument, "{} candidates are too many for int32 indices", count);
  }
}

void infer_top_k(InferContext& c) {
  Shape shape = c.input_with_rank_at_least(0, 1);
  if (c.num_inputs() == 2) c.input_with_rank(1, 0);
  const std::optional<int64_t> k = c.num_inputs() == 2 ? c.input_int(1) : c.attr<int64_t>("k");
  if (k && *k < 0) fail(Code::kInvalidArgument, "Need k >= 0, got {}", *k);
  if (!shape.has_rank()) return;
  check_indexable(shape.back());
  if (k && shape.back() != kUnknown && shape.back() < *k) {
    if (c.running())
      fail(Code::kInvalidArgument, "input must have at least k columns. Had {}, needed {}", shape.back(), *k);
    fail(Code::kInvalidArgument, "input must have last dimension >= k = {} but is {}", *k, shape.back());
  }
  shape.dims().back() = k.value_or(kUnknown);
  c.set_output(0, shape);
  c.set_output(1, shape);
}

void infer_nth_element(InferContext& c) {
  const Shape shape = c.input_with_rank_at_least(0, 1);
  c.input_with_rank(1, 0);
  const std::optional<int64_t> n = c.input_int(1);
  if (n && *n < 0) fail(Code::kInvalidArgument, "Need n >= 0, got {}", *n);
  if (!shape.has_rank()) return;
  check_indexable(shape.back());
  if (n && shape.back() != kUnknown && shape.back() <= *n) {
    fail(Code::kInvalidArgument, "Input must have last dimension > n = {} but is {}", *n, shape.back());
  }
  c.set_output(0, shape.slice(0, shape.rank() - 1));
}

void infer_in_top_k(InferContext& c) {
  if (c.num_inputs() == 3) c.input_with_rank(2, 0);
  c.set_output(0, {merge(c.input_with_rank(0, 2)[0], c.input_with_rank(1, 1)[0])});
}

void infer_search(InferContext& c) {
  const Shape sorted = c.input_with_rank(0, 2);
  const Shape values = c.input_with_rank(1, 2);
  if (c.output_dtype(0) == DType::kInt32) check_indexable(sorted[1]);
  c.set_output(0, {merge(sorted[0], values[0]), values[1]});
}

constexpr OpDef kOps[] = {
    {.signature = "TopK(input: T) -> (values: T, indices: int32)",
     .attrs = "k: int >= 0; sorted: bool = true; T: real",
     .infer = infer_top_k,
     .removed_in = 7},
    {.signature = "TopKV2(input: T, k: int32) -> (values: T, indices: int32)",
     .attrs = "sorted: bool = true; T: real",
     .infer = infer_top_k},
    {.signature = "NthElement(input: T, n: int32) -> (values: T)",
     .attrs = "reverse: bool = false; T: real",
     .infer = infer_nth_element},
    {.signature = "InTopK(predictions: float32, targets: T) -> (precision: bool)",
     .attrs = "k: int; T: index = int32",
     .infer = infer_in_top_k},
    {.signature = "InTopKV2(predictions: float32, targets: T, k: T) -> (precision: bool)",
     .attrs = "T: index = int32",
     .infer = infer_in_top_k},
    {.signature = "LowerBound(sorted_inputs: T, values: T) -> (output: out_type)",
     .attrs = "T: real; out_type: index = int32",
     .infer = infer_search},
    {.signature = "UpperBound(sorted_inputs: T, values: T) -> (output: out_type)",
     .attrs = "T: real; out_type: index = int32",
     .infer = infer_search},
};

}  // namespace

void add_ranking_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
