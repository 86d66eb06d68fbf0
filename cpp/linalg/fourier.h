#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace tensorrill::core::linalg {

// The discrete Fourier transform of one length, in O(n log n) whatever that is, for float and double.
template <class T>
class FourierPlan {
 public:
  // Several sequences side by side: element k of sequence i is at `k * width + i`.
  struct Sequences {
    T* re;
    T* im;
  };

  explicit FourierPlan(int64_t length);

  // Elements of working memory for each sequence.
  int64_t memory() const { return 4 * inner_length_; }
  double cycles() const;
  // Where `run` expects its input.
  Sequences input(T* memory, int64_t width) const { return {memory, memory + inner_length_ * width}; }
  // Returns where in `memory` the result is.
  Sequences run(T* memory, int64_t width) const;

 private:
  Sequences run_passes(T* from, T* to, int64_t width) const;

  int64_t length_;
  int64_t inner_length_;  // Of the transforms that the passes do. Longer if `length_` has a large factor.
  std::vector<int> radices_;
  std::vector<std::complex<T>> roots_;
  std::vector<std::complex<T>> chirp_;
  std::vector<std::complex<T>> chirp_spectrum_;
};

}  // namespace tensorrill::core::linalg
