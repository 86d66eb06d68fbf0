// Column-major products, as cuBLAS's documentation defines them.

#include <cublas_v2.h>

#include "machine.h"

using namespace emulator;

struct cublasContext {
  cudaStream_t stream = nullptr;
  void* workspace = nullptr;
};

namespace {

// A stack of matrices of `rows` by `columns` once the operation is applied.
template <class T>
struct Matrices {
  T* data;
  cublasOperation_t operation;
  long long leading;
  long long stride;

  T& at(int matrix, int row, int column) const {
    return data[matrix * stride +
                (operation == CUBLAS_OP_N ? row + column * leading : column + row * leading)];
  }

  void check(int count, int rows, int columns) const {
    require(leading >= (operation == CUBLAS_OP_N ? rows : columns), "a leading dimension spans a column");
    const size_t elements = &at(count - 1, rows - 1, columns - 1) + 1 - data;
    require(is_on_current_device(data, elements * sizeof(T)), "matrices are in device memory");
  }
};

}  // namespace

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "emulated failure"; }

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  const Call call(__func__);
  require(!is_capturing(), "no handle is made under capture");
  if (call.fails()) return CUBLAS_STATUS_ALLOC_FAILED;
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  *handle = {stream, nullptr};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void* workspace, size_t /*bytes*/) {
  handle->workspace = workspace;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
                            int n, int k, const void* alpha, const void* a, cudaDataType a_type, int lda,
                            const void* b, cudaDataType b_type, int ldb, const void* beta, void* c,
                            cudaDataType c_type, int ldc, cublasComputeType_t precision,
                            cublasGemmAlgo_t algorithm) {
  const Call call(__func__);
  if (call.fails()) return CUBLAS_STATUS_EXECUTION_FAILED;
  return cublasGemmStridedBatchedEx(handle, transa, transb, m, n, k, alpha, a, a_type, lda, 0, b, b_type, ldb,
                                    0, beta, c, c_type, ldc, 0, 1, precision, algorithm);
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k, const void* alpha,
                                          const void* a, cudaDataType a_type, int lda, long long a_stride,
                                          const void* b, cudaDataType b_type, int ldb, long long b_stride,
                                          const void* beta, void* c, cudaDataType c_type, int ldc,
                                          long long c_stride, int count, cublasComputeType_t precision,
                                          cublasGemmAlgo_t /*algorithm*/) {
  const Call call(__func__);
  const bool is_float = c_type == CUDA_R_32F;
  require(a_type == c_type && b_type == c_type && is_float == (precision == CUBLAS_COMPUTE_32F),
          "types agree");
  require(m > 0 && n > 0 && k > 0 && count > 0 && count <= 65535, "sizes are in range");
  require(handle->workspace != nullptr, "cuBLAS has a workspace, so that it need not allocate under capture");
  const auto multiply = [&]<class T>(T) {
    const Matrices<const T> left = {static_cast<const T*>(a), transa, lda, a_stride};
    const Matrices<const T> right = {static_cast<const T*>(b), transb, ldb, b_stride};
    const Matrices<T> result = {static_cast<T*>(c), CUBLAS_OP_N, ldc, c_stride};
    left.check(count, m, k);
    right.check(count, k, n);
    result.check(count, m, n);
    require(*static_cast<const T*>(alpha) == 1 && *static_cast<const T*>(beta) == 0, "alpha is 1 and beta 0");
    enqueue(handle->stream, [=] {
      for (int matrix = 0; matrix < count; ++matrix) {
        for (int j = 0; j < n; ++j) {
          for (int i = 0; i < m; ++i) {
            double sum = 0;
            for (int l = 0; l < k; ++l) sum += double{left.at(matrix, i, l)} * right.at(matrix, l, j);
            result.at(matrix, i, j) = static_cast<T>(sum);
          }
        }
      }
    });
  };
  is_float ? multiply(0.0F) : multiply(0.0);
  return CUBLAS_STATUS_SUCCESS;
}
