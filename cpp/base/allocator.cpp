#include "base/allocator.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <vector>

namespace tensorrill {
namespace {

constexpr size_t kLargeBytes = size_t{128} << 10;
constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr size_t kMaxCachedBytes = size_t{256} << 20;
constexpr size_t kMaxCachedBlocks = 32;

// Eight size classes per doubling, so that nearly equal requests share blocks.
size_t size_class(size_t bytes) {
  const size_t step = std::bit_floor(bytes) / 8;
  return (bytes + step - 1) / step * step;
}

class HostAllocator final : public Allocator {
 public:
  HostAllocator() {
    cached_.reserve(kMaxCachedBlocks + 1);
    pthread_atfork([] { mutex_.lock(); }, [] { mutex_.unlock(); }, [] { mutex_.unlock(); });
  }

  void* allocate(size_t bytes) override {
    if (bytes < kAlignment) return std::malloc(std::max<size_t>(bytes, 1));
    if (bytes < kLargeBytes) return std::aligned_alloc(kAlignment, align_up(bytes));
    // An overcommitting system would grant this, and kill the process once the pages are touched.
    if (bytes > physical_bytes_) return nullptr;
    bytes = size_class(bytes);
    if (void* block = reuse(bytes)) return block;
    if (void* block = map(bytes)) return block;
    const std::lock_guard lock(mutex_);
    evict_down_to(0);
    return map(bytes);
  }

  void deallocate(void* block, size_t bytes) override {
    if (bytes < kLargeBytes) return std::free(block);
    const std::lock_guard lock(mutex_);
    cached_.push_back({block, size_class(bytes)});
    cached_bytes_ += cached_.back().bytes;
    evict_down_to(kMaxCachedBytes);
  }

 private:
  struct Block {
    void* start;
    size_t bytes;
  };

  static void* map(size_t bytes) {
    void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) return nullptr;
#ifdef MADV_HUGEPAGE
    if (bytes >= kHugePageBytes) madvise(block, bytes, MADV_HUGEPAGE);
#endif
    return block;
  }

  void* reuse(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const auto newest = std::find_if(cached_.rbegin(), cached_.rend(),
                                     [&](const Block& block) { return block.bytes == bytes; });
    if (newest == cached_.rend()) return nullptr;
    void* start = newest->start;
    cached_.erase(std::next(newest).base());
    cached_bytes_ -= bytes;
    return start;
  }

  void evict_down_to(size_t bytes) {
    while (cached_bytes_ > bytes || cached_.size() > kMaxCachedBlocks) {
      munmap(cached_.front().start, cached_.front().bytes);
      cached_bytes_ -= cached_.front().bytes;
      cached_.erase(cached_.begin());
    }
  }

  static inline std::mutex mutex_;
  std::vector<Block> cached_;  // Oldest first.
  size_t cached_bytes_ = 0;
  const size_t physical_bytes_ = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
};

}  // namespace

Allocator& host_allocator() {
  // Never destroyed: arrays that the host still holds may be freed during exit.
  static auto* const allocator = new HostAllocator;
  return *allocator;
}

}  // namespace tensorrill
