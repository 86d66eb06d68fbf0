#include "base/mutex.h"

#include <pthread.h>

namespace tensorrill::core {
namespace {

constexpr int kSpins = 200;

uint32_t generation = 1;
[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] { ++generation; });

}  // namespace

uint32_t fork_generation() { return generation; }

uint32_t Mutex::held() { return generation << 1; }

void Mutex::lock_contended() {
  for (int attempt = 0;; ++attempt) {
    uint32_t seen = state_.load(std::memory_order_relaxed);
    if ((seen & ~kHasWaiters) != held()) {
      if (state_.compare_exchange_weak(seen, held(), std::memory_order_acquire)) return;
    } else if (attempt < kSpins) {
      spin_pause();
    } else if (state_.compare_exchange_weak(seen, seen | kHasWaiters, std::memory_order_relaxed)) {
      state_.wait(seen | kHasWaiters, std::memory_order_relaxed);
    }
  }
}

}  // namespace tensorrill::core
