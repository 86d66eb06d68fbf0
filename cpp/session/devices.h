#pragma once

#include <string>
#include <vector>

#include "device/device.h"
#include "session/config.h"

namespace tensorrill::core {

struct Devices {
  explicit Devices(const SessionConfig& config);

  std::vector<Device> list;  // The CPUs, and then the GPUs.
  std::string why_no_gpu;    // Empty if there is one.
};

size_t memory_limit(const Device& device);

}  // namespace tensorrill::core
