#pragma once

#include "linalg/matrix.h"

namespace tensorrill::core::linalg {

// Replaces `x` by the solution of a * solution = x. Column i of `diagonals` holds row i of a: the elements
// after, on and before the diagonal. Returns false on meeting a pivot of zero.
template <class T>
[[nodiscard]] bool solve_tridiagonal(View<T> diagonals, bool pivots, View<T> x) {
  const int64_t n = x.rows;
  const Matrix<T> upper(n, 3);  // Each row of the triangular factor, from its diagonal on.
  T rest[3] = {diagonals(1, 0), diagonals(0, 0), 0};
  for (int64_t i = 0; i + 1 < n; ++i) {
    T next[3] = {diagonals(2, i + 1), diagonals(1, i + 1), i + 2 < n ? diagonals(0, i + 1) : T{}};
    if (pivots && std::abs(next[0]) > std::abs(rest[0])) {
      std::swap(rest, next);
      std::swap_ranges(x.row(i), x.row(i) + x.cols, x.row(i + 1));
    }
    std::copy_n(rest, 3, upper.row(i));
    const T factor = next[0] / rest[0];
    for (int64_t j = 0; j < x.cols; ++j) x(i + 1, j) -= factor * x(i, j);
    rest[0] = next[1] - factor * rest[1];
    rest[1] = next[2] - factor * rest[2];
    rest[2] = 0;
  }
  upper(n - 1, 0) = rest[0];
  for (int64_t i = n; i-- > 0;) {
    if (upper(i, 0) == T{}) return false;
    for (int64_t j = 0; j < x.cols; ++j) {
      for (int64_t k = 1; k < std::min<int64_t>(3, n - i); ++k) x(i, j) -= upper(i, k) * x(i + k, j);
      x(i, j) /= upper(i, 0);
    }
  }
  return true;
}

}  // namespace tensorrill::core::linalg
