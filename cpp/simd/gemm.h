// The matrix product behind MatMul and the convolutions, cut into tasks that any thread may run.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "simd/blocks.h"
#include "simd/grid.h"
#include "simd/matrix_routines.h"

namespace tensorrill::core::simd {

// How a product wants its right operand, the weights. It does not depend on the number of rows.
enum class WeightLayout : uint8_t {
  kPanels,   // Groups of columns one after another, each row-major and padded to whole vectors.
  kColumns,  // Transposed.
};

// out[row, column] = epilogue(sum over k of left[row, k] * weights[k, column]), for float and double.
//
// The order of each sum depends only on the runs and the number of columns. So a result is the same, bit for
// bit, whichever thread computes it and however many other rows there are.
template <class T>
class Gemm {
 public:
  struct Operands {
    const T* left;
    const T* weights;
    T* out;
    Epilogue<T> epilogue = {};
  };

  // `rows` says where each row starts. Every row consists of `runs`. There is at least one row, run and
  // column, and no run is empty.
  Gemm(const Grid& rows, std::span<const Run> runs, int64_t columns, int64_t out_stride);
  // The product of a row-major matrix.
  Gemm(int64_t rows, int64_t depth, int64_t columns);

  WeightLayout layout() const { return layout_; }
  int64_t panels() const { return panels_; }
  int64_t packed_size() const;
  // Writes one panel of `packed`. `stride` separates the rows of `weights`, or its columns if transposed.
  void pack(const T* weights, int64_t stride, bool transposed, T* packed, int64_t panel) const;
  // The same, where `weights` starts at the panel's first column.
  void pack_panel(const T* weights, int64_t stride, bool transposed, T* packed, int64_t panel) const;
  Range columns_of(int64_t panel) const { return nth_range(panel, panel_width_, columns_); }
  // Whether row-major weights are as good as packed already.
  bool reads_unpacked() const;

  int64_t tasks() const { return row_blocks_ * panels_; }
  double cycles_per_task() const;
  void run(const Operands& operands, int64_t begin, int64_t end) const;
  // Multiplies the given rows in place of those of `operands.left`.
  void run_rows(const Operands& operands, std::span<const T* const> rows) const;

 private:
  // Runs whose share of a panel stays in the cache while a block of rows passes by.
  struct DepthBlock {
    int64_t first_run;
    int64_t run_count;
    int64_t depth;
  };

  void split_depth(std::span<const Run> runs);
  int64_t padded(int64_t columns) const;
  void run_panel(const Operands& operands, const T* const* rows, int64_t first_row, int64_t row_count,
                 int64_t panel) const;

  const MatrixRoutines<T>* routines_ = &matrix_routines<T>();
  Grid rows_;
  int64_t columns_;
  int64_t out_stride_;
  int64_t depth_ = 0;
  WeightLayout layout_ = WeightLayout::kPanels;
  int64_t panel_width_ = 0;
  int64_t panels_ = 0;
  int64_t block_rows_ = 0;
  int64_t row_blocks_ = 0;
  std::vector<Run> runs_;
  std::vector<DepthBlock> depth_blocks_;
};

}  // namespace tensorrill::core::simd
