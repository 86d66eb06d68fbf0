#pragma once

#include <atomic>
#include <random>

#include "device/resource.h"
#include "kernels/philox.h"

namespace tensorrill {

// One node's place in its stream, which lasts as long as the session.
class RandomState : public Resource {
 public:
  RandomState(int64_t seed, int64_t seed2) : key_(seed), stream_(seed2) {
    if (seed != 0 || seed2 != 0) return;
    std::random_device entropy;
    key_ = uint64_t{entropy()} << 32 | entropy();
    stream_ = uint64_t{entropy()} << 32 | entropy();
  }

  Philox reserve(uint64_t blocks) { return {key_, stream_, position_.fetch_add(blocks)}; }

 private:
  uint64_t key_;
  uint64_t stream_;
  std::atomic<uint64_t> position_{0};
};

}  // namespace tensorrill
