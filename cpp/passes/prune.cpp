#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "passes/passes.h"

namespace tensorrill {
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

  int need(int id) {
    const auto [entry, is_new] = positions_.try_emplace(id, origins_.size());
    if (is_new) origins_.push_back(&graph_.node(id));
    return entry->second;
  }

  Output need(Output output) {
    graph_.info(output);
    const auto fed = feeds_.find(output);
    return fed != feeds_.end() ? Output{fed->second, 0} : Output{need(output.node), output.index};
  }

  bool is_done(int id) const { return std::ranges::binary_search(request_.done, id); }

  // -1 if there is nothing left to wait for.
  int need_effect(int id) {
    const bool is_fed = graph_.node(id).op->name.starts_with("Placeholder") && feeds_.contains({id, 0});
    return is_fed || is_done(id) ? -1 : need(id);
  }

  void copy(const Node& node) {
    node.planned = true;
    PlanNode copy{.origin = &node, .op = node.op, .attrs = node.attrs};
    copy.outputs.reserve(node.outputs.size());
    for (const ValueInfo& output : node.outputs) {
      copy.outputs.push_back({.dtype = output.dtype, .is_ref = output.is_ref});
    }
    if (is_done(node.id)) {
      // Only a write's reference output is not fed back, and that is just the variable.
      copy.op = &graph_.ops().at("RefIdentity");
      copy.inputs = {need(node.inputs[0])};
    } else {
      for (const Output input : node.inputs) copy.inputs.push_back(need(input));
      for (const int control : node.controls) {
        if (const int position = need_effect(control); position >= 0) copy.controls.push_back(position);
      }
    }
    result_.graph.add(std::move(copy));
    note_device_request(node);
  }

  void note_device_request(const Node& node) {
    const Node* leader = &node;
    if (const auto* groups = node.attrs->find<std::vector<std::string>>("_class")) {
      for (const std::string_view group : *groups) {
        const Node* named = group.starts_with("loc:@") ? graph_.find(group.substr(5)) : nullptr;
        if (named != nullptr) leader = named;
      }
    }
    const std::string& device = leader->device.empty() ? node.device : leader->device;
    if (leader != &node || !device.empty()) result_.device_requests.push_back({&node, leader, device});
  }

  const Graph& graph_;
  const Request& request_;
  Pruned result_;
  std::vector<const Node*> origins_;  // By position in the copy.
  std::unordered_map<int, int> positions_;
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

}  // namespace tensorrill
