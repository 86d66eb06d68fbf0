#include "kernels/cpu/products.h"

#include <algorithm>

#include "simd/blocks.h"

namespace tensorrill {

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

template void transpose_matrices(const StepContext&, const float*, int64_t, int64_t, int64_t, float*);
template void transpose_matrices(const StepContext&, const double*, int64_t, int64_t, int64_t, double*);
template Step prepare_empty_sums<float>(const PrepareContext&);
template Step prepare_empty_sums<double>(const PrepareContext&);

}  // namespace tensorrill
