#include "kernels/gpu/launcher.h"

#include <algorithm>

namespace tensorrill::core {
namespace {

bool is_gpu_dtype(DType dtype) {
  return dtype == DType::kFloat32 || dtype == DType::kFloat64 || dtype == DType::kBool;
}

}  // namespace

Launcher::Launcher(const PrepareContext& c, const gpu::Description& description)
    : gpu_(&gpu_of(c)),
      work_(gpu_->prepare(description, format("'{}' (op: '{}')", c.node_name(), c.op().name))) {}

void Launcher::operator()(std::span<const void* const> arrays) const {
  Command command{work_, {}};
  for (const void* array : arrays) command.arrays.push_back(const_cast<void*>(array));
  gpu_->push(std::move(command));
}

Step launch_on_inputs(PrepareContext& c, const gpu::Description& description,
                      const SmallVector<int, 5>& inputs, int outputs) {
  const Launcher launch(c, description);
  c.request_scratch(launch.workspace_bytes());
  return [=](const StepContext& s) {
    SmallVector<const void*, 12> arrays;
    for (const int i : inputs) arrays.push_back(s.input(i));
    for (int i = 0; i < outputs; ++i) arrays.push_back(s.output(i));
    if (launch.workspace_bytes() > 0) arrays.push_back(s.scratch());
    launch(arrays);
  };
}

Step in_turn(Step first, Step second) {
  if (!first || !second) return first ? std::move(first) : std::move(second);
  return [first = std::move(first), second = std::move(second)](const StepContext& s) {
    first(s);
    second(s);
  };
}

gpu::Copy filling(DType dtype, int64_t count, double value) {
  return {.dtype = dtype, .sizes = {count}, .from_strides = {0}, .to_strides = {1}, .constant = value};
}

bool has_empty_operand(const PrepareContext& c) {
  for (int i = 0; i < c.num_inputs(); ++i) {
    if (c.input_shape(i).size() == 0 && !is_integer(c.input_dtype(i))) return true;
  }
  return c.num_outputs() > 0 && c.output_shape(0).size() == 0;
}

bool has_gpu_dtypes(const NodeContext& node, DType output) {
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (!is_gpu_dtype(node.input_dtype(i)) && !is_integer(node.input_dtype(i))) return false;
  }
  return is_gpu_dtype(output);
}

bool has_only_gpu_dtypes(const NodeContext& node, DType output) {
  for (int i = 0; i < node.num_inputs(); ++i) {
    if (!is_gpu_dtype(node.input_dtype(i))) return false;
  }
  return is_gpu_dtype(output);
}

bool has_gpu_floats(const NodeContext& node, DType output) {
  return output != DType::kBool && has_gpu_dtypes(node, output);
}

}  // namespace tensorrill::core
