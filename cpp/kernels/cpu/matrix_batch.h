// Runs a function on each matrix of a batch, in a dtype that may be wider than the op's.
#pragma once

#include "device/kernel.h"
#include "linalg/matrix.h"

namespace tensorrill::core {

// One item of the batch. A vector is seen as one row, and a scalar as one element.
class MatrixItem {
 public:
  // Where the items of an input or output lie.
  struct Layout {
    std::byte* data = nullptr;
    int64_t rows = 1;
    int64_t cols = 1;
  };

  MatrixItem(const StepContext& s, const Layout* inputs, const Layout* outputs, int64_t index, int threads)
      : step(s), threads(threads), inputs_(inputs), outputs_(outputs), index_(index) {}

  // Must not be written to.
  template <class T>
  linalg::View<T> input(int i) const {
    return view<T>(inputs_[i]);
  }
  // Integers are int64_t. An output that the op's attributes leave out has no rows.
  template <class T>
  linalg::View<T> output(int i) const {
    return view<T>(outputs_[i]);
  }

  const StepContext& step;
  const int threads;  // For the work within this item.

 private:
  template <class T>
  linalg::View<T> view(const Layout& layout) const {
    return {reinterpret_cast<T*>(layout.data) + index_ * layout.rows * layout.cols, layout.rows, layout.cols,
            layout.cols};
  }

  const Layout* inputs_;
  const Layout* outputs_;
  int64_t index_;
};

// The batch is that of input 0. `cycles` is the cost of one item, and `work` the dtype that `run` sees.
Step prepare_matrix_batch(PrepareContext& c, DType work, double cycles,
                          std::function<void(const MatrixItem&)> run);

}  // namespace tensorrill::core
