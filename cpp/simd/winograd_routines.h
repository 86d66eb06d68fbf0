// The transforms of Winograd's F(2x2, 3x3), each for one tile and all its channels. `Winograd` drives them.
#pragma once

#include <cstdint>

#include "simd/epilogue.h"
#include "simd/isa.h"

namespace tensorrill::simd {

struct WinogradRoutines {
  // From a 4x4 patch of pixels to 16 planes, each of which is writable up to a whole number of vectors.
  void (*transform_input)(const float* const* pixels, int64_t channels, float* planes, int64_t plane_stride);
  // From 16 such planes to the 2x2 pixels at `out + positions[i]`. A negative position is skipped.
  void (*transform_output)(const float* planes, int64_t plane_stride, int64_t channels,
                           const Epilogue<float>& epilogue, float* out, const int64_t* positions);
};

TENSORRILL_PER_ISA(extern const WinogradRoutines kWinogradRoutines)

}  // namespace tensorrill::simd
