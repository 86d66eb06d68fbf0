#include "linalg/triangular.h"

#include <numeric>

#include "simd/blocks.h"

namespace tensorrill::core::linalg {
namespace {

constexpr int64_t kLeafSize = 16;
constexpr int64_t kLeafColumns = 8;

// About half, and a whole number of leaves.
int64_t split_point(int64_t size, int64_t leaf) { return simd::round_up(size / 2, leaf); }

template <class T>
void substitute(View<T> a, Triangle triangle, View<T> x) {
  const bool downwards = triangle.lower != triangle.adjoint;
  const auto element = [&](int64_t i, int64_t j) { return triangle.adjoint ? conjugate(a(j, i)) : a(i, j); };
  for (int64_t solved = 0; solved < a.rows; ++solved) {
    const int64_t i = downwards ? solved : a.rows - 1 - solved;
    const View<T> known = x.from(downwards ? 0 : i + 1, 0);
    T factors[kLeafSize];
    for (int64_t j = 0; j < solved; ++j) factors[j] = element(i, downwards ? j : i + 1 + j);
    const T divisor = triangle.unit_diagonal ? T{1} : element(i, i);
    if constexpr (kIsReal<T>) {
      if (x.cols >= 4) {
        simd::linalg_routines<T>().eliminate(x.row(i), factors, known.data, x.stride, solved, divisor,
                                             x.cols);
        continue;
      }
    }
    for (int64_t column = 0; column < x.cols; ++column) {
      T sum = x(i, column);
      for (int64_t j = 0; j < solved; ++j) sum -= factors[j] * known(j, column);
      x(i, column) = sum / divisor;
    }
  }
}

// out -= adjoint(a) * b.
template <class T>
void subtract_adjoint_product(int threads, View<T> out, View<T> a, View<T> b) {
  if (kIsReal<T> && out.cols == 1 && out.stride == 1) {
    for (int64_t i = 0; i < a.rows; ++i) add_scaled(out.data, -b(i, 0), a.row(i), a.cols);
  } else {
    add_product<T>(threads, out, -1, Matrix<T>::adjoint_of(a), b);
  }
}

template <class T>
void solve_by_halves(int threads, View<T> a, Triangle triangle, View<T> x) {
  if (a.rows <= kLeafSize) return substitute(a, triangle, x);
  const int64_t half = split_point(a.rows, kLeafSize);
  std::pair first = {a.top(half).left(half), x.top(half)};
  std::pair second = {a.from(half, half), x.from(half, 0)};
  if (triangle.lower == triangle.adjoint) std::swap(first, second);
  const View<T> corner = triangle.lower ? a.from(half, 0).left(half) : a.from(0, half).top(half);
  solve_by_halves(threads, first.first, triangle, first.second);
  if (triangle.adjoint) {
    subtract_adjoint_product(threads, second.second, corner, first.second);
  } else {
    add_product(threads, second.second, -1, corner, first.second);
  }
  solve_by_halves(threads, second.first, triangle, second.second);
}

template <class T>
bool factor_small_cholesky(View<T> a) {
  for (int64_t j = 0; j < a.rows; ++j) {
    for (int64_t i = j; i < a.rows; ++i) {
      T rest = a(i, j);
      for (int64_t k = 0; k < j; ++k) rest -= a(i, k) * conjugate(a(j, k));
      if (i == j && std::real(rest) <= 0) return false;
      a(i, j) = i == j ? T{std::sqrt(std::real(rest))} : rest / std::real(a(j, j));
    }
  }
  return true;
}

template <class T>
bool factor_cholesky_by_halves(int threads, View<T> a) {
  if (a.rows <= kLeafSize) return factor_small_cholesky(a);
  const int64_t half = split_point(a.rows, kLeafSize);
  const View<T> first = a.top(half).left(half);
  const View<T> below = a.from(half, 0).left(half);
  const View<T> beside = a.from(0, half).top(half);  // Free to hold the adjoint of `below`.
  if (!factor_cholesky_by_halves(threads, first)) return false;
  adjoint(below, beside);
  solve_triangular(threads, first, {}, beside);
  adjoint(beside, below);
  add_product(threads, a.from(half, half), -1, below, beside, Part::kLower);
  return factor_cholesky_by_halves(threads, a.from(half, half));
}

}  // namespace

template <class T>
void solve_triangular(int threads, View<T> a, Triangle triangle, View<T> x) {
  // Strips of columns are independent, and stay in the cache through all the small products.
  constexpr int64_t kStrip = 1024 / sizeof(T);
  const int64_t strips = simd::ceil_div(x.cols, kStrip);
  if (strips <= 1) return solve_by_halves(threads, a, triangle, x);
  if (triangle.adjoint) {
    triangle = {.lower = !triangle.lower, .unit_diagonal = triangle.unit_diagonal};
    return solve_triangular<T>(threads, Matrix<T>::adjoint_of(a), triangle, x);
  }
  const int inner_threads = strips < threads ? threads : 1;
  const Cost cost = streaming_cost<T>(a.rows * a.rows * kStrip / 4);
  parallel_for(threads / inner_threads, strips, cost, [&](int64_t begin, int64_t end) {
    for (int64_t column = begin * kStrip; column < end * kStrip; column += kStrip) {
      const View<T> strip = x.from(0, column).left(std::min(kStrip, x.cols - column));
      const Matrix<T> compact = Matrix<T>::copy_of(strip);
      solve_by_halves<T>(inner_threads, a, triangle, compact);
      copy<T>(compact, strip);
    }
  });
}

template <class T>
bool factor_cholesky(int threads, View<T> a) {
  const bool succeeded = factor_cholesky_by_halves(threads, a);
  keep_lower(a);
  return succeeded;
}

template <class T>
Lu<T>::Lu(int threads, Matrix<T> a) : factors(std::move(a)), order(factors.rows) {
  std::iota(order.begin(), order.end(), 0);
  factor_columns(threads, 0, factors.cols);
}

template <class T>
void Lu<T>::factor_columns(int threads, int64_t first, int64_t count) {
  if (count <= kLeafColumns) {
    for (int64_t k = first; k < first + count; ++k) eliminate_column(k, first + count);
    return;
  }
  const int64_t half = split_point(count, kLeafColumns);
  const View<T> a = factors.from(first, first).left(count);
  const View<T> beside = a.from(0, half).top(half);
  factor_columns(threads, first, half);
  solve_triangular(threads, a.top(half).left(half), {.unit_diagonal = true}, beside);
  add_product(threads, a.from(half, half), -1, a.from(half, 0).left(half), beside);
  factor_columns(threads, first + half, count - half);
}

// Swaps whole rows, but updates only the columns before `end`.
template <class T>
void Lu<T>::eliminate_column(int64_t k, int64_t end) {
  const View<T> a = factors;
  int64_t pivot = k;
  auto largest = std::abs(a(k, k));
  for (int64_t i = k + 1; i < a.rows; ++i) {
    if (const auto magnitude = std::abs(a(i, k)); magnitude > largest) {
      largest = magnitude;
      pivot = i;
    }
  }
  if (largest == 0) return;
  if (pivot != k) {
    std::swap_ranges(a.row(k), a.row(k) + a.cols, a.row(pivot));
    std::swap(order[k], order[pivot]);
    odd = !odd;
  }
  for (int64_t i = k + 1; i < a.rows; ++i) {
    const T factor = a(i, k) /= a(k, k);
    for (int64_t j = k + 1; j < end; ++j) a(i, j) -= factor * a(k, j);
  }
}

template <class T>
void Lu<T>::solve(int threads, View<T> b, View<T> x) const {
  for (int64_t i = 0; i < b.rows; ++i) std::copy_n(b.row(order[i]), b.cols, x.row(i));
  solve_triangular<T>(threads, factors, {.unit_diagonal = true}, x);
  solve_triangular<T>(threads, factors, {.lower = false}, x);
}

#define TENSORRILL_INSTANTIATE(T)                                  \
  template void solve_triangular(int, View<T>, Triangle, View<T>); \
  template bool factor_cholesky(int, View<T>);                     \
  template struct Lu<T>;
TENSORRILL_INSTANTIATE(float)
TENSORRILL_INSTANTIATE(double)
TENSORRILL_INSTANTIATE(Complex128)

}  // namespace tensorrill::core::linalg
