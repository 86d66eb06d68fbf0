// Devices and their memory. All of it lies in one mapping, which is protected except while work runs.

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>

#include "machine.h"

namespace emulator {
namespace {

constexpr size_t kDeviceBytes = size_t{1} << 30;
constexpr size_t kAddressSpace = 8 * kDeviceBytes;
constexpr size_t kAlignment = 256;
constexpr size_t kMarginBytes = 4096;
constexpr size_t kMostPoisonedBytes = size_t{8} << 20;
constexpr unsigned char kPoison = 0xFF;
constexpr unsigned char kCanary = 0xFE;

struct Allocation {
  size_t bytes;
  int device;
};
using Allocations = std::map<unsigned char*, Allocation, std::less<>>;

auto* const space = static_cast<unsigned char*>(
    mmap(nullptr, kAddressSpace, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
Allocations& on_devices = *new Allocations;
Allocations& pinned = *new Allocations;
thread_local int device = 0;

const Allocation* find(const Allocations& allocations, const void* start, size_t bytes) {
  const auto* first = static_cast<const unsigned char*>(start);
  auto found = allocations.upper_bound(first);
  if (found == allocations.begin()) return nullptr;
  --found;
  return first + bytes <= found->first + found->second.bytes ? &found->second : nullptr;
}

size_t bytes_in_use(int index) {
  size_t bytes = 0;
  for (const auto& [start, allocation] : on_devices)
    bytes += allocation.device == index ? allocation.bytes : 0;
  return bytes;
}

unsigned char* find_gap(size_t bytes) {
  unsigned char* gap = space + kMarginBytes;
  for (const auto& [start, allocation] : on_devices) {
    if (gap + bytes + 2 * kMarginBytes <= start) break;
    gap = start + (allocation.bytes + kAlignment - 1) / kAlignment * kAlignment + 2 * kMarginBytes;
  }
  return gap;
}

}  // namespace

int current_device() { return device; }

bool is_on_current_device(const void* start, size_t bytes) {
  const Allocation* allocation = find(on_devices, start, bytes);
  return allocation != nullptr && allocation->device == device;
}

bool is_pinned(const void* start, size_t bytes) { return find(pinned, start, bytes) != nullptr; }

void set_device_memory_accessible(bool accessible) {
  require(mprotect(space, kAddressSpace, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) == 0,
          "mprotect works");
}

extern "C" [[gnu::visibility("default")]] size_t claimed_bytes(int index) {
  const Call call(__func__);
  return bytes_in_use(index);
}

}  // namespace emulator

using namespace emulator;

cudaError_t cudaGetLastError() { return cudaSuccess; }

const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorNoDevice ? "no CUDA-capable device is detected" : "emulated failure";
}

cudaError_t cudaGetDeviceCount(int* count) {
  const char* set = std::getenv("CUDA_VISIBLE_DEVICES");
  const std::string_view visible = set != nullptr ? set : "0,1";
  *count = static_cast<int>(std::ranges::count(visible, ',')) + 1;
  return visible.empty() ? cudaErrorNoDevice : cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  *properties = {.name = "Emulated", .totalGlobalMem = kDeviceBytes, .major = 8, .minor = 6};
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int index) {
  device = index;
  return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const Call call(__func__);
  *total = kDeviceBytes;
  *free = kDeviceBytes - bytes_in_use(device);
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** block, size_t bytes) {
  const Call call(__func__);
  require(!is_capturing(), "nothing is allocated under capture");
  if (call.fails() || bytes > kDeviceBytes - bytes_in_use(device)) return cudaErrorMemoryAllocation;
  unsigned char* start = find_gap(bytes);
  on_devices[start] = {bytes, device};
  set_device_memory_accessible(true);
  std::memset(start, kPoison, std::min(bytes, kMostPoisonedBytes));
  for (unsigned char* margin : {start - kMarginBytes, start + bytes})
    std::memset(margin, kCanary, kMarginBytes);
  set_device_memory_accessible(false);
  *block = start;
  return cudaSuccess;
}

cudaError_t cudaFree(void* block) {
  const Call call(__func__);
  finish_all_streams();
  const auto freed = on_devices.extract(static_cast<unsigned char*>(block));
  require(!freed.empty(), "cudaFree gets an allocation");
  set_device_memory_accessible(true);
  for (const unsigned char* margin : {freed.key() - kMarginBytes, freed.key() + freed.mapped().bytes}) {
    require(std::count(margin, margin + kMarginBytes, kCanary) == kMarginBytes, "writes stay within bounds");
  }
  set_device_memory_accessible(false);
  return cudaSuccess;
}

cudaError_t cudaHostAlloc(void** block, size_t bytes, unsigned /*flags*/) {
  const Call call(__func__);
  require(!is_capturing(), "nothing is allocated under capture");
  if (call.fails() || bytes > kAddressSpace) return cudaErrorMemoryAllocation;
  *block = std::memset(std::aligned_alloc(kAlignment, bytes), kPoison, std::min(bytes, kMostPoisonedBytes));
  pinned[static_cast<unsigned char*>(*block)] = {bytes, device};
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* block) {
  const Call call(__func__);
  finish_all_streams();
  require(pinned.erase(static_cast<unsigned char*>(block)) == 1, "cudaFreeHost gets an allocation");
  std::free(block);
  return cudaSuccess;
}
