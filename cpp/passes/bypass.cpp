#include <algorithm>

#include "passes/passes.h"

namespace tensorrill::core {
namespace {

// With the shape of their first input, they also have its elements.
constexpr std::string_view kShapeChangers[] = {"Reshape",     "Sum",   "Mean", "Tile",
                                               "BroadcastTo", "Slice", "Pad"};

bool is_all_ones(const Tensor& value) {
  if (!value || value.dtype() != DType::kFloat32) return false;
  return std::all_of(value.data<float>(), value.data<float>() + value.size(), [](float x) { return x == 1; });
}

// The input that the node hands on unchanged, or -1.
int passed_input(const PlanGraph& graph, const PlanNode& node) {
  if (node.role != Role::kCompute || !node.is_static || !node.controls.empty()) return -1;
  int passed = -1;
  if (node.is("Mul")) {
    for (const int side : {0, 1}) {
      if (is_all_ones(graph.info(node.inputs[side]).value)) passed = 1 - side;
    }
  } else if (std::ranges::count(kShapeChangers, node.op->name) > 0) {
    passed = 0;
  }
  if (passed < 0 || graph.info(node.inputs[passed]).shape != node.outputs[0].shape) return -1;
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    const Output input = node.inputs[i];
    if (i != passed && (graph.nodes[input.node].is_ordered || !graph.info(input).value)) return -1;
  }
  return passed;
}

}  // namespace

void bypass(PlanGraph& graph) {
  std::vector<Output> sources(graph.size(), {-1, 0});
  const auto redirect = [&](Output& output) {
    if (sources[output.node].node >= 0) output = sources[output.node];
  };
  const Uses uses(graph);
  bool changed = false;
  for (int n = 0; n < graph.size(); ++n) {
    PlanNode& node = graph.nodes[n];
    std::ranges::for_each(node.inputs, redirect);
    const int passed = uses.is_held[n] ? -1 : passed_input(graph, node);
    if (passed < 0) continue;
    sources[n] = node.inputs[passed];
    node.role = Role::kRemoved;
    changed = true;
  }
  if (changed) graph.tidy();
}

}  // namespace tensorrill::core
