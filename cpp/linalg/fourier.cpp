#include "linalg/fourier.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "simd/fourier_routines.h"

namespace tensorrill::core::linalg {
namespace {

// Empty if `length` has a factor that no pass takes.
std::vector<int> radices_of(int64_t length) {
  std::vector<int> radices;
  for (; length % 4 == 0; length /= 4) radices.push_back(4);
  for (int radix = 2; radix <= simd::kMaxRadix; ++radix) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? radices : std::vector<int>();
}

// exp(-2 pi i k / n), exact at multiples of a quarter turn.
std::complex<double> root_of_unity(int64_t k, int64_t n) {
  const double angle = std::numbers::pi / 2 * static_cast<double>(4 * k % n) / static_cast<double>(n);
  std::complex<double> root = {std::cos(angle), -std::sin(angle)};
  for (int64_t quarter = 0; quarter < 4 * k / n; ++quarter) root = {root.imag(), -root.real()};
  return root;
}

// Writes each element times its factor. `to` may be `from`, also with its parts swapped.
template <class Sequences, class T>
void multiply(Sequences from, const std::vector<std::complex<T>>& factors, int64_t width, Sequences to) {
  for (int64_t k = 0; k < std::ssize(factors); ++k) {
    const std::complex<T> factor = factors[k];
    for (int64_t i = k * width; i < (k + 1) * width; ++i) {
      const T re = from.re[i];
      const T im = from.im[i];
      to.re[i] = re * factor.real() - im * factor.imag();
      to.im[i] = re * factor.imag() + im * factor.real();
    }
  }
}

}  // namespace

template <class T>
FourierPlan<T>::FourierPlan(int64_t length)
    : length_(length), inner_length_(length), radices_(radices_of(length)) {
  if (length > 1 && radices_.empty()) {
    const auto power = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
    inner_length_ = power / 4 * 3 >= 2 * length - 1 ? power / 4 * 3 : power;
    radices_ = radices_of(inner_length_);
  }
  roots_.resize(inner_length_);
  for (int64_t k = 0; k < inner_length_; ++k) roots_[k] = root_of_unity(k, inner_length_);
  if (inner_length_ == length) return;

  // Bluestein's method: as 2jk = j^2 + k^2 - (j - k)^2, the transform is a convolution between two chirps.
  const FourierPlan<double> exact(inner_length_);
  std::vector<double> workspace(exact.memory());
  const auto filter = exact.input(workspace.data(), 1);
  for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
    const std::complex<double> value = root_of_unity(square, 2 * length);
    chirp_.emplace_back(value);
    for (const int64_t at : {k, (inner_length_ - k) % inner_length_}) {
      filter.re[at] = value.real() / static_cast<double>(inner_length_);
      filter.im[at] = -value.imag() / static_cast<double>(inner_length_);
    }
  }
  const auto spectrum = exact.run(workspace.data(), 1);
  for (int64_t k = 0; k < inner_length_; ++k) chirp_spectrum_.emplace_back(spectrum.re[k], spectrum.im[k]);
}

template <class T>
double FourierPlan<T>::cycles() const {
  return static_cast<double>(inner_length_ * (4 + std::ssize(radices_)) * (chirp_.empty() ? 1 : 2));
}

template <class T>
auto FourierPlan<T>::run_passes(T* from, T* to, int64_t width) const -> Sequences {
  int64_t splits = 1;
  for (const int radix : radices_) {
    simd::run_pass(simd::FourierPass<T>{.from = from,
                                        .to = to,
                                        .imaginary = inner_length_ * width,
                                        .width = width * splits,
                                        .groups = inner_length_ / splits / radix,
                                        .radix = radix,
                                        .roots = reinterpret_cast<const T*>(roots_.data()),
                                        .root_step = splits});
    splits *= radix;
    std::swap(from, to);
  }
  return input(from, width);
}

template <class T>
auto FourierPlan<T>::run(T* memory, int64_t width) const -> Sequences {
  T* spare = memory + 2 * inner_length_ * width;
  if (chirp_.empty()) return run_passes(memory, spare, width);
  const Sequences x = input(memory, width);
  multiply(x, chirp_, width, x);
  for (T* part : {x.re, x.im}) std::fill(part + length_ * width, part + inner_length_ * width, T{0});
  // Swapping the real and imaginary parts before and after a transform inverts it.
  multiply(run_passes(memory, spare, width), chirp_spectrum_, width, {x.im, x.re});
  const Sequences swapped = run_passes(memory, spare, width);
  multiply({swapped.im, swapped.re}, chirp_, width, x);
  return x;
}

template class FourierPlan<float>;
template class FourierPlan<double>;

}  // namespace tensorrill::core::linalg
