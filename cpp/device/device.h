#pragma once

#include "base/allocator.h"
#include "base/device_name.h"
#include "device/kernel.h"

namespace tensorrill {

// Where nodes run. A run keeps a ready queue for each device, and values cross between devices only
// through the `_Send` and `_Recv` kernels of their tables.
struct Device {
  DeviceName name;
  Allocator* allocator;
  const KernelTable* kernels;
};

}  // namespace tensorrill
