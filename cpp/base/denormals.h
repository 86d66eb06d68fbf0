#pragma once

#include <cstdint>

namespace tensorrill {

// While it lives, this thread's arithmetic treats denormal numbers as zero, as TensorFlow's does on x86.
// Trained models do hold such weights, and many processors take a hundred times longer over each.
class FlushDenormals {
 public:
#if defined(__x86_64__)
  FlushDenormals() { __builtin_ia32_ldmxcsr(before_ | kFlushInputsAndResults); }
  ~FlushDenormals() { __builtin_ia32_ldmxcsr(before_); }
#else
  FlushDenormals() = default;
#endif
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

#if defined(__x86_64__)
 private:
  static constexpr uint32_t kFlushInputsAndResults = 0x8040;

  const uint32_t before_ = __builtin_ia32_stmxcsr();
#endif
};

}  // namespace tensorrill
