#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "passes/passes.h"

namespace tensorrill::core {
namespace {

class Pruner {
 public:
  Pruner(const Graph& graph, const Request& request) : graph_(graph), request_(request) {}

  Pruned run() {
    for (const Output feed : request_.feeds) add_feed(feed);
    for (const Output fetch : request_.fetches) result_.graph.fetches.push_back(need(fetch));
    for (const int target : request_.targets) need_effect(target);
    // The list grows as we go, so that no walk is recursive.
    for (size_t i = request_.feeds.size(); i < origins_.size(); ++i) copy(*origins_[i]);
    return std::move(result_);
  }

 private:
  void add_feed(Output feed) {
    const Node& node = graph_.node(feed.node);
    if (!feeds_.emplace(feed, origins_.size()).second) {
      fail(Code::kInvalidArgument, "Endpoint \"{}:{}\" fed more than once.", node.name, feed.index);
    }
    origins_.push_back(&node);
    result_.graph.add_feed(node, graph_.ops().at("_Arg"), graph_.info(feed).dtype);
  }

  int need(const Node& node) {
    const auto [entry, is_new] = positions_.try_emplace(&node, origins_.size());
    if (is_new) origins_.push_back(&node);
    return entry->second;
  }

  Output need(Output output) {
    graph_.info(output);
    if (const auto fed = feeds_.find(output); fed != feeds_.end()) return {fed->second, 0};
    const Node& node = graph_.node(output.node);
    if (!is_call(graph_, node)) return {need(node), output.index};
    const Expansion& expansion = expansion_of(node);
    return {need(expansion.graph.node(expansion.outputs[output.index].node)), 0};
  }

  bool is_done(int id) const { return std::ranges::binary_search(request_.done, id); }

  // -1 if there is nothing left to wait for.
  int need_effect(int id) {
    const Node& node = graph_.node(id);
    if (is_done(id) || (node.op->name.starts_with("Placeholder") && feeds_.contains({id, 0}))) return -1;
    if (!is_call(graph_, node)) return need(node);
    const Expansion& expansion = expansion_of(node);
    return need(expansion.graph.node(expansion.done));
  }

  const Expansion& expansion_of(const Node& call) {
    const Expansion*& expansion = expansions_[call.id];
    if (expansion == nullptr)
      expansion = result_.expansions.emplace_back(std::make_unique<Expansion>(graph_, call)).get();
    call.planned = true;
    return *expansion;
  }

  void copy_controls(const Node& node, PlanNode& copy) {
    for (const int control : node.controls) {
      if (const int position = need_effect(control); position >= 0) copy.controls.push_back(position);
    }
  }

  void copy_edges_in_call(const Node& node, PlanNode& copy) {
    const Expansion& expansion = *expansions_.at(node.caller);
    const Graph& inner = expansion.graph;
    for (const Output input : node.inputs) copy.inputs.push_back({need(inner.node(input.node)), input.index});
    for (const int control : node.controls) copy.controls.push_back(need(inner.node(control)));
    if (node.id <= expansion.gate) copy_controls(expansion.call, copy);
    if (node.id < expansion.gate) {
      copy.op = &graph_.ops().at("Identity");
      copy.inputs = {need(expansion.call.inputs[node.id])};
    }
    for (int input = 0; node.id == expansion.gate && input < expansion.gate; ++input)
      copy.controls.push_back(need(inner.node(input)));
  }

  void copy(const Node& node) {
    node.planned = true;
    PlanNode copy{.origin = &node, .op = node.op, .attrs = node.attrs};
    copy.outputs.reserve(node.outputs.size());
    for (const ValueInfo& output : node.outputs) {
      copy.outputs.push_back({.dtype = output.dtype, .is_ref = output.is_ref});
    }
    if (node.caller >= 0) {
      copy_edges_in_call(node, copy);
    } else if (is_done(node.id)) {
      // Only a write's reference output is not fed back, and that is just the variable.
      copy.op = &graph_.ops().at("RefIdentity");
      copy.inputs = {need(node.inputs[0])};
    } else {
      for (const Output input : node.inputs) copy.inputs.push_back(need(input));
      copy_controls(node, copy);
    }
    result_.graph.add(std::move(copy));
    note_device_request(node);
  }

  // A function's nodes go where its call asked.
  void note_device_request(const Node& node) {
    const Node& asker = graph_.node(node.users_id());
    const Node* leader = &asker;
    if (const auto* groups = asker.attrs->find<std::vector<std::string>>("_class")) {
      for (const std::string_view group : *groups) {
        const Node* named = group.starts_with("loc:@") ? graph_.find(group.substr(5)) : nullptr;
        if (named != nullptr) leader = named;
      }
    }
    const std::string& device = leader->device.empty() ? asker.device : leader->device;
    if (leader != &asker || !device.empty()) result_.device_requests.push_back({&node, leader, device});
  }

  const Graph& graph_;
  const Request& request_;
  Pruned result_;
  std::vector<const Node*> origins_;  // By position in the copy.
  std::unordered_map<const Node*, int> positions_;
  std::unordered_map<int, const Expansion*> expansions_;
  std::map<Output, int> feeds_;
};

void check_runnable(const PlanNode& node) {
  if (!node.op->is_known()) {
    throw blame(Error(Code::kNotFound,
                      format("Op type not registered '{}': tensorrill does not have this op", node.op->name)),
                *node.origin);
  }
}

}  // namespace

Pruned prune(const Graph& graph, const Request& request) {
  std::unique_lock lock(graph.mutex());
  Pruned pruned = Pruner(graph, request).run();
  lock.unlock();
  for (const PlanNode& node : pruned.graph.nodes) check_runnable(node);
  return pruned;
}

}  // namespace tensorrill::core
