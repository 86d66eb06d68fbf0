#pragma once

#include <algorithm>
#include <atomic>
#include <random>

#include "device/kernel.h"
#include "kernels/philox.h"

namespace tensorrill::core {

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

// Where a node's runs get their words: from its state, or from the seed that a stateless op has as an input.
class RandomStream {
 public:
  explicit RandomStream(const PrepareContext& c) {
    if (c.op().has(kStateful)) {
      state_ = &c.state<RandomState>(c.attr<int64_t>("seed"), c.attr<int64_t>("seed2"));
    } else {
      seed_input_ =
          static_cast<int>(std::ranges::find(c.op().inputs, "seed", &ArgDef::name) - c.op().inputs.begin());
    }
  }

  Philox reserve(const StepContext& s, uint64_t blocks) const {
    if (state_ != nullptr) return state_->reserve(blocks);
    constexpr uint64_t kScramblingKey = 0x02461e293ec8f720;
    int64_t seed[2];
    convert(s.input_tensor(seed_input_).dtype(), s.input(seed_input_), DType::kInt64, seed, 2);
    const Philox::Block mixed = Philox(kScramblingKey, seed[1], seed[0]).next_block();
    return {uint64_t{mixed[1]} << 32 | mixed[0], uint64_t{mixed[3]} << 32 | mixed[2], 0};
  }

 private:
  RandomState* state_ = nullptr;
  int seed_input_ = -1;
};

}  // namespace tensorrill::core
