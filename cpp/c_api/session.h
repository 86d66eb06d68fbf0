#pragma once

#include <vector>

#include "c_api/status.h"
#include "tensorrill/session.h"

struct TF_SessionOptions {
  // Throws if they cannot be honoured.
  const tensorrill::SessionOptions& checked() const;

  tensorrill::SessionOptions options;
  bool is_remote = false;
};

struct TF_DeviceList {
  std::vector<tensorrill::Device> devices;
};
