// The matrix product behind MatMul and the convolutions, cut into tasks that any thread may run.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "simd/matrix_routines.h"

namespace tensorrill::simd {

// Where each row of the left operand starts. The rows form a grid of images, lines and columns, as the
// patches of a convolution do; those of a matrix are a single line.
struct RowGrid {
  int64_t images = 1;
  int64_t height = 1;
  int64_t width = 1;
  int64_t image_stride = 0;
  int64_t y_stride = 0;
  int64_t x_stride = 0;

  int64_t size() const { return images * height * width; }
};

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
    bool packed = true;  // Otherwise `weights` is row-major, which needs `reads_unpacked()`.
  };

  // Every row consists of `runs`. There is at least one row, run and column, and no run is empty.
  Gemm(const RowGrid& rows, std::span<const Run> runs, int64_t columns, int64_t out_stride);
  // The product of a row-major matrix.
  Gemm(int64_t rows, int64_t depth, int64_t columns);

  WeightLayout layout() const { return layout_; }
  int64_t panels() const { return panels_; }
  int64_t packed_size() const;
  // Writes one panel of `packed`. `stride` separates the rows of `weights`, or its columns if transposed.
  void pack(const T* weights, int64_t stride, bool transposed, T* packed, int64_t panel) const;
  // Whether row-major weights can be read in place, and for one product that is faster than packing them.
  bool reads_unpacked() const;

  int64_t tasks() const { return row_blocks_ * panels_; }
  double cycles_per_task() const;
  void run(const Operands& operands, int64_t begin, int64_t end) const;

 private:
  // Runs whose share of a panel stays in the cache while a block of rows passes by.
  struct DepthBlock {
    int64_t first_run;
    int64_t run_count;
    int64_t depth;
  };

  void split_depth(std::span<const Run> runs);
  int64_t padded(int64_t columns) const;
  void locate_rows(const T* left, int64_t first, int64_t count, const T** rows) const;
  void run_panel(const Operands& operands, const T* const* rows, int64_t first_row, int64_t row_count,
                 int64_t panel) const;

  const MatrixRoutines<T>* routines_ = &matrix_routines<T>();
  RowGrid rows_;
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

}  // namespace tensorrill::simd
