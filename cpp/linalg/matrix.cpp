#include "linalg/matrix.h"

#include <array>
#include <limits>

#include "simd/blocks.h"
#include "simd/matrix_routines.h"

namespace tensorrill::core::linalg {
namespace {

// A block of the left operand stays in the second-level cache while the panels of the right one pass by.
constexpr int64_t kBlockRows = 240;
constexpr int64_t kBlockDepthBytes = 2048;
// Below this many multiply-adds, packing costs more than it saves.
constexpr int64_t kMinPackedWork = 200;

template <class T>
void add_real_product(int threads, View<T> out, T factor, View<T> a, View<T> b, Part part) {
  const simd::MatrixRoutines<T>& routines = simd::matrix_routines<T>();
  const int64_t panels = simd::ceil_div(out.cols, routines.panel_width);
  const int64_t depth = a.cols;
  const auto run_task = [&](int64_t task) {
    const int64_t column = task % panels * routines.panel_width;
    const int64_t block_start = task / panels * kBlockRows;
    const int64_t first_row = std::max(block_start, part == Part::kLower ? column : 0);
    const int64_t row_count = std::min(block_start + kBlockRows, out.rows) - first_row;
    if (row_count <= 0) return;
    const int64_t width = std::min<int64_t>(routines.panel_width, out.cols - column);
    const int64_t padded = simd::round_up(width, routines.lanes);
    std::array<const T*, kBlockRows> rows;
    for (int64_t i = 0; i < row_count; ++i) rows[i] = a.row(first_row + i);
    T* packed = reinterpret_cast<T*>(thread_scratch(a.cols * padded * sizeof(T)));
    routines.copy(b.data + column, b.stride, a.cols, width, packed, padded);
    simd::linalg_routines<T>().scale(packed, factor, a.cols * padded);
    const simd::Run run = {0, a.cols};
    routines.multiply({.rows = rows.data(),
                       .row_count = row_count,
                       .runs = &run,
                       .run_count = 1,
                       .weights = packed,
                       .weight_stride = padded,
                       .upcoming = packed,
                       .columns = width,
                       .out = &out(first_row, column),
                       .out_stride = out.stride,
                       .accumulate = true,
                       .epilogue = {}});
  };
  for (int64_t done = 0; done < depth; done += a.cols, a.data += a.cols, b.data = b.row(a.cols)) {
    a.cols = std::min<int64_t>(depth - done, kBlockDepthBytes / sizeof(T));
    const Cost cost = Cost::per_item(2.0 * static_cast<double>(std::min(kBlockRows, out.rows) * a.cols));
    parallel_for(threads, simd::ceil_div(out.rows, kBlockRows) * panels, cost,
                 [&](int64_t begin, int64_t end) {
                   for (int64_t task = begin; task < end; ++task) run_task(task);
                 });
  }
}

View<double> as_real(View<Complex128> a) {
  return {reinterpret_cast<double*>(a.data), a.rows, 2 * a.cols, 2 * a.stride};
}

}  // namespace

template <class T>
Matrix<T>::Matrix(int64_t row_count, int64_t col_count) : storage_(dtype_of<T>(), {row_count, col_count}) {
  View<T>::operator=({storage_.data<T>(), row_count, col_count, col_count});
}

template <class T>
Matrix<T> Matrix<T>::copy_of(View<T> source) {
  Matrix result(source.rows, source.cols);
  copy(source, result);
  return result;
}

template <class T>
Matrix<T> Matrix<T>::adjoint_of(View<T> source) {
  Matrix result(source.cols, source.rows);
  adjoint(source, result);
  return result;
}

template <class T>
Matrix<T> Matrix<T>::transpose_of(View<T> source) {
  Matrix result(source.cols, source.rows);
  transpose(source, result);
  return result;
}

template <class T>
Matrix<T> Matrix<T>::diagonal(int64_t row_count, int64_t col_count, T value) {
  Matrix result(row_count, col_count);
  fill<T>(result, 0);
  for (int64_t i = 0; i < std::min(row_count, col_count); ++i) result(i, i) = value;
  return result;
}

template <class T>
Matrix<T> Matrix<T>::product(int threads, View<T> a, View<T> b) {
  Matrix result = diagonal(a.rows, b.cols, 0);
  add_product(threads, result, 1, a, b);
  return result;
}

template <class T>
void copy(View<T> source, View<T> target) {
  for (int64_t i = 0; i < source.rows; ++i) std::copy_n(source.row(i), source.cols, target.row(i));
}

template <class T>
void transpose(View<T> source, View<T> target) {
  if constexpr (kIsReal<T>) {
    simd::matrix_routines<T>().transpose(source.data, source.stride, source.rows, source.cols, target.data,
                                         target.stride);
  } else {
    source.for_each([&](T x, int64_t i, int64_t j) { target(j, i) = x; });
  }
}

template <class T>
void adjoint(View<T> source, View<T> target) {
  if constexpr (kIsReal<T>) {
    transpose(source, target);
  } else {
    source.for_each([&](T x, int64_t i, int64_t j) { target(j, i) = std::conj(x); });
  }
}

template <class T>
void fill(View<T> a, T value) {
  for (int64_t i = 0; i < a.rows; ++i) std::fill_n(a.row(i), a.cols, value);
}

template <class T>
void keep_lower(View<T> a) {
  for (int64_t i = 0; i < std::min(a.rows, a.cols); ++i) std::fill(&a(i, i) + 1, a.row(i) + a.cols, T{});
}

template <class T>
double largest_part(View<T> a) {
  double largest = 0;
  a.for_each([&](T x, int64_t, int64_t) {
    for (const double part : {std::real(x), std::imag(x)}) {
      largest =
          std::isnan(part) ? std::numeric_limits<double>::infinity() : std::max(largest, std::abs(part));
    }
  });
  return largest;
}

template <class T>
void add_product(int threads, View<T> out, double factor, View<T> a, View<T> b, Part part) {
  if (out.rows * out.cols * a.cols < kMinPackedWork) {
    out.for_each([&](T& element, int64_t i, int64_t j) {
      T sum = 0;
      for (int64_t k = 0; k < a.cols; ++k) sum += a(i, k) * b(k, j);
      element += static_cast<T>(factor) * sum;
    });
  } else if constexpr (!kIsReal<T>) {
    // As a real product of twice the depth and width, each row of `b` is followed by i times itself.
    const Matrix<T> doubled(2 * b.rows, b.cols);
    b.for_each([&](T x, int64_t i, int64_t j) {
      doubled(2 * i, j) = x;
      doubled(2 * i + 1, j) = {-x.imag(), x.real()};
    });
    add_real_product(threads, as_real(out), factor, as_real(a), as_real(doubled), Part::kAll);
  } else if (b.cols == 1 && b.stride == 1) {
    parallel_for(threads, a.rows, streaming_cost<T>(a.cols), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) out(i, 0) += factor * inner_product(a.row(i), b.data, a.cols);
    });
  } else {
    add_real_product<T>(threads, out, factor, a, b, part);
  }
}

#define TENSORRILL_INSTANTIATE(T)            \
  template class Matrix<T>;                  \
  template void copy(View<T>, View<T>);      \
  template void transpose(View<T>, View<T>); \
  template void adjoint(View<T>, View<T>);   \
  template void fill(View<T>, T);            \
  template void keep_lower(View<T>);         \
  template double largest_part(View<T>);     \
  template void add_product(int, View<T>, double, View<T>, View<T>, Part);
TENSORRILL_INSTANTIATE(float)
TENSORRILL_INSTANTIATE(double)
TENSORRILL_INSTANTIATE(Complex128)

}  // namespace tensorrill::core::linalg
