#include "simd/streaming_gemm.h"

#include <algorithm>
#include <array>

#include "base/thread_pool.h"

namespace tensorrill::core::simd {
namespace {

// A packed block takes a quarter of a second-level cache, and packing it a hundredth of a full band's time.
constexpr int64_t kBlockBytes = 256 << 10;
constexpr int64_t kBlockDepth = 256;
constexpr int64_t kShallowDepth = 64;
constexpr int64_t kBandRows = 768;
// Whole tiles, be they wide or narrow.
constexpr int64_t kBlockRows = 48;
constexpr int64_t kFewestRows = 24;
constexpr int64_t kFewRows = 2 * kWideTileRows;
// Room for a block's rows and a vector more, in an odd number of cache lines.
constexpr int64_t kGatheredStride = 80;

// The size of nearly equal parts that are multiples of `unit`.
int64_t part_size(int64_t size, int64_t parts, int64_t unit) { return ceil_div(size, parts * unit) * unit; }

}  // namespace

// With few rows, much of the time goes into fetching the right operand. That is fastest in long stretches, so
// the blocks are wide and shallow. Unpacked, only so many of its rows stay in the first cache side by side.
template <class T>
int64_t StreamingGemm<T>::block_depth() const {
  const int64_t rows = layout_.rows.size();
  const int64_t depth = layout_.depth.size();
  if (rows > 128 || layout_.columns < 512 || layout_.right_transposed) return std::min(depth, kBlockDepth);
  const bool is_cached = depth * layout_.columns * static_cast<int64_t>(sizeof(T)) <= 4 * kBlockBytes;
  return std::min(depth, rows <= kFewRows && !is_cached ? 8 : kShallowDepth);
}

template <class T>
double StreamingGemm<T>::cycles() const {
  const int64_t vectors = ceil_div(layout_.columns, routines_->lanes);
  return static_cast<double>((layout_.rows.size() + 2) * vectors) *
         static_cast<double>(layout_.depth.size() + 8);
}

template <class T>
StreamingGemm<T>::Division StreamingGemm<T>::divide(int64_t wanted_tasks) const {
  const int64_t rows = layout_.rows.size();
  const int64_t columns = layout_.columns;
  int64_t row_bands = ceil_div(rows, kBandRows);
  int64_t column_bands = ceil_div(columns * static_cast<int64_t>(sizeof(T)), kBlockBytes / block_depth());
  // Each band of rows packs the right operand again, whereas bands of columns only read the left one again.
  column_bands = std::max(column_bands, ceil_div(wanted_tasks, row_bands));
  const int64_t band_columns = part_size(columns, column_bands, routines_->panel_width);
  column_bands = ceil_div(columns, band_columns);
  row_bands = std::max(row_bands, std::min(ceil_div(wanted_tasks, column_bands), rows / kFewestRows));
  const int64_t band_rows = part_size(rows, row_bands, routines_->tile_rows(columns));
  return {band_rows, band_columns, column_bands, ceil_div(rows, band_rows) * column_bands};
}

// The others are read in place, which takes whole vectors.
template <class T>
Range StreamingGemm<T>::packed_columns(const T* right, Range rows, Range columns) const {
  const bool is_aligned = reinterpret_cast<uintptr_t>(right) % (routines_->lanes * sizeof(T)) == 0;
  const bool is_a_panel = layout_.right_stride == columns.size() && columns.size() <= routines_->panel_width;
  if (layout_.right_transposed || (rows.size() > kFewRows && !(is_aligned && is_a_panel))) return columns;
  const int64_t ragged = columns.size() % routines_->lanes == 0 ? 0 : columns.size() % routines_->panel_width;
  return {columns.end - ragged, columns.end};
}

template <class T>
void StreamingGemm<T>::pack(const T* right, Range depth, Range columns, T* packed) const {
  const int64_t stride = layout_.right_stride;
  // A few rows at a time across all the panels, so that memory is read nearly in order.
  const int64_t rows_at_once = layout_.right_transposed ? depth.size() : 8;
  for (int64_t k = depth.begin; k < depth.end; k += rows_at_once) {
    const int64_t count = std::min(rows_at_once, depth.end - k);
    for (int64_t column = columns.begin; column < columns.end; column += routines_->panel_width) {
      const int64_t width = std::min<int64_t>(routines_->panel_width, columns.end - column);
      const int64_t padded = round_up(width, routines_->lanes);
      T* to = packed + (column - columns.begin) * depth.size() + (k - depth.begin) * padded;
      if (layout_.right_transposed) {
        if (padded != width) std::fill_n(to, count * padded, T{0});
        routines_->transpose(right + column * stride + k, stride, width, count, to, padded);
      } else {
        routines_->copy(right + k * stride + column, stride, count, width, to, padded);
      }
    }
  }
}

// The terms of a transposed left operand lie far apart, and often all in the same few sets of a cache.
template <class T>
bool StreamingGemm<T>::gathers_left() const {
  return layout_.rows.step() == 1 && layout_.depth.step() >= 128 && layout_.columns >= 32;
}

template <class T>
void StreamingGemm<T>::gather(const T* left, Range rows, std::span<const Run> runs, T* gathered) const {
  layout_.rows.for_each_stretch(rows.begin, rows.size(), [&](int64_t offset, int64_t length) {
    T* to = gathered;
    for (const Run& run : runs) {
      routines_->copy(left + offset + run.offset, layout_.depth.step(), run.length, length, to,
                      kGatheredStride);
      to += run.length * kGatheredStride;
    }
    gathered += length;
  });
}

template <class T>
void StreamingGemm<T>::run_block(const Operands& operands, Range rows, Range columns, Range depth,
                                 bool accumulate) const {
  std::array<Run, kBlockDepth> runs;
  int64_t run_count = 0;
  layout_.depth.for_each_stretch(depth.begin, depth.size(), [&](int64_t offset, int64_t length) {
    runs[run_count++] = {offset, length};
  });
  const int64_t right_size = depth.size() * round_up(columns.size(), routines_->lanes);
  T* scratch =
      reinterpret_cast<T*>(thread_scratch((right_size + depth.size() * kGatheredStride) * sizeof(T)));
  const Range to_pack = packed_columns(operands.right, rows, columns);
  if (to_pack.size() > 0) pack(operands.right, depth, to_pack, scratch);
  const bool gathers = gathers_left();
  const Run gathered_run = {0, depth.size()};
  // A short sum spends its time on writing the results, which is fastest along a few rows.
  const bool is_short = layout_.depth.size() <= kShallowDepth && columns.size() >= 256;
  const int64_t block_rows = is_short ? kFewRows : kBlockRows;
  std::array<const T*, kBlockRows> located;
  for (int64_t row = rows.begin; row < rows.end; row += block_rows) {
    const int64_t row_count = std::min(block_rows, rows.end - row);
    if (gathers) {
      T* gathered = scratch + right_size;
      gather(operands.left, {row, row + row_count}, {runs.data(), runs.data() + run_count}, gathered);
      for (int64_t r = 0; r < row_count; ++r) located[r] = gathered + r;
    } else {
      layout_.rows.locate(operands.left, row, row_count, located.data());
    }
    for (int64_t column = columns.begin; column < columns.end; column += routines_->panel_width) {
      const int64_t width = std::min<int64_t>(routines_->panel_width, columns.end - column);
      const int64_t position = row * layout_.out_stride + column;
      const bool packed = column >= to_pack.begin;
      const T* panel = packed ? scratch + (column - to_pack.begin) * depth.size()
                              : operands.right + depth.begin * layout_.right_stride + column;
      routines_->multiply({
          .rows = located.data(),
          .row_count = row_count,
          .runs = gathers ? &gathered_run : runs.data(),
          .run_count = gathers ? 1 : run_count,
          .step = gathers ? kGatheredStride : layout_.depth.step(),
          .weights = panel,
          .weight_stride = packed ? round_up(width, routines_->lanes) : layout_.right_stride,
          .upcoming = panel,
          .columns = width,
          .out = operands.out + position,
          .out_stride = layout_.out_stride,
          .accumulate = accumulate,
          .epilogue = starting_at(operands.epilogue, position, column),
      });
    }
  }
}

template <class T>
void StreamingGemm<T>::run(const Operands& operands, const Division& division, int64_t task,
                           Range depth) const {
  const Range rows = nth_range(task / division.column_bands, division.band_rows, layout_.rows.size());
  const Range columns = nth_range(task % division.column_bands, division.band_columns, layout_.columns);
  const int64_t stride = part_size(depth.size(), ceil_div(depth.size(), block_depth()), 1);
  const Operands unfinished = {operands.left, operands.right, operands.out};
  for (int64_t k = depth.begin; k < depth.end; k += stride) {
    const int64_t end = std::min(k + stride, depth.end);
    run_block(end == depth.end ? operands : unfinished, rows, columns, {k, end}, k != depth.begin);
  }
}

template class StreamingGemm<float>;
template class StreamingGemm<double>;

}  // namespace tensorrill::core::simd
