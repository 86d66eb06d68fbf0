#include "runtime/loop_frame.h"

#include "runtime/scheduler.h"

namespace tensorrill::core {

LoopFrame::LoopFrame(const LoopProgram& program)
    : program_(program),
      loop_(program.loop),
      condition_(program.condition),
      body_(program.body),
      values_(loop_.body.feeds.size()) {
  const PlanGraph& condition = program.condition.graph;
  const Uses uses(condition);
  for (int i = 0; i < loop_.variables; ++i) {
    const int feed = condition.feeds[i];
    if (uses.readers[feed] > 0 || uses.is_held[feed]) tested_variables_.push_back(i);
  }
}

void LoopFrame::run(const StepContext& step, RunControl& control) {
  if (program_.scalar && !control.is_tracing()) return program_.scalar->run(step, registers_, control);
  for (int i = 0; i < loop_.inputs(); ++i) {
    // A fed matrix is packed once too.
    const bool may_be_packed = i >= loop_.variables && step.input_tensor(i).shape().rank() > 1;
    values_[i] = may_be_packed ? step.input_tensor(i).with_cache() : step.input_tensor(i);
  }
  const std::span inputs(values_.data(), loop_.inputs());
  condition_.begin(inputs);
  body_.begin(inputs);
  iterate(control);
  for (int i = 0; i < std::ssize(loop_.results); ++i) step.output_tensor(i) = values_[loop_.results[i]];
  condition_.end();
  body_.end();
  for (Tensor& value : values_) value.release();
}

void LoopFrame::iterate(RunControl& control) {
  const auto between_checks = static_cast<int>(kCyclesBetweenCheckpoints / program_.cycles_per_iteration());
  for (int until_check = between_checks; should_continue(control); --until_check) {
    run_tasks(body_, control);
    body_.skip_invariants();
    for (int i = 0; i < loop_.variables; ++i) values_[i] = live_fetch(body_, i);
    for (int i = 0; i < loop_.variables; ++i) body_.bind(i, values_[i]);
    for (const int i : tested_variables_) condition_.bind(i, values_[i]);
    if (until_check > 0) continue;
    control.check();
    until_check = between_checks;
  }
}

bool LoopFrame::should_continue(RunControl& control) {
  run_tasks(condition_, control);
  condition_.skip_invariants();
  for (int i = loop_.inputs(); i < std::ssize(values_); ++i) {
    values_[i] = live_fetch(condition_, i - loop_.inputs() + 1);
    body_.bind(i, values_[i]);
  }
  return *live_fetch(condition_, 0).data<bool>();
}

const Tensor& LoopFrame::live_fetch(const Frame& part, int fetch) const {
  if (const Tensor* value = part.fetched(fetch)) return *value;
  const PlanGraph& graph = part.program().graph;
  throw blame(Error(Code::kInvalidArgument, std::string(kDeadLoopValue)),
              *graph.nodes[graph.fetches[fetch].node].origin);
}

}  // namespace tensorrill::core
