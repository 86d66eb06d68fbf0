// Decompositions of matrices, and systems of equations. Leading dimensions are a batch.

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

// An input as a batch of matrices.
struct Matrices {
  Matrices(const InferContext& c, int input) {
    const Shape shape = c.input_with_rank_at_least(input, 2);
    if (!shape.has_rank()) return;
    batch = shape.slice(0, shape.rank() - 2);
    rows = shape[shape.rank() - 2];
    cols = shape.back();
  }

  int64_t shorter_side() const {
    return rows == kUnknown || cols == kUnknown ? kUnknown : std::min(rows, cols);
  }
  Shape batch_of(const Shape& each) const { return batch.has_rank() ? concatenate(batch, each) : batch; }

  Shape batch = Shape::unknown();
  int64_t rows = kUnknown;
  int64_t cols = kUnknown;
};

Matrices square_matrices(const InferContext& c, int input) {
  Matrices a(c, input);
  if (c.running() && a.rows != a.cols) {
    fail(Code::kInvalidArgument, "Input matrix must be square, but is {} by {}", a.rows, a.cols);
  }
  a.rows = a.cols = merge(a.rows, a.cols);
  return a;
}

void infer_square(InferContext& c) {
  const Matrices a = square_matrices(c, 0);
  c.set_output(0, a.batch_of({a.rows, a.rows}));
}

void infer_cholesky_grad(InferContext& c) {
  const Matrices a = square_matrices(c, 0);
  c.set_output(0, merge(a.batch_of({a.rows, a.rows}), c.input_shape(1)));
}

void infer_determinant(InferContext& c) {
  for (int i = 0; i < c.num_outputs(); ++i) c.set_output(i, square_matrices(c, 0).batch);
}

void infer_lu(InferContext& c) {
  const Matrices a = square_matrices(c, 0);
  c.set_output(0, a.batch_of({a.rows, a.rows}));
  c.set_output(1, a.batch_of({a.rows}));
}

// The right-hand sides of equations with the matrices `a`.
Matrices right_hand_sides(const InferContext& c, int input, const Matrices& a) {
  Matrices b(c, input);
  if (c.running() && a.rows != b.rows) {
    fail(Code::kInvalidArgument, "Input matrix and rhs are incompatible: {} and {} rows", a.rows, b.rows);
  }
  b.rows = merge(a.rows, b.rows);
  b.batch = merge(a.batch, b.batch);
  return b;
}

void infer_solve(InferContext& c) {
  const Matrices b = right_hand_sides(c, 1, square_matrices(c, 0));
  c.set_output(0, b.batch_of({b.rows, b.cols}));
}

void infer_least_squares(InferContext& c) {
  const Matrices a(c, 0);
  const Matrices b = right_hand_sides(c, 1, a);
  c.input_with_rank(2, 0);
  c.set_output(0, b.batch_of({a.cols, b.cols}));
}

// The tridiagonal matrices of which an input holds `count` diagonals.
Matrices tridiagonal_matrices(const InferContext& c, int input, int64_t count) {
  Matrices a(c, input);
  merge(a.rows, count);
  a.rows = a.cols;
  return a;
}

void infer_tridiagonal_solve(InferContext& c) {
  const Matrices b = right_hand_sides(c, 1, tridiagonal_matrices(c, 0, 3));
  c.set_output(0, b.batch_of({b.rows, b.cols}));
}

void infer_tridiagonal_matmul(InferContext& c) {
  Shape product = Shape::unknown();
  for (int i = 0; i < 3; ++i) {
    const Matrices b = right_hand_sides(c, 3, tridiagonal_matrices(c, i, 1));
    product = merge(product, b.batch_of({b.rows, b.cols}));
  }
  c.set_output(0, product);
}

void infer_qr(InferContext& c) {
  const Matrices a(c, 0);
  const int64_t inner = c.attr<bool>("full_matrices") ? a.rows : a.shorter_side();
  c.set_output(0, a.batch_of({a.rows, inner}));
  c.set_output(1, a.batch_of({inner, a.cols}));
}

