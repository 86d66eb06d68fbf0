#include <algorithm>
#include <unordered_map>

#include "gpu/map.h"
#include "passes/passes.h"

namespace tensorrill::core {
namespace {

constexpr int kNoGroup = -1;
constexpr int kSeveralGroups = -2;

// A group's inputs are all alive at once, so a long sum of large tensors is cut into several groups.
constexpr int64_t kLargeElements = 1 << 14;
constexpr int kMaxLargeGroup = 48;

bool broadcasts_like_numpy(const PlanGraph& graph, const PlanNode& node) {
  if (node.is("Select"))
    return graph.info(node.inputs[0]).shape.rank() != 1 || node.outputs[0].shape.rank() == 1;
  if (const auto* is_strict = node.attrs->find<bool>("incompatible_shape_error")) return *is_strict;
  const auto* layout = node.attrs->find<std::string>("data_format");
  return layout == nullptr || *layout == "NHWC";
}

bool is_fusable(const PlanGraph& graph, const PlanNode& node) {
  if (node.role != Role::kCompute || !node.is_static || !node.op->has(kElementwise)) return false;
  const auto fits = [](DType dtype) { return dtype == DType::kFloat32 || dtype == DType::kBool; };
  const auto input_fits = [&](Output input) { return fits(graph.info(input).dtype); };
  return fits(node.outputs[0].dtype) && node.outputs[0].shape.size() > 0 &&
         (node.is("BroadcastTo") || std::ranges::all_of(node.inputs, input_fits)) &&
         broadcasts_like_numpy(graph, node);
}

// Counts every input from outside the group as an operand of its own.
bool fits_gpu(const PlanGraph& graph, std::span<const int> members, int added) {
  size_t operands = graph.nodes[added].inputs.size();
  size_t instructions = operands;
  for (const int member : members) {
    const size_t inputs = graph.nodes[member].inputs.size();
    operands += inputs - 1;
    instructions += std::max<size_t>(inputs - 1, 1);
  }
  return operands <= gpu::Map::kMaxOperands && instructions <= gpu::Map::kMaxInstructions;
}

// A group has one result, its last node, which is float32: another node joins only if all its readers are in
// the group. So fusing makes no cycle, and the group is dead exactly when its result would have been. Returns
// the members of each group of two or more, in running order.
std::vector<std::vector<int>> find_groups(const PlanGraph& graph, const Environment& environment) {
  const Uses uses(graph);
  std::vector<int> readers_group(graph.size(), kNoGroup);
  std::vector<std::vector<int>> groups;
  for (int n = graph.size() - 1; n >= 0; --n) {
    const PlanNode& node = graph.nodes[n];
    int group = kSeveralGroups;
    if (is_fusable(graph, node)) {
      const auto joins = [&](const std::vector<int>& members) {
        const PlanNode& last = graph.nodes[members[0]];
        const Shape& shape = node.outputs[0].shape;
        if (environment.devices[node.device].gpu != nullptr && !fits_gpu(graph, members, n)) return false;
        return !uses.is_held[n] && node.device == last.device && node.is_invariant == last.is_invariant &&
               shape == last.outputs[0].shape &&
               (shape.size() < kLargeElements || members.size() < kMaxLargeGroup);
      };
      if (readers_group[n] >= 0 && joins(groups[readers_group[n]])) {
        group = readers_group[n];
        groups[group].push_back(n);
      } else if (node.outputs[0].dtype == DType::kFloat32) {
        group = static_cast<int>(groups.size());
        groups.push_back({n});
      }
    }
    for (const Output input : node.inputs) {
      int& seen = readers_group[input.node];
      seen = seen == kNoGroup || seen == group ? group : kSeveralGroups;
    }
  }
  std::erase_if(groups, [](const std::vector<int>& members) { return members.size() < 2; });
  for (std::vector<int>& members : groups) std::ranges::reverse(members);
  return groups;
}

// `positions` is scratch, with -1 for every node.
void fuse(PlanGraph& graph, std::span<const int> members, std::vector<int>& positions, const Op& fused_op) {
  for (int k = 0; k < std::ssize(members); ++k) positions[members[k]] = k;
  SmallVector<Output, 2> inputs;
  std::unordered_map<int64_t, int> input_numbers;
  const auto input_number = [&](Output input) {
    const auto [entry, is_new] =
        input_numbers.try_emplace(int64_t{input.node} << 32 | input.index, inputs.size());
    if (is_new) inputs.push_back(input);
    return entry->second;
  };

  auto fusion = std::make_shared<Fusion>();
  fusion->instructions.reserve(members.size());
  SmallVector<int, 2> controls;
  for (const int member : members) {
    PlanNode& node = graph.nodes[member];
    Instruction& instruction = fusion->instructions.emplace_back(Instruction{node.op, node.attrs, {}});
    for (const Output input : node.inputs) {
      // Results are numbered after the inputs, whose count is not known yet.
      instruction.operands.push_back(positions[input.node] >= 0 ? ~positions[input.node]
                                                                : input_number(input));
    }
    controls.append(node.controls.begin(), node.controls.end());
    node.role = Role::kRemoved;
  }
  for (Instruction& instruction : fusion->instructions) {
    for (int& operand : instruction.operands) {
      if (operand < 0) operand = static_cast<int>(inputs.size()) + ~operand;
    }
  }
  for (const int member : members) positions[member] = -1;

  PlanNode& last = graph.nodes[members.back()];
  last.role = Role::kCompute;
  last.op = &fused_op;
  last.inputs = std::move(inputs);
  last.controls = std::move(controls);
  last.fusion = std::move(fusion);
}

}  // namespace

void fuse_elementwise(PlanGraph& graph, const Environment& environment) {
  std::vector<int> positions(graph.size(), -1);
  for (const std::vector<int>& members : find_groups(graph, environment)) {
    fuse(graph, members, positions, environment.ops.at("_Fused"));
  }
  graph.tidy();
}

}  // namespace tensorrill::core
