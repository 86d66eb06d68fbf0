#pragma once

#include "base/dtype.h"
#include "simd/function_routines.h"

namespace tensorrill::core::simd {

// Like `core::convert`, with the processor's instructions for float16.
inline void convert(DType from, const void* source, DType to, void* destination, int64_t count) {
  ElementLoop loop = nullptr;
  if (from == DType::kFloat16 && to == DType::kFloat32) loop = function_routines().from_halves;
  if (from == DType::kFloat32 && to == DType::kFloat16) loop = function_routines().to_halves;
  loop != nullptr ? loop(&source, destination, count, 0)
                  : core::convert(from, source, to, destination, count);
}

}  // namespace tensorrill::core::simd
