// A block of results held in registers, and its way out to memory.
#pragma once

#include "simd/epilogue.h"
#include "simd/isa/vec.h"

// An array stays in registers only if every loop over it is unrolled.
#define TENSORRILL_UNROLL _Pragma("GCC unroll 32")

namespace tensorrill::core::simd::TENSORRILL_ISA {
namespace {

template <class T>
TENSORRILL_INLINE Vec<T> load_some(const T* from, int64_t count) {
  return count == kLanes<T> ? load(from) : load_partial(from, count);
}

template <class T>
TENSORRILL_INLINE void store_some(T* to, Vec<T> value, int64_t count) {
  count == kLanes<T> ? store(to, value) : store_partial(to, value, count);
}

// Calls `visit(first, lanes)` along `count` elements. It is inlined twice, so whole vectors pay for no masks.
template <class T, class Visit>
TENSORRILL_INLINE void for_each_vector(int64_t count, Visit visit) {
  int64_t first = 0;
  for (; first + kLanes<T> <= count; first += kLanes<T>) visit(first, kLanes<T>);
  if (first < count) visit(first, count - first);
}

// `Rows` rows of `Vectors` vectors. Of each row's last vector, only `last_lanes` lanes exist in memory.
template <class T, int Rows, int Vectors>
struct Tile {
  Vec<T> values[Rows][Vectors];

  TENSORRILL_INLINE void fill(T value) {
    update([=](Vec<T>) { return broadcast(value); });
  }

  TENSORRILL_INLINE void add(const T* from, int64_t stride, int64_t last_lanes) {
    TENSORRILL_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      values[i / Vectors][i % Vectors] += read(from + i / Vectors * stride, i % Vectors, last_lanes);
    }
  }

  // Applies the epilogue and writes the tile at `out + position`, where channel `channel` is.
  TENSORRILL_INLINE void finish(const Epilogue<T>& epilogue, T* out, int64_t position, int64_t channel,
                                int64_t stride, int64_t last_lanes) {
    if (epilogue.scale != nullptr || epilogue.bias != nullptr) scale_and_shift(epilogue, channel, last_lanes);
    if (epilogue.residual != nullptr) add(epilogue.residual + position, stride, last_lanes);
    if (epilogue.activation == Activation::kClamp) {
      const Vec<T> low = broadcast(epilogue.low);
      const Vec<T> high = broadcast(epilogue.high);
      update([=](Vec<T> x) { return min(high, max(low, x)); });
    } else if (epilogue.activation == Activation::kLeaky) {
      const Vec<T> slope = broadcast(epilogue.slope);
      update([=](Vec<T> x) { return x > 0 ? x : x * slope; });
    }
    write(out + position, stride, last_lanes);
  }

  TENSORRILL_INLINE void write(T* to, int64_t stride, int64_t last_lanes) const {
    TENSORRILL_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      const int v = i % Vectors;
      store_some(to + i / Vectors * stride + v * kLanes<T>, values[i / Vectors][v], lanes_of(v, last_lanes));
    }
  }

  template <class Function>
  TENSORRILL_INLINE void update(Function function) {
    TENSORRILL_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      values[i / Vectors][i % Vectors] = function(values[i / Vectors][i % Vectors]);
    }
  }

 private:
  static TENSORRILL_INLINE int64_t lanes_of(int vector, int64_t last_lanes) {
    return vector == Vectors - 1 ? last_lanes : kLanes<T>;
  }

  static TENSORRILL_INLINE Vec<T> read(const T* row, int vector, int64_t last_lanes) {
    return load_some(row + vector * kLanes<T>, lanes_of(vector, last_lanes));
  }

  TENSORRILL_INLINE void scale_and_shift(const Epilogue<T>& epilogue, int64_t channel, int64_t last_lanes) {
    TENSORRILL_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      const Vec<T> scale = epilogue.scale ? read(epilogue.scale + channel, v, last_lanes) : broadcast<T>(1);
      const Vec<T> bias = epilogue.bias ? read(epilogue.bias + channel, v, last_lanes) : broadcast<T>(-0.0);
      TENSORRILL_UNROLL
      for (int r = 0; r < Rows; ++r) values[r][v] = values[r][v] * scale + bias;
    }
  }
};

}  // namespace
}  // namespace tensorrill::core::simd::TENSORRILL_ISA
