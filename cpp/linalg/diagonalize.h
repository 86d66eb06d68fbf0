// The implicit QR iterations that finish an eigenvalue or singular value decomposition.
#pragma once

#include <vector>

#include "linalg/matrix.h"

namespace tensorrill::core::linalg {

// A real matrix with a diagonal and one neighbouring diagonal, none of whose elements is much above 1.
struct Band {
  explicit Band(int64_t size) : diagonal(size), beside(size) {}

  std::vector<double> diagonal;
  std::vector<double> beside;  // The last one is zero.
};

// Both leave the values, unsorted, in `band.diagonal`, and return false if they do not converge. Each basis
// starts as an identity matrix and ends with the vectors as its rows; one without columns costs nothing.

// For a symmetric tridiagonal matrix.
[[nodiscard]] bool diagonalize_symmetric(int threads, Band& band, View<double> basis);
// For an upper bidiagonal matrix. No value is negative afterwards.
[[nodiscard]] bool diagonalize_bidiagonal(int threads, Band& band, View<double> left, View<double> right);

}  // namespace tensorrill::core::linalg
