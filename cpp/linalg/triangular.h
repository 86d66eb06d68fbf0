// Triangular systems, and the factorizations that lead to them, for float, double and Complex128.
// Each halves its problem recursively, so that nearly all of the work is matrix products.
#pragma once

#include <vector>

#include "linalg/matrix.h"

namespace tensorrill::core::linalg {

// Which triangular matrix a square one stands for. The rest of it is not read.
struct Triangle {
  bool lower = true;
  bool adjoint = false;
  bool unit_diagonal = false;
};

// Replaces `x` by the solution of triangle * solution = x.
template <class T>
void solve_triangular(int threads, View<T> a, Triangle triangle, View<T> x);

// Replaces the lower triangle of a Hermitian matrix by its Cholesky factor, and the rest by zeros. False if
// the matrix is not positive definite.
template <class T>
[[nodiscard]] bool factor_cholesky(int threads, View<T> a);

// Gaussian elimination with partial pivoting.
template <class T>
struct Lu {
  Lu(int threads, Matrix<T> a);

  // Writes the solution of a * x = b.
  void solve(int threads, View<T> b, View<T> x) const;

  Matrix<T> factors;           // U, and below it L without its diagonal of ones.
  std::vector<int64_t> order;  // Row i of L * U is row order[i] of the matrix.
  bool odd = false;            // Whether `order` is an odd permutation.

 private:
  void factor_columns(int threads, int64_t first, int64_t count);
  void eliminate_column(int64_t k, int64_t end);
};

}  // namespace tensorrill::core::linalg
