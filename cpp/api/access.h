#pragma once

#include <new>

#include "graph/graph.h"
#include "tensorrill/session.h"

namespace tensorrill::detail {

struct GraphState {
  GraphState();

  // The core's own lock guards each single change. This one spans whole calls, such as an import.
  core::Mutex mutex;
  core::Graph graph;
  const uint64_t serial;  // Unlike an address, it is never used again.
};

// Takes the public classes apart and puts them together.
struct Access {
  static core::Tensor& core_of(Tensor& tensor) {
    return *std::launder(reinterpret_cast<core::Tensor*>(tensor.state_));
  }
  static const core::Tensor& core_of(const Tensor& tensor) { return core_of(const_cast<Tensor&>(tensor)); }
  static Tensor wrap(core::Tensor value) {
    Tensor tensor;
    core_of(tensor) = std::move(value);
    return tensor;
  }

  static const std::shared_ptr<GraphState>& state_of(const Graph& graph) { return graph.state_; }
  static const std::shared_ptr<GraphState>& state_of(const Operation& operation) { return operation.graph_; }
  // Only its consumers and its outputs' shapes ever change, so the rest may be read without a lock.
  static const core::Node& node_of(const Operation& operation) {
    return *static_cast<const core::Node*>(operation.node_);
  }
  // Hold the graph's lock.
  static Operation operation(const std::shared_ptr<GraphState>& state, int id) {
    Operation operation;
    operation.node_ = &state->graph.node(id);
    operation.graph_ = state;
    return operation;
  }

  static core::Output resolve(const Endpoint& endpoint, GraphState& state);
};

// By "name:index" or "name". The index is not checked. Hold the graph's lock.
core::Output find_output(const core::Graph& graph, std::string_view name);

}  // namespace tensorrill::detail
