#pragma once

#include "bindings/bindings.h"

// `Tensor` and `Operation` are plain C API types: graphs make them by the million, and `Session.run`
// recognises them on every call.
namespace tensorrill::core {

struct OperationObject {
  PyObject base;
  PyObject* graph;
  PyObject* outputs;
  const Graph* core;  // Kept alive by `graph`.
  int id;
  bool is_unfetchable;
};

struct TensorObject {
  PyObject base;
  PyObject* op;
  PyObject* graph;
  const Graph* core;
  Output output;
  int dtype_number;
  bool is_unfeedable;
};

// Null if `object` is something else.
const OperationObject* as_operation(py::handle object);
const TensorObject* as_tensor(py::handle object);

// The Operation for a new node, with its Tensors.
py::object make_operation(py::handle graph, const Graph& core, const Node& node);

// The innermost Python line outside this package.
Origin users_line(Graph& graph);

}  // namespace tensorrill::core
