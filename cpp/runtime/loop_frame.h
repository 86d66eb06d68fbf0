#pragma once

#include <vector>

#include "runtime/frame.h"
#include "runtime/loop_program.h"

namespace tensorrill::core {

// Runs a loop, one iteration after another. It belongs to the frame around it, and is reused like that one.
class LoopFrame {
 public:
  explicit LoopFrame(const LoopProgram& program);

  void mark_dead_input(int i, bool dead) {
    condition_.mark_dead_feed(i, dead);
    body_.mark_dead_feed(i, dead);
  }
  void run(const StepContext& step, RunControl& control);

 private:
  void iterate(RunControl& control);
  bool should_continue(RunControl& control);
  const Tensor& live_fetch(const Frame& part, int fetch) const;

  const LoopProgram& program_;
  const Loop& loop_;
  Frame condition_;
  Frame body_;
  std::vector<int> tested_variables_;  // Those that the condition reads.
  std::vector<Tensor> values_;
  std::vector<ScalarLoop::Register> registers_;
};

}  // namespace tensorrill::core
