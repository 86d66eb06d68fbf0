#include <limits>

#include "kernels/cuda/reduction.cuh"
#include "kernels/functors.h"

namespace tensorrill::core::cuda {
namespace {

using Kind = gpu::Reduce::Kind;

// Term i of result r is at `result_offset(r) + term_offset(i)`.
struct Layout {
  explicit Layout(const gpu::Reduce& reduce) {
    Dims kept = reduce.shape.dims();
    Dims reduced = kept;
    for (int axis = 0; axis < reduce.shape.rank(); ++axis) {
      (reduce.is_reduced[axis] ? kept : reduced)[axis] = 1;
      if (reduce.shape[axis] > 1) interleaved = !reduce.is_reduced[axis];
    }
    results = Shape(kept).size();
    length = Shape(reduced).size();
    result_offset = {kept, reduce.shape.strides()};
    term_offset = {reduced, reduce.shape.strides()};
  }

  int64_t results = 0;
  int64_t length = 0;
  bool interleaved = false;
  Indexer<4> result_offset;
  Indexer<4> term_offset;
};

// One kernel serves all the kinds, which keeps the library small; memory is the limit either way.
template <class T>
struct Combine {
  Kind kind;

  T identity() const {
    constexpr T kInfinity = std::numeric_limits<T>::infinity();
    return kind == Kind::kMin ? kInfinity : kind == Kind::kMax ? -kInfinity : kind == Kind::kProd ? 1 : 0;
  }

  __device__ T operator()(T x, T y) const {
    if (kind == Kind::kMin) return TENSORRILL_FUNCTOR(kMinimum)(x, y);
    if (kind == Kind::kMax) return TENSORRILL_FUNCTOR(kMaximum)(x, y);
    return kind == Kind::kProd ? x * y : x + y;
  }
};

template <class Stored, class T>
RoutinePointer reduce_values(cudaStream_t stream, Kind kind, const Layout& layout) {
  const Reduction<T> reduction(layout.results, layout.length, layout.interleaved);
  const Combine<T> combine{kind};
  const bool squares = kind == Kind::kHalfSumOfSquares;
  const T divisor = kind == Kind::kMean ? static_cast<T>(layout.length) : squares ? 2 : 1;
  const auto launch = [=](Arrays arrays) {
    const Stored* in = arrays.get<Stored>(0);
    Stored* out = arrays.get<Stored>(1);
    reduction.launch(
        stream, arrays.last(), combine.identity(), combine,
        [=] __device__(int64_t result, int64_t i) {
          const T x = in[layout.result_offset(result) + layout.term_offset(i)];
          return squares ? x * x : x;
        },
        [=] __device__(int64_t result, T value) { out[result] = static_cast<Stored>(value / divisor); });
  };
  return routine_of(launch, reduction.workspace_bytes());
}

// Widened to the index's size, so that the pair has no padding.
struct Candidate {
  double value;
  int64_t index;
};

// Prefers the first of equals, and never NaN.
struct Greatest {
  __device__ Candidate operator()(Candidate x, Candidate y) const {
    return y.value > x.value || (y.value == x.value && y.index < x.index) ? y : x;
  }
};

template <class T>
RoutinePointer reduce_positions(cudaStream_t stream, const gpu::Reduce& reduce, const Layout& layout) {
  const Reduction<Candidate> reduction(layout.results, layout.length, layout.interleaved);
  const T sign = reduce.kind == Kind::kArgMin ? -1 : 1;
  const bool is_long = reduce.result_dtype == DType::kInt64;
  const auto launch = [=](Arrays arrays) {
    const T* in = arrays.get<T>(0);
    void* out = arrays.get(1);
    reduction.launch(
        stream, arrays.last(), {std::numeric_limits<T>::lowest(), 0}, Greatest(),
        [=] __device__(int64_t result, int64_t i) {
          return Candidate{sign * in[layout.result_offset(result) + layout.term_offset(i)], i};
        },
        [=] __device__(int64_t result, Candidate best) {
          if (is_long) {
            static_cast<int64_t*>(out)[result] = best.index;
          } else {
            static_cast<int32_t*>(out)[result] = static_cast<int32_t>(best.index);
          }
        });
  };
  return routine_of(launch, reduction.workspace_bytes());
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::Reduce& reduce) {
  const Layout layout(reduce);
  if (reduce.dtype == DType::kBool) return reduce_values<bool, float>(context.stream, reduce.kind, layout);
  return dispatch<float, double>(reduce.dtype, [&]<class T>() {
    return reduce.kind == Kind::kArgMin || reduce.kind == Kind::kArgMax
               ? reduce_positions<T>(context.stream, reduce, layout)
               : reduce_values<T, T>(context.stream, reduce.kind, layout);
  });
}

}  // namespace tensorrill::core::cuda
