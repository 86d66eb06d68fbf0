// 3x3 and 5x5 convolutions of stride 1 by Winograd's method. F(2x2, 3x3) takes 16 multiplications in place of
// 36; F(4x4, 3x3) and F(2x2, 5x5) take 36 in place of 144 and 100.
//
// See Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks". The rounding error of the first is
// about that of the direct sum, and of the others a few times more. An infinite input may give NaN.
//
// Like `Gemm`, these classes give results that do not depend on how the tasks are shared out.
#pragma once

#include <cstdint>
#include <optional>

#include "simd/blocks.h"
#include "simd/matrix_routines.h"
#include "simd/window_routines.h"
#include "simd/winograd_routines.h"

namespace tensorrill::core::simd {

// A convolution's output, cut into square tiles, and their way to and from the transformed planes.
class WinogradTiles {
 public:
  // The variant that saves most, if one applies and saves more than its transforms cost. A filter that lasts
  // is transformed only once, and gets the most accurate variant whatever the number of images.
  static std::optional<WinogradTiles> choose(int64_t images, const WindowAxis& y, const WindowAxis& x,
                                             int64_t in_channels, int64_t out_channels, bool filter_lasts);

  // Where some channels of some tiles are, transformed.
  struct Planes {
    float* data;
    int64_t tile_stride;
    int64_t plane_stride;
  };

  const WinogradRoutines& routines() const { return *routines_; }
  int64_t count() const { return count_; }
  int planes() const { return routines_->side * routines_->side; }
  int64_t in_channels() const { return in_channels_; }
  int64_t out_channels() const { return out_channels_; }
  double cycles() const;

  // The images' pointers are at the first of `channels` channels.
  void transform_inputs(const float* in, Range tiles, int64_t channels, const Planes& planes) const;
  void transform_outputs(const float* out, Range tiles, int64_t channels, const Planes& planes) const;
  void restore_outputs(const Planes& planes, Range tiles, int64_t channels, const Epilogue<float>& epilogue,
                       float* out) const;
  // Starts to fetch what those will touch, so that memory works while the planes are multiplied.
  void prefetch_inputs(const float* in, Range tiles, int64_t channels) const;
  void prefetch_outputs(const float* out, Range tiles, int64_t channels) const;

 private:
  // The images in which each tile has a square, and how far before the tile that starts.
  struct Squares {
    int64_t height;
    int64_t width;
    int64_t channels;
    int64_t top;
    int64_t left;
    int side;
  };

  WinogradTiles(const WinogradRoutines& routines, int64_t images, const WindowAxis& y, const WindowAxis& x,
                int64_t in_channels, int64_t out_channels);

  Squares output_squares() const { return {y_.output, x_.output, out_channels_, 0, 0, routines_->tile}; }
  template <class Item, class Locate, class Visit>
  void for_each_square(const Squares& squares, Range tiles, Item outside, Locate locate, Visit visit) const;
  void prefetch(const Squares& squares, const float* images, Range tiles, int64_t channels) const;
  void transform(WinogradRoutines::ToPlanes routine, const Squares& squares, const float* images, Range tiles,
                 int64_t channels, const Planes& planes) const;

  const WinogradRoutines* routines_;
  WindowAxis y_;
  WindowAxis x_;
  int64_t in_channels_;
  int64_t out_channels_;
  int64_t count_;
};

// The convolution itself.
class Winograd {
 public:
  explicit Winograd(const WinogradTiles& tiles);

  int64_t panels() const { return panels_; }
  int64_t packed_size() const;
  // Writes one panel of `packed` from a [taps, taps, in_channels, out_channels] filter. If `reversed`, the
  // filter is that of the convolution whose transpose this is: turned by half a circle, with channels
  // swapped.
  void pack(const float* filter, bool reversed, float* packed, int64_t panel) const;

  int64_t tasks() const { return blocks_ * groups_; }
  void run(const float* in, const float* packed, float* out, const Epilogue<float>& epilogue,
           int64_t task) const;

 private:
  WinogradTiles tiles_;
  int64_t panels_;
  int64_t block_tiles_ = 0;
  int64_t blocks_ = 0;
  int64_t group_channels_ = 0;  // A task is one block of tiles and one group of output channels.
  int64_t groups_ = 0;
};

// The gradient of the filter. The tiles are cut into slices, each of which gives a whole filter of partial
// sums.
class WinogradFilterGradient {
 public:
  explicit WinogradFilterGradient(const WinogradTiles& tiles);

  int64_t slices() const { return ceil_div(tiles_.count(), slice_tiles_); }
  int64_t tasks_per_slice() const { return in_groups_ * out_groups_; }
  void run(const float* in, const float* gradient, float* sums, int64_t slice, int64_t task) const;

 private:
  WinogradTiles tiles_;
  int64_t in_group_;  // A task has this many input channels, and a panel of output channels.
  int64_t in_groups_;
  int64_t out_groups_;
  int64_t slice_tiles_ = 0;
};

}  // namespace tensorrill::core::simd
