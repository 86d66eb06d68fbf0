#include "linalg/reflectors.h"

#include <limits>

namespace tensorrill::core::linalg {
namespace {

// So many reflectors are applied together, by matrix products.
constexpr int64_t kBlock = 32;

// A vector shorter than the inverse of this is multiplied by it, since some of its squares may underflow.
constexpr double kLift = 0x1p400;

// Applies to each row of `x` the reflectors that start on the diagonal of `vectors`, or undoes them.
template <class T>
void reflect_block(int threads, View<T> vectors, const T* scales, bool undoes, View<T> x) {
  const int64_t count = vectors.rows;
  const auto index = [&](int64_t step) { return undoes ? count - 1 - step : step; };
  const auto scale = [&](int64_t step) { return undoes ? conjugate(scales[index(step)]) : scales[step]; };
  if (x.rows < kBlock || count < 4) {
    for (int64_t step = 0; step < count; ++step) {
      reflect(threads, &vectors(index(step), index(step)), scale(step), x.from(0, index(step)));
    }
    return;
  }
  const Matrix<T> v(count, x.cols);
  for (int64_t step = 0; step < count; ++step) {
    const int64_t k = index(step);
    std::copy_n(vectors.row(k), x.cols, v.row(step));
    std::fill_n(v.row(step), k, T{});
    v(step, k) = 1;
  }
  const Matrix<T> v_adjoint = Matrix<T>::adjoint_of(v);
  const Matrix<T> overlaps = Matrix<T>::product(threads, v, v_adjoint);
  // Each reflection changes how much of the later vectors a row holds; `mixing` accounts for that.
  const Matrix<T> mixing = Matrix<T>::diagonal(count, count, 1);
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t j = i; j < count; ++j) {
      mixing(i, j) *= scale(j);
      add_scaled(&mixing(i, j) + 1, -mixing(i, j), &overlaps(j, j) + 1, count - j - 1);
    }
  }
  const Matrix<T> along = Matrix<T>::product(threads, x, v_adjoint);
  add_product<T>(threads, x, -1, Matrix<T>::product(threads, along, mixing), v);
}

}  // namespace

template <class T>
T make_reflector(T* x, int64_t count) {
  const double tail = std::real(inner_product(x + 1, x + 1, count - 1));
  const T head = x[0];
  if (tail + std::norm(std::imag(head)) <= std::numeric_limits<double>::min()) return {};
  if (std::norm(head) + tail < 1 / (kLift * kLift)) {
    for (int64_t i = 0; i < count; ++i) x[i] *= kLift;
    const T scale = make_reflector(x, count);
    x[0] /= kLift;
    return scale;
  }
  const double length = std::sqrt(std::norm(head) + tail);
  const double reflected = std::real(head) >= 0 ? -length : length;
  const T shrink = 1.0 / (head - reflected);
  for (int64_t i = 1; i < count; ++i) x[i] *= shrink;
  x[0] = reflected;
  return conjugate((reflected - head) / reflected);
}

template <class T>
void reflect(int threads, const T* v, T scale, View<T> x) {
  parallel_for(threads, x.rows, streaming_cost<T>(2 * x.cols), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) {
      T* row = x.row(i);
      const T along = scale * (row[0] + inner_product(v + 1, row + 1, x.cols - 1));
      row[0] -= along;
      add_scaled(row + 1, -along, v + 1, x.cols - 1);
    }
  });
}

template <class T>
void Reflectors<T>::undo(int threads, View<T> x) const {
  for (int64_t end = std::ssize(scales); end > 0; end -= kBlock) {
    const int64_t k = std::max<int64_t>(end - kBlock, 0);
    // Leading rows that are zero wherever this block acts, as those of an identity matrix are, stay so.
    int64_t skipped = 0;
    const auto is_zero = [](T element) { return element == T{}; };
    while (skipped < x.rows && std::all_of(x.row(skipped) + k, x.row(skipped) + x.cols, is_zero)) ++skipped;
    reflect_block(threads, vectors.from(k, k).top(end - k), &scales[k], true, x.from(skipped, k));
  }
}

template <class T>
Reflectors<T> triangularize(int threads, View<T> columns) {
  const int64_t count = std::min(columns.rows, columns.cols);
  std::vector<T> scales(count);
  for (int64_t first = 0; first < count; first += kBlock) {
    const View<T> block = columns.from(first, first).top(std::min(kBlock, count - first));
    for (int64_t k = 0; k < block.rows; ++k) {
      scales[first + k] = make_reflector(&block(k, k), block.cols - k);
      reflect(threads, &block(k, k), scales[first + k], block.from(k + 1, k));
    }
    reflect_block(threads, block, &scales[first], false, columns.from(first + block.rows, first));
  }
  return {columns, std::move(scales)};
}

template <class T>
void decompose_qr(int threads, View<T> a, View<T> q, View<T> r) {
  const Matrix<T> columns = Matrix<T>::transpose_of(a);
  const Matrix<T> basis = Matrix<T>::diagonal(q.cols, q.rows, 1);
  triangularize<T>(threads, columns).undo(threads, basis);
  transpose<T>(basis, q);
  keep_lower<T>(columns);
  transpose(columns.left(r.rows), r);
}

#define TENSORRILL_INSTANTIATE(T)                            \
  template T make_reflector(std::add_pointer_t<T>, int64_t); \
  template void reflect(int, const T*, T, View<T>);          \
  template struct Reflectors<T>;                             \
  template Reflectors<T> triangularize(int, View<T>);        \
  template void decompose_qr(int, View<T>, View<T>, View<T>);
TENSORRILL_INSTANTIATE(double)
TENSORRILL_INSTANTIATE(Complex128)

}  // namespace tensorrill::core::linalg
