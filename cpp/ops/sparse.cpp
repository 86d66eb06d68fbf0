// Ops on sparse tensors, which come as three inputs: indices, values and dense shape.

#include <algorithm>

#include "graph/infer_context.h"

namespace tensorrill {
namespace {

// The shape of the indices of the sparse tensor that starts at input `first`.
Shape sparse_input(const InferContext& c, int first) {
  const Shape indices = c.input_with_rank(first, 2);
  return merge(indices, {c.input_with_rank(first + 1, 1)[0], c.input_with_rank(first + 2, 1)[0]});
}

void infer_sparse_to_dense(InferContext& c) {
  c.input_with_rank(1, 1);
  const Shape shape = c.input_as_shape(1);
  c.set_output(0, shape);
  if (!c.running()) return;
  const Shape indices = c.input_with_rank_at_most(0, 2);
  const int64_t count = indices.rank() > 0 ? indices[0] : 1;
  const int64_t depth = indices.rank() > 1 ? indices[1] : 1;
  if (depth != c.input_shape(1)[0]) {
    fail(Code::kInvalidArgument, "output_shape has incorrect number of elements: {} should be: {}",
         c.input_shape(1)[0], depth);
  }
  if (c.input_shape(2).rank() != 0 && c.input_shape(2) != Shape{count}) {
    fail(Code::kInvalidArgument, "sparse_values has incorrect shape {}, should be [] or [{}]",
         c.input_shape(2), count);
  }
  c.input_with_rank(3, 0);
}

void infer_sparse_matmul(InferContext& c) {
  merge(sparse_input(c, 0)[1], 2);
  const Shape a = merge(c.input_as_shape(2), Shape::unknown_dims(2));
  const Shape b = c.input_with_rank(3, 2);
  const int a_inner = c.attr<bool>("adjoint_a") ? 0 : 1;
  const int b_inner = c.attr<bool>("adjoint_b") ? 1 : 0;
  merge(a[a_inner], b[b_inner]);
  c.set_output(0, {a[1 - a_inner], b[1 - b_inner]});
}

void infer_sparse_reorder(InferContext& c) {
  sparse_input(c, 0);
  c.set_output(0, c.input_with_rank(0, 2));
  c.set_output(1, c.input_with_rank(1, 1));
}

void infer_sparse_reshape(InferContext& c) {
  const Shape indices = merge(c.input_with_rank(0, 2), {kUnknown, c.input_with_rank(1, 1)[0]});
  const int64_t rank = c.input_with_rank(2, 1)[0];
  c.set_output(0, {indices[0], rank});
  c.set_output(1, {rank});
  if (c.input_value(1) == nullptr || c.input_value(2) == nullptr) return;
  const Shape old_shape = c.input_as_shape(1);
  old_shape.validate();
  const std::vector<int64_t> requested = c.input_value(2)->ints();
  Shape shape = Dims(requested.begin(), requested.end());
  shape.validate();
  if (auto* open = std::ranges::find(shape.dims(), kUnknown); open != shape.dims().end()) {
    *open = 1;
    *open = shape.size() > 0 ? old_shape.size() / shape.size() : kUnknown;
  }
  if (!shape.is_defined() || shape.size() != old_shape.size()) {
    fail(Code::kInvalidArgument, "Cannot reshape a sparse tensor of shape {} to shape [{}]", old_shape,
         join(requested, ","));
  }
  c.set_output_ints(1, PartialInts(shape.dims().begin(), shape.dims().end()));
}

void infer_sparse_dense_add(InferContext& c) {
  sparse_input(c, 0);
  if (c.running()) merge(c.input_as_shape(2), c.input_shape(3));
  c.set_output(0, c.input_shape(3));
}

void infer_sparse_add(InferContext& c) {
  const int64_t rank = merge(sparse_input(c, 0)[1], sparse_input(c, 3)[1]);
  c.input_with_rank(6, 0);
  c.set_output(0, {kUnknown, rank});
  c.set_output(1, {kUnknown});
  c.set_output(2, {rank});
}

void infer_sparse_softmax(InferContext& c) {
  const int64_t rank = sparse_input(c, 0)[1];
  if (c.running() && rank < 2)
    fail(Code::kInvalidArgument, "Input should have rank >= 2, but has rank {}", rank);
  c.set_output(0, c.input_with_rank(1, 1));
}

// Only the dense operand broadcasts.
void infer_sparse_dense_cwise(InferContext& c) {
  c.set_output(0, {sparse_input(c, 0)[0]});
  if (!c.running()) return;
  const Shape sparse = c.input_as_shape(2);
  if (broadcast(sparse, c.input_shape(3)) != sparse) {
    fail(Code::kInvalidArgument,
         "SparseDenseBinaryOpShared broadcasts dense to sparse only; got incompatible shapes: {} vs. {}",
         sparse, c.input_shape(3));
  }
}

constexpr OpDef kOps[] = {
    {.signature = "SparseToDense(sparse_indices: Tindices, output_shape: Tindices, sparse_values: T, "
                  "default_value: T) -> (dense: T)",
     .attrs = "validate_indices: bool = true; T: type; Tindices: index",
     .infer = infer_sparse_to_dense},
    {.signature =
         "SparseTensorDenseMatMul(a_indices: Tindices, a_values: T, a_shape: int64, b: T) -> (product: T)",
     .attrs = "T: type; Tindices: index = int64; adjoint_a: bool = false; adjoint_b: bool = false",
     .infer = infer_sparse_matmul},
    {.signature = "SparseReorder(input_indices: int64, input_values: T, input_shape: int64) -> "
                  "(output_indices: int64, output_values: T)",
     .attrs = "T: type",
     .infer = infer_sparse_reorder},
    {.signature = "SparseReshape(input_indices: int64, input_shape: int64, new_shape: int64) -> "
                  "(output_indices: int64, output_shape: int64)",
     .infer = infer_sparse_reshape},
    {.signature =
         "SparseTensorDenseAdd(a_indices: Tindices, a_values: T, a_shape: Tindices, b: T) -> (output: T)",
     .attrs = "T: number; Tindices: index",
     .infer = infer_sparse_dense_add},
    {.signature = "SparseAdd(a_indices: int64, a_values: T, a_shape: int64, b_indices: int64, b_values: T, "
                  "b_shape: int64, thresh: Treal) -> (sum_indices: int64, sum_values: T, sum_shape: int64)",
     .attrs = "T: number; Treal: real",
     .infer = infer_sparse_add},
    {.signature =
         "SparseDenseCwiseMul(sp_indices: int64, sp_values: T, sp_shape: int64, dense: T) -> (output: T)",
     .attrs = "T: number",
     .infer = infer_sparse_dense_cwise},
    {.signature =
         "SparseDenseCwiseDiv(sp_indices: int64, sp_values: T, sp_shape: int64, dense: T) -> (output: T)",
     .attrs = "T: floating | complex",
     .infer = infer_sparse_dense_cwise},
    {.signature = "SparseSoftmax(sp_indices: int64, sp_values: T, sp_shape: int64) -> (output: T)",
     .attrs = "T: floating",
     .infer = infer_sparse_softmax},
};

}  // namespace

void add_sparse_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill
