// Ops on the diagonals of matrices.

#include <algorithm>

#include "graph/infer_context.h"

namespace tensorrill {
namespace {

void infer_diag(InferContext& c) {
  const Shape shape = c.input_with_rank_at_least(0, 1);
  c.set_output(0, concatenate(shape, shape));
}

void infer_diag_part(InferContext& c) {
  const Shape& shape = c.input_shape(0);
  if (!shape.has_rank()) return;
  if (shape.rank() == 0 || shape.rank() % 2 != 0) {
    fail(Code::kInvalidArgument, "Input must have even and non-zero rank, input rank is {}", shape.rank());
  }
  c.set_output(0, merge(shape.slice(0, shape.rank() / 2), shape.slice(shape.rank() / 2)));
}

void infer_matrix_diag(InferContext& c) {
  const Shape shape = c.input_with_rank_at_least(0, 1);
  if (shape.has_rank()) c.set_output(0, concatenate(shape, {shape.back()}));
}

Shape diagonals_shape(const InferContext& c) {
  Shape shape = c.input_with_rank_at_least(0, 2);
  if (!shape.has_rank()) return shape;
  const int64_t cols = shape.back();
  shape.dims().pop_back();
  const int64_t rows = shape.back();
  shape.dims().back() = rows == 0 || cols == 0 ? 0 : std::min(rows, cols);
  return shape;
}

void infer_matrix_diag_part(InferContext& c) { c.set_output(0, diagonals_shape(c)); }

void infer_matrix_set_diag(InferContext& c) {
  const Shape diagonals = merge(diagonals_shape(c), c.input_with_rank_at_least(1, 1));
  if (!diagonals.has_rank()) return;
  c.set_output(0, merge(c.input_shape(0),
                        concatenate(diagonals.slice(0, diagonals.rank() - 1), {kUnknown, kUnknown})));
}

void infer_matrix_band_part(InferContext& c) {
  c.set_output(0, c.input_shape(0));
  if (!c.running()) return;
  c.input_with_rank_at_least(0, 2);
  c.input_with_rank(1, 0);
  c.input_with_rank(2, 0);
}

constexpr OpDef kOps[] = {
    {.signature = "Diag(diagonal: T) -> (output: T)", .attrs = "T: number", .infer = infer_diag},
    {.signature = "DiagPart(input: T) -> (diagonal: T)", .attrs = "T: number", .infer = infer_diag_part},
    {.signature = "MatrixDiag(diagonal: T) -> (output: T)", .attrs = "T: type", .infer = infer_matrix_diag},
    {.signature = "MatrixDiagPart(input: T) -> (diagonal: T)",
     .attrs = "T: type",
     .infer = infer_matrix_diag_part},
    {.signature = "MatrixSetDiag(input: T, diagonal: T) -> (output: T)",
     .attrs = "T: type",
     .infer = infer_matrix_set_diag},
    {.signature = "MatrixBandPart(input: T, num_lower: Tindex, num_upper: Tindex) -> (band: T)",
     .attrs = "T: type; Tindex: index = int64",
     .infer = infer_matrix_band_part},
};

}  // namespace

void add_diagonal_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill
