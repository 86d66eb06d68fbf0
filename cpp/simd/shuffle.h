#pragma once

namespace tensorrill::core::simd {

// The listed lanes of `a` followed by `b`. Static, so that each instruction set keeps its own copy.
template <int... Lane, class V>
[[gnu::always_inline]] static inline V shuffle(V a, V b) {
#if __has_builtin(__builtin_shufflevector)
  return __builtin_shufflevector(a, b, Lane...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){Lane...});  // GCC 11.
#endif
}

}  // namespace tensorrill::core::simd
