// Const needs no kernel, and the executor itself routes Switch and Merge, and runs loops.

#include "device/kernel.h"

namespace tensorrill {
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

}  // namespace

void add_control_kernels(KernelTable& table) {
  table.add({"NoOp", "ControlTrigger"}, prepare_nothing);
  table.add({"Placeholder", "PlaceholderV2"}, prepare_unfed_placeholder);
  table.add({"Identity", "IdentityN", "Snapshot", "GuaranteeConst", "StopGradient", "PreventGradient",
             "PlaceholderWithDefault", "LoopCond"},
            prepare_view);
  table.add("Switch", prepare_switch);
}

}  // namespace tensorrill
