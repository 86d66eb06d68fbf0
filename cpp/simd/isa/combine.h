// Sums, maxima and minima of the lanes of a vector, of several vectors and of a row.
#pragma once

#include "simd/isa/double_math.h"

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

template <class How, class V>
TENSORRILL_INLINE auto combine_lanes(V value) {
  using T = LaneOf<V>;
  constexpr int kCount = sizeof(V) / sizeof(T);
  if constexpr (kCount == 2) {
    return +How::of(value, V{value[1], value[0]})[0];  // On scalars, a maximum would be a branch.
  } else {
    struct Halves {
      Vec<T, kCount / 2> low, high;
    };
    const auto halves = bit_cast<Halves>(value);
    return combine_lanes<How>(How::of(halves.low, halves.high));
  }
}

template <class T>
TENSORRILL_INLINE Vec<T> load_padded(const T* from, int64_t count, T padding) {
  static constexpr T kLaneNumbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(kLaneNumbers) < static_cast<T>(count) ? load_partial(from, count) : broadcast(padding);
}

// Combines read(0) to read(count - 1) and `start`, in four interleaved chains.
template <class How, class V, class Read>
TENSORRILL_INLINE V combine_vectors(V start, int64_t count, Read read) {
  int64_t i = 0;
  if (count >= 4) {
    V chains[] = {read(0), read(1), read(2), read(3)};
    for (i = 4; i + 4 <= count; i += 4) {
      for (int k = 0; k < 4; ++k) chains[k] = How::of(chains[k], read(i + k));
    }
    start = How::of(start, How::of(How::of(chains[0], chains[1]), How::of(chains[2], chains[3])));
  }
  for (; i < count; ++i) start = How::of(start, read(i));
  return start;
}

template <class How, class T>
TENSORRILL_INLINE T reduce_row(const T* in, int64_t length) {
  const int64_t vectors = length / kLanes<T>;
  const Vec<T> tail = load_padded(in + vectors * kLanes<T>, length % kLanes<T>, T{How::kIdentity});
  return combine_lanes<How>(
      combine_vectors<How>(tail, vectors, [=](int64_t i) { return load(in + i * kLanes<T>); }));
}

}  // namespace
}  // namespace tensorrill::core::simd::TENSORRILL_ISA
