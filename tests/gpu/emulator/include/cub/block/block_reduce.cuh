#pragma once

#include <cub/warp/warp_reduce.cuh>

namespace cub {

template <class T, int kThreads>
using BlockReduce = TeamReduce<T, kThreads, __syncthreads>;

}  // namespace cub
