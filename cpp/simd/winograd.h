// A 3x3 convolution of stride 1 by Winograd's F(2x2, 3x3): 16 multiplications for four outputs, not 36.
//
// See Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks". The transforms only add, subtract
// and halve, so the rounding error is about that of the direct sum. An infinite input may give NaN.
#pragma once

#include <cstdint>

#include "simd/matrix_routines.h"
#include "simd/window_routines.h"
#include "simd/winograd_routines.h"

namespace tensorrill::simd {

// Like `Gemm`, it gives results that do not depend on how the tasks are shared out.
class Winograd {
 public:
  // Whether it applies, and saves more than its transforms and its larger weights cost.
  static bool pays_off(const WindowAxis& y, const WindowAxis& x, int64_t in_channels, int64_t out_channels);

  Winograd(int64_t images, const WindowAxis& y, const WindowAxis& x, int64_t in_channels,
           int64_t out_channels);

  int64_t panels() const { return panels_; }
  int64_t packed_size() const;
  // Writes one panel of `packed` from a [3, 3, in_channels, out_channels] filter.
  void pack(const float* filter, float* packed, int64_t panel) const;

  int64_t tasks() const { return blocks_ * groups_; }
  double cycles_per_task() const;
  void run(const float* in, const float* packed, float* out, const Epilogue<float>& epilogue,
           int64_t task) const;

 private:
  struct TileOrigin {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  int64_t padded(int64_t channels) const;
  int64_t plane_stride(int64_t channels) const;
  TileOrigin origin_of(int64_t tile) const;
  void advance(TileOrigin& origin) const;
  void transform_inputs(const float* in, const float* zeros, int64_t first, int64_t count,
                        float* planes) const;
  void multiply_planes(const float* inputs, const float* weights, int64_t count, int64_t width,
                       float* products) const;
  void transform_outputs(const float* products, int64_t first, int64_t count, int64_t width,
                         const Epilogue<float>& epilogue, float* out) const;

  const MatrixRoutines<float>* matrix_ = &matrix_routines<float>();
  const WinogradRoutines* routines_ = &TENSORRILL_ACTIVE(kWinogradRoutines);
  WindowAxis y_;
  WindowAxis x_;
  int64_t in_channels_;
  int64_t out_channels_;
  int64_t tiles_;
  int64_t panels_;
  int64_t block_tiles_ = 0;
  int64_t blocks_ = 0;
  int64_t group_channels_ = 0;  // A task is one block of tiles and one group of output channels.
  int64_t groups_ = 0;
};

}  // namespace tensorrill::simd
