#include "device/caching_allocator.h"

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

namespace tensorrill::core {
namespace {

constexpr size_t kMinRegionBytes = size_t{2} << 20;
constexpr size_t kImpossibleBytes = size_t{1} << 48;

}  // namespace

void* CachingAllocator::allocate(size_t bytes) {
  if (bytes > kImpossibleBytes) return nullptr;
  bytes = std::max<size_t>(1, (bytes + kBlockAlignment - 1) / kBlockAlignment) * kBlockAlignment;
  {
    const std::lock_guard lock(mutex_);
    if (void* block = take(bytes)) return block;
  }
  if (void* block = take_from_new_region(bytes)) return block;
  release_free_regions();
  return take_from_new_region(bytes);
}

void* CachingAllocator::take(size_t bytes) {
  const auto fit = free_.lower_bound({bytes, nullptr});
  if (fit == free_.end()) return nullptr;
  const auto [available, start] = *fit;
  free_.erase(fit);
  Block& block = blocks_.at(start);
  block.bytes = bytes;
  block.is_free = false;
  if (available > bytes) {
    blocks_.emplace(start + bytes, Block{available - bytes, block.region, true});
    free_.emplace(available - bytes, start + bytes);
  }
  return start;
}

// Each region adds half as much again, so that there are few.
void* CachingAllocator::take_from_new_region(size_t bytes) {
  std::unique_lock lock(mutex_);
  size_t size = std::max({bytes, kMinRegionBytes, reserved_bytes_ / 2 / kBlockAlignment * kBlockAlignment});
  lock.unlock();
  auto* region = static_cast<std::byte*>(source_.acquire(bytes, size));
  lock.lock();
  if (region != nullptr) {
    reserved_bytes_ += size;
    blocks_.emplace(region, Block{size, region, true});
    free_.emplace(size, region);
  }
  return take(bytes);
}

void CachingAllocator::deallocate(void* start, size_t /*bytes*/) {
  const std::lock_guard lock(mutex_);
  auto block = blocks_.find(static_cast<std::byte*>(start));
  const auto is_joinable = [&](auto other) {
    return other->second.is_free && other->second.region == block->second.region;
  };
  if (const auto next = std::next(block); next != blocks_.end() && is_joinable(next)) {
    free_.erase({next->second.bytes, next->first});
    block->second.bytes += next->second.bytes;
    blocks_.erase(next);
  }
  if (block != blocks_.begin() && is_joinable(std::prev(block))) {
    const auto previous = std::prev(block);
    free_.erase({previous->second.bytes, previous->first});
    previous->second.bytes += block->second.bytes;
    blocks_.erase(std::exchange(block, previous));
  }
  block->second.is_free = true;
  free_.emplace(block->second.bytes, block->first);
}

void CachingAllocator::release_free_regions() {
  std::vector<std::pair<size_t, std::byte*>> regions;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [bytes, start] : free_) {
      const auto next = blocks_.upper_bound(start);
      const bool ends_region = next == blocks_.end() || next->second.region != start;
      if (blocks_.at(start).region == start && ends_region) regions.emplace_back(bytes, start);
    }
    for (const auto& region : regions) {
      free_.erase(region);
      blocks_.erase(region.second);
      reserved_bytes_ -= region.first;
    }
  }
  for (const auto& [bytes, start] : regions) source_.release(start, bytes);
}

}  // namespace tensorrill::core
