#include "kernels/gpu/kernels.h"

#include "kernels/gpu/families.h"
#include "kernels/gpu/launcher.h"
#include "kernels/transfer.h"

namespace tensorrill::core {

const KernelTable& gpu_kernels() {
  // Never destroyed: other threads may still be running when the process exits.
  static const KernelTable* const kernels = [] {
    auto* table = new KernelTable(has_gpu_dtypes, prepare_on_host);
    add_transfer_kernels(*table);
    add_gpu_passing_kernels(*table);
    add_gpu_math_kernels(*table);
    add_gpu_reduction_kernels(*table);
    add_gpu_softmax_kernels(*table);
    add_gpu_matmul_kernels(*table);
    add_gpu_convolution_kernels(*table);
    add_gpu_pooling_kernels(*table);
    add_gpu_normalization_kernels(*table);
    add_gpu_indexing_kernels(*table);
    add_gpu_state_kernels(*table);
    add_gpu_optimizer_kernels(*table);
    add_gpu_random_kernels(*table);
    return table;
  }();
  return *kernels;
}

}  // namespace tensorrill::core
