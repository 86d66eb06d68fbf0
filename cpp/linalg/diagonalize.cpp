#include "linalg/diagonalize.h"

#include <limits>

#include "simd/blocks.h"

namespace tensorrill::core::linalg {
namespace {

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// Next to elements of about 1 this is nothing, and its fourth power is still a normal number.
constexpr double kNegligible = 1e-60;
constexpr int64_t kMaxSweepsPerValue = 60;

// The rotation that takes (x, y) to (length, 0).
struct Givens {
  Givens(double x, double y) : length(std::sqrt(x * x + y * y)) {
    if (length < 1e-140) length = std::hypot(x, y);
    if (length == 0) return;
    cos = x / length;
    sin = y / length;
  }

  void apply(double& x, double& y) const {
    const double rotated = cos * x + sin * y;
    y = cos * y - sin * x;
    x = rotated;
  }

  double length;
  double cos = 1;
  double sin = 0;
};

// Collects rotations of a basis, to apply many at once to strips of columns that fit in the cache.
class RotationQueue {
 public:
  RotationQueue(int threads, View<double> basis) : threads_(threads), basis_(basis) {}

  void add(int64_t first, int64_t second, const Givens& givens) {
    if (basis_.cols == 0) return;
    pending_.push_back({first, second, givens.cos, givens.sin});
    if (std::ssize(pending_) >= kSweepsHeld * basis_.rows) flush();
  }

  void flush() {
    const int64_t count = std::ssize(pending_);
    const auto rotate = simd::linalg_routines<double>().rotate;
    const Cost cost = streaming_cost<double>(count * kStrip);
    parallel_for(threads_, simd::ceil_div(basis_.cols, kStrip), cost, [&](int64_t begin, int64_t end) {
      for (int64_t column = begin * kStrip; column < end * kStrip; column += kStrip) {
        const View<double> strip = basis_.from(0, column).left(std::min(kStrip, basis_.cols - column));
        auto* aligned = reinterpret_cast<double*>(thread_scratch(strip.rows * kStrip * sizeof(double)));
        const View<double> compact = {aligned, strip.rows, strip.cols, kStrip};
        copy(strip, compact);
        rotate(compact.data, kStrip, strip.cols, pending_.data(), count);
        copy(compact, strip);
      }
    });
    pending_.clear();
  }

 private:
  static constexpr int64_t kStrip = 64;
  static constexpr int64_t kSweepsHeld = 64;

