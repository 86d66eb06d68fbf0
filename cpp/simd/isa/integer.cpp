#include "simd/integer_routines.h"

namespace tensorrill::core::simd::TENSORRILL_ISA {
namespace {

template <class T>
void row_product(const T* row, int64_t step, const T* matrix, int64_t depth, int64_t columns,
                 T* __restrict out) {
  constexpr int kAtOnce = 4;  // Fewer passes over the result.
  for (int64_t c = 0; c < columns; ++c) out[c] = 0;
  int64_t k = 0;
  for (; k + kAtOnce <= depth; k += kAtOnce) {
    for (int64_t c = 0; c < columns; ++c) {
      T sum = 0;
      for (int i = 0; i < kAtOnce; ++i) sum += row[(k + i) * step] * matrix[(k + i) * columns + c];
      out[c] += sum;
    }
  }
  for (; k < depth; ++k) {
    for (int64_t c = 0; c < columns; ++c) out[c] += row[k * step] * matrix[k * columns + c];
  }
}

}  // namespace

const IntegerRoutines<int32_t> kInt32Routines = {.row_product = row_product};
const IntegerRoutines<int64_t> kInt64Routines = {.row_product = row_product};

}  // namespace tensorrill::core::simd::TENSORRILL_ISA
