#include "linalg/spectral.h"

#include <numeric>

#include "linalg/diagonalize.h"
#include "linalg/reflectors.h"

namespace tensorrill::core::linalg {
namespace {

// Divides `a` by a power of two that brings it near 1, so that no square overflows, and returns that power.
template <class T>
std::optional<double> normalize(View<T> a) {
  const double largest = largest_part(a);
  if (std::isinf(largest)) return std::nullopt;
  const double unit = largest == 0 ? 1 : std::ldexp(1.0, std::clamp(std::ilogb(largest), -1000, 1000));
  a.for_each([shrink = 1 / unit](T& x, int64_t, int64_t) { x *= shrink; });
  return unit;
}

// The positions of `values` in ascending order of sign * value.
std::vector<int64_t> sorted_order(const std::vector<double>& values, double sign) {
  std::vector<int64_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t i) { return std::pair(sign * values[i], i); });
  return order;
}

// The rows of `basis` in the given order, as the corner of an identity matrix that is shaped for `vectors`.
template <class T>
Matrix<T> embed(View<double> basis, const std::vector<int64_t>& order, View<T> vectors) {
  Matrix<T> rows = Matrix<T>::diagonal(vectors.cols, vectors.rows, 1);
  for (int64_t i = 0; i < basis.rows; ++i) std::copy_n(basis.row(order[i]), basis.cols, rows.row(i));
  return rows;
}

// Row i of `columns` holds column i from the diagonal on. The reflectors take the place of the columns.
template <class T>
Reflectors<T> tridiagonalize(View<T> columns, Band& band) {
  const int64_t n = columns.rows;
  Reflectors<T> reflectors = {columns.from(0, 1), std::vector<T>(n - 1)};
  std::vector<T> change(n);
  for (int64_t k = 0; k + 1 < n; ++k) {
    const View<T> rest = columns.from(k + 1, k + 1);
    const int64_t size = rest.rows;
    T* v = &columns(k, k + 1);
    T* w = change.data();
    const T scale = reflectors.scales[k] = make_reflector(v, size);
    band.beside[k] = std::real(std::exchange(v[0], 1));
    // Reflecting both sides subtracts v * adjoint(w) + w * adjoint(v).
    std::fill_n(w, size, T{});
    for (int64_t i = 0; i < size; ++i) {
      const T* below = &rest(i, i) + 1;
      w[i] += std::real(rest(i, i)) * v[i] + inner_product(below, v + i + 1, size - i - 1);
      add_scaled(w + i + 1, v[i], below, size - i - 1);
    }
    const T overlap = -0.5 * std::norm(scale) * inner_product(v, w, size);
    for (int64_t i = 0; i < size; ++i) w[i] = conjugate(scale) * w[i] + overlap * v[i];
    for (int64_t i = size; i-- > 0;) {
      add_scaled(&rest(i, i), -conjugate(w[i]), v + i, size - i);
      add_scaled(&rest(i, i), -conjugate(v[i]), w + i, size - i);
    }
  }
  for (int64_t k = 0; k < n; ++k) band.diagonal[k] = std::real(columns(k, k));
  return reflectors;
}

// Reduces the matrix whose columns are the rows of `columns`, and which is at least as tall as wide. The
// reflectors from the left take the place of the columns.
template <class T>
void bidiagonalize(int threads, View<T> columns, Band& band, Reflectors<T>& left, Reflectors<T>& right) {
  std::vector<T> image(columns.cols);
  for (int64_t k = 0; k < columns.rows; ++k) {
    left.scales.push_back(make_reflector(&columns(k, k), columns.cols - k));
    band.diagonal[k] = std::real(columns(k, k));
    if (k + 1 == columns.rows) break;
    reflect(threads, &columns(k, k), left.scales[k], columns.from(k + 1, k));

    const View<T> rest = columns.from(k + 1, k + 1);
    T* v = &right.vectors(k, k);
    for (int64_t i = 0; i < rest.rows; ++i) v[i] = conjugate(columns(k + 1 + i, k));
    right.scales.push_back(make_reflector(v, rest.rows));
    band.beside[k] = std::real(std::exchange(v[0], 1));
    std::fill_n(image.begin(), rest.cols, T{});
    for (int64_t i = rest.rows; i-- > 0;) add_scaled(image.data(), v[i], rest.row(i), rest.cols);
    parallel_for(threads, rest.rows, streaming_cost<T>(rest.cols), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        add_scaled(rest.row(i), -conjugate(right.scales[k] * v[i]), image.data(), rest.cols);
      }
    });
  }
}

