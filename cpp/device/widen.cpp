#include <algorithm>
#include <numeric>

#include "device/kernel.h"
#include "device/run_prepared.h"

namespace tensorrill::core {
namespace {

bool is_narrow(DType dtype) { return widened(dtype) != dtype; }

Tensor widen(const Tensor& tensor) {
  return is_narrow(tensor.dtype()) ? tensor.converted(widened(tensor.dtype())) : tensor;
}

}  // namespace

Step prepare_widened(PrepareContext& c, Prepare prepare) {
  bool any_narrow = std::ranges::any_of(c.outputs_, is_narrow, &ValueInfo::dtype);
  for (int i = 0; i < c.num_inputs(); ++i) any_narrow |= is_narrow(c.input_dtype(i));
  if (!any_narrow) return prepare(c);

  std::vector<ValueInfo> inputs(c.num_inputs());
  std::vector<const ValueInfo*> input_pointers;
  for (int i = 0; i < c.num_inputs(); ++i) {
    const ValueInfo& narrow = c.input(i);
    inputs[i] = {.dtype = widened(narrow.dtype), .shape = narrow.shape};
    if (narrow.value) inputs[i].value = widen(narrow.value);
    input_pointers.push_back(&inputs[i]);
  }
  std::vector<ValueInfo> outputs;
  for (const ValueInfo& narrow : c.outputs_) {
    outputs.push_back({.dtype = widened(narrow.dtype), .shape = narrow.shape});
  }

  KernelSite site = c.site_;
  site.persistent_inputs = {};
  PrepareContext wide(c.op(), c.attrs(), input_pointers, outputs, site);
  Prepared kernel = wide.finish(prepare(wide));
  for (const int i : wide.consulted_inputs()) c.consult(i);
  for (int i = 0; i < c.num_outputs(); ++i) c.provide_output(i);
  c.set_cost({kernel.cycles});

  std::vector<int> in_order(inputs.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  return [kernel = std::move(kernel), outputs = std::move(outputs), in_order](const StepContext& s) {
    std::vector<Tensor> wide_inputs;
    wide_inputs.reserve(in_order.size());
    for (const int i : in_order) wide_inputs.push_back(widen(s.input_tensor(i)));
    std::vector<Tensor> results(outputs.size());
    run_prepared(kernel, outputs, wide_inputs.data(), in_order, results.data(), s.threads());
    for (int i = 0; i < std::ssize(results); ++i) {
      Tensor& output = s.output_tensor(i);
      output = is_plain(output.dtype()) ? results[i].converted(output.dtype()) : results[i].clone();
    }
  };
}

}  // namespace tensorrill::core
