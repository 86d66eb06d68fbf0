#include "passes/propagate.h"

#include <algorithm>
#include <numeric>

#include "device/run_prepared.h"

namespace tensorrill {
namespace {

// Folding may widen weights, but a big Fill or Tile is cheaper to redo than to keep.
constexpr double kMaxFoldGrowth = 4;
constexpr double kFreeFoldBytes = 1 << 20;

bool has_value(const ValueInfo& info) { return static_cast<bool>(info.value); }

double bytes_of(const ValueInfo& info) {
  return static_cast<double>(info.shape.size()) * static_cast<double>(size_of(info.dtype));
}

// One whose order only the user's edges keep. Effect edges order variables, and random ops count alone.
bool has_side_effect(const PlanNode& node) {
  return node.role != Role::kRemoved && node.op->has(kStateful) && node.variable == nullptr &&
         node.op->find_attr("seed2") == nullptr;
}

void forget(std::vector<ValueInfo>& outputs) {
  for (ValueInfo& output : outputs) output = {.dtype = output.dtype};
}

}  // namespace

Propagator::Propagator(PlanGraph& graph, const Environment& environment)
    : graph_(graph),
      environment_(environment),
      has_side_effects_(std::ranges::any_of(graph.nodes, has_side_effect)) {}

void Propagator::mark(int n) {
  PlanNode& node = graph_.nodes[n];
  node.is_conditional = node.is("Switch");
  node.is_ordered =
      node.is_conditional || has_side_effect(node) || (has_side_effects_ && node.op->has(kWritesVariable));
  node.for_each_predecessor([&](int earlier) { node.is_ordered |= graph_.nodes[earlier].is_ordered; });
  for (const Output input : node.inputs) node.is_conditional |= graph_.nodes[input.node].is_conditional;
  for (const int control : node.controls) node.is_conditional |= graph_.nodes[control].is_conditional;
}

void Propagator::visit(int n) {
  mark(n);
  PlanNode& node = graph_.nodes[n];
  if (node.role != Role::kCompute) return;

  SmallVector<const ValueInfo*, 4> inputs = graph_.input_infos(node);
  if (node.variable != nullptr) {
    Shape& shape = current_shape(*node.variable);
    ValueInfo handle = *inputs[0];
    handle.handle = std::make_shared<const HandleInfo>(HandleInfo{.shape = shape});
    inputs[0] = &handle;
    infer(node, inputs);
    if (node.is("AssignVariableOp") && inputs[1]->shape != shape) shape = Shape::unknown();
    return;
  }

  infer(node, inputs);
  if (node.op->has(kStateful) || node.outputs.empty() || node.is("Switch") || node.is("Merge")) return;
  const bool inputs_known =
      std::ranges::all_of(inputs, [](const ValueInfo* input) { return has_value(*input); });
  if (node.is_static && inputs_known && environment_.rewrite &&
      !std::ranges::all_of(node.outputs, has_value)) {
    evaluate(node, inputs);
  }
  if (!std::ranges::all_of(node.outputs, has_value)) return;
  if (node.is_static) {
    node.role = Role::kConstant;
    if (!node.is_ordered) node.inputs.clear();
  }
}

void Propagator::infer(PlanNode& node, std::span<const ValueInfo* const> inputs) {
  const auto run_rule = [&](bool running) {
    InferContext context(*node.op, *node.attrs, inputs, node.outputs, running);
    if (node.op->def.infer != nullptr) node.op->def.infer(context);
  };
  node.is_static = false;
  try {
    if (std::ranges::all_of(inputs, [](const ValueInfo* input) { return input->shape.is_defined(); })) {
      try {
        run_rule(/*running=*/true);
        node.is_static = true;
        return;
      } catch (const ValueNotKnownYet&) {
        forget(node.outputs);
      }
    }
    run_rule(/*running=*/false);
  } catch (const Error&) {
    forget(node.outputs);
  }
}

void Propagator::evaluate(PlanNode& node, std::span<const ValueInfo* const> inputs) {
  double allowed_bytes = kFreeFoldBytes;
  for (const ValueInfo* input : inputs) allowed_bytes += kMaxFoldGrowth * bytes_of(*input);
  for (const ValueInfo& output : node.outputs) allowed_bytes -= bytes_of(output);
  const Device* host = environment_.devices.data();
  const Prepare prepare = host->kernels->find(node.op->name);
  if (allowed_bytes < 0 || prepare == nullptr) return;

  std::vector<Tensor> values;
  for (const ValueInfo* input : inputs) values.push_back(input->value);
  std::vector<int> in_order(values.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  std::vector<Tensor> results(node.outputs.size());
  try {
    const KernelSite site{.node_name = node.origin->name, .device = host, .source_device = host};
    PrepareContext context(*node.op, *node.attrs, inputs, node.outputs, site);
    run_prepared(context.finish(prepare(context)), node.outputs, values.data(), in_order, results.data(),
                 environment_.intra_op_threads);
  } catch (const Error&) {
    return;
  }
  std::ranges::transform(results, node.outputs.begin(), ValueInfo::of);
}

Shape& Propagator::current_shape(const Variable& variable) {
  const auto [entry, is_new] = variable_shapes_.try_emplace(&variable);
  if (is_new) {
    assumptions_.push_back({&variable, variable.shape_version()});
    entry->second = variable.shape();
  }
  return entry->second;
}

}  // namespace tensorrill
