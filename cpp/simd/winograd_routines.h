// The transforms of Winograd's method, each for one tile and all its channels. `Winograd` drives them.
#pragma once

#include <cstdint>

#include "simd/epilogue.h"
#include "simd/isa.h"

namespace tensorrill::core::simd {

// F(tile x tile, taps x taps) turns a square of `side` by `side` inputs into as many planes.
struct WinogradRoutines {
  // From a square of pixels to the planes, each of which is writable up to a whole number of vectors.
  using ToPlanes = void (*)(const float* const* pixels, int64_t channels, float* planes,
                            int64_t plane_stride);
  // From the planes to a square of pixels at `out + positions[i]`. A negative position is skipped.
  using FromPlanes = void (*)(const float* planes, int64_t plane_stride, int64_t channels,
                              const Epilogue<float>& epilogue, float* out, const int64_t* positions);

  int tile;
  int taps;
  int side;
  ToPlanes transform_input;
  ToPlanes transform_filter;
  FromPlanes restore_output;
  // The transposes of the last two, for the filter's gradient.
  FromPlanes restore_filter;
  ToPlanes transform_output;
};

struct WinogradVariants {
  WinogradRoutines all[3];  // F(2x2, 3x3), F(4x4, 3x3) and F(2x2, 5x5).
};

constexpr int kMaxWinogradPlanes = 36;

TENSORRILL_PER_ISA(extern const WinogradVariants kWinogradVariants)

}  // namespace tensorrill::core::simd
