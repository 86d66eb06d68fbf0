// A team takes each row. It reads the row three times, the last two from the cache.

#include <limits>

#include "kernels/cuda/reduction.cuh"
#include "kernels/functors.h"

namespace tensorrill::core::cuda {
namespace {

using Kind = gpu::Softmax::Kind;

struct Larger {
  template <class T>
  __device__ T operator()(T x, T y) const {
    return TENSORRILL_FUNCTOR(kMaximum)(x, y);
  }
};

template <class T>
class Normalizer {
 public:
  __device__ Normalizer(const Team& team, const T* logits, int64_t length) {
    const T top = team.reduce(length, -std::numeric_limits<T>::infinity(), Larger(),
                              [&](int64_t i) { return logits[i]; });
    top_ = top;
    sum_ = team.reduce(length, T{0}, Plus(), [&](int64_t i) { return std::exp(logits[i] - top); });
    log_sum_ = std::log(sum_);
  }

  __device__ T probability(T logit) const { return std::exp(logit - top_) / sum_; }
  __device__ T log_probability(T logit) const { return logit - top_ - log_sum_; }

 private:
  T top_;
  T sum_;
  T log_sum_;
};

template <class T>
void launch_softmax(cudaStream_t stream, gpu::Softmax softmax, Arrays arrays) {
  const int64_t length = softmax.length;
  const T* in = arrays.get<T>(0);
  T* out = arrays.get<T>(1);
  for_each_team(stream, softmax.rows, length, [=] __device__(const Team& team, int64_t row) {
    const T* logits = in + row * length;
    const Normalizer<T> normalizer(team, logits, length);
    team.for_each(length, [&](int64_t i) {
      out[row * length + i] = softmax.kind == Kind::kLog ? normalizer.log_probability(logits[i])
                                                         : normalizer.probability(logits[i]);
    });
  });
}

template <class T>
void launch_loss(cudaStream_t stream, gpu::Softmax softmax, Arrays arrays) {
  const int64_t length = softmax.length;
  const bool is_dense = softmax.kind == Kind::kDenseLoss;
  const T* in = arrays.get<T>(0);
  const T* labels = arrays.get<T>(1);
  const int64_t* classes = arrays.get<int64_t>(1);
  T* losses = arrays.get<T>(2);
  T* gradient = arrays.get<T>(3);
  for_each_team(stream, softmax.rows, length, [=] __device__(const Team& team, int64_t row) {
    const T* logits = in + row * length;
    const Normalizer<T> normalizer(team, logits, length);
    const T loss = team.reduce(length, T{0}, Plus(), [&](int64_t i) {
      const T label = is_dense ? labels[row * length + i] : i == classes[row] ? T{1} : T{0};
      gradient[row * length + i] = normalizer.probability(logits[i]) - label;
      return is_dense || label != 0 ? -label * normalizer.log_probability(logits[i]) : T{0};
    });
    if (team.is_leader()) losses[row] = loss;
  });
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::Softmax& softmax) {
  const bool is_loss = softmax.kind == Kind::kDenseLoss || softmax.kind == Kind::kSparseLoss;
  return dispatch<float, double>(softmax.dtype, [&]<class T>() {
    return routine_of(std::bind_front(is_loss ? launch_loss<T> : launch_softmax<T>, context.stream, softmax));
  });
}

}  // namespace tensorrill::core::cuda
