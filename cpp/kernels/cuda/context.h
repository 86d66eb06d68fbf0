// What the routines of one GPU share.
#pragma once

#include <cuda_runtime.h>

#include <functional>
#include <memory>
#include <span>

#include "gpu/backend.h"

struct cublasContext;
struct cudnnContext;

namespace tensorrill::core::cuda {

// Fails, naming the call, unless it succeeded.
void check(cudaError_t status, const char* call);
#define TENSORRILL_CHECK(function, ...) check(function(__VA_ARGS__), #function)

// A GPU's context lasts as long as the process, so nothing here is ever destroyed.
struct Context {
  cudaStream_t stream = nullptr;
  // Made on first use, since each takes time and memory.
  cublasContext* cublas = nullptr;
  cudnnContext* cudnn = nullptr;
};

class Arrays {
 public:
  explicit Arrays(std::span<void* const> arrays) : arrays_(arrays) {}

  template <class T = void>
  T* get(size_t i) const {
    return static_cast<T*>(arrays_[i]);
  }
  template <class T = void>
  T* last() const {
    return get<T>(arrays_.size() - 1);
  }

 private:
  std::span<void* const> arrays_;
};

using RoutinePointer = std::unique_ptr<gpu::Routine>;

RoutinePointer routine_of(std::function<void(Arrays)> launch, size_t workspace_bytes = 0);

// Each fails with kUnimplemented if the sizes are beyond it.
RoutinePointer make_routine(Context& context, const gpu::Copy& copy);
RoutinePointer make_routine(Context& context, const gpu::Map& map);
RoutinePointer make_routine(Context& context, const gpu::Reduce& reduce);
RoutinePointer make_routine(Context& context, const gpu::Softmax& softmax);
RoutinePointer make_routine(Context& context, const gpu::MatMul& product);
RoutinePointer make_routine(Context& context, const gpu::Convolve& convolve);
RoutinePointer make_routine(Context& context, const gpu::Depthwise& depthwise);
RoutinePointer make_routine(Context& context, const gpu::Pool& pool);
RoutinePointer make_routine(Context& context, const gpu::BatchNorm& norm);
RoutinePointer make_routine(Context& context, const gpu::Gather& gather);
RoutinePointer make_routine(Context& context, const gpu::OneHot& one_hot);
RoutinePointer make_routine(Context& context, const gpu::Scatter& scatter);
RoutinePointer make_routine(Context& context, const gpu::Update& update);
RoutinePointer make_routine(Context& context, const gpu::Random& random);

// cuBLAS and cuDNN take sizes as `int`.
int to_int(int64_t size);

}  // namespace tensorrill::core::cuda
