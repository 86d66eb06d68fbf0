// The two shapes that kernels take: a thread for each item, or a team of threads for each.
#pragma once

#include <algorithm>
#include <cub/block/block_reduce.cuh>
#include <cub/warp/warp_reduce.cuh>

#include "kernels/cuda/context.h"
#include "simd/blocks.h"

namespace tensorrill::core::cuda {

inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockThreads = 256;
// Enough to fill any GPU many times over. Kernels loop if they have more items, so no size overflows a grid.
#ifndef TENSORRILL_MAX_BLOCKS
#define TENSORRILL_MAX_BLOCKS 65535
#endif

template <class... Parameters, class... Arguments>
void launch_blocks(cudaStream_t stream, int64_t blocks, void (*kernel)(Parameters...),
                   const Arguments&... arguments) {
  cudaLaunchConfig_t config{};
  config.gridDim = dim3{static_cast<unsigned>(std::min<int64_t>(blocks, TENSORRILL_MAX_BLOCKS))};
  config.blockDim = dim3{kBlockThreads};
  config.stream = stream;
  TENSORRILL_CHECK(cudaLaunchKernelEx, &config, kernel, arguments...);
}

template <class Body>
__global__ void __launch_bounds__(kBlockThreads)
    for_each_kernel(int64_t count, const __grid_constant__ Body body) {
  const int64_t step = int64_t{gridDim.x} * kBlockThreads;
  for (int64_t i = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x; i < count; i += step) body(i);
}

// Calls `body(i)` on the GPU for each i below `count`, which is positive.
template <class Body>
void for_each(cudaStream_t stream, int64_t count, const Body& body) {
  launch_blocks(stream, simd::ceil_div(count, kBlockThreads), for_each_kernel<Body>, count, body);
}

// A warp or a whole block. All its threads must make the same calls.
class Team {
 public:
  __device__ explicit Team(int threads) : threads_(threads), lane_(static_cast<int>(threadIdx.x) % threads) {}

  __device__ bool is_leader() const { return lane_ == 0; }

  // The same i always goes to the same thread.
  template <class Visit>
  __device__ void for_each(int64_t count, const Visit& visit) const {
    for (int64_t i = lane_; i < count; i += threads_) visit(i);
  }

  // Combines `term(i)` for each i below `count`, in an order that depends only on that. Every thread gets the
  // result.
  template <class Value, class Combine, class Term>
  __device__ Value reduce(int64_t count, Value identity, Combine combine, const Term& term) const {
    using WarpReduce = cub::WarpReduce<Value>;
    using BlockReduce = cub::BlockReduce<Value, kBlockThreads>;
    __shared__ typename WarpReduce::TempStorage warp_storage[kBlockThreads / kWarpThreads];
    __shared__ typename BlockReduce::TempStorage block_storage;
    __shared__ Value results[kBlockThreads / kWarpThreads];

    Value value = identity;
    for (int64_t i = lane_; i < count; i += threads_) value = combine(value, term(i));
    const int team = static_cast<int>(threadIdx.x) / threads_;
    value = threads_ == kWarpThreads ? WarpReduce(warp_storage[team]).Reduce(value, combine)
                                     : BlockReduce(block_storage).Reduce(value, combine);
    if (is_leader()) results[team] = value;
    wait();
    value = results[team];
    wait();
    return value;
  }

 private:
  __device__ void wait() const {
    if (threads_ == kWarpThreads) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }

  int threads_;
  int lane_;
};

template <class Body>
__global__ void __launch_bounds__(kBlockThreads)
    for_each_team_kernel(int64_t count, int threads, const __grid_constant__ Body body) {
  const Team team(threads);
  const int teams = kBlockThreads / threads;
  const int64_t step = int64_t{gridDim.x} * teams;
  for (int64_t i = int64_t{blockIdx.x} * teams + threadIdx.x / threads; i < count; i += step) body(team, i);
}

// Calls `body(team, i)` for each i below `count`, with a team that suits items of `length` elements.
template <class Body>
void for_each_team(cudaStream_t stream, int64_t count, int64_t length, const Body& body) {
  constexpr int64_t kMaxWarpLength = 1024;
  const int threads = length <= kMaxWarpLength ? kWarpThreads : kBlockThreads;
  launch_blocks(stream, simd::ceil_div(count, kBlockThreads / threads), for_each_team_kernel<Body>, count,
                threads, body);
}

// Device code cannot name a functor that is a variable of the host, but it can make one of the same type.
#define TENSORRILL_FUNCTOR(name) std::remove_const_t<decltype(functors::name)>()

}  // namespace tensorrill::core::cuda
