#include <algorithm>
#include <map>
#include <unordered_map>

#include "passes/passes.h"

namespace tensorrill {
namespace {

bool is_reference_variable(const Op& op) { return op.def.resource_form == "VarHandleOp"; }

// Rebuilds the graph node by node. The old order is the one legal order whose result we promise.
class EffectOrderer {
 public:
  EffectOrderer(PlanGraph& graph, const Environment& environment)
      : old_(std::exchange(graph, {})), graph_(graph), environment_(environment), uses_(old_) {}

  void run() {
    std::vector<bool> has_control_out(old_.size());
    for (const PlanNode& node : old_.nodes) {
      for (const int control : node.controls) has_control_out[control] = true;
    }
    moved_.resize(old_.size());
    for (int n = 0; n < old_.size(); ++n) lower(n, has_control_out[n]);
    for (const int feed : old_.feeds) graph_.feeds.push_back(moved_[feed].node);
    for (const Output fetch : old_.fetches) graph_.fetches.push_back(value_of(fetch));
  }

 private:
  // What became of an old node.
  struct Moved {
    int node = -1;
    int outputs_node = -1;
    Variable* variable = nullptr;       // To which its outputs refer.
    DType reference = DType::kInvalid;  // Set if its outputs now are handles that stand for such values.
    bool is_variable = false;
  };

  struct History {
    int last_write = -1;
    std::vector<int> reads;           // Since that write.
    std::map<Output, int> snapshots;  // Reads that later consumers may share, by handle.
  };

  Output raw(Output old) const { return {moved_[old.node].outputs_node, old.index}; }

  bool is_reference(Output old) const {
    return moved_[old.node].reference != DType::kInvalid && graph_.info(raw(old)).dtype == DType::kResource;
  }

  Output value_of(Output old) {
    return is_reference(old) ? read(raw(old), moved_[old.node].variable, moved_[old.node].reference)
                             : raw(old);
  }

  Output read(Output handle, Variable* variable, DType dtype) {
    const auto [entry, is_new] = histories_[variable].snapshots.try_emplace(handle);
    if (is_new) {
      entry->second =
          graph_.add_synthetic(handle.node, environment_.ops.at("ReadVariableOp"), {handle}, dtype);
      note_access(entry->second, variable);
    }
    return {entry->second, 0};
  }

  void note_access(int n, Variable* variable) {
    PlanNode& node = graph_.nodes[n];
    History& history = histories_[variable];
    node.variable = variable;
    if (history.last_write >= 0 && history.last_write != n) node.after.push_back(history.last_write);
    if (node.op->has(kWritesVariable)) {
      node.after.append(history.reads.begin(), history.reads.end());
      history = {.last_write = n, .reads = {}, .snapshots = {}};
    } else {
      history.reads.push_back(n);
    }
  }

  // Whether input i is the variable itself and not its value.
  bool takes_handle(const PlanNode& node, size_t i, bool has_control_out) const {
    if (!node.op->def.resource_form.empty()) return node.is("RefMerge") || node.op->inputs[i].is_ref;
    if (i != 0 || !is_reference(node.inputs[0])) return false;
    if (node.is("Switch")) return true;
    return node.is("Identity") && moved_[node.inputs[0].node].is_variable && node.controls.empty() &&
           !has_control_out;
  }

