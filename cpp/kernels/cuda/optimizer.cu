// Optimizer updates, by the CPU's rules. The scalars stay on the GPU, so a changing learning rate neither
// waits for the host nor changes a captured graph.

#include "kernels/cuda/routes.cuh"
#include "simd/update_routines.h"
#include "simd/update_rules.h"

namespace tensorrill::core::cuda {
namespace {

template <class Rule, class T>
struct Step {
  const T* scalars[simd::kMaxUpdateScalars] = {};
  T option = 0;  // Stands in for a scalar that is null.
  const T* gradient = nullptr;
  T* state[simd::kMaxUpdatedVariables] = {};

  __device__ void operator()(int64_t to, int64_t from) const {
    constexpr int kCount = sizeof(Rule) / sizeof(T);
    T values[kCount];
#pragma unroll
    for (int k = 0; k < kCount; ++k) values[k] = scalars[k] != nullptr ? *scalars[k] : option;
    update_rules::apply(update_rules::make_rule<Rule>(values), gradient[from], state[0], state[1], state[2],
                        state[3], to);
  }
  __device__ void operator()(int64_t i) const { (*this)(i, i); }
};

template <class Rule, class T>
void launch_update(cudaStream_t stream, const gpu::Update& update, Arrays arrays) {
  Step<Rule, T> step;
  size_t next = 0;
  for (int k = 0; k < update.scalars; ++k) step.scalars[k] = arrays.get<T>(next++);
  step.option = update.option;
  step.gradient = arrays.get<T>(next++);
  const gpu::Route* routes = update.is_sparse ? arrays.get<gpu::Route>(next++) : nullptr;
  for (int k = 0; k < update.variables; ++k) step.state[k] = arrays.get<T>(next++);
  if (update.is_sparse) return for_each_routed(stream, routes, update.count, update.width, step);
  for_each(stream, update.count * update.width, step);
}

template <class T>
RoutinePointer make_update(cudaStream_t stream, const gpu::Update& update) {
#define TENSORRILL_CASE(name) \
  if (update.rule == #name)   \
    return routine_of(std::bind_front(launch_update<update_rules::name<T>, T>, stream, update));
  TENSORRILL_UPDATE_RULES(TENSORRILL_CASE)
#undef TENSORRILL_CASE
  fail(Code::kUnimplemented, "There is no update rule {}", update.rule);
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::Update& update) {
  return dispatch<float, double>(update.dtype,
                                 [&]<class T>() { return make_update<T>(context.stream, update); });
}

}  // namespace tensorrill::core::cuda