  int threads_;
  View<double> basis_;
  std::vector<simd::Rotation> pending_;
};

// The eigenvalue of [[a, b], [b, c]] that is nearer to c.
double wilkinson_shift(double a, double b, double c) {
  if (b == 0) return c;
  const double half_gap = (a - c) / 2;
  return c - b * (b / (half_gap + std::copysign(std::hypot(half_gap, b), half_gap)));
}

// Calls `sweep(first, last)` on the last block that is not yet diagonal, until there is none.
bool iterate(Band& band, FunctionRef<void(int64_t, int64_t)> sweep) {
  const auto splits_after = [&](int64_t i) {
    const double neighbours = std::abs(band.diagonal[i]) + std::abs(band.diagonal[i + 1]);
    if (std::abs(band.beside[i]) <= kEpsilon * neighbours + kNegligible) band.beside[i] = 0;
    return band.beside[i] == 0;
  };
  int64_t sweeps_left = kMaxSweepsPerValue * std::ssize(band.diagonal);
  for (int64_t last = std::ssize(band.diagonal) - 1; last > 0;) {
    int64_t first = last;
    while (first > 0 && !splits_after(first - 1)) --first;
    if (first == last) {
      --last;
    } else if (sweeps_left-- > 0) {
      sweep(first, last);
    } else {
      return false;
    }
  }
  return true;
}

void sweep_symmetric(Band& band, int64_t first, int64_t last, RotationQueue& basis) {
  auto& [d, e] = band;
  double x = d[first] - wilkinson_shift(d[last - 1], e[last - 1], d[last]);
  double bulge = e[first];
  for (int64_t k = first; k < last; ++k) {
    const Givens givens(x, bulge);
    if (k > first) e[k - 1] = givens.length;
    double below = e[k];
    givens.apply(d[k], below);
    givens.apply(e[k], d[k + 1]);
    givens.apply(d[k], e[k]);
    givens.apply(below, d[k + 1]);
    bulge = 0;
    givens.apply(bulge, e[k + 1]);
    x = e[k];
    basis.add(k, k + 1, givens);
  }
}

void sweep_bidiagonal(Band& band, int64_t first, int64_t last, RotationQueue& left, RotationQueue& right) {
  auto& [d, e] = band;
  const double above = last - 1 > first ? e[last - 2] : 0;
  const double shift = wilkinson_shift(d[last - 1] * d[last - 1] + above * above, d[last - 1] * e[last - 1],
                                       d[last] * d[last] + e[last - 1] * e[last - 1]);
  double x = d[first] * d[first] - shift;
  double bulge = d[first] * e[first];
  for (int64_t k = first; k < last; ++k) {
    const Givens of_columns(x, bulge);
    if (k > first) e[k - 1] = of_columns.length;
    of_columns.apply(d[k], e[k]);
    bulge = 0;
    of_columns.apply(bulge, d[k + 1]);
    right.add(k, k + 1, of_columns);

    const Givens of_rows(d[k], bulge);
    d[k] = of_rows.length;
    of_rows.apply(e[k], d[k + 1]);
    bulge = 0;
    of_rows.apply(bulge, e[k + 1]);
    x = e[k];
    left.add(k, k + 1, of_rows);
  }
}

// A zero on the diagonal stalls the sweeps, but lets its row be cleared, or its column if it is the last.
void split_at_zero(Band& band, int64_t first, int64_t zero, int64_t last, RotationQueue& left,
                   RotationQueue& right) {
  auto& [d, e] = band;
  d[zero] = 0;
  const bool clears_row = zero < last;
  const int64_t step = clears_row ? 1 : -1;
  double bulge = std::exchange(e[clears_row ? zero : zero - 1], 0);
  for (int64_t k = zero + step; first <= k && k <= last; k += step) {
    const Givens givens(d[k], bulge);
    d[k] = givens.length;
    bulge = 0;
    if (k > first) givens.apply(e[clears_row ? k : k - 1], bulge);
    (clears_row ? left : right).add(k, zero, givens);
  }
}

}  // namespace

bool diagonalize_symmetric(int threads, Band& band, View<double> basis) {
  RotationQueue rotations(threads, basis);
  const bool converged =
      iterate(band, [&](int64_t first, int64_t last) { sweep_symmetric(band, first, last, rotations); });
  rotations.flush();
  return converged;
}

bool diagonalize_bidiagonal(int threads, Band& band, View<double> left, View<double> right) {
  RotationQueue left_rotations(threads, left);
  RotationQueue right_rotations(threads, right);
  const bool converged = iterate(band, [&](int64_t first, int64_t last) {
    for (int64_t k = last; k >= first; --k) {
      const double neighbours = std::abs(band.beside[k]) + (k > first ? std::abs(band.beside[k - 1]) : 0);
      if (std::abs(band.diagonal[k]) <= kEpsilon * neighbours + kNegligible) {
        return split_at_zero(band, first, k, last, left_rotations, right_rotations);
      }
    }
    sweep_bidiagonal(band, first, last, left_rotations, right_rotations);
  });
  left_rotations.flush();
  right_rotations.flush();
  for (int64_t i = 0; i < std::ssize(band.diagonal); ++i) {
    if (band.diagonal[i] < 0) simd::linalg_routines<double>().scale(left.row(i), -1, left.cols);
    band.diagonal[i] = std::abs(band.diagonal[i]);
  }
  return converged;
}

}  // namespace tensorrill::core::linalg
