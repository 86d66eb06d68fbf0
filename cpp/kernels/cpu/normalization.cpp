#include <algorithm>
#include <cmath>

#include "device/kernel.h"
#include "ops/window.h"
#include "simd/blocks.h"
#include "simd/normalization_routines.h"

namespace tensorrill::core {
namespace {

// Input 0 as [rows, channels, plane], cut into blocks that do not depend on the number of threads: bands of
// rows if the channels are interleaved, and otherwise single channels.
class Channels {
 public:
  // Per-channel values in a step's scratch memory.
  struct Room {
    double* sums;
    double* products;
    float* center;
    float* slope;
    float* offset;
    float* gain;
  };

  explicit Channels(PrepareContext& c) {
    constexpr int64_t kMostBands = 32;
    constexpr int64_t kLeastBandSize = 16384;
    constexpr int64_t kLeastBandRows = 64;
    const Shape& shape = c.input_shape(0);
    const int axis = channels_first(c) ? 1 : 3;
    rows_ = shape.size(0, axis);
    count_ = shape[axis];
    plane_ = shape.size(axis + 1, 4);
    const int64_t wanted = std::min(shape.size() / kLeastBandSize, rows_ / kLeastBandRows);
    bands_ = plane_ == 1 ? std::clamp<int64_t>(wanted, 1, kMostBands) : 1;
    stride_ = simd::round_up(count_, 16);  // Whole cache lines, so that threads share none.
    c.request_scratch(multiply_dims(stride_, (2 * bands_ + 2) * static_cast<int64_t>(sizeof(double))));
  }

  int64_t count() const { return count_; }
  // The elements of one channel.
  int64_t samples() const { return rows_ * plane_; }

  Room room(const StepContext& s) const {
    auto* sums = s.scratch<double>();
    auto* floats = reinterpret_cast<float*>(sums + 2 * bands_ * stride_);
    return {sums, sums + stride_, floats, floats + stride_, floats + 2 * stride_, floats + 3 * stride_};
  }

  // Sets the room's center to the mean of a few scattered samples. Deviations from it cancel so little that
  // one pass gives both the mean and the variance.
  void estimate_means(const StepContext& s, const float* x) const {
    constexpr int64_t kMostSamples = 16;
    const Room r = room(s);
    const int64_t taken = std::min(samples(), kMostSamples);
    std::fill_n(r.sums, count_, 0.0);
    for (int64_t i = 0; i < taken; ++i) {
      const int64_t sample = i * (samples() - 1) / std::max<int64_t>(taken - 1, 1);
      const float* first = x + sample / plane_ * count_ * plane_ + sample % plane_;
      for (int64_t c = 0; c < count_; ++c) r.sums[c] += first[c * plane_];
    }
    for (int64_t c = 0; c < count_; ++c)
      r.center[c] = static_cast<float>(r.sums[c] / static_cast<double>(taken));
  }

  // Sets the room's sums and products, which `simd::ChannelSums` describes.
  void sum(const StepContext& s, const float* x, const float* dy, const float* center) const {
    const Room r = room(s);
    std::fill_n(r.sums, 2 * bands_ * stride_, 0.0);
    for_each_block(s, [&](const simd::ChannelBlock& block, int64_t band) {
      const int64_t offset = 2 * band * stride_;
      simd::normalization_routines().channel_sums(block,
                                                  {x, dy, center, r.sums + offset, r.products + offset});
    });
    for (int64_t band = 1; band < bands_; ++band) {
      for (int64_t i = 0; i < 2 * stride_; ++i) r.sums[i] += r.sums[2 * band * stride_ + i];
    }
  }

  void apply(const StepContext& s, const simd::ChannelAffine& pass) const {
    for_each_block(s, [&](const simd::ChannelBlock& block, int64_t) {
      simd::normalization_routines().channel_affine(block, pass);
    });
  }

 private:
  void for_each_block(const StepContext& s,
                      FunctionRef<void(const simd::ChannelBlock&, int64_t)> visit) const {
    if (samples() == 0 || count_ == 0) return;
    const int64_t blocks = plane_ == 1 ? bands_ : count_;
    const Cost cost = {0.5 * static_cast<double>(samples() * count_) / static_cast<double>(blocks)};
    s.parallel_for(blocks, cost, [&](int64_t begin, int64_t end) {
      if (plane_ != 1) return visit({count_, plane_, 0, rows_, begin, end}, 0);
      for (int64_t i = begin; i < end; ++i) {
        visit({count_, 1, i * rows_ / bands_, (i + 1) * rows_ / bands_, 0, count_}, i);
      }
    });
  }

