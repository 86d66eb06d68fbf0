#include "linalg/functions.h"

#include <limits>

#include "linalg/triangular.h"

namespace tensorrill::core::linalg {
namespace {

using Complex = Complex128;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

// The greatest sum of magnitudes in a row, or infinity if one is not finite.
template <class T>
double row_norm(View<T> a) {
  double norm = 0;
  for (int64_t i = 0; i < a.rows; ++i) {
    double sum = 0;
    for (int64_t j = 0; j < a.cols; ++j) sum += std::abs(a(i, j));
    norm = std::isnan(sum) ? std::numeric_limits<double>::infinity() : std::max(norm, sum);
  }
  return norm;
}

// out += factor * a.
template <class T>
void add_multiple(View<T> out, double factor, View<T> a) {
  for (int64_t i = 0; i < a.rows; ++i) add_scaled<T>(out.row(i), factor, a.row(i), a.cols);
}

// a = basis * triangle * adjoint(basis), with a unitary basis and an upper triangle.
class Schur {
 public:
  explicit Schur(View<Complex> a)
      : triangle(Matrix<Complex>::copy_of(a)), basis_(Matrix<Complex>::diagonal(a.rows, a.rows, 1)) {
    if (std::isinf(largest_part(a))) return;
    for (int64_t column = 0; column + 2 < a.rows; ++column) {
      for (int64_t i = a.rows - 2; i > column; --i) zero_below(i, column);
    }
    converged_ = iterate();
  }

  // Writes basis * triangle * adjoint(basis), for whatever the triangle has become.
  void compose(int threads, View<Complex> out) const {
    fill<Complex>(out, converged_ ? Complex{} : Complex{kNan, kNan});
    add_product<Complex>(threads, out, 1, Matrix<Complex>::product(threads, basis_, triangle),
                         Matrix<Complex>::adjoint_of(basis_));
  }

  Matrix<Complex> triangle;

 private:
  // Rotates coordinates i and i + 1 so as to take (x, y) to a multiple of (1, 0).
  void rotate(int64_t i, Complex x, Complex y) {
    if (y == 0.0) return;
    const double length = std::hypot(std::abs(x), std::abs(y));
    const auto mix = [](Complex& p, Complex& q, Complex cos, Complex sin) {
      const Complex mixed = cos * p + sin * q;
      q = std::conj(cos) * q - std::conj(sin) * p;
      p = mixed;
    };
    x /= length;
    y /= length;
    const int64_t n = triangle.rows;
    for (int64_t j = 0; j < n; ++j) mix(triangle(i, j), triangle(i + 1, j), std::conj(x), std::conj(y));
    for (int64_t j = 0; j < n; ++j) {
      mix(triangle(j, i), triangle(j, i + 1), x, y);
      mix(basis_(j, i), basis_(j, i + 1), x, y);
    }
  }

  void zero_below(int64_t i, int64_t column) {
    rotate(i, triangle(i, column), triangle(i + 1, column));
    triangle(i + 1, column) = 0;
  }

  // The eigenvalue of the last two rows and columns that is nearer to their last element.
  Complex shift(int64_t last) const {
    const View<Complex> corner = triangle.from(last - 1, last - 1);
    const Complex half_gap = (corner(0, 0) - corner(1, 1)) / 2.0;
    const Complex coupling = corner(0, 1) * corner(1, 0);
    const Complex root = std::sqrt(half_gap * half_gap + coupling);
    const Complex larger = std::real(half_gap * std::conj(root)) >= 0 ? half_gap + root : half_gap - root;
    return larger == 0.0 ? corner(1, 1) : corner(1, 1) - coupling / larger;
  }

  bool iterate() {
    constexpr int kMaxSweepsPerValue = 300;
    const View<Complex> t = triangle;
    const double negligible = kEpsilon * kEpsilon * largest_part(t);
    const auto splits_before = [&](int64_t i) {
      const double neighbours = std::abs(t(i - 1, i - 1)) + std::abs(t(i, i));
      if (std::abs(t(i, i - 1)) <= kEpsilon * neighbours + negligible) t(i, i - 1) = 0;
      return t(i, i - 1) == 0.0;
    };
    for (int64_t last = t.rows - 1; last > 0; --last) {
      for (int sweep = 1; !splits_before(last); ++sweep) {
        if (sweep > kMaxSweepsPerValue) return false;
        int64_t first = last - 1;
        while (first > 0 && !splits_before(first)) --first;
        // Now and then another shift breaks the cycles that matrices such as permutations fall into.
        const Complex by = sweep % 10 == 0 ? t(last, last) + 0.75 * std::abs(t(last, last - 1)) : shift(last);
        rotate(first, t(first, first) - by, t(first + 1, first));
        for (int64_t i = first + 1; i < last; ++i) zero_below(i, i - 1);
      }
    }
    return true;
  }

