// Matrix decompositions.

#include "graph/infer_context.h"

namespace tensorrill {
namespace {

void infer_qr(InferContext& c) {
  const Shape input = c.input_with_rank_at_least(0, 2);
  if (!input.has_rank()) return;
  const Shape batch = input.slice(0, input.rank() - 2);
  const int64_t rows = input[input.rank() - 2];
  const int64_t cols = input.back();
  int64_t inner = rows == kUnknown || cols == kUnknown ? kUnknown : std::min(rows, cols);
  if (c.attr<bool>("full_matrices")) inner = rows;
  c.set_output(0, concatenate(batch, {rows, inner}));
  c.set_output(1, concatenate(batch, {inner, cols}));
}

constexpr OpDef kOps[] = {
    {.signature = "Qr(input: T) -> (q: T, r: T)",
     .attrs = "full_matrices: bool = false; T: floating | complex",
     .infer = infer_qr},
};

}  // namespace

void add_linalg_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill
