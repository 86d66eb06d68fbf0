#include "device/gpu.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/thread_pool.h"

namespace tensorrill::core {
namespace {

// The share of the free memory that stays with the driver, for kernels that it loads later and for graphs.
constexpr double kDriverShare = 0.05;
constexpr size_t kMinDriverBytes = size_t{300} << 20;

size_t whole_blocks(double bytes) {
  return static_cast<size_t>(bytes) / CachingAllocator::kBlockAlignment * CachingAllocator::kBlockAlignment;
}

size_t limit_for(const GpuMemoryOptions& options, size_t total_bytes, size_t free_bytes) {
  if (options.fraction > 0) return whole_blocks(options.fraction * static_cast<double>(total_bytes));
  const auto available = static_cast<double>(free_bytes);
  return whole_blocks(available -
                      std::min(std::max<double>(kDriverShare * available, kMinDriverBytes), available / 2));
}

bool asks_for_cuda_malloc() {
  const char* name = std::getenv("TF_GPU_ALLOCATOR");
  return name != nullptr && std::string_view(name) == "cuda_malloc";
}

}  // namespace

Gpu::Gpu(gpu::Library& library, gpu::Properties properties)
    : library_(library), properties_(std::move(properties)), is_uncached_(asks_for_cuda_malloc()) {}

void* Gpu::Uncached::allocate(size_t bytes) {
  const std::lock_guard lock(gpu_.mutex_);
  return gpu_.backend().allocate(std::max<size_t>(bytes, 1), /*pinned=*/false);
}

void Gpu::Uncached::deallocate(void* block, size_t /*bytes*/) {
  try {
    gpu_.source(/*pinned=*/false).release(block, 0);
  } catch (const Error&) {
    ++gpu_.losses_;  // A destructor cannot report it, but the run will.
  }
}

void Gpu::configure(const GpuMemoryOptions& options) {
  const std::lock_guard lock(mutex_);
  if (limit_ == 0 && (options.fraction > 0 || options.allow_growth)) options_ = options;
}

size_t Gpu::memory_limit() {
  const std::lock_guard lock(mutex_);
  return limit_ > 0 ? limit_ : limit_for(options_, properties_.total_bytes, properties_.total_bytes);
}

gpu::Backend& Gpu::backend() {
  if (generation_ != fork_generation()) {
    fail(Code::kFailedPrecondition,
         "A GPU cannot be used after fork. Make a new session, which uses the CPU.");
  }
  if (!backend_) backend_ = library_.open(properties_.index);
  backend_->activate();
  return *backend_;
}

CachingAllocator::Source Gpu::source(bool pinned) {
  return {.acquire =
              [=, this](size_t needed, size_t& wanted) {
                const std::lock_guard lock(mutex_);
                return pinned ? backend().allocate(wanted, /*pinned=*/true) : acquire(needed, wanted);
              },
          .release =
              [=, this](void* region, size_t bytes) {
                const std::lock_guard lock(mutex_);
                drain();
                queue_.forget_graphs();
                backend().release(region, pinned);
                if (!pinned) claimed_ -= bytes;
              }};
}

void* Gpu::acquire(size_t needed, size_t& wanted) {
  if (limit_ == 0) limit_ = limit_for(options_, properties_.total_bytes, backend().free_bytes());
  const size_t room = limit_ - claimed_;
  if (needed > room) return nullptr;
  wanted = options_.allow_growth ? std::min(wanted, room) : room;
  // Other processes may hold some of it.
  for (;; wanted = std::max(needed, whole_blocks(0.9 * static_cast<double>(wanted)))) {
    if (void* region = backend().allocate(wanted, /*pinned=*/false)) {
      claimed_ += wanted;
      return region;
    }
    if (wanted == needed) return nullptr;
  }
}

std::shared_ptr<const NamedRoutine> Gpu::prepare(const gpu::Description& description, std::string label) {
  const std::lock_guard lock(mutex_);
  return std::make_shared<const NamedRoutine>(NamedRoutine{backend().make(description), std::move(label)});
}

void Gpu::enqueue(Command command) {
  is_busy_ = true;
  if (queue_.push(std::move(command))) submit_locked();
}

void Gpu::submit_locked() {
  try {
    queue_.submit(backend());
  } catch (const Error&) {
    ++losses_;
    throw;
  }
}

void Gpu::push(Command command) {
  const std::lock_guard lock(mutex_);
  enqueue(std::move(command));
}

void Gpu::copy(const void* from, void* to, size_t bytes) {
  if (bytes > 0) push({nullptr, {const_cast<void*>(from), to}, bytes});
}

void Gpu::upload(const void* host, void* device, size_t bytes, int threads) {
  if (bytes == 0) return;
  Tensor staging(DType::kUInt8, {static_cast<int64_t>(bytes)}, pinned_);
  parallel_for(threads, staging.size(), Cost::per_item(0.125), [&](int64_t begin, int64_t end) {
    std::memcpy(staging.data() + begin, static_cast<const std::byte*>(host) + begin, end - begin);
  });
  const std::lock_guard lock(mutex_);
  staged_.push_back(staging);
  enqueue({nullptr, {staging.data(), device}, bytes});
}

Tensor Gpu::upload(const Tensor& host) {
  Tensor device(host.dtype(), host.shape(), allocator());
  upload(host.data(), device.data(), host.bytes());
  submit();  // The copy may be kept for long, so a later failure must not drop it.
  return device;
}

Tensor Gpu::start_download(const Tensor& device) {
  Tensor staging(device.dtype(), device.shape(), pinned_);
  if (device.size() == 0) return staging;
  const std::lock_guard lock(mutex_);
  staged_.push_back(staging);
  enqueue({nullptr, {const_cast<std::byte*>(device.data()), staging.data()}, device.bytes()});
  return staging;
}

Tensor Gpu::download(const Tensor& device) {
  const Tensor staging = start_download(device);
  synchronize();
  return staging.clone();
}

void Gpu::submit() {
  const std::lock_guard lock(mutex_);
  if (is_busy_) submit_locked();
}

void Gpu::synchronize() {
  const std::lock_guard lock(mutex_);
  drain();
}

void Gpu::drain() {
  if (!is_busy_) return;
  submit_locked();
  backend().synchronize();
  is_busy_ = false;
  staged_.clear();
}

}  // namespace tensorrill::core
