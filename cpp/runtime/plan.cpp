#include "runtime/plan.h"

#include <algorithm>
#include <mutex>

#include "passes/passes.h"
#include "runtime/scheduler.h"

namespace tensorrill {
namespace {

constexpr size_t kMaxVariants = 64;
// About ten microseconds. For less, handing the GIL over costs other threads more than it gives them.
constexpr double kLongRunCycles = 30'000;

}  // namespace

Plan::Plan(const Graph& graph, const Request& request, const Environment& environment)
    : environment_(environment) {
  Pruned pruned = prune(graph, request);
  graph_ = std::move(pruned.graph);
  expansions_ = std::move(pruned.expansions);
  collapse_loops(graph_, environment.ops);
  sort_with_writes_last(graph_);
  find_conditional_invariants(graph_);
  order_effects(graph_, environment);
  place(graph_, pruned.device_requests, environment);
  join_restores(graph_, environment);
  if (environment.rewrite) simplify(graph_, environment);
  partition(graph_, environment);
}

void Plan::run(std::span<const Tensor> feeds, std::span<Tensor> results, RunControl& control) {
  for (size_t i = 0; i < feeds.size(); ++i) {
    const PlanNode& node = graph_.nodes[graph_.feeds[i]];
    if (feeds[i].dtype() == node.outputs[0].dtype) continue;
    const std::string message =
        format("Expects a feed of type {} but {} is provided", node.outputs[0].dtype, feeds[i].dtype());
    throw blame(Error(Code::kInvalidArgument, message), *node.origin);
  }
  std::shared_ptr<Variant> variant;  // Outlives the frame, which refers to its program.
  std::unique_ptr<Frame> frame;
  variant = find(feeds, frame);
  if (!variant || variant->program.cycles >= kLongRunCycles || !variant->program.gpus.empty())
    control.host().before_long_work();
  if (!variant) variant = specialize(feeds);
  if (!frame) frame = std::make_unique<Frame>(variant->program);

  frame->begin(feeds);
  run_tasks(*frame, control);
  frame->wait_for_gpus();
  if (control.has_deadline()) control.check();
  frame->finish(results);

  const std::lock_guard lock(mutex_);
  variant->idle_frames.push_back(std::move(frame));
}

std::shared_ptr<Plan::Variant> Plan::find(std::span<const Tensor> feeds, std::unique_ptr<Frame>& frame) {
  const std::lock_guard lock(mutex_);
  const auto found =
      std::ranges::find_if(variants_, [&](const auto& each) { return each->program.fits(feeds); });
  if (found == variants_.end()) return nullptr;
  std::rotate(variants_.begin(), found, found + 1);
  if (auto& idle = variants_[0]->idle_frames; !idle.empty()) {
    frame = std::move(idle.back());
    idle.pop_back();
  }
  return variants_[0];
}

std::shared_ptr<Plan::Variant> Plan::specialize(std::span<const Tensor> feeds) {
  auto variant = std::make_shared<Variant>(graph_, feeds, environment_);
  const std::lock_guard lock(mutex_);
  variants_.insert(variants_.begin(), variant);
  if (variants_.size() > kMaxVariants) variants_.pop_back();
  return variant;
}

}  // namespace tensorrill
