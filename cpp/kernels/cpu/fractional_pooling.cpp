// Graham's fractional pools. Equal seeds give the same cuts as in TensorFlow.

#include <numeric>

#include "device/kernel.h"
#include "kernels/cpu/pool_regions.h"
#include "kernels/random_state.h"

namespace tensorrill::core {
namespace {

using simd::PoolJob;

// Both cut `size` pixels into `count` spans, writing edges 1 to `count`, and return the blocks to skip.
uint64_t cut_at_random(RandomWords words, int64_t size, int64_t count, int64_t* edges) {
  int64_t* lengths = edges + 1;
  for (int64_t i = 0; i < count; ++i) lengths[i] = size / count + (i < size % count ? 1 : 0);
  for (int64_t i = 0; i + 1 < count; ++i) {
    std::swap(lengths[i], lengths[i + uniform_below(words, static_cast<uint32_t>(count - i))]);
  }
  std::partial_sum(lengths, lengths + count, lengths);
  return (count + 3) / 4;
}

uint64_t cut_evenly(RandomWords words, int64_t size, int64_t count, int64_t* edges) {
  const int64_t shortest = size / count;
  const double step = static_cast<double>(size) / static_cast<double>(count);
  // A later phase would make the first span too long or the last one too short.
  const double latest =
      std::min(static_cast<double>(shortest + 2) / step - 1,
               static_cast<double>(size + 1 - shortest) / step - static_cast<double>(count - 1));
  const double phase = uniform<double>(words) * latest;
  for (int64_t i = 1; i < count; ++i) {
    edges[i] = static_cast<int64_t>(std::ceil(step * (static_cast<double>(i) + phase))) - 1;
  }
  edges[count] = size;
  return 1;
}

PoolRegions::Axis axis_between(const Tensor& edges, int64_t size, bool overlapping) {
  PoolRegions::Axis axis = {size, std::vector<simd::Span>(edges.size() - 1)};
  const auto* edge = edges.data<int64_t>();
  for (simd::Span& span : axis.spans) {
    if (edge[0] < 0 || edge[0] >= edge[1] || edge[1] > size) {
      fail(Code::kInvalidArgument, "A pooling sequence must rise within [0, {}], but {} is followed by {}",
           size, edge[0], edge[1]);
    }
    span = {edge[0], std::min(edge[1] + (overlapping ? 1 : 0), size)};
    ++edge;
  }
  return axis;
}

PoolRegions regions_between(const Shape& input, const Tensor& rows, const Tensor& columns, bool overlapping) {
  return {input[0],
          input[3],
          {axis_between(rows, input[1], overlapping), {}, axis_between(columns, input[2], overlapping)}};
}

template <PoolJob kJob>
Step prepare_fractional_pool(PrepareContext& c) {
  const int64_t seed = c.attr<int64_t>("seed");
  const int64_t seed2 = c.attr<int64_t>("seed2");
  const bool deterministic = c.attr<bool>("deterministic");
  if (!deterministic && (seed != 0 || seed2 != 0)) {
    fail(Code::kInvalidArgument, "Both seed and seed2 should be 0 if deterministic is false.");
  }
  constexpr uint64_t kBlocksPerRun = uint64_t{1} << 32;
  const auto cut = c.attr<bool>("pseudo_random") ? cut_evenly : cut_at_random;
  const bool overlapping = c.attr<bool>("overlapping");
  RandomState* state = &c.state<RandomState>(seed, seed2);
  return dispatch<float, double>(pool_dtype(c), [&]<class T>() {
    return bind_pool<T>(c, {kJob, 0}, [=](const StepContext& s, const T* image, const T* values, T* out) {
      const Shape& input = s.input_tensor(0).shape();
      Philox philox = state->reserve(deterministic ? 0 : kBlocksPerRun);
      for (const int axis : {1, 2}) {
        auto* edges = s.output<int64_t>(axis);
        edges[0] = 0;
        philox =
            philox.skipped(cut(RandomWords(philox), input[axis], s.output_tensor(axis).size() - 1, edges));
      }
      if (input.size() == 0) return;
      regions_between(input, s.output_tensor(1), s.output_tensor(2), overlapping)
          .run(s, kJob, image, values, out);
    });
  });
}

template <PoolJob kJob>
Step prepare_fractional_pool_grad(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const int grad = c.num_inputs() - 3;
  const PoolRoles roles = {kJob, kJob == PoolJob::kSpread ? -1 : 0, grad};
  const bool overlapping = c.attr<bool>("overlapping");
  return dispatch<float, double>(pool_dtype(c), [&]<class T>() {
    return bind_pool<T>(c, roles, [=](const StepContext& s, const T* image, const T* values, T* out) {
      regions_between(s.output_tensor(0).shape(), s.input_tensor(grad + 1), s.input_tensor(grad + 2),
                      overlapping)
          .run(s, kJob, image, values, out);
    });
  });
}

}  // namespace

void add_fractional_pooling_kernels(KernelTable& table) {
  table.add("FractionalMaxPool", prepare_fractional_pool<PoolJob::kMax>);
  table.add("FractionalAvgPool", prepare_fractional_pool<PoolJob::kAverage>);
  table.add("FractionalMaxPoolGrad", prepare_fractional_pool_grad<PoolJob::kSendToFirstMax>);
  table.add("FractionalAvgPoolGrad", prepare_fractional_pool_grad<PoolJob::kSpread>);
}

}  // namespace tensorrill::core
