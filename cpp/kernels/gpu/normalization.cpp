#include "kernels/gpu/launcher.h"
#include "ops/window.h"

namespace tensorrill::core {
namespace {

template <bool kIsGradient>
Step prepare_batch_norm(PrepareContext& c) {
  constexpr int kOutputs = 5;
  const Shape& shape = c.input_shape(0);
  if (shape.size() == 0) return prepare_on_host(c);
  const int axis = channels_first(c) ? 1 : 3;
  const gpu::BatchNorm norm = {.is_gradient = kIsGradient,
                               .is_training = c.attr<bool>("is_training"),
                               .epsilon = c.attr<float>("epsilon"),
                               .rows = shape.size(0, axis),
                               .channels = shape[axis],
                               .plane = shape.size(axis + 1, 4)};
  c.allow_in_place(0);
  if (kIsGradient) c.allow_in_place(1);
  Step step = launch_on_inputs(c, norm, {0, 1, 2, 3, 4}, kOutputs);
  if (c.num_outputs() == kOutputs) return step;
  const Launcher clear(c, filling(DType::kFloat32, 1, 0));
  return in_turn(std::move(step), [clear](const StepContext& s) { clear({s.output(kOutputs)}); });
}

bool is_float32(const NodeContext& /*node*/, DType output) { return output == DType::kFloat32; }

}  // namespace

void add_gpu_normalization_kernels(KernelTable& table) {
  table.add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, prepare_batch_norm<false>,
            is_float32);
  table.add({"FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"}, prepare_batch_norm<true>,
            is_float32);
}

}  // namespace tensorrill::core
