// GPUs emulated on the host, so that the CUDA library's own sources are tested without one.
//
// They are stricter than real ones. Queued work waits until its stream is synchronized, and only then can a
// GPU's memory be touched at all. New memory holds NaNs, and a write just outside an allocation is noticed.
// Breaking a rule of CUDA, cuBLAS or cuDNN aborts the process with a message.
#pragma once

#include <cuda_runtime.h>

#include <mutex>
#include <string_view>

namespace emulator {

void require(bool condition, std::string_view rule);

// Held during each call of the emulated libraries. It counts the call, and says whether a test wants it to
// fail.
class Call {
 public:
  explicit Call(const char* function);
  bool fails() const { return fails_; }

 private:
  std::lock_guard<std::recursive_mutex> lock_;
  bool fails_;
};

int current_device();
bool is_capturing();
void enqueue(cudaStream_t stream, std::function<void()> work);
void finish_all_streams();

// Whether the range lies within one allocation.
bool is_on_current_device(const void* start, size_t bytes);
bool is_pinned(const void* start, size_t bytes);
void set_device_memory_accessible(bool accessible);

}  // namespace emulator
