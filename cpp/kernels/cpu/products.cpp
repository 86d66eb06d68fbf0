#include "kernels/cpu/products.h"

#include <algorithm>

#include "simd/blocks.h"

namespace tensorrill::core {

namespace {

int64_t slice_depth(int64_t rows, int64_t depth, int64_t columns, int64_t count) {
  constexpr int64_t kFewestTerms = 1024;
  constexpr int64_t kResultsPerTask = 192 * 64;
  return simd::slice_size(depth, kFewestTerms, count * simd::ceil_div(rows * columns, kResultsPerTask));
}

}  // namespace

template <class T>
void PartialSums<T>::add_up(const StepContext& s, T* result) const {
  if (slices_ == 1) return;
  constexpr int64_t kPiece = 1024;
  const auto add = simd::matrix_routines<T>().add;
  const Cost cost = Cost::per_item(static_cast<double>(slices_ * kPiece) / 4);
  s.parallel_for(simd::ceil_div(size_, kPiece), cost, [&](int64_t begin, int64_t end) {
    for (int64_t piece = begin; piece < end; ++piece) {
      const simd::Range range = simd::nth_range(piece, kPiece, size_);
      for (int64_t slice = 1; slice < slices_; ++slice) {
        const simd::Addition<T> addition = {of_slice(s, slice, result) + range.begin, result + range.begin,
                                            range.size()};
        add(&addition, 1);
      }
    }
  });
}

template <class T>
StreamedProducts<T>::StreamedProducts(PrepareContext& c, ScratchPlan<T>& scratch, const Gemm::Layout& layout,
                                      int64_t count, bool slices_depth)
    : gemm_(layout),
      count_(count),
      slice_depth_(slices_depth ? slice_depth(layout.rows.size(), layout.depth.size(), layout.columns, count)
                                : layout.depth.size()),
      sums_(scratch, simd::ceil_div(layout.depth.size(), slice_depth_),
            count * layout.rows.size() * layout.columns) {
  c.set_cost({gemm_.cycles() * static_cast<double>(count)});
}

template <class T>
void StreamedProducts<T>::run(const StepContext& s, T* result,
                              FunctionRef<typename Gemm::Operands(int64_t, T*)> operands_of) const {
  const int64_t parts = count_ * sums_.slices();
  const auto division = gemm_.divide(simd::ceil_div(wanted_tasks(s), parts));
  const Cost cost = Cost::per_item(gemm_.cycles() / static_cast<double>(division.tasks * sums_.slices()));
  s.parallel_for(parts * division.tasks, cost, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t part = task / division.tasks;
      const int64_t slice = part / count_;
      gemm_.run(operands_of(part % count_, sums_.of_slice(s, slice, result)), division, task % division.tasks,
                simd::nth_range(slice, slice_depth_, gemm_.layout().depth.size()));
    }
  });
  sums_.add_up(s, result);
}

template <class T>
void transpose_matrices(const StepContext& s, const T* from, int64_t count, int64_t rows, int64_t columns,
                        T* to) {
  constexpr int64_t kSide = 64;
  const int64_t across = simd::ceil_div(columns, kSide);
  const int64_t blocks = simd::ceil_div(rows, kSide) * across;
  const auto transpose = simd::matrix_routines<T>().transpose;
  const Cost cost = Cost::per_item(static_cast<double>(std::min(rows, kSide) * std::min(columns, kSide)));
  s.parallel_for(count * blocks, cost, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      const int64_t matrix = block / blocks * rows * columns;
      const int64_t row = block % blocks / across * kSide;
      const int64_t column = block % across * kSide;
      transpose(from + matrix + row * columns + column, columns, std::min(kSide, rows - row),
                std::min(kSide, columns - column), to + matrix + column * rows + row, rows);
    }
  });
}

template <class T>
Step prepare_empty_sums(const PrepareContext& c) {
  const Shape& shape = c.output_shape(0);
  return [size = shape.size(), channels = shape.back(), fused = c.epilogue()](const StepContext& s) {
    const simd::Epilogue<T> epilogue = bind_epilogue<T>(fused, s);
    for (int64_t i = 0; i < size; ++i) {
      T x = 0;
      if (epilogue.scale != nullptr) x *= epilogue.scale[i % channels];
      if (epilogue.bias != nullptr) x += epilogue.bias[i % channels];
      if (epilogue.residual != nullptr) x += epilogue.residual[i];
      if (fused.negative_slope && x < 0) x *= epilogue.slope;
      s.output<T>(0)[i] = std::clamp(x, epilogue.low, epilogue.high);
    }
  };
}

template class PartialSums<float>;
template class PartialSums<double>;
template class StreamedProducts<float>;
template class StreamedProducts<double>;
template void transpose_matrices(const StepContext&, const float*, int64_t, int64_t, int64_t, float*);
template void transpose_matrices(const StepContext&, const double*, int64_t, int64_t, int64_t, double*);
template Step prepare_empty_sums<float>(const PrepareContext&);
template Step prepare_empty_sums<double>(const PrepareContext&);

}  // namespace tensorrill::core
