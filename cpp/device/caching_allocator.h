#pragma once

#include <functional>
#include <map>
#include <set>

#include "base/allocator.h"
#include "base/mutex.h"

namespace tensorrill::core {

// Carves blocks out of large regions, because a GPU's own allocator is slow and waits for the GPU. It takes
// the best fit and joins free neighbours, so a repeated run gets the same addresses.
class CachingAllocator final : public Allocator {
 public:
  static constexpr size_t kBlockAlignment = 256;

  struct Source {
    // A region of `wanted` bytes, or failing that of at least `needed`. It sets `wanted` to the size, and
    // returns null if there is no room.
    std::function<void*(size_t needed, size_t& wanted)> acquire;
    std::function<void(void* region, size_t bytes)> release;
  };

  explicit CachingAllocator(Source source) : source_(std::move(source)) {}

  void* allocate(size_t bytes) override;
  void deallocate(void* block, size_t bytes) override;

 private:
  struct Block {
    size_t bytes;
    std::byte* region;
    bool is_free;
  };

  void* take(size_t bytes);
  void* take_from_new_region(size_t bytes);
  void release_free_regions();

  const Source source_;  // Called without the lock, since it may free blocks.
  Mutex mutex_;
  std::map<std::byte*, Block> blocks_;
  std::set<std::pair<size_t, std::byte*>> free_;
  size_t reserved_bytes_ = 0;
};

}  // namespace tensorrill::core
