#pragma once

#include <string>
#include <vector>

#include "device/device.h"
#include "session/config.h"

namespace tensorrill {

struct Devices {
  explicit Devices(const SessionConfig& config);

  std::vector<Device> list;  // The CPUs, and then the GPUs.
  std::string why_no_gpu;    // Empty if there is one.
};

}  // namespace tensorrill
