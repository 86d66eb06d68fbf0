#pragma once

#include <cstdint>

namespace tensorrill::core {

// While it lives, this thread's arithmetic treats denormal numbers as zero, as TensorFlow's does on x86.
// Trained models do hold such weights, and many processors take a hundred times longer over each.
class FlushDenormals {
 public:
  // False suspends the flushing, for a call back into the host.
  explicit FlushDenormals([[maybe_unused]] bool flush = true) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(flush ? before_ | kFlushInputsAndResults : before_ & ~kFlushInputsAndResults);
#endif
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

#if defined(__x86_64__)
  ~FlushDenormals() { __builtin_ia32_ldmxcsr(before_); }

 private:
  static constexpr uint32_t kFlushInputsAndResults = 0x8040;

  const uint32_t before_ = __builtin_ia32_stmxcsr();
#endif
};

}  // namespace tensorrill::core
