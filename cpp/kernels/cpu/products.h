#pragma once

#include "device/kernel.h"
#include "kernels/scratch_plan.h"
#include "simd/gemm.h"
#include "simd/streaming_gemm.h"

// What matrix products and convolutions share: packed weights and the epilogue.
namespace tensorrill::core {

// Input 1, packed: once and for all if it is persistent, and otherwise into scratch memory on each run.
template <class T>
class PackedWeights {
 public:
  PackedWeights() = default;
  PackedWeights(const PrepareContext& c, ScratchPlan<T>& scratch, const DerivedKey& key, int64_t size)
      : key_(key), size_(size) {
    if (const Tensor* constant = c.constant(1)) constant_ = *constant;
    if (!c.is_persistent(1)) scratch_offset_ = scratch.reserve(size);
  }

  // Calls `pack(weights, packed, piece)` for each of `pieces`, unless that was done before.
  Tensor get(const StepContext& s, int64_t pieces, FunctionRef<void(const T*, T*, int64_t)> pack) const {
    const Tensor& weights = constant_ ? constant_ : s.input_tensor(1);
    const auto fill = [&](Tensor packed) {
      const Cost cost = Cost::per_item(0.5 * static_cast<double>(size_) / static_cast<double>(pieces));
      s.parallel_for(pieces, cost, [&](int64_t begin, int64_t end) {
        for (int64_t piece = begin; piece < end; ++piece) pack(weights.data<T>(), packed.data<T>(), piece);
      });
      return packed;
    };
    if (scratch_offset_ >= 0)
      return fill(Tensor::borrow(dtype_of<T>(), {size_}, s.scratch<T>() + scratch_offset_));
    return weights.derived(key_, [&] { return fill(Tensor(dtype_of<T>(), {size_})); });
  }

 private:
  DerivedKey key_;
  int64_t size_ = 0;
  int64_t scratch_offset_ = -1;
  Tensor constant_;
};

inline simd::Activation activation_of(const Epilogue& fused) {
  if (fused.negative_slope) return simd::Activation::kLeaky;
  const bool clamps = fused.low != Epilogue{}.low || fused.high != Epilogue{}.high;
  return clamps ? simd::Activation::kClamp : simd::Activation::kNone;
}

template <class T>
simd::Epilogue<T> bind_epilogue(const Epilogue& fused, const StepContext& s) {
  const auto operand = [&](int input) { return input < 0 ? nullptr : s.input<T>(input); };
  return {.scale = operand(fused.scale),
          .bias = operand(fused.bias),
          .residual = operand(fused.residual),
          .activation = activation_of(fused),
          .low = fused.low,
          .high = fused.high,
          .slope = fused.negative_slope.value_or(0)};
}

// Runs `count` products of one shape, whose operands are `operands_of(i)`.
template <class T, class OperandsOf>
void run_products(const StepContext& s, const simd::Gemm<T>& gemm, int64_t count,
                  const OperandsOf& operands_of) {
  const int64_t tasks = gemm.tasks();
  s.parallel_for(count * tasks, Cost::per_item(gemm.cycles_per_task()), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin / tasks; i * tasks < end; ++i) {
      gemm.run(operands_of(i), std::max<int64_t>(begin - i * tasks, 0), std::min(end - i * tasks, tasks));
    }
  });
}

// Enough tasks to keep the threads evenly busy, for work that is faster in few large pieces.
inline int64_t wanted_tasks(const StepContext& s) { return s.threads() == 1 ? 1 : 2 * s.threads(); }

// A result that is the sum of several slices' results, which are added in order. The first slice writes the
// result itself, and the others write scratch memory.
template <class T>
class PartialSums {
 public:
  PartialSums(ScratchPlan<T>& scratch, int64_t slices, int64_t size)
      : slices_(slices), size_(size), offset_(scratch.reserve(multiply_dims(slices - 1, size))) {}

  int64_t slices() const { return slices_; }
  T* of_slice(const StepContext& s, int64_t slice, T* result) const {
    return slice == 0 ? result : s.scratch<T>() + offset_ + (slice - 1) * size_;
  }
  void add_up(const StepContext& s, T* result) const;

 private:
  int64_t slices_;
  int64_t size_;
  int64_t offset_;
};

// Runs `count` streaming products of one layout, whose results together fill one array.
template <class T>
class StreamedProducts {
 public:
  using Gemm = simd::StreamingGemm<T>;

  // With `slices_depth`, which rules out an epilogue, threads may also share a long sum.
  StreamedProducts(PrepareContext& c, ScratchPlan<T>& scratch, const Gemm::Layout& layout, int64_t count,
                   bool slices_depth);

  // `operands_of(i, result)` locates product i within `result`.
  void run(const StepContext& s, T* result,
           FunctionRef<typename Gemm::Operands(int64_t, T*)> operands_of) const;

 private:
  Gemm gemm_;
  int64_t count_;
  int64_t slice_depth_;
  PartialSums<T> sums_;
};

// Transposes each of `count` matrices.
template <class T>
void transpose_matrices(const StepContext& s, const T* from, int64_t count, int64_t rows, int64_t columns,
                        T* to);

// The step of a product that sums no terms: zeros, passed through the epilogue.
template <class T>
Step prepare_empty_sums(const PrepareContext& c);

}  // namespace tensorrill::core