template <class T>
bool decompose_tall(int threads, View<T> columns, T* values, View<T> u, View<T> v) {
  const std::optional<double> unit = normalize(columns);
  if (!unit) return false;
  const int64_t n = columns.rows;
  // A QR decomposition, which runs at the speed of matrix products, first makes a very tall matrix square.
  Reflectors<T> squaring = {columns};
  std::optional<Matrix<T>> square;
  if (columns.cols >= 2 * n) {
    squaring = triangularize(threads, columns);
    columns = square.emplace(Matrix<T>::copy_of(columns.left(n)));
    keep_lower(columns);
  }
  Band band(n);
  const Matrix<T> right_vectors(n - 1, n - 1);
  Reflectors<T> left = {columns};
  Reflectors<T> right = {right_vectors};
  bidiagonalize(threads, columns, band, left, right);

  const auto left_basis = Matrix<double>::diagonal(n, u.rows > 0 ? n : 0, 1);
  const auto right_basis = Matrix<double>::diagonal(n, v.rows > 0 ? n : 0, 1);
  if (!diagonalize_bidiagonal(threads, band, left_basis, right_basis)) return false;
  const std::vector<int64_t> order = sorted_order(band.diagonal, -1);
  for (int64_t i = 0; i < n; ++i) values[i] = band.diagonal[order[i]] * *unit;
  if (u.rows == 0) return true;

  const Matrix<T> u_rows = embed(left_basis, order, u);
  left.undo(threads, u_rows.left(columns.cols));
  squaring.undo(threads, u_rows);
  transpose<T>(u_rows, u);
  const Matrix<T> v_rows = embed(right_basis, order, v);
  right.undo(threads, v_rows.from(0, 1));
  transpose<T>(v_rows, v);
  return true;
}

}  // namespace

template <class T>
bool decompose_hermitian(int threads, View<T> a, T* values, View<T> vectors) {
  const int64_t n = a.rows;
  if (n == 0) return true;
  const Matrix<T> lower = Matrix<T>::copy_of(a);
  keep_lower<T>(lower);
  const std::optional<double> unit = normalize<T>(lower);
  if (!unit) return false;
  const Matrix<T> columns = Matrix<T>::transpose_of(lower);
  Band band(n);
  const Reflectors<T> reflectors = tridiagonalize<T>(columns, band);

  const auto basis = Matrix<double>::diagonal(n, vectors.rows, 1);
  if (!diagonalize_symmetric(threads, band, basis)) return false;
  const std::vector<int64_t> order = sorted_order(band.diagonal, 1);
  for (int64_t i = 0; i < n; ++i) values[i] = band.diagonal[order[i]] * *unit;
  if (vectors.rows == 0) return true;

  const Matrix<T> rows = embed(basis, order, vectors);
  reflectors.undo(threads, rows.from(0, 1));
  transpose<T>(rows, vectors);
  return true;
}

template <class T>
bool decompose_singular(int threads, View<T> a, T* values, View<T> u, View<T> v) {
  if (a.rows == 0 || a.cols == 0) {
    for (const View<T>& basis : {u, v}) copy<T>(Matrix<T>::diagonal(basis.rows, basis.cols, 1), basis);
    return true;
  }
  if (a.rows >= a.cols) return decompose_tall<T>(threads, Matrix<T>::transpose_of(a), values, u, v);
  const Matrix<T> adjoint_columns = Matrix<T>::copy_of(a);
  adjoint_columns.for_each([](T& x, int64_t, int64_t) { x = conjugate(x); });
  return decompose_tall<T>(threads, adjoint_columns, values, v, u);
}

template bool decompose_hermitian(int, View<double>, double*, View<double>);
template bool decompose_hermitian(int, View<Complex128>, Complex128*, View<Complex128>);
template bool decompose_singular(int, View<double>, double*, View<double>, View<double>);
template bool decompose_singular(int, View<Complex128>, Complex128*, View<Complex128>, View<Complex128>);

}  // namespace tensorrill::core::linalg
