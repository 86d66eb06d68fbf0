#pragma once

#include "device/kernel.h"

namespace tensorrill {

const KernelTable& gpu_kernels();

}  // namespace tensorrill
