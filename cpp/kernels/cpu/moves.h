#pragma once

#include <vector>

#include "device/kernel.h"
#include "gpu/descriptions.h"
#include "kernels/cpu/strided_copy.h"

namespace tensorrill::core {

// Builds the step of a kernel that only moves elements, out of boxes that together write each element of
// the outputs once. An output that is one contiguous part of an input becomes a view of it.
// It serves a GPU too, and so do the kernels that need nothing else.
class Moves {
 public:
  // In place of an input's index: a scalar of the output's dtype.
  static constexpr int kZero = -1;
  static constexpr int kOne = -2;

  explicit Moves(PrepareContext& c) : context_(c) {}

  void copy(const Dims& sizes, int input, const BoxLayout& from, int output, const BoxLayout& to);
  // Repeats a scalar input over a box of output 0.
  void fill(const Dims& sizes, int input, const BoxLayout& to) {
    copy(sizes, input, {Dims(sizes.size())}, 0, to);
  }
  Step finish();

 private:
  Step finish_on_gpu();

  struct GpuMove {
    gpu::Copy box;
    int input;
    int output;
  };

  struct Move {
    StridedCopy box;
    int input;
    int output;
    Tensor scalar;

    const std::byte* source(const StepContext& s) const { return input < 0 ? scalar.data() : s.input(input); }
  };

  PrepareContext& context_;
  std::vector<Move> moves_;
  std::vector<GpuMove> gpu_moves_;
  double cycles_ = 0;
};

inline BoxLayout row_major(const Shape& shape) { return {shape.strides()}; }

// The step that writes output 0 in order, as a box of `sizes` read from one input.
Step prepare_copy(PrepareContext& c, const Dims& sizes, const BoxLayout& from, int input = 0);
// The step that writes output 0 as input 0, seen in `shape`, with its axes in another order.
Step prepare_permuted(PrepareContext& c, const Shape& shape, std::span<const int64_t> order);

// Evenly spaced positions along one axis, which may begin before the tensor and end after it.
struct Sampling {
  int64_t first;
  int64_t step;
  int64_t count;
};
using SampleGrid = SmallVector<Sampling, 5>;

// The part of a window that lies within a tensor.
struct Overlap {
  Overlap(const SampleGrid& window, const Shape& shape);
  // Where the part lies, given where the whole window does.
  BoxLayout within(BoxLayout window) const;

  Dims skipped;
  Dims sizes;
  BoxLayout in_tensor;
};

// Copies a window of an input to output 0, with the scalar input `padding` for what lies outside.
void copy_window(Moves& moves, const SampleGrid& window, const Shape& shape, int padding, const BoxLayout& to,
                 int input = 0);

}  // namespace tensorrill::core
