// Const needs no kernel, and the executor itself routes Switch and Merge, and runs loops.

#include "device/kernel.h"

namespace tensorrill::core {
namespace {

Step prepare_nothing(PrepareContext&) { return {}; }

Step prepare_unfed_placeholder(PrepareContext& c) {
  const Shape& shape = c.attr<Shape>("shape");
  const DType dtype = c.output_dtype(0);
  const std::string type = dtype == DType::kFloat32   ? "float"
                           : dtype == DType::kFloat64 ? "double"
                                                      : to_text(dtype);
  fail(Code::kInvalidArgument, "You must feed a value for placeholder tensor '{}' with dtype {}{}",
       c.node_name(), type, shape.rank() > 0 ? format(" and shape {}", shape) : "");
}

Step prepare_switch(PrepareContext& c) {
  c.view_input(0, 0);
  c.view_input(0, 1);
  return {};
}

// A scalar is true unless it is zero or an empty string, and any other tensor unless it is empty.
Step prepare_to_bool(PrepareContext&) {
  return [](const StepContext& s) {
    const Tensor& value = s.input_tensor(0);
    if (value.shape().rank() > 0) {
      *s.output<bool>(0) = value.size() > 0;
    } else {
      *s.output<bool>(0) =
          value.dtype() == DType::kString ? !value.data<std::string>()->empty() : value.as_double() != 0;
    }
  };
}

}  // namespace

void add_control_kernels(KernelTable& table) {
  table.add({"NoOp", "ControlTrigger", "DisableCopyOnRead"}, prepare_nothing);
  table.add({"Placeholder", "PlaceholderV2"}, prepare_unfed_placeholder);
  table.add({"Identity", "IdentityN", "Snapshot", "GuaranteeConst", "StopGradient", "PreventGradient",
             "PlaceholderWithDefault", "LoopCond"},
            prepare_view);
  table.add("ToBool", prepare_to_bool);
  table.add("Switch", prepare_switch);
}

}  // namespace tensorrill::core
