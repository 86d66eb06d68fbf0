#pragma once

#include "device/kernel.h"

namespace tensorrill {

const KernelTable& cpu_kernels();

}  // namespace tensorrill
