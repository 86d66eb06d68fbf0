// The CPU's random numbers: a thread draws each group from the same place in the stream.

#include "kernels/cuda/launch.cuh"
#include "kernels/philox.h"

namespace tensorrill::core::cuda {
namespace {

using Kind = gpu::Random::Kind;

template <class T>
void launch_random(cudaStream_t stream, const gpu::Random& random, Arrays arrays) {
  const Philox* start = arrays.get<Philox>(0);
  T* out = arrays.get<T>(1);
  for_each(stream, simd::ceil_div(random.count, kGroupSize<T>), [=] __device__(int64_t group) {
    const bool is_truncated = random.kind == Kind::kTruncatedNormal;
    const Philox philox = start->skipped(group * (is_truncated ? kBlocksPerTruncatedGroup<T> : 1));
    T values[kGroupSize<T>];
    if (random.kind == Kind::kUniform) {
      draw_uniforms(philox, values);
    } else {
      draw_normals(philox, is_truncated, values);
    }
    for (int64_t k = 0; k < kGroupSize<T>; ++k) {
      if (group * kGroupSize<T> + k < random.count) out[group * kGroupSize<T> + k] = values[k];
    }
  });
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::Random& random) {
  return dispatch<float, double>(random.dtype, [&]<class T>() {
    return routine_of(std::bind_front(launch_random<T>, context.stream, random));
  });
}

}  // namespace tensorrill::core::cuda
