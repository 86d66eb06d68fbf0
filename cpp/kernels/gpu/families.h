#pragma once

#include "device/kernel.h"

// One function per family of kernels, each in the file of that name. `gpu_kernels` calls them all.
// Only it includes this list, so that a new family recompiles no other.
namespace tensorrill::core {

void add_gpu_passing_kernels(KernelTable& table);
void add_gpu_math_kernels(KernelTable& table);
void add_gpu_reduction_kernels(KernelTable& table);
void add_gpu_softmax_kernels(KernelTable& table);
void add_gpu_matmul_kernels(KernelTable& table);
void add_gpu_convolution_kernels(KernelTable& table);
void add_gpu_pooling_kernels(KernelTable& table);
void add_gpu_normalization_kernels(KernelTable& table);
void add_gpu_indexing_kernels(KernelTable& table);
void add_gpu_state_kernels(KernelTable& table);
void add_gpu_optimizer_kernels(KernelTable& table);
void add_gpu_random_kernels(KernelTable& table);

}  // namespace tensorrill::core
