#pragma once

#include "device/kernel.h"

namespace tensorrill::core {

const KernelTable& cpu_kernels();

// For an op whose work belongs to the host program, such as PyFunc.
void add_host_kernel(std::string_view op, Prepare prepare);

}  // namespace tensorrill::core
