#include "kernels/cpu/strided_copy.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string>

#include "simd/shuffle.h"

namespace tensorrill::core {
namespace {

using Axis = StridedCopy::Axis;

constexpr int64_t kMaxCellBytes = 64;  // Longer runs are left to memcpy.
constexpr int64_t kTileBytes = 8192;
constexpr int64_t kTransposedTileRows = 32;
constexpr int64_t kShortLoop = 8;
constexpr int64_t kCacheLine = 64;
constexpr int64_t kRowsAhead = 4;
constexpr int64_t kPrefetchedBytes = 512;
constexpr int kMaxLoops = 66;  // All but two of them at least double the box's size.

// The ways to move one cell.
template <int kBytes>
struct Exactly {
  static void move(const std::byte* from, std::byte* to, int64_t /*width*/) { std::memcpy(to, from, kBytes); }
};

// Two overlapping moves cover any width up to twice kBytes.
template <int kBytes>
struct AtLeast {
  static void move(const std::byte* from, std::byte* to, int64_t width) {
    std::memcpy(to, from, kBytes);
    std::memcpy(to + width - kBytes, from + width - kBytes, kBytes);
  }
};

struct AnyBytes {
  static void move(const std::byte* from, std::byte* to, int64_t width) { std::memcpy(to, from, width); }
};

struct Strings {
  static void move(const std::byte* from, std::byte* to, int64_t width) {
    std::copy_n(reinterpret_cast<const std::string*>(from), width / sizeof(std::string),
                reinterpret_cast<std::string*>(to));
  }
};

template <class Visitor>
auto dispatch_cell(bool strings, int64_t width, const Visitor& visit) {
  if (strings) return visit(Strings());
  if (width == 1) return visit(Exactly<1>());
  if (width < 4) return visit(AtLeast<2>());
  if (width == 4) return visit(Exactly<4>());
  if (width < 8) return visit(AtLeast<4>());
  if (width == 8) return visit(Exactly<8>());
  if (width <= 16) return visit(AtLeast<8>());
  if (width <= 32) return visit(AtLeast<16>());
  if (width <= kMaxCellBytes) return visit(AtLeast<32>());
  return visit(AnyBytes());
}

template <class Cell>
void copy_cells(const std::byte* from, std::byte* to, Axis rows, Axis cols, int64_t width) {
  for (int64_t r = 0; r < rows.count; ++r, from += rows.from_stride, to += rows.to_stride) {
#pragma GCC unroll 4
    for (int64_t c = 0; c < cols.count; ++c) {
      Cell::move(from + c * cols.from_stride, to + c * cols.to_stride, width);
    }
  }
}

void copy_unbroken_rows(const std::byte* from, std::byte* to, Axis rows, Axis cols, int64_t width) {
  for (int64_t r = 0; r < rows.count; ++r) {
    std::memcpy(to + r * rows.to_stride, from + r * rows.from_stride, cols.count * width);
  }
}

// Each row repeats one element.
template <class Word>
void fill_rows(const std::byte* from, std::byte* to, Axis rows, Axis cols, int64_t /*width*/) {
  for (int64_t r = 0; r < rows.count; ++r, from += rows.from_stride, to += rows.to_stride) {
    Word word;
    std::memcpy(&word, from, sizeof word);
    if (word == 0) {
      std::memset(to, 0, cols.count * sizeof word);
    } else {
      for (int64_t c = 0; c < cols.count; ++c) std::memcpy(to + c * sizeof word, &word, sizeof word);
    }
  }
}

void transpose_4x4(const std::byte* from, int64_t from_stride, std::byte* to, int64_t to_stride) {
  using Quad = uint32_t __attribute__((vector_size(16)));
  Quad in[4];
  for (int i = 0; i < 4; ++i) std::memcpy(&in[i], from + i * from_stride, sizeof(Quad));
  const Quad low01 = simd::shuffle<0, 4, 1, 5>(in[0], in[1]);
  const Quad low23 = simd::shuffle<0, 4, 1, 5>(in[2], in[3]);
  const Quad high01 = simd::shuffle<2, 6, 3, 7>(in[0], in[1]);
  const Quad high23 = simd::shuffle<2, 6, 3, 7>(in[2], in[3]);
  const Quad out[4] = {simd::shuffle<0, 1, 4, 5>(low01, low23), simd::shuffle<2, 3, 6, 7>(low01, low23),
                       simd::shuffle<0, 1, 4, 5>(high01, high23), simd::shuffle<2, 3, 6, 7>(high01, high23)};
  for (int i = 0; i < 4; ++i) std::memcpy(to + i * to_stride, &out[i], sizeof(Quad));
}

// Four-byte cells that are neighbours down the source's rows and along the destination's columns.
void transpose_words(const std::byte* from, std::byte* to, Axis rows, Axis cols, int64_t width) {
  if (rows.count < 4 || cols.count < 4) return copy_cells<Exactly<4>>(from, to, rows, cols, width);
  // The last block of each axis steps back to overlap the one before.
  for (int64_t row = 0; row < rows.count; row += 4) {
    const int64_t r = std::min(row, rows.count - 4);
    for (int64_t col = 0; col < cols.count; col += 4) {
      const int64_t c = std::min(col, cols.count - 4);
      transpose_4x4(from + r * 4 + c * cols.from_stride, cols.from_stride, to + r * rows.to_stride + c * 4,
                    rows.to_stride);
    }
  }
}

template <class Cell>
void gather_cells(const std::byte* from, const int64_t* rows, int64_t count, std::byte* to, int64_t width) {
  for (int64_t i = 0; i < count; ++i) {
    // The processor overlaps the cache misses of short rows by itself, but cannot see past a long one.
    if (std::is_same_v<Cell, AnyBytes> && i + kRowsAhead < count) {
      const std::byte* ahead = from + rows[i + kRowsAhead] * width;
      for (int64_t at = 0; at < std::min(width, kPrefetchedBytes); at += kCacheLine)
        __builtin_prefetch(ahead + at);
    }
    Cell::move(from + rows[i] * width, to + i * width, width);
  }
}

Axis in_tiles(const Axis& axis, int64_t tile) {
  return {(axis.count - 1) / tile + 1, axis.from_stride * tile, axis.to_stride * tile};
}

}  // namespace

// The axes longer than one in the destination's order, with neighbours that step as one joined.
StridedCopy::Axes StridedCopy::merged_axes(const Dims& sizes, const BoxLayout& from, const BoxLayout& to) {
  Axes axes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == 1) continue;
    size_t position = axes.size();
    while (position > 0 && axes[position - 1].to_stride < to.strides[i]) --position;
    axes.insert(position, {sizes[i], from.strides[i], to.strides[i]});
  }
  Axes merged;
  for (const Axis& axis : axes) {
    if (!merged.empty() && merged.back().from_stride == axis.count * axis.from_stride &&
        merged.back().to_stride == axis.count * axis.to_stride) {
      merged.back() = {merged.back().count * axis.count, axis.from_stride, axis.to_stride};
    } else {
      merged.push_back(axis);
    }
  }
  return merged;
}

