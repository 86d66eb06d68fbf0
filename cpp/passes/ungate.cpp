#include <algorithm>

#include "passes/passes.h"

namespace tensorrill::core {
namespace {

bool is_identity(const PlanNode& node) { return node.role == Role::kCompute && node.is("Identity"); }

int source_of(const PlanGraph& graph, int node) {
  while (is_identity(graph.nodes[node]) && graph.nodes[node].controls.empty()) {
    node = graph.nodes[node].inputs[0].node;
  }
  return node;
}

// Whether the node hands on one of the values that its only control input waits for.
bool is_gated_value(const PlanGraph& graph, const PlanNode& node) {
  if (!is_identity(node) || node.controls.size() != 1) return false;
  const PlanNode& gate = graph.nodes[node.controls[0]];
  const int value = source_of(graph, node.inputs[0].node);
  return gate.is("NoOp") && !gate.is_ordered &&
         std::ranges::any_of(gate.controls, [&](int awaited) { return source_of(graph, awaited) == value; });
}

}  // namespace

bool ungate(PlanGraph& graph) {
  std::vector<int> gates;
  for (PlanNode& node : graph.nodes) {
    if (!is_gated_value(graph, node)) continue;
    gates.push_back(node.controls[0]);
    node.controls.clear();
  }
  // `tidy` brings back a gate that something else waits for.
  for (const int gate : gates) graph.nodes[gate].role = Role::kRemoved;
  return !gates.empty();
}

}  // namespace tensorrill::core
