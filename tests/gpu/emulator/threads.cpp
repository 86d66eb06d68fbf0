// A kernel's threads. They run one after another on a fiber, and a barrier parks that fiber and starts
// another.

#include <ucontext.h>

#include <array>
#include <deque>
#include <utility>
#include <vector>

#include "machine.h"

namespace emulator {
namespace {

constexpr unsigned kMaxBlockThreads = 1024;
constexpr unsigned kMaxBlocks = (1U << 31) - 1;
constexpr unsigned kWarpThreads = 32;

struct Fiber {
  ucontext_t context;
  std::array<char, 64 << 10> stack;
};
using Barrier = std::vector<Fiber*>;

class Block {
 public:
  Block(unsigned threads, const std::function<void()>& body) : threads_(threads), body_(body) {}

  static inline Block* running = nullptr;

  void run() {
    running = this;
    for (size_t used = 0; started_ < threads_ || !ready_.empty();) {
      if (ready_.empty()) ready_.push_back(fresh_fiber(used++));
      current_ = ready_.front();
      ready_.pop_front();
      swapcontext(&scheduler_, &current_->context);
    }
    require(finished_ == threads_, "all threads of a warp or block reach its barriers");
  }

  void wait_for_block() { wait(block_barrier_, threads_); }
  void wait_for_warp() { wait(warp_barriers_.at(threadIdx.x / kWarpThreads), kWarpThreads); }

 private:
  static void run_threads() {
    for (Block& block = *running; block.started_ < block.threads_; ++block.finished_) {
      threadIdx.x = block.started_++;
      block.body_();
    }
  }

  Fiber* fresh_fiber(size_t index) {
    static std::array<Fiber, kMaxBlockThreads> fibers;
    ucontext_t& context = fibers.at(index).context;
    getcontext(&context);
    context.uc_stack = {.ss_sp = fibers[index].stack.data(), .ss_flags = 0, .ss_size = sizeof(Fiber::stack)};
    context.uc_link = &scheduler_;
    makecontext(&context, run_threads, 0);
    return &fibers[index];
  }

  // The last to arrive runs on first, so a missing barrier changes the result.
  void wait(Barrier& barrier, unsigned threads) {
    if (barrier.size() + 1 == threads) {
      for (Fiber* fiber : std::exchange(barrier, {})) ready_.push_back(fiber);
      return;
    }
    const unsigned thread = threadIdx.x;
    barrier.push_back(current_);
    swapcontext(&current_->context, &scheduler_);
    threadIdx.x = thread;
  }

  const unsigned threads_;
  const std::function<void()>& body_;
  unsigned started_ = 0;
  unsigned finished_ = 0;
  ucontext_t scheduler_ = {};
  Fiber* current_ = nullptr;
  std::deque<Fiber*> ready_;
  Barrier block_barrier_;
  std::array<Barrier, kMaxBlockThreads / kWarpThreads> warp_barriers_;
};

}  // namespace
}  // namespace emulator

using namespace emulator;

void __syncthreads() { Block::running->wait_for_block(); }
void __syncwarp() { Block::running->wait_for_warp(); }

cudaError_t launch_threads(const cudaLaunchConfig_t& config, std::function<void()> thread) {
  const Call call("cudaLaunchKernelEx");
  require(config.gridDim.x >= 1 && config.gridDim.x <= kMaxBlocks,
          "a grid has between 1 and 2^31 - 1 blocks");
  require(config.blockDim.x >= 1 && config.blockDim.x <= kMaxBlockThreads, "a block has 1 to 1024 threads");
  if (call.fails()) return cudaErrorUnknown;
  enqueue(config.stream, [config, thread = std::move(thread)] {
    gridDim = config.gridDim;
    // Backwards, since no order is promised.
    for (blockIdx.x = gridDim.x; blockIdx.x-- > 0;) Block(config.blockDim.x, thread).run();
  });
  return cudaSuccess;
}