StridedCopy::StridedCopy(DType dtype, const Dims& sizes, const BoxLayout& from, const BoxLayout& to)
    : width_(static_cast<int64_t>(size_of(dtype))),
      from_offset_(from.offset * width_),
      to_offset_(to.offset * width_),
      loops_(merged_axes(sizes, from, to)) {
  const bool ends_in_run = !loops_.empty() && loops_.back().from_stride == 1 && loops_.back().to_stride == 1;
  is_contiguous_ = loops_.empty() || (loops_.size() == 1 && ends_in_run);
  for (Axis& axis : loops_) axis = {axis.count, axis.from_stride * width_, axis.to_stride * width_};
  if (ends_in_run && loops_.back().count <= kMaxCellBytes / width_) {
    width_ *= loops_.back().count;
    loops_.pop_back();
  }
  while (loops_.size() < 2) loops_.insert(0, {1, 0, 0});
  plan_plane(loops_, dtype == DType::kString);
  loops_.push_back(in_tiles(rows_, tile_rows_));
  loops_.push_back(in_tiles(cols_, tile_cols_));
  for (const Axis& loop : loops_) tiles_ *= loop.count;
}

// Takes two of the axes for the plane, and chooses its tile and its loop.
void StridedCopy::plan_plane(Axes& axes, bool strings) {
  cols_ = axes.back();
  axes.pop_back();
  // If the source is denser along another axis, pairing the two uses whole cache lines on both sides.
  size_t row_axis = axes.size() - 1;
  int64_t densest = std::abs(cols_.from_stride);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t stride = std::abs(axes[i].from_stride);
    if (stride != 0 && stride < densest) {
      densest = stride;
      row_axis = i;
    }
  }
  const bool transposes = densest < std::abs(cols_.from_stride);
  rows_ = axes[row_axis];
  axes.erase(row_axis);

  const int64_t cells = kTileBytes / width_;
  tile_cols_ = std::min(cols_.count, transposes ? cells / std::min(rows_.count, kTransposedTileRows) : cells);
  tile_rows_ = std::min(rows_.count, cells / tile_cols_);

  const bool dense_cols = !strings && cols_.to_stride == width_;
  const bool fills = dense_cols && cols_.from_stride == 0 && cols_.count >= kShortLoop;
  if (dense_cols && cols_.from_stride == width_) {
    copy_plane_ = copy_unbroken_rows;
  } else if (fills && width_ == 1) {
    copy_plane_ = fill_rows<uint8_t>;
  } else if (fills && width_ == 4) {
    copy_plane_ = fill_rows<uint32_t>;
  } else if (fills && width_ == 8) {
    copy_plane_ = fill_rows<uint64_t>;
  } else if (dense_cols && width_ == 4 && rows_.from_stride == 4 && std::min(rows_.count, cols_.count) >= 4) {
    copy_plane_ = transpose_words;
  } else {
    copy_plane_ = dispatch_cell(strings, width_, []<class Cell>(Cell) { return &copy_cells<Cell>; });
    if (tile_cols_ < kShortLoop && tile_cols_ < tile_rows_) {
      std::swap(rows_, cols_);
      std::swap(tile_rows_, tile_cols_);
    }
  }
}

