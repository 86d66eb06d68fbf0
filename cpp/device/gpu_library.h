#pragma once

#include <string>
#include <vector>

namespace tensorrill::core {

class Gpu;

struct FoundGpus {
  std::vector<Gpu*> gpus;  // They live as long as the process.
  std::string why_none;
};

// Loads the CUDA library on the first call: the one that TENSORRILL_GPU_LIBRARY names, or else the one beside
// this code.
FoundGpus find_gpus();

}  // namespace tensorrill::core
