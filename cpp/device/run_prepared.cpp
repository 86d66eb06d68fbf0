#include "device/run_prepared.h"

namespace tensorrill::core {

void run_prepared(const Prepared& kernel, std::span<const ValueInfo> infos, Tensor* slots,
                  std::span<const int> inputs, Tensor* outputs, int threads, MakeTensor make) {
  for (size_t i = 0; i < infos.size(); ++i) {
    const ValueInfo& info = infos[i];
    const OutputSource& source = kernel.outputs[i];
    switch (source.kind) {
      case OutputSource::Kind::kAllocated:
        outputs[i] = make(static_cast<int>(i), info.dtype, info.shape);
        break;
      case OutputSource::Kind::kView:
        outputs[i] = slots[inputs[source.input]].view(info.dtype, info.shape, source.byte_offset);
        break;
      case OutputSource::Kind::kProvided: outputs[i] = Tensor::borrow(info.dtype, {0}, nullptr); break;
    }
  }
  if (!kernel.step) return;
  Tensor scratch;
  if (kernel.scratch_bytes > 0) {
    scratch = make(static_cast<int>(infos.size()), DType::kUInt8,
                   {static_cast<int64_t>(align_up(kernel.scratch_bytes))});
  }
  kernel.step(StepContext(slots, inputs, outputs, scratch.data(), threads));
}

void run_prepared(const Prepared& kernel, std::span<const ValueInfo> infos, Tensor* slots,
                  std::span<const int> inputs, Tensor* outputs, int threads) {
  run_prepared(kernel, infos, slots, inputs, outputs, threads,
               [](int, DType dtype, const Shape& shape) { return Tensor(dtype, shape); });
}

}  // namespace tensorrill::core
