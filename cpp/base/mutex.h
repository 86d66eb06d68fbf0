#pragma once

#include <atomic>
#include <cstdint>

namespace tensorrill::core {

// A lock that survives `fork`. It records the process generation in which it was taken, so in a child a
// lock that one of the parent's vanished threads held counts as free.
class Mutex {
 public:
  void lock() {
    uint32_t expected = 0;
    if (!state_.compare_exchange_strong(expected, held(), std::memory_order_acquire)) lock_contended();
  }
  void unlock() {
    if (state_.exchange(0, std::memory_order_release) & kHasWaiters) state_.notify_all();
  }

 private:
  static constexpr uint32_t kHasWaiters = 1;

  static uint32_t held();
  void lock_contended();

  std::atomic<uint32_t> state_{0};
};

// Differs between a process and each of its forked ancestors.
uint32_t fork_generation();

// Tells the processor that this thread is spinning.
inline void spin_pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace tensorrill::core
