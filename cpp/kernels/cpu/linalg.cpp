// Matrix decompositions, computed in double precision whatever the dtype.

#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "device/kernel.h"

namespace tensorrill {
namespace {

double conjugate(double x) { return x; }
Complex128 conjugate(Complex128 x) { return std::conj(x); }

// The sum of conj(a[i]) * b[i]. Several partial sums let the compiler use vectors.
template <class T>
T inner_product(const T* a, const T* b, int64_t count) {
  constexpr int kLanes = 8;
  T partial[kLanes] = {};
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    for (int lane = 0; lane < kLanes; ++lane) partial[lane] += conjugate(a[i + lane]) * b[i + lane];
  }
  T sum = {};
  for (; i < count; ++i) sum += conjugate(a[i]) * b[i];
  for (const T& part : partial) sum += part;
  return sum;
}

// Reflects `x` by I - scale * v * adjoint(v). The first element of `v` counts as 1.
template <class T>
void reflect(const T* v, T scale, T* x, int64_t count) {
  const T along = scale * (x[0] + inner_product(v + 1, x + 1, count - 1));
  x[0] -= along;
  for (int64_t i = 1; i < count; ++i) x[i] -= along * v[i];
}

// Turns `x` into the reflector that zeroes its tail, leaving the reflected head in `x[0]`, and returns the
// reflector's scale. The signs are LAPACK's, as TensorFlow's are.
template <class T>
T make_reflector(T* x, int64_t count) {
  const double tail = std::real(inner_product(x + 1, x + 1, count - 1));
  const T head = x[0];
  if (tail + std::norm(std::imag(head)) <= std::numeric_limits<double>::min()) return {};
  const double length = std::sqrt(std::norm(head) + tail);
  const double reflected = std::real(head) >= 0 ? -length : length;
  for (int64_t i = 1; i < count; ++i) x[i] /= head - reflected;
  x[0] = reflected;
  return conjugate((reflected - head) / reflected);
}

struct QrSizes {
  int64_t rows;
  int64_t cols;
  int64_t inner;  // The columns of Q and the rows of R.
};

// Householder's method, on a copy whose columns are contiguous.
template <class T>
void decompose(const StepContext& s, QrSizes sizes, const T* matrix, T* q, T* r) {
  const int64_t rows = sizes.rows;
  const int64_t cols = sizes.cols;
  std::vector<T> columns(rows * cols);
  const auto at = [&](int64_t row, int64_t col) { return &columns[col * rows + row]; };
  for (int64_t i = 0; i < rows * cols; ++i) *at(i / cols, i % cols) = matrix[i];

  std::vector<T> scales(std::min(rows, cols));
  for (int64_t k = 0; k < std::ssize(scales); ++k) {
    scales[k] = make_reflector(at(k, k), rows - k);
    s.parallel_for(cols - k - 1, Cost::per_item(static_cast<double>(rows)), [&](int64_t begin, int64_t end) {
      for (int64_t j = begin; j < end; ++j) reflect(at(k, k), scales[k], at(k, k + 1 + j), rows - k);
    });
  }
  for (int64_t i = 0; i < sizes.inner * cols; ++i)
    r[i] = i / cols <= i % cols ? *at(i / cols, i % cols) : T{};

  s.parallel_for(sizes.inner, Cost::per_item(static_cast<double>(rows * cols)),
                 [&](int64_t begin, int64_t end) {
                   for (int64_t j = begin; j < end; ++j) {
                     std::vector<T> column(rows);
                     column[j] = 1;
                     for (int64_t k = std::min<int64_t>(j + 1, std::ssize(scales)); k-- > 0;) {
                       reflect(at(k, k), conjugate(scales[k]), &column[k], rows - k);
                     }
                     for (int64_t i = 0; i < rows; ++i) q[i * sizes.inner + j] = column[i];
                   }
                 });
}

template <class T, DType kWide>
void run_qr(const StepContext& s, QrSizes sizes) {
  const DType dtype = s.input_tensor(0).dtype();
  std::vector<T> matrix(sizes.rows * sizes.cols);
  std::vector<T> q(sizes.rows * sizes.inner);
  std::vector<T> r(sizes.inner * sizes.cols);
  const auto bytes = [](std::vector<T>& values) { return reinterpret_cast<std::byte*>(values.data()); };
  for (int64_t b = 0; b < s.output_tensor(0).size() / std::ssize(q); ++b) {
    const auto offset = [&](const std::vector<T>& values) { return b * values.size() * size_of(dtype); };
    convert(dtype, s.input(0) + offset(matrix), kWide, bytes(matrix), std::ssize(matrix));
    decompose(s, sizes, matrix.data(), q.data(), r.data());
    convert(kWide, bytes(q), dtype, s.output(0) + offset(q), std::ssize(q));
    convert(kWide, bytes(r), dtype, s.output(1) + offset(r), std::ssize(r));
  }
}

Step prepare_qr(PrepareContext& c) {
  const Shape& input = c.input_shape(0);
  const Shape& q = c.output_shape(0);
  if (q.size() == 0) return {};
  const QrSizes sizes{input[input.rank() - 2], input.back(), q.back()};
  c.set_cost({static_cast<double>(q.size()) * static_cast<double>(sizes.cols)});
  const auto run =
      is_complex(c.input_dtype(0)) ? run_qr<Complex128, DType::kComplex128> : run_qr<double, DType::kFloat64>;
  return [run, sizes](const StepContext& s) { run(s, sizes); };
}

}  // namespace

void add_linalg_kernels(KernelTable& table) { table.add("Qr", prepare_qr); }

}  // namespace tensorrill
