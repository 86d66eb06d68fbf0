// The library's entry, and each GPU's memory, stream and graphs.

#include <limits>

#include "kernels/cuda/context.h"

namespace tensorrill::core::cuda {
namespace {

constexpr int kMinMajorVersion = 8;

class FunctionRoutine final : public gpu::Routine {
 public:
  FunctionRoutine(std::function<void(Arrays)> launch, size_t workspace_bytes)
      : launch_(std::move(launch)), workspace_bytes_(workspace_bytes) {}

  void launch(std::span<void* const> arrays) const override { launch_(Arrays(arrays)); }
  size_t workspace_bytes() const override { return workspace_bytes_; }

 private:
  std::function<void(Arrays)> launch_;
  size_t workspace_bytes_;
};

class Backend final : public gpu::Backend {
 public:
  explicit Backend(int index) : index_(index) {
    activate();
    TENSORRILL_CHECK(cudaStreamCreateWithFlags, &context_.stream, cudaStreamNonBlocking);
  }

  void activate() override { TENSORRILL_CHECK(cudaSetDevice, index_); }

  size_t free_bytes() override {
    size_t free = 0;
    size_t total = 0;
    TENSORRILL_CHECK(cudaMemGetInfo, &free, &total);
    return free;
  }

  void* allocate(size_t bytes, bool pinned) override {
    void* block = nullptr;
    // Portable, so that another GPU may read it too.
    const cudaError_t status =
        pinned ? cudaHostAlloc(&block, bytes, cudaHostAllocPortable) : cudaMalloc(&block, bytes);
    if (status == cudaErrorMemoryAllocation) {
      cudaGetLastError();
      return nullptr;
    }
    check(status, pinned ? "cudaHostAlloc" : "cudaMalloc");
    return block;
  }

  void release(void* block, bool pinned) override {
    pinned ? TENSORRILL_CHECK(cudaFreeHost, block) : TENSORRILL_CHECK(cudaFree, block);
  }

  RoutinePointer make(const gpu::Description& description) override {
    return std::visit([&](const auto& work) { return make_routine(context_, work); }, description);
  }

  void copy(const void* from, void* to, size_t bytes) override {
    TENSORRILL_CHECK(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, context_.stream);
  }

  RoutinePointer capture(FunctionRef<void()> queue_work) override {
    const cudaStream_t stream = context_.stream;
    // In this mode, other threads remain free to allocate.
    TENSORRILL_CHECK(cudaStreamBeginCapture, stream, cudaStreamCaptureModeThreadLocal);
    std::exception_ptr failure;
    try {
      queue_work();
    } catch (...) {
      failure = std::current_exception();
    }
    cudaGraph_t captured = nullptr;
    check(cudaStreamEndCapture(stream, &captured), "cudaStreamEndCapture");
    const std::shared_ptr<CUgraph_st> graph(captured, cudaGraphDestroy);
    if (failure) std::rethrow_exception(failure);

    cudaGraphExec_t instance = nullptr;
    TENSORRILL_CHECK(cudaGraphInstantiate, &instance, graph.get(), 0);
    return routine_of([stream, owned = std::shared_ptr<CUgraphExec_st>(instance, cudaGraphExecDestroy)](
                          Arrays) { TENSORRILL_CHECK(cudaGraphLaunch, owned.get(), stream); });
  }

  void synchronize() override { TENSORRILL_CHECK(cudaStreamSynchronize, context_.stream); }

 private:
  int index_;
  Context context_;
};

class Library final : public gpu::Library {
 public:
  std::vector<gpu::Properties> list() override {
    int count = 0;
    TENSORRILL_CHECK(cudaGetDeviceCount, &count);
    std::vector<gpu::Properties> usable;
    for (int index = 0; index < count; ++index) {
      cudaDeviceProp found{};
      TENSORRILL_CHECK(cudaGetDeviceProperties, &found, index);
      if (found.major < kMinMajorVersion) continue;
      usable.push_back({index, found.name, found.totalGlobalMem, found.major, found.minor});
    }
    if (usable.empty()) fail(Code::kNotFound, "none has compute capability {}.0 or more", kMinMajorVersion);
    return usable;
  }

  std::unique_ptr<gpu::Backend> open(int index) override { return std::make_unique<Backend>(index); }
};

}  // namespace

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Else the next call that looks would report it again.
  fail(status == cudaErrorMemoryAllocation ? Code::kResourceExhausted : Code::kInternal, "{} failed: {}",
       call, cudaGetErrorString(status));
}

RoutinePointer routine_of(std::function<void(Arrays)> launch, size_t workspace_bytes) {
  return std::make_unique<FunctionRoutine>(std::move(launch), workspace_bytes);
}

int to_int(int64_t size) {
  if (size > std::numeric_limits<int>::max()) fail(Code::kUnimplemented, "{} needs more than 32 bits", size);
  return static_cast<int>(size);
}

}  // namespace tensorrill::core::cuda

tensorrill::core::gpu::Library* tensorrill_gpu_library(size_t interface_version) {
  static tensorrill::core::cuda::Library library;
  return interface_version == tensorrill::core::gpu::kInterfaceVersion ? &library : nullptr;
}
