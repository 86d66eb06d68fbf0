#pragma once

#include <memory>
#include <span>
#include <vector>

#include "passes/expand_call.h"
#include "passes/plan_graph.h"
#include "runtime/frame.h"
#include "runtime/run_control.h"

namespace tensorrill {

// One request, pruned, ordered, placed and partitioned, with its programs for recent feed shapes.
// Any number of threads may run it at once.
class Plan {
 public:
  Plan(const Graph& graph, const Request& request, const Environment& environment);

  const PlanGraph& graph() const { return graph_; }
  // A result that is dead is left empty.
  void run(std::span<const Tensor> feeds, std::span<Tensor> results, RunControl& control);

 private:
  struct Variant {
    Variant(const PlanGraph& graph, std::span<const Tensor> feeds, const Environment& environment)
        : program(graph, feeds, environment) {}

    const Program program;
    std::vector<std::unique_ptr<Frame>> idle_frames;
  };

  // Null if there is none. Also takes one of its idle frames, if there is one.
  std::shared_ptr<Variant> find(std::span<const Tensor> feeds, std::unique_ptr<Frame>& frame);
  std::shared_ptr<Variant> specialize(std::span<const Tensor> feeds);

  const Environment& environment_;
  std::vector<std::unique_ptr<Expansion>> expansions_;
  PlanGraph graph_;
  Mutex mutex_;
  std::vector<std::shared_ptr<Variant>> variants_;  // Most recently used first.
};

}  // namespace tensorrill
