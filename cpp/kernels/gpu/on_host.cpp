#include <deque>
#include <numeric>

#include "device/run_prepared.h"
#include "device/variable.h"
#include "kernels/cpu/kernels.h"
#include "kernels/gpu/launcher.h"

namespace tensorrill::core {
namespace {

void run_on_host(Gpu& gpu, const Op& op, const Prepared& kernel, std::span<const ValueInfo> infos,
                 const StepContext& s, std::span<const Tensor> handles) {
  std::vector<Tensor> inputs(handles.begin(), handles.end());
  for (int i = static_cast<int>(handles.size()); i < s.num_inputs(); ++i) {
    const Tensor& input = s.input_tensor(i);
    inputs.push_back(is_host_input(op, i, input.dtype()) ? input : gpu.download(input));
  }
  std::vector<int> in_order(inputs.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  std::vector<Tensor> results(infos.size());
  run_prepared(kernel, infos, inputs.data(), in_order, results.data(), s.threads());
  for (int i = 0; i < std::ssize(results); ++i) s.output_tensor(i) = gpu.upload(results[i]);
}

}  // namespace

Step prepare_on_host(PrepareContext& c) {
  const Prepare prepare = cpu_kernels().find(c.op().name);
  if (prepare == nullptr)
    fail(Code::kInvalidArgument, "No OpKernel was registered to support Op '{}'", c.op().name);
  std::vector<ValueInfo> infos;
  for (int i = 0; i < c.num_outputs(); ++i) {
    infos.push_back({.dtype = c.output_dtype(i), .shape = c.output_shape(i)});
    c.provide_output(i);
  }
  int count = 0;
  while (count < c.num_inputs() && c.input_dtype(count) == DType::kResource) ++count;

  const Device host = {{}, &host_allocator(), &cpu_kernels()};
  return [&gpu = gpu_of(c), &op = c.op(), kernel = c.prepare_aside(prepare, host), infos,
          count](const StepContext& s) {
    if (count == 0) return run_on_host(gpu, op, kernel, infos, s, {});
    // The kernel works on stand-ins, while the variables stay locked.
    std::vector<Variable*> variables;
    variables.reserve(count);
    for (int i = 0; i < count; ++i) variables.push_back(&Variable::from_handle(s.input_tensor(i)));
    const DType dtype = variables[0]->dtype();
    Variable::update_together(variables, dtype, [&](std::span<Tensor* const> values) {
      std::deque<Variable> stand_ins;
      std::vector<Tensor> handles;
      for (int i = 0; i < count; ++i) {
        stand_ins.emplace_back(variables[i]->name(), dtype, /*is_reference=*/false);
        stand_ins[i].assign(gpu.download(*values[i]), /*keep_shape=*/false);
        handles.push_back(stand_ins[i].make_handle());
      }
      run_on_host(gpu, op, kernel, infos, s, handles);
      for (int i = 0; i < count && op.has(kWritesVariable); ++i) {
        gpu.upload(stand_ins[i].read(dtype).data(), values[i]->data(), values[i]->bytes());
      }
    });
  };
}

}  // namespace tensorrill::core
