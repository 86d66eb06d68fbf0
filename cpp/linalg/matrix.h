// Dense matrices and their products. Everything in this folder is written once for real and complex
// elements, and splits its work so that no result depends on `threads`.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>

#include "base/tensor.h"
#include "base/thread_pool.h"
#include "simd/linalg_routines.h"

namespace tensorrill::core::linalg {

template <class T>
inline constexpr bool kIsReal = std::is_floating_point_v<T>;

template <class T>
T conjugate(T x) {
  if constexpr (kIsReal<T>) {
    return x;
  } else {
    return std::conj(x);
  }
}

// Part of a row-major matrix that something else owns.
template <class T>
struct View {
  T* data = nullptr;
  int64_t rows = 0;
  int64_t cols = 0;
  int64_t stride = 0;

  T* row(int64_t i) const { return data + i * stride; }
  T& operator()(int64_t i, int64_t j) const { return row(i)[j]; }

  View top(int64_t count) const { return {data, count, cols, stride}; }
  View left(int64_t count) const { return {data, rows, count, stride}; }
  // Everything from row `i` and column `j` on.
  View from(int64_t i, int64_t j) const { return {row(i) + j, rows - i, cols - j, stride}; }

  // Calls `visit(element, i, j)`.
  template <class Visit>
  void for_each(Visit visit) const {
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < cols; ++j) visit(row(i)[j], i, j);
    }
  }
};

// Owns its elements, which start uninitialised.
template <class T>
class Matrix : public View<T> {
 public:
  Matrix(int64_t row_count, int64_t col_count);
  Matrix(Matrix&&) noexcept = default;
  Matrix& operator=(Matrix&&) noexcept = default;

  static Matrix copy_of(View<T> source);
  static Matrix adjoint_of(View<T> source);
  static Matrix transpose_of(View<T> source);
  // Zeros, with `value` on the diagonal.
  static Matrix diagonal(int64_t row_count, int64_t col_count, T value);
  static Matrix product(int threads, View<T> a, View<T> b);

 private:
  Tensor storage_;
};

template <class T>
void copy(View<T> source, View<T> target);
template <class T>
void transpose(View<T> source, View<T> target);
template <class T>
void adjoint(View<T> source, View<T> target);
template <class T>
void fill(View<T> a, T value);
// Zeroes everything above the diagonal.
template <class T>
void keep_lower(View<T> a);
// The greatest magnitude of a real or imaginary part, or infinity if one is not finite.
template <class T>
double largest_part(View<T> a);

enum class Part : uint8_t {
  kAll,
  kLower,  // Only the lower triangle matters afterwards.
};

// out += factor * a * b.
template <class T>
void add_product(int threads, View<T> out, double factor, View<T> a, View<T> b, Part part = Part::kAll);

// The sum of conjugate(x[i]) * y[i].
template <class T>
T inner_product(const T* x, const T* y, int64_t count) {
  if constexpr (kIsReal<T>) {
    return simd::linalg_routines<T>().dot(x, y, count);
  } else {
    T sum = 0;
    for (int64_t i = 0; i < count; ++i) sum += std::conj(x[i]) * y[i];
    return sum;
  }
}

// y += factor * x.
template <class T>
void add_scaled(T* y, T factor, const T* x, int64_t count) {
  if constexpr (kIsReal<T>) {
    simd::linalg_routines<T>().add_scaled(y, factor, x, count);
  } else {
    for (int64_t i = 0; i < count; ++i) y[i] += factor * x[i];
  }
}

// The cost of so many multiply-adds on elements that come from the cache.
template <class T>
Cost streaming_cost(int64_t count) {
  return Cost::per_item(static_cast<double>(count) * (kIsReal<T> ? 0.25 : 3));
}

}  // namespace tensorrill::core::linalg
