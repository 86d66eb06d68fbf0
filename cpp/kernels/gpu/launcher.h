// What the GPU's kernels share. They are ordinary kernels whose steps queue routines instead of computing.
//
// Integer inputs are in the host's memory (see `is_host_input`), as is whatever `constant` and `input_value`
// give. All other inputs, the outputs and the scratch are in the GPU's, and the host must not touch them.
// They are aligned to 64 bytes, so a kernel makes its output a view only at such an offset.
#pragma once

#include "device/device.h"
#include "device/gpu.h"
#include "kernels/scratch_plan.h"

namespace tensorrill::core {

inline Gpu& gpu_of(const PrepareContext& c) { return *c.device().gpu; }

// One routine of a step.
class Launcher {
 public:
  Launcher(const PrepareContext& c, const gpu::Description& description);

  size_t workspace_bytes() const { return work_->routine->workspace_bytes(); }
  void operator()(std::span<const void* const> arrays) const;
  void operator()(std::initializer_list<const void*> arrays) const { (*this)(std::span(arrays)); }

 private:
  Gpu* gpu_;
  std::shared_ptr<const NamedRoutine> work_;
};

// The step of most kernels: one routine on these inputs, then the first outputs, then any workspace.
Step launch_on_inputs(PrepareContext& c, const gpu::Description& description,
                      const SmallVector<int, 5>& inputs, int outputs = 1);

Step in_turn(Step first, Step second);

gpu::Copy filling(DType dtype, int64_t count, double value);

// Copies the operands to the host, runs the CPU's kernel and copies the results back. It serves the rare
// shapes that a GPU kernel leaves out, and any op on a GPU's variable that has no kernel of its own.
Step prepare_on_host(PrepareContext& c);

// Whether the first output, or an input on the GPU, has no elements.
bool has_empty_operand(const PrepareContext& c);

// No routine takes an empty array, and the CPU's kernel knows what an empty sum is or which errors are due.
template <Prepare kPrepare>
Step unless_empty(PrepareContext& c) {
  return has_empty_operand(c) ? prepare_on_host(c) : kPrepare(c);
}

// The usual test of what a kernel accepts: each input is float32, float64, bool or an integer, and the first
// output is one of the first three.
bool has_gpu_dtypes(const NodeContext& node, DType output);
// The same, with no integer input.
bool has_only_gpu_dtypes(const NodeContext& node, DType output);
// The same as the first, with an output that is not bool.
bool has_gpu_floats(const NodeContext& node, DType output);

}  // namespace tensorrill::core
