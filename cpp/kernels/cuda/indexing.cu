// Kernels that go by indices, which the host has checked.

#include "kernels/cuda/routes.cuh"

namespace tensorrill::core::cuda {
namespace {

template <class T>
void launch_gather(cudaStream_t stream, const gpu::Gather& gather, Arrays arrays) {
  const Divisor width(gather.width);
  const Divisor picks(gather.picks);
  const Divisor tables(gather.tables);
  const T* in = arrays.get<T>(0);
  const int64_t* indices = arrays.get<int64_t>(1);
  T* out = arrays.get<T>(2);
  for_each(stream, gather.entries * gather.tables * gather.picks * gather.width, [=] __device__(int64_t i) {
    int64_t table = i;
    const int64_t column = width.peel(table);
    const int64_t pick = picks.peel(table);
    const int64_t row = indices[tables.quotient(table) * gather.picks + pick];
    out[i] = in[(table * gather.limit + row) * gather.width + column];
  });
}

template <class T>
void launch_one_hot(cudaStream_t stream, const gpu::OneHot& one_hot, Arrays arrays) {
  const Divisor inner(one_hot.inner);
  const Divisor depth(one_hot.depth);
  const int64_t* indices = arrays.get<int64_t>(0);
  const T* on = arrays.get<T>(1);
  const T* off = arrays.get<T>(2);
  T* out = arrays.get<T>(3);
  for_each(stream, one_hot.outer * one_hot.depth * one_hot.inner, [=] __device__(int64_t i) {
    int64_t outer = i;
    const int64_t column = inner.peel(outer);
    const int64_t level = depth.peel(outer);
    out[i] = indices[outer * one_hot.inner + column] == level ? *on : *off;
  });
}

template <class T>
__device__ T combined(gpu::Scatter::Kind kind, T old, T update) {
  using Kind = gpu::Scatter::Kind;
  switch (kind) {
    case Kind::kAdd: return old + update;
    case Kind::kSub: return old - update;
    case Kind::kMul: return old * update;
    case Kind::kDiv: return old / update;
    case Kind::kMin: return update < old ? update : old;
    case Kind::kMax: return update > old ? update : old;
    default: return update;
  }
}

template <class T>
void launch_scatter(cudaStream_t stream, const gpu::Scatter& scatter, Arrays arrays) {
  const T* updates = arrays.get<T>(1);
  T* table = arrays.get<T>(2);
  for_each_routed(stream, arrays.get<gpu::Route>(0), scatter.count, scatter.width,
                  [=] __device__(int64_t to, int64_t from) {
                    table[to] = combined(scatter.kind, table[to], updates[from]);
                  });
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::Gather& gather) {
  return dispatch<float, double, bool>(gather.dtype, [&]<class T>() {
    return routine_of(std::bind_front(launch_gather<T>, context.stream, gather));
  });
}

RoutinePointer make_routine(Context& context, const gpu::OneHot& one_hot) {
  return dispatch<float, double, bool>(one_hot.dtype, [&]<class T>() {
    return routine_of(std::bind_front(launch_one_hot<T>, context.stream, one_hot));
  });
}

RoutinePointer make_routine(Context& context, const gpu::Scatter& scatter) {
  return dispatch<float, double>(scatter.dtype, [&]<class T>() {
    return routine_of(std::bind_front(launch_scatter<T>, context.stream, scatter));
  });
}

}  // namespace tensorrill::core::cuda
