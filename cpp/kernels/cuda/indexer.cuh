// From a thread's number to the elements that it works on.
#pragma once

#include <bit>

#include "kernels/cuda/context.h"

namespace tensorrill::core::cuda {

// A GPU has no instruction for division, so within 31 bits this multiplies by a reciprocal instead.
class Divisor {
 public:
  constexpr Divisor() = default;
  constexpr explicit Divisor(int64_t value) : value_(value) {
    if (value >> 31 != 0) return;
    shift_ = std::bit_width(static_cast<uint32_t>(value - 1));
    multiplier_ = static_cast<uint32_t>((((uint64_t{1} << shift_) - value) << 32) / value + 1);
  }

  __host__ __device__ constexpr int64_t value() const { return value_; }

  __host__ __device__ constexpr int64_t quotient(int64_t n) const {
    if ((n | value_) >> 31 != 0) return n / value_;
    const auto low = static_cast<uint32_t>(n);
    return (static_cast<uint32_t>(uint64_t{low} * multiplier_ >> 32) + low) >> shift_;
  }

  // Divides `n`, which is not negative, and returns the remainder.
  __host__ __device__ constexpr int64_t peel(int64_t& n) const {
    const int64_t whole = n;
    n = quotient(whole);
    return whole - n * value_;
  }

 private:
  int64_t value_ = 1;
  uint32_t multiplier_ = 1;
  uint32_t shift_ = 0;
};

// Maps a position in a row-major box to an offset, given the strides of the box's axes.
template <int kMaxAxes>
class Indexer {
 public:
  Indexer() = default;
  // Neighbouring axes merge where they can, so a contiguous box takes no division.
  Indexer(const Dims& sizes, const Dims& strides) {
    for (size_t axis = sizes.size(); axis-- > 0;) {
      if (sizes[axis] == 1) continue;
      if (axes_ > 0 && strides[axis] == strides_[axes_ - 1] * sizes_[axes_ - 1].value()) {
        sizes_[axes_ - 1] = Divisor(sizes_[axes_ - 1].value() * sizes[axis]);
        continue;
      }
      if (axes_ == kMaxAxes) fail(Code::kUnimplemented, "A layout has more than {} axes", kMaxAxes);
      sizes_[axes_] = Divisor(sizes[axis]);
      strides_[axes_++] = strides[axis];
    }
  }

  __device__ int64_t operator()(int64_t position) const {
    int64_t offset = 0;
    int axis = 0;
#pragma unroll 1
    for (; axis + 1 < axes_; ++axis) offset += sizes_[axis].peel(position) * strides_[axis];
    return offset + position * strides_[axis];
  }

 private:
  int axes_ = 0;
  Divisor sizes_[kMaxAxes];  // The innermost first.
  int64_t strides_[kMaxAxes] = {};
};

}  // namespace tensorrill::core::cuda
