#include "session/partial_run.h"

#include <algorithm>
#include <mutex>

namespace tensorrill {
namespace {

std::string name_of(const Graph& graph, Output output) {
  return format("{}:{}", graph.node(output.node).name, output.index);
}

bool is_handle(const ValueInfo& info) { return info.is_ref || info.dtype == DType::kResource; }

// A variable, its `read` alias and whatever else passes it on must be evaluated afresh by each call.
bool only_names_a_variable(const Graph& graph, const Node& node) {
  if (node.op->has(kWritesVariable)) return false;
  const bool is_alias = node.op->name == "Identity" && node.controls.empty() &&
                        graph.node(node.inputs[0].node).op->def.resource_form == "VarHandleOp";
  return is_alias || std::ranges::any_of(node.outputs, is_handle);
}

}  // namespace

PartialRun::PartialRun(const Request& whole)
    : unfed_(whole.feeds.begin(), whole.feeds.end()),
      unfetched_(whole.fetches.begin(), whole.fetches.end()),
      unrun_(whole.targets.begin(), whole.targets.end()) {}

void PartialRun::check(const Graph& graph, const Request& part) const {
  for (const Output feed : part.feeds) {
    if (unfed_.contains(feed)) continue;
    fail(Code::kInvalidArgument, "The feed {} {}.", name_of(graph, feed),
         values_.contains(feed) ? "has already been fed" : "was not specified in partial_run_setup");
  }
  for (const Output fetch : part.fetches) {
    if (unfetched_.contains(fetch)) continue;
    fail(Code::kInvalidArgument, "The fetch {} {}.", name_of(graph, fetch),
         values_.contains(fetch) ? "has already been fetched" : "was not specified in partial_run_setup");
  }
}

std::vector<const Node*> PartialRun::nodes_to_run(const Graph& graph, const Request& part) const {
  std::vector<const Node*> nodes;
  std::set<int> seen;
  const std::set<Output> fed(part.feeds.begin(), part.feeds.end());
  const auto need = [&](int id) {
    const bool is_fed =
        graph.node(id).op->name == "Placeholder" && (fed.contains({id, 0}) || values_.contains({id, 0}));
    if (!is_fed && !done_.contains(id) && seen.insert(id).second) nodes.push_back(&graph.node(id));
  };
  const auto need_value = [&](Output output) {
    if (fed.contains(output) || values_.contains(output)) return;
    if (unfed_.contains(output)) {
      fail(Code::kInvalidArgument,
           "A fetch can't be computed from the feeds that have been fed so far: it needs {}.",
           name_of(graph, output));
    }
    need(output.node);
  };
  std::ranges::for_each(part.fetches, need_value);
  std::ranges::for_each(part.targets, need);
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = *nodes[i];
    std::ranges::for_each(node.inputs, need_value);
    std::ranges::for_each(node.controls, need);
  }
  std::erase_if(nodes, [&](const Node* node) { return only_names_a_variable(graph, *node); });
  return nodes;
}

void PartialRun::run(Session& session, const Request& part, std::span<const Tensor> feeds,
                     std::span<Tensor> results, Host& host) {
  const Graph& graph = session.graph();
  Request request = part;
  std::vector<Tensor> inputs(feeds.begin(), feeds.end());
  std::vector<const Node*> nodes;
  {
    const std::lock_guard lock(graph.mutex());
    check(graph, part);
    nodes = nodes_to_run(graph, part);
    for (const Node* node : nodes) {
      for (int i = 0; i < std::ssize(node->outputs); ++i) {
        if (!is_handle(node->outputs[i]) && !unfed_.contains({node->id, i}))
          request.fetches.push_back({node->id, i});
      }
    }
  }
  for (const auto& [output, value] : values_) {
    request.feeds.push_back(output);
    inputs.push_back(value);
  }
  request.done.append(done_.begin(), done_.end());
  std::vector<Tensor> outputs(request.fetches.size());
  session.run(request, inputs, outputs, host);

  // A node with a dead output runs again, so that later calls find it dead too.
  for (const Node* node : nodes) done_.insert(node->id);
  for (size_t i = results.size(); i < outputs.size(); ++i) {
    if (outputs[i]) {
      values_.emplace(request.fetches[i], std::move(outputs[i]));
    } else {
      done_.erase(request.fetches[i].node);
    }
  }
  for (size_t i = 0; i < feeds.size(); ++i) {
    values_[part.feeds[i]] = feeds[i].clone();
    unfed_.erase(part.feeds[i]);
  }
  for (const Output fetch : part.fetches) unfetched_.erase(fetch);
  for (const int target : part.targets) unrun_.erase(target);
  std::move(outputs.begin(), outputs.begin() + std::ssize(results), results.begin());
}

}  // namespace tensorrill