  Matrix<Complex> basis_;
  bool converged_ = false;
};

void take_triangular_root(View<Complex> t) {
  for (int64_t j = 0; j < t.rows; ++j) {
    t(j, j) = std::sqrt(t(j, j));
    for (int64_t i = j; i-- > 0;) {
      Complex rest = t(i, j);
      for (int64_t k = i + 1; k < j; ++k) rest -= t(i, k) * t(k, j);
      t(i, j) = rest == 0.0 ? rest : rest / (t(i, i) + t(j, j));
    }
  }
}

}  // namespace

// Scaling and squaring, around the Padé approximant of degree 9, which is exact to rounding up to a norm
// of 2.
template <class T>
void exponential(int threads, View<T> a, View<T> out) {
  constexpr int kDegree = 9;
  const int64_t n = a.rows;
  const double norm = row_norm(a);
  if (std::isinf(norm)) return fill<T>(out, kNan);
  const int squarings = norm > 2 ? std::ilogb(norm) : 0;
  const auto x = Matrix<T>::diagonal(n, n, 0);
  add_multiple<T>(x, std::ldexp(1.0, -squarings), a);
  const auto x_squared = Matrix<T>::product(threads, x, x);

  // The numerator is even + x * odd, and the denominator even - x * odd.
  auto even = Matrix<T>::diagonal(n, n, 1);
  const auto odd = Matrix<T>::diagonal(n, n, 0.5);
  auto power = Matrix<T>::copy_of(x_squared);
  double coefficient = 0.5;
  for (int k = 2; k <= kDegree; ++k) {
    if (k > 2 && k % 2 == 0) power = Matrix<T>::product(threads, power, x_squared);
    coefficient *= static_cast<double>(kDegree - k + 1) / (k * (2 * kDegree - k + 1));
    add_multiple<T>(k % 2 == 0 ? even : odd, coefficient, power);
  }
  const auto numerator = Matrix<T>::product(threads, x, odd);
  auto denominator = Matrix<T>::copy_of(even);
  add_multiple<T>(denominator, -1, numerator);
  add_multiple<T>(numerator, 1, even);
  Lu<T>(threads, std::move(denominator)).solve(threads, numerator, out);
  for (int i = 0; i < squarings; ++i) copy<T>(Matrix<T>::product(threads, out, out), out);
}

void square_root(int threads, View<Complex> a, View<Complex> out) {
  const Schur schur(a);
  take_triangular_root(schur.triangle);
  schur.compose(threads, out);
}

void square_root(int threads, View<double> a, View<double> out) {
  const Matrix<Complex> root(a.rows, a.cols);
  a.for_each([&](double x, int64_t i, int64_t j) { root(i, j) = x; });
  square_root(threads, root, root);
  // An eigenvalue of zero may come out as a rounding error below zero, whose root is this large.
  const double tolerance = 100 * std::sqrt(kEpsilon) * largest_part<Complex>(root);
  bool is_real = true;
  root.for_each([&](Complex z, int64_t i, int64_t j) {
    out(i, j) = z.real();
    is_real &= std::abs(z.imag()) <= tolerance;
  });
  if (!is_real) fill(out, kNan);
}

// Roots bring the triangle t near the identity. There, log(t) = 2 atanh(z) with z = (t - 1) / (t + 1).
void logarithm(int threads, View<Complex> a, View<Complex> out) {
  constexpr int kMaxRoots = 100;
  constexpr int kLastPower = 19;
  const int64_t n = a.rows;
  const Schur schur(a);
  const View<Complex> t = schur.triangle;
  const auto shifted = [&](double by) {
    auto sum = Matrix<Complex>::diagonal(n, n, by);
    add_multiple<Complex>(sum, 1, t);
    return sum;
  };
  int roots = 0;
  for (; row_norm<Complex>(shifted(-1)) > 0.25; ++roots) {
    if (roots == kMaxRoots) return fill(out, {kNan, kNan});
    take_triangular_root(t);
  }
  Matrix<Complex> power = shifted(-1);
  solve_triangular<Complex>(threads, shifted(1), {.lower = false}, power);
  const auto z_squared = Matrix<Complex>::product(threads, power, power);
  fill(t, {});
  for (int k = 1; k <= kLastPower; k += 2) {
    add_multiple<Complex>(t, std::ldexp(2.0 / k, roots), power);
    power = Matrix<Complex>::product(threads, power, z_squared);
  }
  schur.compose(threads, out);
}

template void exponential(int, View<double>, View<double>);
template void exponential(int, View<Complex>, View<Complex>);

}  // namespace tensorrill::core::linalg
