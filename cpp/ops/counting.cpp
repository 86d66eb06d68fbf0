// Ops that sort values into bins.

#include <algorithm>

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

// The last three inputs are the values, the number of bins and the weights. `rows` are counted apart.
void set_bins(InferContext& c, const Shape& rows) {
  const int values = c.num_inputs() - 3;
  c.input_with_rank(values + 1, 0);
  const std::optional<int64_t> bins = c.input_int(values + 1);
  if (bins && *bins < 0) fail(Code::kInvalidArgument, "size ({}) must be non-negative", *bins);
  const int64_t weights = c.input_shape(values + 2).size();
  if (c.running() && weights > 0 && weights != c.input_shape(values).size())
    fail(Code::kInvalidArgument, "There must be a weight for each value, or none");
  c.set_output(0, concatenate(rows, {bins.value_or(kUnknown)}));
}

void infer_bincount(InferContext& c) { set_bins(c, {}); }

void infer_dense_bincount(InferContext& c) {
  const Shape values = c.input_with_rank_at_most(0, 2);
  if (values.has_rank()) set_bins(c, values.rank() == 2 ? Shape{values[0]} : Shape{});
}

void infer_ragged_bincount(InferContext& c) {
  const int64_t splits = c.input_with_rank(0, 1)[0];
  if (splits == 0) fail(Code::kInvalidArgument, "Splits must be non-empty");
  set_bins(c, {splits == kUnknown ? kUnknown : splits - 1});
}

void infer_bucketize(InferContext& c) {
  if (c.running() && !std::ranges::is_sorted(c.attr<std::vector<float>>("boundaries")))
    fail(Code::kInvalidArgument, "Expected sorted boundaries");
  infer_same_as_input(c);
}

constexpr std::string_view kBinAttrs =
    "Tidx: index; T: index | float32 | float64; binary_output: bool = false";

constexpr OpDef kOps[] = {
    {.signature = "Bincount(arr: int32, size: int32, weights: T) -> (bins: T)",
     .attrs = "T: index | float32 | float64",
     .infer = infer_bincount},
    {.signature = "DenseBincount(input: Tidx, size: Tidx, weights: T) -> (output: T)",
     .attrs = kBinAttrs,
     .infer = infer_dense_bincount},
    {.signature = "RaggedBincount(splits: int64, values: Tidx, size: Tidx, weights: T) -> (output: T)",
     .attrs = kBinAttrs,
     .infer = infer_ragged_bincount},
    {.signature = "Bucketize(input: T) -> (output: int32)",
     .attrs = "T: index | float32 | float64; boundaries: list(float)",
     .infer = infer_bucketize},
};

}  // namespace

void add_counting_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
