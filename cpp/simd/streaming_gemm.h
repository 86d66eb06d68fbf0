// A matrix product whose operands are both new on every run, as in training.
#pragma once

#include <cstdint>
#include <span>

#include "simd/blocks.h"
#include "simd/grid.h"
#include "simd/matrix_routines.h"

namespace tensorrill::core::simd {

// out[row, column] = epilogue(sum over k of left[row, k] * right[k, column]), for float and double.
//
// Unlike `Gemm`, it keeps no packed copy of an operand. The left one is read in place, along any strides, and
// the right one is packed a block at a time into the running thread's cache. The order of each sum depends
// only on the range of k, not on how the output is divided.
template <class T>
class StreamingGemm {
 public:
  // Nothing is empty.
  struct Layout {
    Grid rows;  // left[row, k] is at the sum of the two grids' offsets.
    Grid depth;
    int64_t columns;
    int64_t right_stride;  // Between the right operand's rows, or its columns if it is transposed.
    bool right_transposed;
    int64_t out_stride;
  };

  struct Operands {
    const T* left;
    const T* right;
    T* out;
    Epilogue<T> epilogue = {};
  };

  // The output, divided into a task for each band of rows and band of columns.
  struct Division {
    int64_t band_rows;
    int64_t band_columns;
    int64_t column_bands;
    int64_t tasks;
  };

  explicit StreamingGemm(const Layout& layout) : layout_(layout) {}

  const Layout& layout() const { return layout_; }
  double cycles() const;
  // Large bands are the fastest, so they shrink only until there are `wanted_tasks`.
  Division divide(int64_t wanted_tasks) const;
  // Sums over the k in `depth`.
  void run(const Operands& operands, const Division& division, int64_t task, Range depth) const;

 private:
  int64_t block_depth() const;
  Range packed_columns(const T* right, Range rows, Range columns) const;
  void pack(const T* right, Range depth, Range columns, T* packed) const;
  bool gathers_left() const;
  void gather(const T* left, Range rows, std::span<const Run> runs, T* gathered) const;
  void run_block(const Operands& operands, Range rows, Range columns, Range depth, bool accumulate) const;

  const MatrixRoutines<T>* routines_ = &matrix_routines<T>();
  Layout layout_;
};

}  // namespace tensorrill::core::simd
