#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

Shape product_shape(const InferContext& c, const Shape& a, const Shape& b, bool flip_a, bool flip_b) {
  const int64_t a_depth = a[a.rank() - (flip_a ? 2 : 1)];
  const int64_t b_depth = b[b.rank() - (flip_b ? 1 : 2)];
  if (c.running() && a_depth != b_depth) {
    fail(Code::kInvalidArgument, "Matrix size-incompatible: In[0]: {}, In[1]: {}", a, b);
  }
  merge(a_depth, b_depth);
  return {a[a.rank() - (flip_a ? 1 : 2)], b[b.rank() - (flip_b ? 2 : 1)]};
}

void infer_matmul(InferContext& c) {
  c.set_output(0, product_shape(c, c.input_with_rank(0, 2), c.input_with_rank(1, 2),
                                c.attr<bool>("transpose_a"), c.attr<bool>("transpose_b")));
}

Shape broadcast_batches(const Shape& a, const Shape& b) {
  for (int back = 1; back <= std::min(a.rank(), b.rank()); ++back) {
    const int64_t x = a[a.rank() - back];
    const int64_t y = b[b.rank() - back];
    if (x != 1 && y != 1) merge(x, y);
  }
  return broadcast(a, b).value_or(Shape::unknown());
}

template <Shape (*kCombineBatches)(const Shape&, const Shape&)>
void infer_batch_matmul(InferContext& c) {
  const Shape a = c.input_with_rank_at_least(0, 2);
  const Shape b = c.input_with_rank_at_least(1, 2);
  if (!a.has_rank() || !b.has_rank()) return;
  const Shape product = product_shape(c, a, b, c.attr<bool>("adj_x"), c.attr<bool>("adj_y"));
  c.set_output(0, concatenate(kCombineBatches(a.slice(0, a.rank() - 2), b.slice(0, b.rank() - 2)), product));
}

constexpr std::string_view kBatchAttrs =
    "T: floating | complex | index; adj_x: bool = false; adj_y: bool = false";

constexpr OpDef kOps[] = {
    {.signature = "MatMul(a: T, b: T) -> (product: T)",
     .attrs = "transpose_a: bool = false; transpose_b: bool = false; T: floating | complex | index",
     .infer = infer_matmul},
    {.signature = "BatchMatMul(x: T, y: T) -> (output: T)",
     .attrs = kBatchAttrs,
     .infer = infer_batch_matmul<merge>},
    {.signature = "BatchMatMulV2(x: T, y: T) -> (output: T)",
     .attrs = kBatchAttrs,
     .infer = infer_batch_matmul<broadcast_batches>},
};

}  // namespace

void add_matmul_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
