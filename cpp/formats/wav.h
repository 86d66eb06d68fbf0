#pragma once

#include <string>
#include <string_view>

#include "base/tensor.h"

// WAV files of 16-bit samples.
namespace tensorrill::core {

struct Sound {
  Tensor samples;  // A float32 from -1 to 1 for each frame and channel.
  int32_t sample_rate = 0;
};

Sound parse_wav(std::string_view file);
std::string serialize_wav(const Sound& sound);

}  // namespace tensorrill::core