void StridedCopy::copy_tiles(const std::byte* source, std::byte* destination, int64_t begin,
                             int64_t end) const {
  const int last = static_cast<int>(loops_.size()) - 1;
  int64_t index[kMaxLoops];
  int64_t from = from_offset_;
  int64_t to = to_offset_;
  std::fill_n(index, last + 1, 0);
  for (int64_t rest = begin, i = last; rest > 0 && i >= 0; rest /= loops_[i--].count) {
    index[i] = rest % loops_[i].count;
    from += index[i] * loops_[i].from_stride;
    to += index[i] * loops_[i].to_stride;
  }
  Axis rows = rows_;
  Axis cols = cols_;
  for (int64_t tile = begin; tile < end; ++tile) {
    rows.count = std::min(tile_rows_, rows_.count - index[last - 1] * tile_rows_);
    cols.count = std::min(tile_cols_, cols_.count - index[last] * tile_cols_);
    copy_plane_(source + from, destination + to, rows, cols, width_);
    for (int i = last; i >= 0; --i) {
      const Axis& loop = loops_[i];
      const int64_t step = index[i] + 1 < loop.count ? 1 : -index[i];
      index[i] += step;
      from += step * loop.from_stride;
      to += step * loop.to_stride;
      if (step > 0) break;
    }
  }
}

RowGather::RowGather(DType dtype, int64_t row_size)
    : row_bytes_(row_size * static_cast<int64_t>(size_of(dtype))),
      gather_(dispatch_cell(dtype == DType::kString, row_bytes_,
                            []<class Cell>(Cell) { return &gather_cells<Cell>; })) {}

}  // namespace tensorrill::core
