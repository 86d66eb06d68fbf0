#pragma once

#include <span>

#include "device/kernel.h"

namespace tensorrill::core {

// Makes the tensor for an output or, for the number after the last output's, the scratch memory.
using MakeTensor = FunctionRef<Tensor(int output, DType, const Shape&)>;

// Runs a prepared kernel outside any arena: `outputs`, one per entry of `infos`, come from `make`.
// Input i is `slots[inputs[i]]`.
void run_prepared(const Prepared& kernel, std::span<const ValueInfo> infos, Tensor* slots,
                  std::span<const int> inputs, Tensor* outputs, int threads, MakeTensor make);
// The same, with new tensors on the host.
void run_prepared(const Prepared& kernel, std::span<const ValueInfo> infos, Tensor* slots,
                  std::span<const int> inputs, Tensor* outputs, int threads);

}  // namespace tensorrill::core