  int64_t rows_;
  int64_t count_;
  int64_t plane_;
  int64_t bands_;
  int64_t stride_;
};

// Outputs 3 and 4 are the statistics that were used. Outputs 1 and 2 repeat them, but for Bessel's
// correction.
Step prepare_fused_batch_norm(PrepareContext& c) {
  const Channels channels(c);
  const bool training = c.attr<bool>("is_training");
  const auto samples = static_cast<double>(channels.samples());
  const auto correction = static_cast<float>(training && samples > 1 ? samples / (samples - 1) : 1);
  c.allow_in_place(0);
  return [=, epsilon = c.attr<float>("epsilon"), outputs = c.num_outputs()](const StepContext& s) {
    const Channels::Room room = channels.room(s);
    const float* x = s.input<float>(0);
    float* mean = s.output<float>(3);
    float* variance = s.output<float>(4);
    if (training) {
      channels.estimate_means(s, x);
      channels.sum(s, x, nullptr, room.center);
      for (int64_t k = 0; k < channels.count(); ++k) {
        const double shift = room.sums[k] / samples;
        mean[k] = static_cast<float>(room.center[k] + shift);
        variance[k] = static_cast<float>(std::max(room.products[k] / samples - shift * shift, 0.0));
      }
    } else {
      std::copy_n(s.input<float>(3), channels.count(), mean);
      std::copy_n(s.input<float>(4), channels.count(), variance);
    }
    for (int64_t k = 0; k < channels.count(); ++k) {
      s.output<float>(1)[k] = mean[k];
      s.output<float>(2)[k] = variance[k] * correction;
      room.slope[k] = s.input<float>(1)[k] / std::sqrt(variance[k] + epsilon);
    }
    if (outputs == 6) *s.output<float>(5) = 0;
    channels.apply(s, {.x = x,
                       .center = mean,
                       .slope = room.slope,
                       .offset = s.input<float>(2),
                       .out = s.output<float>(0)});
  };
}

Step prepare_fused_batch_norm_grad(PrepareContext& c) {
  const Channels channels(c);
  const bool training = c.attr<bool>("is_training");
  const auto samples = static_cast<double>(channels.samples());
  c.allow_in_place(0);
  c.allow_in_place(1);
  return [=, epsilon = c.attr<float>("epsilon")](const StepContext& s) {
    const Channels::Room room = channels.room(s);
    const float* dy = s.input<float>(0);
    const float* x = s.input<float>(1);
    const float* mean = s.input<float>(3);
    float* dx = s.output<float>(0);
    channels.sum(s, x, dy, mean);
    for (int64_t k = 0; k < channels.count(); ++k) {
      const double factor = 1 / std::sqrt(s.input<float>(4)[k] + epsilon);
      const double gain = s.input<float>(2)[k] * factor;
      s.output<float>(1)[k] = samples == 0 ? 0 : static_cast<float>(room.products[k] * factor);
      s.output<float>(2)[k] = static_cast<float>(room.sums[k]);
      room.gain[k] = static_cast<float>(gain);
      room.slope[k] = static_cast<float>(-gain * factor * factor * room.products[k] / samples);
      room.offset[k] = static_cast<float>(-gain * room.sums[k] / samples);
    }
    if (training) return channels.apply(s, {x, mean, room.slope, room.offset, dy, room.gain, dx});
    float* zeros = s.output<float>(3);
    std::fill_n(zeros, channels.count(), 0.0F);
    std::fill_n(s.output<float>(4), channels.count(), 0.0F);
    channels.apply(s, {.x = dy, .center = zeros, .slope = room.gain, .offset = zeros, .out = dx});
  };
}

Step prepare_global_normalization(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const int64_t rows = c.input_shape(0).outer_size();
  const int64_t depth = c.input_shape(0).back();
  const bool scales = c.attr<bool>("scale_after_normalization");
  const float epsilon = c.attr<float>("variance_epsilon");
  c.request_scratch(depth * sizeof(double));
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() -> Step {
    return [=](const StepContext& s) {
      T* factor = s.scratch<T>();
      for (int64_t k = 0; k < depth; ++k) {
        factor[k] = (scales ? s.input<T>(4)[k] : 1) / std::sqrt(s.input<T>(2)[k] + epsilon);
      }
      s.parallel_for(rows, Cost::per_item(static_cast<double>(depth)), [&](int64_t begin, int64_t end) {
        const T* mean = s.input<T>(1);
        const T* offset = s.input<T>(3);
        for (int64_t row = begin; row < end; ++row) {
          const T* x = s.input<T>(0) + row * depth;
          T* y = s.output<T>(0) + row * depth;
          for (int64_t k = 0; k < depth; ++k) y[k] = (x[k] - mean[k]) * factor[k] + offset[k];
        }
      });
    };
  });
}

// Serves the gradient too, whose inputs are dy, x and y.
Step prepare_lrn(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  constexpr int64_t kElementsAtOnce = 1024;
  const int64_t rows = c.input_shape(0).outer_size();
  const int64_t depth = c.input_shape(0).back();
  const simd::LocalResponse norm = {depth, std::min(c.attr<int64_t>("depth_radius"), depth - 1),
                                    c.attr<float>("bias"), c.attr<float>("alpha"), c.attr<float>("beta")};
  const int64_t band = simd::ceil_div(kElementsAtOnce, depth);
  const size_t room_bytes = 2 * (band * (depth + norm.radius) + norm.radius) * sizeof(float);
  const Cost cost = Cost::per_item(static_cast<double>(simd::ceil_div(depth, 16) * (4 * norm.radius + 50)));
  c.set_cost({cost.cycles * static_cast<double>(rows)});
  c.allow_in_place(0);
  return [=, &routines = simd::normalization_routines()](const StepContext& s) {
    s.parallel_for(rows, cost, [&](int64_t begin, int64_t end) {
      auto* room = reinterpret_cast<float*>(thread_scratch(room_bytes));
      for (int64_t row = begin; row < end; row += band) {
        const auto in = [&](int input) { return s.input<float>(input) + row * depth; };
        const int64_t count = std::min(band, end - row);
        float* out = s.output<float>(0) + row * depth;
        if (s.num_inputs() == 1) {
          routines.local_response(norm, count, in(0), out, room);
        } else {
          routines.local_response_grad(norm, count, in(0), in(1), in(2), out, room);
        }
      }
    });
  };
}

}  // namespace

void add_normalization_kernels(KernelTable& table) {
  table.add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, widening<prepare_fused_batch_norm>);
  table.add({"FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3"},
            widening<prepare_fused_batch_norm_grad>);
  table.add("BatchNormWithGlobalNormalization", widening<prepare_global_normalization>);
  table.add({"LRN", "LRNGrad"}, widening<prepare_lrn>);
}

}  // namespace tensorrill::core
