#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/tensor.h"
#include "device/caching_allocator.h"
#include "device/command_queue.h"

namespace tensorrill::core {

// What TensorFlow's `GPUOptions` say about memory.
struct GpuMemoryOptions {
  double fraction = 0;  // Of the GPU's memory. 0 means nearly all that is free.
  bool allow_growth = false;
};

// One GPU, shared by all sessions and threads of the process. Its work happens later, in the order in which
// it was asked for. So a block may be freed, and used again, while work on it is still queued.
class Gpu {
 public:
  Gpu(gpu::Library& library, gpu::Properties properties);

  const gpu::Properties& properties() const { return properties_; }
  // Takes effect unless memory has been claimed already. The defaults do not undo another session's choice.
  void configure(const GpuMemoryOptions& options);
  size_t memory_limit();

  Allocator& allocator() { return is_uncached_ ? static_cast<Allocator&>(uncached_) : memory_; }
  // With TF_GPU_ALLOCATOR=cuda_malloc each tensor is an allocation of CUDA's, so that checkers see its
  // bounds.
  bool is_uncached() const { return is_uncached_; }
  std::shared_ptr<const NamedRoutine> prepare(const gpu::Description& description, std::string label);

  void push(Command command);
  void copy(const void* from, void* to, size_t bytes);
  // The host's memory is read at once.
  void upload(const void* host, void* device, size_t bytes, int threads = 1);
  Tensor upload(const Tensor& host);
  // A copy in pinned memory, to be read after `synchronize`.
  Tensor start_download(const Tensor& device);
  Tensor download(const Tensor& device);

  // Lets the GPU start on what is queued.
  void submit();
  // Waits for all of it.
  void synchronize();
  // How often queued work was dropped after a failure. That work may belong to any run.
  uint64_t losses() const { return losses_; }

 private:
  class Uncached final : public Allocator {
   public:
    explicit Uncached(Gpu& gpu) : gpu_(gpu) {}
    void* allocate(size_t bytes) override;
    void deallocate(void* block, size_t bytes) override;

   private:
    Gpu& gpu_;
  };

  // These need the lock.
  gpu::Backend& backend();
  void submit_locked();
  void drain();
  void* acquire(size_t needed, size_t& wanted);
  void enqueue(Command command);

  CachingAllocator::Source source(bool pinned);

  gpu::Library& library_;
  const gpu::Properties properties_;
  const uint32_t generation_ = fork_generation();
  const bool is_uncached_;
  std::atomic<uint64_t> losses_ = 0;
  Uncached uncached_{*this};
  CachingAllocator memory_{source(/*pinned=*/false)};
  CachingAllocator pinned_{source(/*pinned=*/true)};

  Mutex mutex_;  // Guards the rest.
  std::unique_ptr<gpu::Backend> backend_;
  GpuMemoryOptions options_;
  size_t limit_ = 0;  // Set when memory is first claimed.
  size_t claimed_ = 0;
  CommandQueue queue_;
  std::vector<Tensor> staged_;  // Pinned memory that queued copies use.
  bool is_busy_ = false;
};

}  // namespace tensorrill::core
