#include "bindings/elements.h"

#include <structmember.h>

#include <array>

namespace tensorrill::core {
namespace {

// The bases defined here, and the package's subclasses of them. They live as long as the process.
PyTypeObject* operation_base = nullptr;
PyTypeObject* tensor_base = nullptr;
PyTypeObject* operation_type = nullptr;
PyTypeObject* tensor_type = nullptr;
PyObject* package_folder = nullptr;

std::array<PyObject**, 2> references(OperationObject* self) { return {&self->graph, &self->outputs}; }
std::array<PyObject**, 2> references(TensorObject* self) { return {&self->graph, &self->op}; }

template <class Object>
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  for (PyObject** reference : references(reinterpret_cast<Object*>(self))) Py_VISIT(*reference);
  return 0;
}

template <class Object>
int clear(PyObject* self) {
  reinterpret_cast<Object*>(self)->core = nullptr;
  for (PyObject** reference : references(reinterpret_cast<Object*>(self))) Py_CLEAR(*reference);
  return 0;
}

template <class Object>
void deallocate(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  PyObject_GC_UnTrack(self);
  clear<Object>(self);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* evaluate(PyObject* self, PyObject* args, PyObject* keywords) {
  std::array<const char*, 3> names = {"feed_dict", "session", nullptr};
  PyObject* feed_dict = Py_None;
  PyObject* session = Py_None;
  if (PyArg_ParseTupleAndKeywords(args, keywords, "|OO", const_cast<char**>(names.data()), &feed_dict,
                                  &session) == 0) {
    return nullptr;
  }
  return guarded([&] {
    const py::handle element = self;
    return element.attr("graph").attr("_evaluate")(element, py::handle(feed_dict), py::handle(session));
  });
}

PyMethodDef evaluation_method(const char* name, const char* doc) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(evaluate)),
          METH_VARARGS | METH_KEYWORDS, doc};
}

template <class Object>
PyTypeObject* define_type(const char* name, PyMemberDef* members, PyMethodDef* methods) {
  std::array<PyType_Slot, 6> slots = {{{Py_tp_traverse, reinterpret_cast<void*>(traverse<Object>)},
                                       {Py_tp_clear, reinterpret_cast<void*>(clear<Object>)},
                                       {Py_tp_dealloc, reinterpret_cast<void*>(deallocate<Object>)},
                                       {Py_tp_members, members},
                                       {Py_tp_methods, methods},
                                       {0, nullptr}}};
  PyType_Spec spec = {
      name, sizeof(Object), 0,
      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
      slots.data()};
  return reinterpret_cast<PyTypeObject*>(steal(PyType_FromSpec(&spec)).release().ptr());
}

PyTypeObject* checked_subclass(const py::type& type, PyTypeObject* base) {
  auto* subclass = reinterpret_cast<PyTypeObject*>(type.inc_ref().ptr());
  if (PyType_IsSubtype(subclass, base) == 0)
    throw py::type_error(format("Expected a subclass of {}", base->tp_name));
  return subclass;
}

void configure(const py::type& operation, const py::type& tensor, const py::str& folder) {
  operation_type = checked_subclass(operation, operation_base);
  tensor_type = checked_subclass(tensor, tensor_base);
  package_folder = folder.inc_ref().ptr();
}

template <class Object>
const Object* cast_if(py::handle object, PyTypeObject* type, PyTypeObject* base) {
  const bool matches = Py_TYPE(object.ptr()) == type || PyObject_TypeCheck(object.ptr(), base);
  return matches ? reinterpret_cast<const Object*>(object.ptr()) : nullptr;
}

}  // namespace

const OperationObject* as_operation(py::handle object) {
  return cast_if<OperationObject>(object, operation_type, operation_base);
}

const TensorObject* as_tensor(py::handle object) {
  return cast_if<TensorObject>(object, tensor_type, tensor_base);
}

py::object make_operation(py::handle graph, const Graph& core, const Node& node) {
  py::object operation = steal(operation_type->tp_alloc(operation_type, 0));
  py::tuple outputs(node.outputs.size());
  for (int i = 0; i < std::ssize(node.outputs); ++i) {
    auto* tensor =
        reinterpret_cast<TensorObject*>(steal(tensor_type->tp_alloc(tensor_type, 0)).release().ptr());
    tensor->op = operation.inc_ref().ptr();
    tensor->graph = graph.inc_ref().ptr();
    tensor->core = &core;
    tensor->output = {node.id, i};
    tensor->dtype_number =
        static_cast<int>(node.outputs[i].dtype) + (node.outputs[i].is_ref ? kRefOffset : 0);
    PyTuple_SET_ITEM(outputs.ptr(), i, &tensor->base);
  }
  auto* fields = reinterpret_cast<OperationObject*>(operation.ptr());
  fields->graph = graph.inc_ref().ptr();
  fields->outputs = outputs.release().ptr();
  fields->core = &core;
  fields->id = node.id;
  return operation;
}

Origin users_line(Graph& graph) {
  auto frame = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (frame && package_folder != nullptr) {
    auto* raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
    const py::object code = steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(raw)));
    PyObject* file = reinterpret_cast<PyCodeObject*>(code.ptr())->co_filename;
    if (PyUnicode_Tailmatch(file, package_folder, 0, PY_SSIZE_T_MAX, -1) != 1) {
      const auto name = py::bytes(steal(PyUnicode_EncodeFSDefault(file)));
      return {graph.intern(std::string_view(name)), PyFrame_GetLineNumber(raw)};
    }
    frame = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetBack(raw)));
  }
  return {};
}

void bind_elements(py::module_& module) {
  static PyMemberDef operation_members[] = {
      {"graph", T_OBJECT_EX, offsetof(OperationObject, graph), READONLY,
       "The Graph that holds this operation."},
      {"_outputs", T_OBJECT_EX, offsetof(OperationObject, outputs), READONLY, nullptr},
      {"_id", T_INT, offsetof(OperationObject, id), READONLY, nullptr},
      {"_is_unfetchable", T_BOOL, offsetof(OperationObject, is_unfetchable), 0, nullptr},
      {}};
  static PyMethodDef operation_methods[] = {
      evaluation_method(
          "run", "run($self, /, feed_dict=None, session=None)\n--\n\nRuns this operation in a session."),
      {}};
  static PyMemberDef tensor_members[] = {
      {"op", T_OBJECT_EX, offsetof(TensorObject, op), READONLY, "The Operation that produces this tensor."},
      {"graph", T_OBJECT_EX, offsetof(TensorObject, graph), READONLY, "The Graph that holds this tensor."},
      {"value_index", T_INT, offsetof(TensorObject, output.index), READONLY,
       "Its place among its op's outputs."},
      {"_dtype_number", T_INT, offsetof(TensorObject, dtype_number), READONLY, nullptr},
      {"_is_unfeedable", T_BOOL, offsetof(TensorObject, is_unfeedable), 0, nullptr},
      {}};
  static PyMethodDef tensor_methods[] = {
      evaluation_method(
          "eval", "eval($self, /, feed_dict=None, session=None)\n--\n\nComputes this tensor in a session."),
      {}};
  operation_type = operation_base =
      define_type<OperationObject>("tensorrill._core.Operation", operation_members, operation_methods);
  tensor_type = tensor_base =
      define_type<TensorObject>("tensorrill._core.Tensor", tensor_members, tensor_methods);
  module.attr("Operation") = py::handle(reinterpret_cast<PyObject*>(operation_base));
  module.attr("Tensor") = py::handle(reinterpret_cast<PyObject*>(tensor_base));
  module.def("configure", configure);
}

}  // namespace tensorrill::core
