#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "c_api/status.h"
#include "tensorrill/graph.h"

struct TF_Operation {
  tensorrill::Operation node;
  std::string type;  // With the terminating zero that C needs.
  TF_Graph* graph;
};

struct TF_Graph {
  // The one address that stands for `node`.
  TF_Operation* wrap(const tensorrill::Operation& node);

  tensorrill::Graph graph;
  std::shared_ptr<TF_Graph> self;  // The host's reference. Sessions and descriptions copy it.
  std::mutex mutex;
  std::deque<TF_Operation> operations;  // By id, as far as asked for.
};

namespace tensorrill::c {

inline const Operation& to_operation(const TF_Operation* operation) {
  return required(operation, "An operation").node;
}
inline Output to_output(TF_Output output) { return {to_operation(output.oper), output.index}; }

inline Shape to_shape(const int64_t* dims, int num_dims) {
  return num_dims < 0 ? Shape::unknown() : Shape(span_of(dims, num_dims));
}

}  // namespace tensorrill::c
