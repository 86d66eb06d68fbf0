#include <algorithm>

#include "passes/passes.h"
#include "passes/propagate.h"

namespace tensorrill {
namespace {

bool only_passes_on(const PlanGraph& graph, const PlanNode& node) {
  return (node.is("Identity") || node.is("StopGradient") || node.is("Snapshot")) && node.controls.empty() &&
         node.device == graph.nodes[node.inputs[0].node].device;
}

}  // namespace

void simplify(PlanGraph& graph, const Environment& environment) {
  // A bypassed node comes back in `tidy` if a control edge needs it, as a branch's pivot does.
  const auto bypass = [&](Output& output) {
    if (graph.nodes[output.node].role == Role::kRemoved) output = graph.nodes[output.node].inputs[0];
  };
  const auto is_constant = [&](Output input) { return graph.nodes[input.node].role == Role::kConstant; };
  Propagator propagator(graph, environment);
  for (int n = 0; n < graph.size(); ++n) {
    PlanNode& node = graph.nodes[n];
    for (Output& input : node.inputs) bypass(input);
    propagator.mark(n);
    if (only_passes_on(graph, node)) {
      node.role = Role::kRemoved;
    } else if (!node.op->has(kStateful) && std::ranges::all_of(node.inputs, is_constant)) {
      propagator.visit(n);
    }
  }
  for (Output& fetch : graph.fetches) bypass(fetch);
  graph.tidy();
  for (PlanNode& node : graph.nodes) {
    if (node.role == Role::kRemoved) node.role = Role::kCompute;
  }
}

}  // namespace tensorrill
