#include "simd/isa/tile.h"
#include "simd/winograd_routines.h"

namespace tensorrill::simd::TENSORRILL_ISA {
namespace {

using V = Vec<float>;

// Multiplies four values, `step` apart, by the transposed input matrix B.
TENSORRILL_INLINE void mix_input(V* d, int64_t step) {
  const V mixed[4] = {d[0] - d[2 * step], d[step] + d[2 * step], d[2 * step] - d[step],
                      d[step] - d[3 * step]};
  TENSORRILL_UNROLL
  for (int i = 0; i < 4; ++i) d[i * step] = mixed[i];
}

// Multiplies four values by the transposed output matrix A; the two results replace the first two.
TENSORRILL_INLINE void mix_output(V* m, int64_t step) {
  m[0] += m[step] + m[2 * step];
  m[step] -= m[2 * step] + m[3 * step];
}

void transform_input(const float* const* pixels, int64_t channels, float* planes, int64_t plane_stride) {
  for_each_vector<float>(channels, [&](int64_t c, int64_t lanes) __attribute__((always_inline)) {
    V d[16];
    TENSORRILL_UNROLL
    for (int i = 0; i < 16; ++i) d[i] = load_some(pixels[i] + c, lanes);
    TENSORRILL_UNROLL
    for (int x = 0; x < 4; ++x) mix_input(d + x, 4);
    TENSORRILL_UNROLL
    for (int row = 0; row < 16; row += 4) mix_input(d + row, 1);
    TENSORRILL_UNROLL
    for (int i = 0; i < 16; ++i) store(planes + i * plane_stride + c, d[i]);
  });
}

void transform_output(const float* planes, int64_t plane_stride, int64_t channels,
                      const Epilogue<float>& shared_epilogue, float* out, const int64_t* positions) {
  const Epilogue<float> epilogue = shared_epilogue;  // A copy, which no store can change.
  for_each_vector<float>(channels, [&](int64_t c, int64_t lanes) __attribute__((always_inline)) {
    V m[16];
    TENSORRILL_UNROLL
    for (int i = 0; i < 16; ++i) m[i] = load(planes + i * plane_stride + c);
    TENSORRILL_UNROLL
    for (int x = 0; x < 4; ++x) mix_output(m + x, 4);
    mix_output(m, 1);
    mix_output(m + 4, 1);
    TENSORRILL_UNROLL
    for (int i = 0; i < 4; ++i) {
      Tile<float, 1, 1> pixel = {{{m[i / 2 * 4 + i % 2]}}};
      if (positions[i] >= 0) pixel.finish(epilogue, out, positions[i] + c, c, 0, lanes);
    }
  });
}

}  // namespace

const WinogradRoutines kWinogradRoutines = {transform_input, transform_output};

}  // namespace tensorrill::simd::TENSORRILL_ISA
