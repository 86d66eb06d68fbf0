#pragma once

#include <cuda_runtime.h>

#include <cstring>

namespace cub {

template <class T, int kThreads, void (*kWait)()>
class TeamReduce {
 public:
  struct TempStorage {
    T values[kThreads];
  };

  explicit TeamReduce(TempStorage& storage) : values_(storage.values) {}

  // As in CUB, only the first thread gets the result, and the storage is busy until the next barrier.
  template <class Combine>
  T Reduce(T value, Combine combine) {
    const unsigned lane = threadIdx.x % kThreads;
    values_[lane] = value;
    kWait();
    std::memset(&value, 0xFF, sizeof value);
    if (lane != 0) return value;
    for (int step = 1; step < kThreads; step *= 2) {
      for (int i = 0; i < kThreads; i += 2 * step) values_[i] = combine(values_[i], values_[i + step]);
    }
    return values_[0];
  }

 private:
  T* values_;
};

template <class T>
using WarpReduce = TeamReduce<T, 32, __syncwarp>;

}  // namespace cub
