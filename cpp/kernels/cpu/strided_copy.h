#pragma once

#include <cstddef>
#include <cstdint>

#include "base/dtype.h"
#include "base/shape.h"

// The loops that move elements of any dtype. They are chosen by the bytes moved at once, not by type.
namespace tensorrill::core {

// Where a box of elements lies within a tensor, counted in elements.
struct BoxLayout {
  Dims strides;
  int64_t offset = 0;
};

// Copies a box that is not empty from one layout to another. The source's strides may be zero or
// negative. The work is cut into cache-sized tiles, numbered roughly in the destination's order.
class StridedCopy {
 public:
  struct Axis {
    int64_t count;
    int64_t from_stride;
    int64_t to_stride;
  };

  StridedCopy(DType dtype, const Dims& sizes, const BoxLayout& from, const BoxLayout& to);

  // Whether the box is one unbroken run on both sides.
  bool is_contiguous() const { return is_contiguous_; }
  int64_t tiles() const { return tiles_; }

  void copy(const std::byte* source, std::byte* destination) const {
    if (tiles_ > 1) return copy_tiles(source, destination, 0, tiles_);
    copy_plane_(source + from_offset_, destination + to_offset_, rows_, cols_, width_);
  }
  void copy_tiles(const std::byte* source, std::byte* destination, int64_t begin, int64_t end) const;

 private:
  using Axes = SmallVector<Axis, 4>;

  static Axes merged_axes(const Dims& sizes, const BoxLayout& from, const BoxLayout& to);
  void plan_plane(Axes& axes, bool strings);

  // From here on, strides and offsets are in bytes. A tile is a plane of cells, each `width_` bytes.
  void (*copy_plane_)(const std::byte*, std::byte*, Axis rows, Axis cols, int64_t width) = nullptr;
  int64_t width_;
  int64_t from_offset_;
  int64_t to_offset_;
  Axis rows_{};
  Axis cols_{};
  int64_t tile_rows_ = 1;
  int64_t tile_cols_ = 1;
  Axes loops_;  // Over tiles. The last two step through the plane's rows and columns.
  int64_t tiles_ = 1;
  bool is_contiguous_ = false;
};

// Fills `count` elements, at least one, with a scalar.
inline StridedCopy repeated(DType dtype, int64_t count) {
  return {dtype, {count}, {.strides = {0}}, {.strides = {1}}};
}

// Copies chosen rows of a matrix to consecutive rows of another.
class RowGather {
 public:
  RowGather(DType dtype, int64_t row_size);

  int64_t row_bytes() const { return row_bytes_; }
  void operator()(const std::byte* source, const int64_t* rows, int64_t count, std::byte* destination) const {
    if (row_bytes_ > 0) gather_(source, rows, count, destination, row_bytes_);
  }

 private:
  int64_t row_bytes_;
  void (*gather_)(const std::byte*, const int64_t*, int64_t, std::byte*, int64_t);
};

}  // namespace tensorrill::core
