// Decompositions of matrices, and systems of equations. The algorithms are in cpp/linalg.

#include <limits>
#include <numbers>

#include "device/kernel.h"
#include "kernels/cpu/matrix_batch.h"
#include "linalg/functions.h"
#include "linalg/reflectors.h"
#include "linalg/spectral.h"
#include "linalg/triangular.h"
#include "linalg/tridiagonal.h"

namespace tensorrill::core {
namespace {

using linalg::Lu;
using linalg::Matrix;
using linalg::Triangle;
using linalg::View;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// Cycles for one matrix of input 0, at `factor` for each multiply-add of multiplying by it what fits.
double cubic_cycles(const PrepareContext& c, double factor) {
  const Shape& a = c.input_shape(0);
  const auto rows = static_cast<double>(a[a.rank() - 2]);
  const auto cols = static_cast<double>(a.back());
  return 200 + rows * cols * (4 + factor * std::min(rows, cols));
}

double solve_cycles(const PrepareContext& c) {
  const auto rows = static_cast<double>(c.input_shape(0).back());
  return 100 + rows * rows * (1 + static_cast<double>(c.input_shape(1).back()) / 16);
}

// Runs `run.operator()<T>(item)` with T being Complex128, or the first of `Reals` that holds the op's dtype.
template <class... Reals, class Run>
Step prepare_in(PrepareContext& c, double cycles, Run run) {
  const bool stays_single = (std::is_same_v<Reals, float> || ...) && c.input_dtype(0) != DType::kFloat64;
  const DType real = stays_single ? DType::kFloat32 : DType::kFloat64;
  const DType work = is_complex(c.input_dtype(0)) ? DType::kComplex128 : real;
  using Function = std::function<void(const MatrixItem&)>;
  return prepare_matrix_batch(c, work, cycles,
                              dispatch<Reals..., Complex128>(work, [&]<class T>() -> Function {
                                return [run](const MatrixItem& item) { run.template operator()<T>(item); };
                              }));
}

template <class T>
void require_invertible(View<T> triangle, std::string_view subject) {
  for (int64_t i = 0; i < triangle.rows; ++i) {
    // As in TensorFlow, a NaN counts only in the first place, where it would spoil the whole result.
    if (triangle(i, i) == T{} || (i == 0 && std::isnan(std::real(triangle(i, i))))) {
      fail(Code::kInvalidArgument, "{} is not invertible.", subject);
    }
  }
}

template <class T>
Lu<T> factor_lu(const MatrixItem& item, bool adjoint = false) {
  const View<T> a = item.input<T>(0);
  return {item.threads, adjoint ? Matrix<T>::adjoint_of(a) : Matrix<T>::copy_of(a)};
}

Step prepare_cholesky(PrepareContext& c) {
  return prepare_in<float, double>(c, cubic_cycles(c, 0.02), []<class T>(const MatrixItem& item) {
    copy(item.input<T>(0), item.output<T>(0));
    if (!factor_cholesky(item.threads, item.output<T>(0))) {
      fail(Code::kInvalidArgument,
           "Cholesky decomposition was not successful. The input is not positive definite.");
    }
  });
}

// The symmetric part of inverse(adjoint(l)) * p * inverse(l), where p is the lower triangle of
// adjoint(l) * grad with its diagonal halved.
Step prepare_cholesky_grad(PrepareContext& c) {
  return prepare_matrix_batch(c, DType::kFloat64, cubic_cycles(c, 0.2), [](const MatrixItem& item) {
    const auto lower_triangle = [&](int input) {
      auto triangle = Matrix<double>::copy_of(item.input<double>(input));
      keep_lower(triangle);
      return triangle;
    };
    const Matrix<double> l = lower_triangle(0);
    auto p = Matrix<double>::product(item.threads, Matrix<double>::adjoint_of(l), lower_triangle(1));
    p.for_each([&](double& x, int64_t i, int64_t j) { x = i < j ? p(j, i) / 2 : x / 2; });
    solve_triangular(item.threads, l, {.adjoint = true}, p);
    adjoint(p, item.output<double>(0));
    solve_triangular(item.threads, l, {.adjoint = true}, item.output<double>(0));
  });
}

Step prepare_lu(PrepareContext& c) {
  return prepare_in<float, double>(c, cubic_cycles(c, 0.04), []<class T>(const MatrixItem& item) {
    const Lu<T> lu = factor_lu<T>(item);
    require_invertible(lu.factors, "Input");
    copy(lu.factors, item.output<T>(0));
    std::ranges::copy(lu.order, item.output<int64_t>(1).data);
  });
}

Step prepare_determinant(PrepareContext& c) {
  const bool as_logarithm = c.num_outputs() == 2;
  return prepare_in<float, double>(c, cubic_cycles(c, 0.04), [=]<class T>(const MatrixItem& item) {
    using Wide = decltype(T{} * 1.0);
    const Lu<T> lu = factor_lu<T>(item);
    // The exponent is kept apart, so that no partial product overflows.
    Wide mantissa = lu.odd ? -1 : 1;
    double exponent = 0;
    for (int64_t i = 0; i < lu.factors.rows; ++i) {
      mantissa *= lu.factors(i, i);
      if (!std::isnormal(std::abs(mantissa))) continue;
      const int excess = std::ilogb(std::abs(mantissa));
      mantissa /= std::ldexp(1.0, excess);
      exponent += excess;
    }
    if (mantissa == 0.0) exponent = 0;
    T& result = *item.output<T>(0).data;
    if (as_logarithm) {
      result = mantissa == 0.0 ? Wide{} : mantissa / std::abs(mantissa);
      *item.output<T>(1).data = std::log(std::abs(mantissa)) + exponent * std::numbers::ln2;
    } else {
      result = mantissa * std::exp2(exponent);
    }
  });
}

Step prepare_inverse(PrepareContext& c) {
  const bool adjoint = c.attr<bool>("adjoint");
  return prepare_in<float, double>(c, cubic_cycles(c, 0.15), [=]<class T>(const MatrixItem& item) {
    const Lu<T> lu = factor_lu<T>(item, adjoint);
    require_invertible(lu.factors, "Input");
    lu.solve(item.threads, Matrix<T>::diagonal(lu.factors.rows, lu.factors.rows, 1), item.output<T>(0));
  });
}

Step prepare_solve(PrepareContext& c) {
  const bool adjoint = c.attr<bool>("adjoint");
  const double cycles = cubic_cycles(c, 0.04) + 2 * solve_cycles(c);
  return prepare_in<float, double>(c, cycles, [=]<class T>(const MatrixItem& item) {
    const Lu<T> lu = factor_lu<T>(item, adjoint);
    require_invertible(lu.factors, "Input matrix");
    lu.solve(item.threads, item.input<T>(1), item.output<T>(0));
  });
}

Step prepare_triangular_solve(PrepareContext& c) {
  const Triangle triangle = {.lower = c.attr<bool>("lower"), .adjoint = c.attr<bool>("adjoint")};
  return prepare_in<float, double>(c, solve_cycles(c), [=]<class T>(const MatrixItem& item) {
    require_invertible(item.input<T>(0), "Input matrix");
    copy(item.input<T>(1), item.output<T>(0));
    solve_triangular(item.threads, item.input<T>(0), triangle, item.output<T>(0));
  });
}

// Through the smaller of the two Gram matrices.
template <class T>
void solve_normal_equations(int threads, View<T> a, View<T> b, double regularizer, View<T> x) {
  const bool tall = a.rows >= a.cols;
  const int64_t n = std::min(a.rows, a.cols);
  const Matrix<T> a_adjoint = Matrix<T>::adjoint_of(a);
  const Matrix<T> gram = Matrix<T>::diagonal(n, n, regularizer);
  const auto [left, right] =
      tall ? std::array<View<T>, 2>{a_adjoint, a} : std::array<View<T>, 2>{a, a_adjoint};
  add_product(threads, gram, 1, left, right, linalg::Part::kLower);
  if (!factor_cholesky(threads, gram)) {
    fail(Code::kInvalidArgument,
         "Input matrix was rank deficient or ill-conditioned. Use fast=False, or a larger l2_regularizer.");
  }
  const Matrix<T> y = tall ? Matrix<T>::product(threads, a_adjoint, b) : Matrix<T>::copy_of(b);
  solve_triangular(threads, gram, {}, y);
  solve_triangular(threads, gram, {.adjoint = true}, y);
  tall ? copy(y, x) : copy(Matrix<T>::product(threads, a_adjoint, y), x);
}

// The shortest of the best solutions. Singular values that rounding could explain count as zero.
template <class T>
void solve_by_pseudoinverse(int threads, View<T> a, View<T> b, double epsilon, View<T> x) {
  const int64_t n = std::min(a.rows, a.cols);
  const Matrix<T> values(1, n);
  const Matrix<T> u(a.rows, n);
  const Matrix<T> v(a.cols, n);
  if (!decompose_singular(threads, a, values.data, u, v)) return fill<T>(x, kNan);
  const Matrix<T> y = Matrix<T>::product(threads, Matrix<T>::adjoint_of(u), b);
  y.for_each([&](T& element, int64_t i, int64_t) {
    const double value = std::real(values(0, i));
    element = value > epsilon * static_cast<double>(n) * std::real(values(0, 0)) ? element / value : T{};
  });
  copy(Matrix<T>::product(threads, v, y), x);
}

Step prepare_least_squares(PrepareContext& c) {
  const bool fast = c.attr<bool>("fast");
  const bool is_double = c.input_dtype(0) == DType::kFloat64 || c.input_dtype(0) == DType::kComplex128;
  const double epsilon =
      is_double ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  return prepare_in<double>(c, cubic_cycles(c, fast ? 0.2 : 4), [=]<class T>(const MatrixItem& item) {
    const double regularizer = *item.step.input<double>(2);
    if (!(regularizer >= 0))
      fail(Code::kInvalidArgument, "l2_regularizer must be >= 0, but is {}", regularizer);
    const auto solve = fast ? solve_normal_equations<T> : solve_by_pseudoinverse<T>;
    solve(item.threads, item.input<T>(0), item.input<T>(1), fast ? regularizer : epsilon, item.output<T>(0));
  });
}

double tridiagonal_cycles(const PrepareContext& c) {
  const Shape& x = c.output_shape(0);
  return 100 + static_cast<double>(x[x.rank() - 2]) * (20 + 2 * static_cast<double>(x.back()));
}

Step prepare_tridiagonal_solve(PrepareContext& c) {
  const bool pivots = c.attr<bool>("partial_pivoting");
  return prepare_in<double>(c, tridiagonal_cycles(c), [=]<class T>(const MatrixItem& item) {
    copy(item.input<T>(1), item.output<T>(0));
    if (!solve_tridiagonal(item.input<T>(0), pivots, item.output<T>(0))) {
      fail(Code::kInvalidArgument, "The matrix is not invertible{}.", pivots ? "" : ", or needs pivoting");
    }
  });
}

Step prepare_tridiagonal_matmul(PrepareContext& c) {
  return prepare_in<float, double>(c, tridiagonal_cycles(c), []<class T>(const MatrixItem& item) {
    const View<T> x = item.input<T>(3);
    const View<T> out = item.output<T>(0);
    fill(out, T{});
    for (int diagonal = 0; diagonal < 3; ++diagonal) {
      const T* factors = item.input<T>(diagonal).data;
      for (int64_t i = 0, j = 1 - diagonal; i < x.rows; ++i, ++j) {
        if (0 <= j && j < x.rows) linalg::add_scaled(out.row(i), factors[i], x.row(j), x.cols);
      }
    }
  });
}

Step prepare_qr(PrepareContext& c) {
  return prepare_in<double>(c, cubic_cycles(c, 0.5), []<class T>(const MatrixItem& item) {
    decompose_qr(item.threads, item.input<T>(0), item.output<T>(0), item.output<T>(1));
  });
}

Step prepare_svd(PrepareContext& c) {
  return prepare_in<double>(c, 2000 + cubic_cycles(c, 4), []<class T>(const MatrixItem& item) {
    if (decompose_singular(item.threads, item.input<T>(0), item.output<T>(0).data, item.output<T>(1),
                           item.output<T>(2))) {
      return;
    }
    for (int i = 0; i < 3; ++i) fill<T>(item.output<T>(i), kNan);
  });
}

Step prepare_eigh(PrepareContext& c) {
  return prepare_in<double>(c, 1000 + cubic_cycles(c, 2), []<class T>(const MatrixItem& item) {
    if (!decompose_hermitian(item.threads, item.input<T>(0), item.output<T>(0).data, item.output<T>(1))) {
      fail(Code::kInvalidArgument,
           "Self-adjoint eigen decomposition was not successful. The input is not finite.");
    }
  });
}

Step prepare_exponential(PrepareContext& c) {
  return prepare_in<double>(c, 2000 + cubic_cycles(c, 1), []<class T>(const MatrixItem& item) {
    exponential(item.threads, item.input<T>(0), item.output<T>(0));
  });
}

Step prepare_square_root(PrepareContext& c) {
  return prepare_in<double>(c, cubic_cycles(c, 100), []<class T>(const MatrixItem& item) {
    square_root(item.threads, item.input<T>(0), item.output<T>(0));
  });
}

Step prepare_logarithm(PrepareContext& c) {
  return prepare_matrix_batch(c, DType::kComplex128, cubic_cycles(c, 120), [](const MatrixItem& item) {
    logarithm(item.threads, item.input<Complex128>(0), item.output<Complex128>(0));
  });
}

Step prepare_cross(PrepareContext& c) {
  const int64_t size = c.output_shape(0).size();
  return dispatch<float, double, int32_t, int64_t>(c.input_dtype(0), [&]<class T>() -> Step {
    return [size](const StepContext& s) {
      for (int64_t first = 0; first < size; first += 3) {
        const T* a = s.input<T>(0) + first;
        const T* b = s.input<T>(1) + first;
        for (int i = 0; i < 3; ++i) {
          s.output<T>(0)[first + i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
        }
      }
    };
  });
}

}  // namespace

void add_linalg_kernels(KernelTable& table) {
  table.add("Cholesky", prepare_cholesky);
  table.add("CholeskyGrad", prepare_cholesky_grad);
  table.add("Lu", prepare_lu);
  table.add({"MatrixDeterminant", "LogMatrixDeterminant"}, prepare_determinant);
  table.add("MatrixInverse", prepare_inverse);
  table.add("MatrixSolve", prepare_solve);
  table.add("MatrixTriangularSolve", prepare_triangular_solve);
  table.add("MatrixSolveLs", prepare_least_squares);
  table.add("TridiagonalSolve", prepare_tridiagonal_solve);
  table.add("TridiagonalMatMul", prepare_tridiagonal_matmul);
  table.add("Qr", prepare_qr);
  table.add("Svd", prepare_svd);
  table.add("SelfAdjointEigV2", prepare_eigh);
  table.add("MatrixExponential", prepare_exponential);
  table.add("MatrixSquareRoot", prepare_square_root);
  table.add("MatrixLogarithm", prepare_logarithm);
  table.add("Cross", widening<prepare_cross>);
}

}  // namespace tensorrill::core
