// Ops on the diagonals of matrices.

#include <algorithm>

#include "graph/infer_context.h"

namespace tensorrill::core {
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

// The lowest and the highest diagonal that an input names, if that is known.
struct Band {
  static std::optional<Band> of(const InferContext& c, int input) {
    const Tensor* value = c.input_value(input);
    if (value == nullptr || !c.input_shape(0).has_rank()) return std::nullopt;
    const std::vector<int64_t> k = value->ints();
    if (k.empty() || k.size() > 2 || k[0] > k.back())
      fail(Code::kInvalidArgument, "k must be one diagonal, or a lower and an upper one");
    return Band{k[0], k.back()};
  }

  int axes() const { return lower == upper ? 1 : 2; }

  Shape shape_in(const Shape& matrices) const {
    const int64_t rows = matrices[matrices.rank() - 2], cols = matrices.back();
    const bool is_known = rows != kUnknown && cols != kUnknown;
    if (is_known && ((lower != 0 && lower <= -rows) || (upper != 0 && upper >= cols) ||
                     (lower > 0 && lower >= cols) || (upper < 0 && upper <= -rows)))
      fail(Code::kInvalidArgument, "The diagonals {} to {} are out of bound for shape {}", lower, upper,
           matrices);
    const int64_t longest =
        is_known ? std::min(rows + std::min<int64_t>(upper, 0), cols - std::max<int64_t>(lower, 0))
                 : kUnknown;
    return concatenate(matrices.slice(0, matrices.rank() - 2),
                       axes() == 1 ? Shape{longest} : Shape{upper - lower + 1, longest});
  }

  int64_t lower;
  int64_t upper;
};

void infer_band_of_matrices(InferContext& c) {
  c.input_with_rank(2, 0);
  if (const auto band = Band::of(c, 1)) c.set_output(0, band->shape_in(c.input_with_rank_at_least(0, 2)));
}

void infer_set_band(InferContext& c) {
  const Shape matrices = c.input_with_rank_at_least(0, 2);
  if (const auto band = Band::of(c, 2)) merge(band->shape_in(matrices), c.input_shape(1));
  c.set_output(0, matrices);
}

void infer_matrices_of_band(InferContext& c) {
  c.input_with_rank(4, 0);
  const auto band = Band::of(c, 1);
  const std::optional<int64_t> rows = c.input_int(2), cols = c.input_int(3);
  if (!band || !rows || !cols) return;
  const Shape diagonals = c.input_with_rank_at_least(0, band->axes());
  const auto least = [&](int64_t shift) { return add_dims(diagonals.back(), std::max<int64_t>(shift, 0)); };
  Shape matrix = {*rows < 0 ? least(-band->upper) : *rows, *cols < 0 ? least(band->lower) : *cols};
  if (*rows < 0 && *cols < 0) matrix[0] = matrix[1] = std::max(matrix[0], matrix[1]);
  const Shape matrices = concatenate(diagonals.slice(0, diagonals.rank() - band->axes()), matrix);
  merge(band->shape_in(matrices), diagonals);
  c.set_output(0, matrices);
}

constexpr std::string_view kAlignedAttrs =
    "T: type; align: 'LEFT_RIGHT' | 'RIGHT_LEFT' | 'LEFT_LEFT' | 'RIGHT_RIGHT' = 'RIGHT_LEFT'";

constexpr OpDef kOps[] = {
    {"MatrixDiagV2(diagonal: T, k: int32, num_rows: int32, num_cols: int32, padding_value: T) -> (output: T)",
     "T: type", infer_matrices_of_band},
    {"MatrixDiagV3(diagonal: T, k: int32, num_rows: int32, num_cols: int32, padding_value: T) -> (output: T)",
     kAlignedAttrs, infer_matrices_of_band},
    {"MatrixDiagPartV2(input: T, k: int32, padding_value: T) -> (diagonal: T)", "T: type",
     infer_band_of_matrices},
    {"MatrixDiagPartV3(input: T, k: int32, padding_value: T) -> (diagonal: T)", kAlignedAttrs,
     infer_band_of_matrices},
    {"MatrixSetDiagV2(input: T, diagonal: T, k: int32) -> (output: T)", "T: type", infer_set_band},
    {"MatrixSetDiagV3(input: T, diagonal: T, k: int32) -> (output: T)", kAlignedAttrs, infer_set_band},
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

}  // namespace tensorrill::core
