// Matrix products by cuBLAS, at full precision: it uses TF32 only if asked to.

#include <cublas_v2.h>

#include <algorithm>

#include "kernels/cuda/context.h"

namespace tensorrill::core::cuda {
namespace {

// What NVIDIA recommends for its largest GPUs. With a workspace given, cuBLAS allocates nothing under
// capture.
constexpr size_t kWorkspaceBytes = size_t{32} << 20;
// Some of cuBLAS's kernels count products along a grid's third axis, which ends here.
constexpr int64_t kMaxBatch = 65535;

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? Code::kResourceExhausted : Code::kInternal, "{} failed: {}",
       call, cublasGetStatusString(status));
}
using cuda::check;

cublasHandle_t handle_of(Context& context) {
  if (context.cublas != nullptr) return context.cublas;
  cublasHandle_t created = nullptr;
  TENSORRILL_CHECK(cublasCreate, &created);
  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> handle(created, cublasDestroy);
  TENSORRILL_CHECK(cublasSetStream, created, context.stream);
  void* workspace = nullptr;
  TENSORRILL_CHECK(cudaMalloc, &workspace, kWorkspaceBytes);
  TENSORRILL_CHECK(cublasSetWorkspace, created, workspace, kWorkspaceBytes);  // Setting a stream undoes this.
  return context.cublas = handle.release();
}

// A row-major factor, as cuBLAS sees it.
struct Factor {
  Factor(gpu::MatMul::Factor factor, int64_t rows, int64_t columns)
      : operation(factor.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N),
        leading(to_int(factor.is_transposed ? rows : columns)),
        stride(factor.is_shared ? 0 : rows * columns) {}

  cublasOperation_t operation;
  int leading;
  int64_t stride;
};

// cuBLAS is column-major, so it is asked for the product's transpose: right' * left'.
template <class T>
RoutinePointer multiply(cublasHandle_t handle, const gpu::MatMul& product) {
  const int rows = to_int(product.rows);
  const int columns = to_int(product.columns);
  const int depth = to_int(product.depth);
  const Factor left(product.left, rows, depth);
  const Factor right(product.right, depth, columns);
  const int64_t stride = product.rows * product.columns;
  const cudaDataType type = sizeof(T) == 4 ? CUDA_R_32F : CUDA_R_64F;
  const cublasComputeType_t precision = sizeof(T) == 4 ? CUBLAS_COMPUTE_32F : CUBLAS_COMPUTE_64F;

  return routine_of([=, count = product.count](Arrays arrays) {
    const T one = 1;
    const T zero = 0;
    const T* a = arrays.get<T>(0);
    const T* b = arrays.get<T>(1);
    T* out = arrays.get<T>(2);
    if (count == 1) {
      return TENSORRILL_CHECK(cublasGemmEx, handle, right.operation, left.operation, columns, rows, depth,
                              &one, b, type, right.leading, a, type, left.leading, &zero, out, type, columns,
                              precision, CUBLAS_GEMM_DEFAULT);
    }
    for (int64_t first = 0; first < count; first += kMaxBatch) {
      TENSORRILL_CHECK(cublasGemmStridedBatchedEx, handle, right.operation, left.operation, columns, rows,
                       depth, &one, b + first * right.stride, type, right.leading, right.stride,
                       a + first * left.stride, type, left.leading, left.stride, &zero, out + first * stride,
                       type, columns, stride, to_int(std::min(kMaxBatch, count - first)), precision,
                       CUBLAS_GEMM_DEFAULT);
    }
  });
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::MatMul& product) {
  return dispatch<float, double>(product.dtype,
                                 [&]<class T>() { return multiply<T>(handle_of(context), product); });
}

}  // namespace tensorrill::core::cuda
