// Sums, maxima and minima of the lanes of a vector, of several vectors and of a row.
#pragma once

#include "simd/isa/vector_math.h"

namespace tensorrill::core::simd::TENSORRILL_ISA {
namespace {

// Each way to combine has an identity, and works on scalars and vectors alike.
struct Sum {
  static constexpr float kIdentity = 0;
  template <class V>
  static TENSORRILL_INLINE V of(V a, V b) {
    return a + b;
  }
};

struct Max {
  static constexpr float kIdentity = -kInfinity;
  template <class V>
  static TENSORRILL_INLINE V of(V a, V b) {
    return maximum(a, b);
  }
};

struct Min {
  static constexpr float kIdentity = kInfinity;
  template <class V>
  static TENSORRILL_INLINE V of(V a, V b) {
    return minimum(a, b);
  }
};

template <class How, int Lanes = kWidth>
TENSORRILL_INLINE float combine_lanes(Vec<float, Lanes> value) {
  if constexpr (Lanes == 2) {
    return How::of(value[0], value[1]);
  } else {
    struct Halves {
      Vec<float, Lanes / 2> low, high;
    };
    const auto halves = bit_cast<Halves>(value);
    return combine_lanes<How, Lanes / 2>(How::of(halves.low, halves.high));
  }
}

TENSORRILL_INLINE Floats load_padded(const float* from, int64_t count, float padding) {
  static constexpr int32_t kLaneNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kLaneNumbers) < static_cast<int32_t>(count) ? load_partial(from, count) : broadcast(padding);
}

// Combines read(0) to read(count - 1) and `start`, in four interleaved chains.
template <class How, class Read>
TENSORRILL_INLINE Floats combine_vectors(Floats start, int64_t count, Read read) {
  int64_t i = 0;
  if (count >= 4) {
    Floats chains[] = {read(0), read(1), read(2), read(3)};
    for (i = 4; i + 4 <= count; i += 4) {
      for (int k = 0; k < 4; ++k) chains[k] = How::of(chains[k], read(i + k));
    }
    start = How::of(start, How::of(How::of(chains[0], chains[1]), How::of(chains[2], chains[3])));
  }
  for (; i < count; ++i) start = How::of(start, read(i));
  return start;
}

template <class How>
TENSORRILL_INLINE float reduce_row(const float* in, int64_t length) {
  const int64_t vectors = length / kWidth;
  const Floats tail = load_padded(in + vectors * kWidth, length % kWidth, How::kIdentity);
  return combine_lanes<How>(
      combine_vectors<How>(tail, vectors, [=](int64_t i) { return load(in + i * kWidth); }));
}

}  // namespace
}  // namespace tensorrill::core::simd::TENSORRILL_ISA
