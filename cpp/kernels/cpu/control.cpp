// Const needs no kernel, and the executor itself routes Switch and Merge.

#include <algorithm>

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

std::string summarize(const Tensor& tensor, int64_t limit) {
  const int64_t shown = limit < 0 ? tensor.size() : std::min(limit, tensor.size());
  std::vector<std::string> items;
  for (int64_t i = 0; i < shown; ++i) {
    const Tensor item = tensor.view({}, i * size_of(tensor.dtype()));
    if (item.dtype() == DType::kString) {
      items.push_back(*item.data<std::string>());
    } else {
      items.push_back(is_integer(item.dtype()) ? to_text(item.as_int()) : to_text(item.as_double()));
    }
  }
  return format("[{}{}]", join(items, " "), shown < tensor.size() ? "..." : "");
}

Step prepare_assert(PrepareContext& c) {
  if (c.input_shape(0).size() != 1) {
    fail(Code::kInvalidArgument, "In[0] should be a scalar: {}", c.input_shape(0));
  }
  return [limit = c.attr<int64_t>("summarize")](const StepContext& s) {
    if (*s.input<bool>(0)) return;
    std::vector<std::string> data;
    for (int i = 1; i < s.num_inputs(); ++i) data.push_back(summarize(s.input_tensor(i), limit));
    fail(Code::kInvalidArgument, "assertion failed: {}", join(data, " "));
  };
}

}  // namespace

void add_control_kernels(KernelTable& table) {
  table.add({"NoOp", "ControlTrigger"}, prepare_nothing);
  table.add({"Placeholder", "PlaceholderV2"}, prepare_unfed_placeholder);
  table.add({"Identity", "IdentityN", "Snapshot", "GuaranteeConst", "StopGradient", "PreventGradient",
             "PlaceholderWithDefault"},
            prepare_view);
  table.add("Switch", prepare_switch);
  table.add("Assert", prepare_assert);
}

}  // namespace tensorrill
