#pragma once

#include "kernels/cuda/indexer.cuh"
#include "kernels/cuda/launch.cuh"

namespace tensorrill::core::cuda {

// Calls `visit(table offset, update offset)` for each element of each route. The thread of a row's first
// route follows the row's other routes too.
template <class Visit>
void for_each_routed(cudaStream_t stream, const gpu::Route* routes, int64_t count, int64_t width,
                     Visit visit) {
  const Divisor columns(width);
  for_each(stream, count * width, [=] __device__(int64_t n) {
    const int64_t column = columns.peel(n);
    const int64_t row = routes[n].to;
    if (row < 0 || (n > 0 && routes[n - 1].to == row)) return;
    for (; n < count && routes[n].to == row; ++n)
      visit(row * width + column, routes[n].from * width + column);
  });
}

}  // namespace tensorrill::core::cuda
