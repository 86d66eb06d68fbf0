// What a product or a convolution does to each result while it is still in a register.
#pragma once

#include <cstdint>

namespace tensorrill::core::simd {

enum class Activation : uint8_t { kNone, kClamp, kLeaky };

// result = activation(sum * scale[channel] + bias[channel] + residual[position]); null parts are skipped.
template <class T>
struct Epilogue {
  const T* scale = nullptr;
  const T* bias = nullptr;
  const T* residual = nullptr;  // Laid out like the output, which it must not overlap.
  Activation activation = Activation::kNone;
  T low = 0;  // The bounds of kClamp, which keeps NaN.
  T high = 0;
  T slope = 0;  // What kLeaky multiplies negative results by.
};

// The epilogue of the part of the output that starts at element `position`, in channel `channel`.
template <class T>
Epilogue<T> starting_at(Epilogue<T> epilogue, int64_t position, int64_t channel) {
  if (epilogue.scale != nullptr) epilogue.scale += channel;
  if (epilogue.bias != nullptr) epilogue.bias += channel;
  if (epilogue.residual != nullptr) epilogue.residual += position;
  return epilogue;
}

}  // namespace tensorrill::core::simd
