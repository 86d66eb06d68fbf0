#include <algorithm>
#include <cmath>

#include "device/kernel.h"
#include "ops/window.h"

namespace tensorrill {
namespace {

// A tensor as [rows, channels, plane]: NHWC has a plane of one element.
struct ChannelLayout {
  explicit ChannelLayout(const PrepareContext& c) {
    const Shape& shape = c.input_shape(0);
    const int axis = channels_first(c) ? 1 : 3;
    rows = shape.size(0, axis);
    channels = shape[axis];
    plane = shape.size(axis + 1, 4);
  }

  // Calls `visit(position, channel)` for each element of rows [begin, end), in loops that vectorise.
  template <class Visit>
  void for_each(int64_t begin, int64_t end, Visit visit) const {
    for (int64_t row = begin; row < end && channels * plane > 0; ++row) {
      if (plane == 1) {
        for (int64_t c = 0; c < channels; ++c) visit(row * channels + c, c);
        continue;
      }
      for (int64_t c = 0; c < channels; ++c) {
        for (int64_t i = 0; i < plane; ++i) visit((row * channels + c) * plane + i, c);
      }
    }
  }

  Cost cost_of(int64_t row_count) const { return {static_cast<double>(row_count * channels * plane)}; }

  int64_t rows;
  int64_t channels;
  int64_t plane;
};

// Writes (x - mean) / sqrt(variance + epsilon) * scale + offset. A null scale is one.
template <class T>
void normalize(const StepContext& s, const ChannelLayout& layout, const T* mean, const T* variance,
               const T* scale, const T* offset, float epsilon) {
  T* factor = s.scratch<T>();
  for (int64_t c = 0; c < layout.channels; ++c) {
    factor[c] = (scale == nullptr ? 1 : scale[c]) / std::sqrt(variance[c] + epsilon);
  }
  const T* x = s.input<T>(0);
  T* y = s.output<T>(0);
  s.parallel_for(layout.rows, layout.cost_of(1), [&](int64_t begin, int64_t end) {
    layout.for_each(begin, end,
                    [=](int64_t i, int64_t c) { y[i] = (x[i] - mean[c]) * factor[c] + offset[c]; });
  });
}

// Sums are taken over this many blocks of rows, whatever the number of threads.
constexpr int64_t kSumBlocks = 32;

// Sets `means[c]` to the mean of `term(position, c)`.
template <class Term>
void channel_means(const StepContext& s, const ChannelLayout& layout, Term term, float* means) {
  const int64_t block_rows = (layout.rows + kSumBlocks - 1) / kSumBlocks;
  auto* sums = s.scratch<double>();
  std::fill_n(sums, kSumBlocks * layout.channels, 0.0);
  s.parallel_for(kSumBlocks, layout.cost_of(block_rows), [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      layout.for_each(
          block * block_rows, std::min((block + 1) * block_rows, layout.rows),
          [=, sum = sums + block * layout.channels](int64_t i, int64_t c) { sum[c] += term(i, c); });
    }
  });
  for (int64_t c = 0; c < layout.channels; ++c) {
    double total = 0;
    for (int64_t block = 0; block < kSumBlocks; ++block) total += sums[block * layout.channels + c];
    means[c] = static_cast<float>(total / static_cast<double>(layout.rows * layout.plane));
  }
}

// Outputs 3 and 4 are the statistics that were used. Outputs 1 and 2 repeat them, but for Bessel's
// correction.
Step prepare_fused_batch_norm(PrepareContext& c) {
  const ChannelLayout layout(c);
  const bool training = c.attr<bool>("is_training");
  const auto samples = static_cast<float>(layout.rows * layout.plane);
  const float correction = training && samples > 1 ? samples / (samples - 1) : 1;
  c.request_scratch((training ? kSumBlocks : 1) * layout.channels * sizeof(double));
  return [=, epsilon = c.attr<float>("epsilon"), outputs = c.num_outputs()](const StepContext& s) {
    const float* x = s.input<float>(0);
    float* mean = s.output<float>(3);
    float* variance = s.output<float>(4);
    if (training) {
      channel_means(s, layout, [=](int64_t i, int64_t) { return x[i]; }, mean);
      channel_means(
          s, layout, [=](int64_t i, int64_t k) { return (x[i] - mean[k]) * (x[i] - mean[k]); }, variance);
    } else {
      std::copy_n(s.input<float>(3), layout.channels, mean);
      std::copy_n(s.input<float>(4), layout.channels, variance);
    }
    std::copy_n(mean, layout.channels, s.output<float>(1));
    std::transform(variance, variance + layout.channels, s.output<float>(2),
                   [=](float v) { return v * correction; });
    if (outputs == 6) *s.output<float>(5) = 0;
    normalize(s, layout, mean, variance, s.input<float>(1), s.input<float>(2), epsilon);
  };
}

Step prepare_global_normalization(PrepareContext& c) {
  const ChannelLayout layout(c);
  const bool scales = c.attr<bool>("scale_after_normalization");
  const float epsilon = c.attr<float>("variance_epsilon");
  c.request_scratch(layout.channels * sizeof(double));
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() -> Step {
    return [=](const StepContext& s) {
      normalize(s, layout, s.input<T>(1), s.input<T>(2), scales ? s.input<T>(4) : nullptr, s.input<T>(3),
                epsilon);
    };
  });
}

// The exponents that networks use need only square roots.
float power(float base, float exponent) {
  if (exponent == 0.5F) return std::sqrt(base);
  if (exponent == 0.75F) return std::sqrt(base * std::sqrt(base));
  return std::pow(base, exponent);
}

Step prepare_lrn(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const int64_t rows = c.input_shape(0).outer_size();
  const int64_t depth = c.input_shape(0).back();
  const int64_t radius = std::min(c.attr<int64_t>("depth_radius"), depth - 1);
  const float bias = c.attr<float>("bias");
  const float alpha = c.attr<float>("alpha");
  const float beta = c.attr<float>("beta");
  const Cost cost = Cost::per_item(static_cast<double>(depth * (radius + 12)));
  c.set_cost({cost.cycles * static_cast<double>(rows)});
  return [=](const StepContext& s) {
    s.parallel_for(rows, cost, [=, &s](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const float* x = s.input<float>(0) + row * depth;
        float* y = s.output<float>(0) + row * depth;
        std::fill_n(y, depth, 0.0F);
        for (int64_t shift = -radius; shift <= radius; ++shift) {
          const int64_t last = std::min(depth, depth - shift);
          for (int64_t i = std::max<int64_t>(-shift, 0); i < last; ++i) y[i] += x[i + shift] * x[i + shift];
        }
        for (int64_t i = 0; i < depth; ++i) y[i] = x[i] / power(bias + alpha * y[i], beta);
      }
    });
  };
}

}  // namespace

void add_normalization_kernels(KernelTable& table) {
  table.add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, widening<prepare_fused_batch_norm>);
  table.add("BatchNormWithGlobalNormalization", widening<prepare_global_normalization>);
  table.add("LRN", widening<prepare_lrn>);
}

}  // namespace tensorrill
