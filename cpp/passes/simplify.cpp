#include <algorithm>

#include "passes/passes.h"
#include "passes/propagate.h"

namespace tensorrill::core {
namespace {

// Nodes are only marked as removed, and keep their meaning. So `tidy` can bring back any that something
// still needs: an identity that a control edge leaves, or a dead node that is fetched or orders a write.
class Simplifier {
 public:
  Simplifier(PlanGraph& graph, const Environment& environment)
      : graph_(graph), propagator_(graph, environment), fates_(graph.size()) {}

  void run() {
    for (int n = 0; n < graph_.size(); ++n) visit(n);
    for (Output& fetch : graph_.fetches) bypass(fetch);
    graph_.tidy();
    for (PlanNode& node : graph_.nodes) {
      if (node.role == Role::kRemoved) node.role = Role::kCompute;
    }
  }

 private:
  struct Fate {
    bool is_dead = false;
    bool is_settled = false;  // A constant that waits for nothing, so nothing need wait for it.
    int dead_output = -1;     // The side of a Switch that is never taken.
    int passed_output = -1;   // Readers of this output read `source` instead.
    Output source;
  };

  void bypass(Output& output) const {
    if (fates_[output.node].passed_output == output.index) output = fates_[output.node].source;
  }

  bool is_dead(Output output) const {
    return fates_[output.node].is_dead || fates_[output.node].dead_output == output.index;
  }

  void visit(int n) {
    PlanNode& node = graph_.nodes[n];
    for (Output& input : node.inputs) bypass(input);
    const auto settled = std::ranges::remove_if(node.controls, [&](int c) { return fates_[c].is_settled; });
    node.controls.resize(node.controls.size() - settled.size());
    propagator_.mark(n);

    const auto is_known = [&](Output input) { return static_cast<bool>(graph_.info(input).value); };
    const bool has_known_inputs = std::ranges::all_of(node.inputs, is_known);
    if (never_runs(node)) {
      fates_[n].is_dead = true;
      if (node.role == Role::kCompute) node.role = Role::kRemoved;
    } else if (node.role == Role::kCompute && pass_on(node, fates_[n])) {
      node.role = Role::kRemoved;
    } else if (has_known_inputs && !node.op->has(kStateful)) {
      propagator_.visit(n);
    }
    // A loop's pivot is such an identity of a feed, on which all the constants in the body wait.
    const bool repeats_settled = fates_[n].passed_output >= 0 && fates_[fates_[n].source.node].is_settled;
    fates_[n].is_settled = node.role != Role::kCompute && (has_known_inputs || repeats_settled) &&
                           !node.is_ordered && node.controls.empty();
  }

  bool never_runs(const PlanNode& node) const {
    const auto is_dead_input = [&](Output input) { return is_dead(input); };
    if (node.is("Merge")) return std::ranges::all_of(node.inputs, is_dead_input);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      if (is_dead(node.inputs[i]) && !node.outlives_input(i)) return true;
    }
    return !node.is("ControlTrigger") &&
           std::ranges::any_of(node.controls, [&](int control) { return fates_[control].is_dead; });
  }

  // Whether the node only hands one of its inputs on.
  bool pass_on(const PlanNode& node, Fate& fate) const {
    if (node.inputs.empty() || !node.controls.empty()) return false;
    Fate passing{.passed_output = 0, .source = node.inputs[0]};
    if (node.is("Switch")) {
      const Tensor& predicate = graph_.info(node.inputs[1]).value;
      if (!predicate || predicate.shape().rank() != 0 || graph_.nodes[node.inputs[1].node].is_ordered)
        return false;
      passing.passed_output = *predicate.data<bool>() ? 1 : 0;
      passing.dead_output = 1 - passing.passed_output;
    } else if (node.is("Merge")) {
      const auto may_live = [&](Output input) { return !is_dead(input); };
      if (std::ranges::count_if(node.inputs, may_live) != 1) return false;
      passing.source = *std::ranges::find_if(node.inputs, may_live);
    } else if (!node.is("Identity") && !node.is("StopGradient") && !node.is("Snapshot")) {
      return false;
    }
    if (node.device != graph_.device_of(passing.source)) return false;
    fate = passing;
    return true;
  }

  PlanGraph& graph_;
  Propagator propagator_;
  std::vector<Fate> fates_;
};

}  // namespace

void simplify(PlanGraph& graph, const Environment& environment) {
  for (PlanNode& node : graph.nodes) {
    if (!node.loop) continue;
    for (PlanGraph* part : node.loop->parts()) simplify(*part, environment);
  }
  simplify_outside_loops(graph, environment);
}

void simplify_outside_loops(PlanGraph& graph, const Environment& environment) {
  Simplifier(graph, environment).run();
  if (ungate(graph)) Simplifier(graph, environment).run();
}

}  // namespace tensorrill::core
