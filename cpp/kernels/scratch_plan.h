#pragma once

#include "device/kernel.h"

namespace tensorrill::core {

// Hands out aligned parts of a step's scratch memory.
template <class T = std::byte>
class ScratchPlan {
 public:
  explicit ScratchPlan(PrepareContext& c) : context_(c) {}

  // Returns the part's offset from `StepContext::scratch<T>()`.
  int64_t reserve(int64_t elements) {
    constexpr int64_t kLine = 64 / sizeof(T);
    const int64_t offset = size_;
    size_ = add_dims(add_dims(size_, elements), kLine - 1) / kLine * kLine;
    context_.request_scratch(multiply_dims(size_, sizeof(T)));
    return offset;
  }

 private:
  PrepareContext& context_;
  int64_t size_ = 0;
};

}  // namespace tensorrill::core
