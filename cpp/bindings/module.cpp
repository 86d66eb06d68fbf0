#include "bindings/arrays.h"
#include "bindings/bindings.h"
#include "graph/signature.h"
#include "simd/isa.h"

namespace tensorrill::core {
namespace {

// For mistakes in building a graph. A run raises the classes of `tf.errors` instead.
void translate(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const TypeMismatch& error) {
    py::set_error(PyExc_TypeError, to_message(error));
  } catch (const Error& error) {
    if (error.code() == Code::kInvalidArgument) return py::set_error(PyExc_ValueError, to_message(error));
    const py::object errors = py::module_::import("tensorrill.framework.errors");
    const py::object raised =
        errors.attr("from_core")(static_cast<int>(error.code()), to_message(error), py::none());
    py::set_error(py::type::handle_of(raised), raised);
  }
}

}  // namespace
}  // namespace tensorrill::core

PYBIND11_MODULE(_core, module) {
  using namespace tensorrill::core;
  import_numpy();
  py::register_local_exception_translator(translate);
  const char* const instruction_set = simd::isa_name(simd::active_isa());  // A bad cap fails the import.
  module.def("instruction_set", [instruction_set] { return instruction_set; });
  bind_elements(module);
  bind_graph(module);
  bind_session(module);
  bind_files(module);
  bind_host_ops(module);
}
