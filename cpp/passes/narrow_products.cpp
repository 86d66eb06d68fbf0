#include <algorithm>
#include <optional>
#include <set>

#include "passes/passes.h"

namespace tensorrill::core {
namespace {

// The part of a matrix that a Slice or a SplitV is needed for, and the output that gives it.
struct Columns {
  int output;
  int64_t begin;
  int64_t count;
};

std::set<Output> used_outputs(const PlanGraph& graph) {
  std::set<Output> used(graph.fetches.begin(), graph.fetches.end());
  for (const PlanNode& node : graph.nodes) used.insert(node.inputs.begin(), node.inputs.end());
  return used;
}

std::optional<Columns> needed_columns(const PlanGraph& graph, int n, const std::set<Output>& used) {
  const PlanNode& cut = graph.nodes[n];
  const auto is_fixed = [&](Output input) {
    return graph.info(input).value && graph.nodes[input.node].is_invariant;
  };
  if (!std::all_of(cut.inputs.begin() + 1, cut.inputs.end(), is_fixed)) return {};
  const Shape& whole = graph.info(cut.inputs[0]).shape;
  std::optional<Columns> columns;
  int64_t begin = cut.is("Slice") ? graph.info(cut.inputs[1]).value.ints()[1] : 0;
  for (int i = 0; i < std::ssize(cut.outputs); ++i) {
    const Shape& part = cut.outputs[i].shape;
    if (!part.is_defined() || part[0] != whole[0]) return {};
    if (used.contains({n, i})) {
      if (columns || part[1] == whole[1] || part[1] == 0) return {};
      columns = {i, begin, part[1]};
    }
    begin += part[1];
  }
  return columns;
}

void narrow(PlanGraph& graph, const OpTable& ops, int n, const Columns& columns) {
  const int product = graph.nodes[n].inputs[0].node;
  const auto constant = [&](std::span<const int64_t> values) -> Output {
    const Tensor tensor = Tensor::from_ints(DType::kInt64, {std::ssize(values)}, values);
    return {graph.add_constant(product, ops.at("Const"), tensor), 0};
  };
  const Output weights = graph.nodes[product].inputs[1];
  const int axis = graph.nodes[product].attrs->get<bool>("transpose_b") ? 0 : 1;
  Dims begin(2, 0);
  Shape shape = graph.info(weights).shape;
  begin[axis] = columns.begin;
  shape[axis] = columns.count;
  const DType dtype = graph.info(weights).dtype;
  const int slice = graph.add_synthetic(product, ops.at("Slice"),
                                        {weights, constant(begin), constant(shape.dims())}, dtype);
  graph.nodes[slice].outputs[0].shape = shape;
  graph.nodes[slice].is_static = true;
  graph.nodes[product].inputs[1] = {slice, 0};
  graph.nodes[product].outputs[0].shape[1] = columns.count;

  // The cut stays, and now takes all that is left.
  Dims sizes(graph.nodes[n].outputs.size(), 0);
  sizes[columns.output] = columns.count;
  const Output argument = constant(graph.nodes[n].is("Slice") ? Dims(2, 0) : sizes);
  graph.nodes[n].inputs[1] = argument;
  for (size_t i = 0; i < sizes.size(); ++i) graph.nodes[n].outputs[i].shape[1] = sizes[i];
}

}  // namespace

void narrow_products(PlanGraph& graph, const Environment& environment) {
  const Uses uses(graph);
  const std::set<Output> used = used_outputs(graph);
  const auto is_planned = [](const PlanNode& node) { return node.role == Role::kCompute && node.is_static; };
  const int count = graph.size();
  for (int n = 0; n < count; ++n) {
    const PlanNode& cut = graph.nodes[n];
    if (!is_planned(cut) || !(cut.is("Slice") || cut.is("SplitV"))) continue;
    const int source = cut.inputs[0].node;
    const PlanNode& product = graph.nodes[source];
    if (!is_planned(product) || !product.is("MatMul") || uses.readers[source] != 1 || uses.is_held[source])
      continue;
    if (product.is_invariant || !graph.nodes[product.inputs[1].node].is_invariant) continue;
    if (const std::optional<Columns> columns = needed_columns(graph, n, used))
      narrow(graph, environment.ops, n, *columns);
  }
  if (graph.size() > count) graph.tidy();
}

}  // namespace tensorrill::core