void infer_svd(InferContext& c) {
  const Matrices a(c, 0);
  const auto vectors = [&](int64_t length) {
    if (!c.attr<bool>("compute_uv")) return Shape{0};
    return a.batch_of({length, c.attr<bool>("full_matrices") ? length : a.shorter_side()});
  };
  c.set_output(0, a.batch_of({a.shorter_side()}));
  c.set_output(1, vectors(a.rows));
  c.set_output(2, vectors(a.cols));
}

void infer_eigh(InferContext& c) {
  const Matrices a = square_matrices(c, 0);
  c.set_output(0, a.batch_of({a.rows}));
  c.set_output(1, c.attr<bool>("compute_v") ? a.batch_of({a.rows, a.rows}) : Shape{0});
}

void infer_cross(InferContext& c) {
  const Shape shape = merge(c.input_with_rank_at_least(0, 1), c.input_with_rank_at_least(1, 1));
  if (shape.has_rank() && !compatible(shape.back(), 3)) {
    fail(Code::kInvalidArgument, "Dimension must be 3 but is {}", shape.back());
  }
  c.set_output(0, shape);
}

constexpr std::string_view kPlain = "T: floating | complex";
constexpr std::string_view kWithAdjoint = "adjoint: bool = false; T: floating | complex";
constexpr std::string_view kWide = "T: float32 | float64 | complex";

constexpr OpDef kOps[] = {
    {.signature = "Cholesky(input: T) -> (output: T)", .attrs = kPlain, .infer = infer_square},
    {.signature = "CholeskyGrad(l: T, grad: T) -> (output: T)",
     .attrs = "T: floating",
     .infer = infer_cholesky_grad},
    {.signature = "Lu(input: T) -> (lu: T, p: output_idx_type)",
     .attrs = "T: floating | complex; output_idx_type: index = int32",
     .infer = infer_lu},
    {.signature = "MatrixDeterminant(input: T) -> (output: T)", .attrs = kPlain, .infer = infer_determinant},
    {.signature = "LogMatrixDeterminant(input: T) -> (sign: T, log_abs_determinant: T)",
     .attrs = kPlain,
     .infer = infer_determinant},
    {.signature = "MatrixInverse(input: T) -> (output: T)", .attrs = kWithAdjoint, .infer = infer_square},
    {.signature = "MatrixSolve(matrix: T, rhs: T) -> (output: T)",
     .attrs = kWithAdjoint,
     .infer = infer_solve},
    {.signature = "MatrixTriangularSolve(matrix: T, rhs: T) -> (output: T)",
     .attrs = "lower: bool = true; adjoint: bool = false; T: floating | complex",
     .infer = infer_solve},
    {.signature = "MatrixSolveLs(matrix: T, rhs: T, l2_regularizer: float64) -> (output: T)",
     .attrs = "T: floating | complex; fast: bool = true",
     .infer = infer_least_squares},
    {.signature = "TridiagonalSolve(diagonals: T, rhs: T) -> (output: T)",
     .attrs = "partial_pivoting: bool = true; T: float32 | float64 | complex",
     .infer = infer_tridiagonal_solve},
    {.signature = "TridiagonalMatMul(superdiag: T, maindiag: T, subdiag: T, rhs: T) -> (output: T)",
     .attrs = kWide,
     .infer = infer_tridiagonal_matmul},
    {.signature = "Qr(input: T) -> (q: T, r: T)",
     .attrs = "full_matrices: bool = false; T: floating | complex",
     .infer = infer_qr},
    {.signature = "Svd(input: T) -> (s: T, u: T, v: T)",
     .attrs = "compute_uv: bool = true; full_matrices: bool = false; T: floating | complex",
     .infer = infer_svd},
    {.signature = "SelfAdjointEigV2(input: T) -> (e: T, v: T)",
     .attrs = "compute_v: bool = true; T: floating | complex",
     .infer = infer_eigh},
    {.signature = "MatrixExponential(input: T) -> (output: T)", .attrs = kPlain, .infer = infer_square},
    {.signature = "MatrixLogarithm(input: T) -> (output: T)", .attrs = "T: complex", .infer = infer_square},
    {.signature = "MatrixSquareRoot(input: T) -> (output: T)", .attrs = kPlain, .infer = infer_square},
    {.signature = "Cross(a: T, b: T) -> (product: T)", .attrs = "T: real", .infer = infer_cross},
};

}  // namespace

void add_linalg_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
