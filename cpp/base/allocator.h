#pragma once

#include <cstddef>

namespace tensorrill::core {

inline constexpr size_t kAlignment = 64;
// From this size on, the host keeps freed blocks for reuse.
inline constexpr size_t kLargeBytes = size_t{128} << 10;

constexpr size_t align_up(size_t bytes) { return (bytes + kAlignment - 1) / kAlignment * kAlignment; }

// One device's memory. Every buffer remembers its allocator, and so its device.
class Allocator {
 public:
  virtual ~Allocator() = default;
  // Null if there is no room. Blocks of kAlignment bytes or more are aligned to it.
  virtual void* allocate(size_t bytes) = 0;
  virtual void deallocate(void* block, size_t bytes) = 0;
};

// The memory that all CPU devices share. It keeps a bounded number of large freed blocks, because fresh
// pages cost more to fault in than most kernels take to fill them.
Allocator& host_allocator();

}  // namespace tensorrill::core
