#pragma once

#include "device/kernel.h"

namespace tensorrill::core {

const KernelTable& gpu_kernels();

}  // namespace tensorrill::core