  void lower(int old, bool has_control_out) {
    PlanNode node = std::move(old_.nodes[old]);
    for (int& control : node.controls) control = moved_[control].node;
    if (node.is("VarHandleOp") || is_reference_variable(*node.op))
      return lower_variable(old, std::move(node));

    const Moved source = node.inputs.empty() ? Moved() : moved_[node.inputs[0].node];
    const bool passes_handle = !node.inputs.empty() && takes_handle(node, 0, has_control_out);
    SmallVector<Variable*, 4> slots;  // The further variables that an optimizer's update changes.
    for (size_t i = node.inputs.size(); i-- > 0;) {
      const Output input = node.inputs[i];
      const bool keep = i == 0 ? passes_handle : takes_handle(node, i, has_control_out);
      if (keep && !is_reference(input)) {
        throw blame(
            Error(Code::kInvalidArgument, format("Input {} must be a variable, but was fed a value", i)),
            *node.origin);
      }
      node.inputs[i] = keep ? raw(input) : value_of(input);
      if (i > 0 && node.op->has(kWritesVariable) && graph_.info(node.inputs[i]).dtype == DType::kResource) {
        slots.push_back(moved_[input.node].variable);
      }
    }
    if (!node.op->def.resource_form.empty()) node.op = &environment_.ops.at(node.op->def.resource_form);

    const bool on_variable = !node.inputs.empty() && graph_.info(node.inputs[0]).dtype == DType::kResource;
    const bool is_access = on_variable && node.op->has(kStateful);
    const bool returns_variable = passes_handle && node.op->has(kWritesVariable);
    if (returns_variable) {
      node.outputs.clear();
    } else if (passes_handle && !is_access) {
      for (size_t i = 0; i < (node.is("Merge") ? 1 : node.outputs.size()); ++i) {
        node.outputs[i] = {.dtype = DType::kResource};
      }
    }
    if (node.is("ResourceGather")) return lower_gather(old, std::move(node), source.variable);

    Moved& moved = moved_[old];
    if (node.is("Identity") || node.is("Switch") || returns_variable) moved.variable = source.variable;
    if (passes_handle) moved.reference = source.reference;
    moved.node = moved.outputs_node = graph_.add(std::move(node));
    for (Variable* slot : slots) note_access(moved.node, slot);
    if (is_access) note_access(moved.node, source.variable);
    if (returns_variable && (uses_.readers[old] > 0 || uses_.is_held[old])) {
      const Output handle = graph_.nodes[moved.node].inputs[0];
      moved.outputs_node =
          graph_.add_synthetic(moved.node, environment_.ops.at("Identity"), {handle}, DType::kResource);
      graph_.nodes[moved.outputs_node].controls.push_back(moved.node);
    }
  }

  void lower_variable(int old, PlanNode node) {
    const bool is_reference = is_reference_variable(*node.op);
    const auto dtype = node.attrs->get<DType>("dtype");
    const auto& shared_name = node.attrs->get<std::string>("shared_name");
    const std::string& name = shared_name.empty() ? node.origin->name : shared_name;
    const std::string key = format("variable {} {}", node.attrs->get<std::string>("container"), name);
    auto& variable = static_cast<Variable&>(environment_.resources.find_or_create(
        key, [&] { return std::make_unique<Variable>(name, dtype, is_reference); }));
    node.role = Role::kConstant;
    node.variable = &variable;
    node.outputs[0] = ValueInfo::of(variable.make_handle());
    const int n = graph_.add(std::move(node));
    moved_[old] = {n, n, &variable, is_reference ? dtype : DType::kInvalid, is_reference};
  }

  // A snapshot costs nothing, so gathering from a variable is a read and a plain gather.
  void lower_gather(int old, PlanNode node, Variable* variable) {
    const Output handle = node.inputs[0];
    const int snapshot = graph_.add_synthetic(handle.node, environment_.ops.at("ReadVariableOp"), {handle},
                                              node.outputs[0].dtype);
    graph_.nodes[snapshot].controls = node.controls;
    note_access(snapshot, variable);
    const Tensor axis = Tensor::scalar(node.attrs->get<int64_t>("batch_dims"));
    node.op = &environment_.ops.at("GatherV2");
    node.inputs = {{snapshot, 0},
                   node.inputs[1],
                   {graph_.add_constant(snapshot, environment_.ops.at("Const"), axis), 0}};
    moved_[old].node = moved_[old].outputs_node = graph_.add(std::move(node));
  }

  PlanGraph old_;
  PlanGraph& graph_;
  const Environment& environment_;
  const Uses uses_;
  std::vector<Moved> moved_;
  // Handles that are chosen during the run share the entry for null.
  std::unordered_map<Variable*, History> histories_;
};

}  // namespace

void order_effects(PlanGraph& graph, const Environment& environment) {
  const auto is_stateful = [](const PlanNode& node) {
    return node.op->has(kStateful) || !node.op->def.resource_form.empty();
  };
  if (std::ranges::any_of(graph.nodes, is_stateful)) EffectOrderer(graph, environment).run();
}

}  // namespace tensorrill
