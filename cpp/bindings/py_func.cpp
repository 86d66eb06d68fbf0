// The kernel that calls a Python function from a run.

#include <unistd.h>

#include "base/denormals.h"
#include "bindings/arrays.h"
#include "kernels/cpu/kernels.h"

namespace tensorrill {
namespace {

// It may wait for anything. So the caller lets go of the GIL, and other work goes to other threads.
constexpr Cost kCallCost = {1e6};

void call(const std::string& token, const py::list& dtypes, const StepContext& s) {
  py::list arguments;
  for (int i = 0; i < s.num_inputs(); ++i) {
    const Tensor& input = s.input_tensor(i);
    if (!is_plain(input.dtype()) && input.dtype() != DType::kString)
      fail(Code::kUnimplemented, "A tensor of type {} cannot be passed to Python", input.dtype());
    arguments.append(to_result(input.clone()));
  }
  // It gives arrays of the right dtypes, or the code and the message of an error.
  const py::tuple outcome =
      py::module_::import("tensorrill.ops.script_ops").attr("call")(py::bytes(token), arguments, dtypes);
  if (!outcome[1].is_none())
    throw Error(static_cast<Code>(outcome[0].cast<int>()), outcome[1].cast<std::string>());
  int i = 0;
  for (const py::handle result : outcome[0]) {
    Tensor& output = s.output_tensor(i++);
    output = copy_to_tensor(result, output.dtype());
  }
}

Step prepare_py_func(PrepareContext& c) {
  c.set_cost(kCallCost);
  return [token = c.attr<std::string>("token"),
          types = c.attr<std::vector<DType>>("Tout")](const StepContext& s) {
    [[maybe_unused]] const FlushDenormals exact(false);
    PyGILState_STATE state{};
    std::exception_ptr thrown;
    try {
      state = PyGILState_Ensure();
      call(token, to_python(AttrValue(types)), s);
    } catch (const std::exception&) {
      thrown = std::current_exception();
    } catch (...) {
      for (;;) pause();  // Python is exiting; see `PythonHost::reacquire`.
    }
    PyGILState_Release(state);
    if (thrown) std::rethrow_exception(thrown);
  };
}

}  // namespace

void add_py_func_kernels() {
  add_host_kernel("PyFunc", prepare_py_func);
  add_host_kernel("PyFuncStateless", prepare_py_func);
}

}  // namespace tensorrill
