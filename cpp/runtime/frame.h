#pragma once

#include <atomic>
#include <span>
#include <vector>

#include "runtime/program.h"
#include "runtime/run_control.h"

namespace tensorrill {

// The values of one run of a program. It is reused by later runs; concurrent runs each have their own.
// A frame whose run failed is thrown away.
class Frame {
 public:
  explicit Frame(const Program& program);

  const Program& program() const { return program_; }

  void begin(std::span<const Tensor> feeds);
  // Different tasks may run on different threads at once.
  void run_task(const Task& task, RunControl& control);
  void wait_for_gpus() const;
  // The results share nothing with feeds, constants, variables or each other. A dead one is left empty.
  void finish(std::span<Tensor> results);

 private:
  // A step that is prepared during the run, with what it was last prepared for.
  struct Dynamic {
    bool is_ready = false;
    std::vector<ValueInfo> inputs;  // With copies of the values that mattered.
    std::vector<ValueInfo> outputs;
    Prepared kernel;
  };

  struct Arena {
    Tensor block;
    std::byte* bound = nullptr;  // Where the slots point.
  };

  uint64_t gpu_losses() const;
  void bind_arena(int memory);
  Error arena_error(int memory, const Error& error) const;
  void run_step(int n);
  void run_traced(int n, RunControl& control);
  bool is_dead(int n) const;
  void mark_dead(int n, bool dead);
  void call(const ProgramStep& step);
  void bind_outputs(int n);
  void check_outputs(int n) const;
  void run_dynamic(int n);
  void prepare_dynamic(int n, Dynamic& dynamic);
  void run_merge(int n);
  void release(int slot);

  const Program& program_;
  const int threads_;
  std::vector<Arena> arenas_;   // By memory.
  std::vector<Tensor> values_;  // By slot.
  std::vector<std::atomic<int>> releases_seen_;
  std::vector<char> dead_slots_;
  std::vector<char> dead_steps_;
  std::vector<Dynamic> dynamics_;
  uint64_t gpu_losses_before_ = 0;
};

}  // namespace tensorrill
