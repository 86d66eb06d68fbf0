#pragma once

#include <span>

#include "device/kernel.h"

namespace tensorrill {

// Runs a prepared kernel outside any arena: `outputs`, one per entry of `infos`, come from the allocator.
// Input i is `slots[inputs[i]]`.
void run_prepared(const Prepared& kernel, std::span<const ValueInfo> infos, Tensor* slots,
                  std::span<const int> inputs, Tensor* outputs, int threads,
                  Allocator& allocator = host_allocator());

}  // namespace tensorrill
