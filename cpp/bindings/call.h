#pragma once

#include <vector>

#include "bindings/bindings.h"
#include "passes/plan_graph.h"

namespace tensorrill::core {

// The arguments of one `Session.run`, flattened for the core. Tensors, operations, plain containers and
// ready-made arrays are handled here; anything else is put to the session's Python methods.
class Call {
 public:
  Call(py::handle session, const Graph& graph) : session_(session), graph_(graph) {}

  void add_fetches(py::handle fetches);
  void add_feeds(py::handle feed_dict);
  // The results, in the structure of the fetches.
  py::object build_results(std::span<Tensor> results);

  Request request;
  std::vector<Tensor> feeds;

 private:
  // The fetches in prefix order.
  struct Part {
    enum class Kind : uint8_t { kValue, kNone, kList, kTuple, kDict, kCustom };
    Kind kind;
    size_t size;  // Of a container.
  };

  void add_feed(py::handle key, py::handle value);
  py::object build(std::span<Tensor>& results);

  py::handle session_;
  const Graph& graph_;
  SmallVector<Part, 8> parts_;
  size_t next_part_ = 0;
  // The keys of each dict and the builder of each custom fetch, in order; then whatever feeds borrow from.
  std::vector<py::object> kept_;
  size_t next_kept_ = 0;
};

}  // namespace tensorrill::core
