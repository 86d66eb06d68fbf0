// Arithmetic on int32 and int64, which wraps around.
#pragma once

#include <cstdint>

#include "simd/isa.h"

namespace tensorrill::core::simd {

template <class T>
struct IntegerRoutines {
  // A row of `depth` elements, which lie `step` apart, times a matrix.
  void (*row_product)(const T* row, int64_t step, const T* matrix, int64_t depth, int64_t columns, T* out);
};

TENSORRILL_PER_ISA(extern const IntegerRoutines<int32_t> kInt32Routines;
                   extern const IntegerRoutines<int64_t> kInt64Routines)

template <class T>
const IntegerRoutines<T>& integer_routines() {
  if constexpr (sizeof(T) == sizeof(int32_t)) {
    return TENSORRILL_ACTIVE(kInt32Routines);
  } else {
    return TENSORRILL_ACTIVE(kInt64Routines);
  }
}

}  // namespace tensorrill::core::simd
