// Batch norm and its gradient. Each sums over the channels, which gives an affine map, and applies that.

#include <cmath>

#include "kernels/cuda/reduction.cuh"

namespace tensorrill::core::cuda {
namespace {

// In double, so that one pass gives both a mean and a variance.
struct Sums {
  double plain;
  double products;

  __device__ Sums operator+(const Sums& other) const {
    return {plain + other.plain, products + other.products};
  }
};

// One channel's map:  (x - center) * slope + offset + dy * gain.
struct alignas(16) Affine {
  float center;
  float slope;
  float offset;
  float gain;
};

// The workspace has the channels' maps, and then the reduction's own.
struct Channels {
  explicit Channels(const gpu::BatchNorm& norm)
      : count(norm.channels),
        samples(norm.rows * norm.plane),
        plane(norm.plane),
        sample_offset({norm.rows, norm.plane}, {norm.channels * norm.plane, 1}),
        channel_of({norm.rows, norm.channels, norm.plane}, {0, 1, 0}) {}

  Reduction<Sums> reduction() const { return {count, samples, plane == 1}; }
  size_t workspace_bytes() const { return count * sizeof(Affine) + reduction().workspace_bytes(); }
  __device__ int64_t offset(int64_t channel, int64_t sample) const {
    return channel * plane + sample_offset(sample);
  }

  int64_t count;
  int64_t samples;
  int64_t plane;
  Indexer<2> sample_offset;
  Indexer<3> channel_of;
};

// `dy` may be null.
void launch_affine(cudaStream_t stream, const Channels& channels, const Affine* maps, const float* x,
                   const float* dy, float* out) {
  for_each(stream, channels.count * channels.samples, [=] __device__(int64_t i) {
    const Affine map = maps[channels.channel_of(i)];
    out[i] = (x[i] - map.center) * map.slope + map.offset + (dy != nullptr ? dy[i] * map.gain : 0);
  });
}

void launch_forward(cudaStream_t stream, const gpu::BatchNorm& norm, Arrays arrays) {
  const Channels channels(norm);
  const auto samples = static_cast<double>(channels.samples);
  const auto correction = static_cast<float>(norm.is_training && samples > 1 ? samples / (samples - 1) : 1);
  const float* x = arrays.get<float>(0);
  const float* scale = arrays.get<float>(1);
  const float* offset = arrays.get<float>(2);
  const float* given_mean = arrays.get<float>(3);
  const float* given_variance = arrays.get<float>(4);
  float* batch_mean = arrays.get<float>(6);
  float* batch_variance = arrays.get<float>(7);
  float* used_mean = arrays.get<float>(8);
  float* used_variance = arrays.get<float>(9);
  Affine* maps = arrays.last<Affine>();

  const auto settle = [=] __device__(int64_t k, float mean, float variance) {
    batch_mean[k] = used_mean[k] = mean;
    batch_variance[k] = variance * correction;
    used_variance[k] = variance;
    maps[k] = {mean, scale[k] / std::sqrt(variance + norm.epsilon), offset[k], 0};
  };
  if (norm.is_training) {
    // Deviations from a channel's first sample cancel far less than the samples would.
    channels.reduction().launch(
        stream, maps + channels.count, Sums{0, 0}, Plus(),
        [=] __device__(int64_t k, int64_t i) {
          const double deviation = static_cast<double>(x[channels.offset(k, i)]) - x[k * channels.plane];
          return Sums{deviation, deviation * deviation};
        },
        [=] __device__(int64_t k, Sums sums) {
          const double shift = sums.plain / samples;
          const double variance = sums.products / samples - shift * shift;
          settle(k, static_cast<float>(x[k * channels.plane] + shift),
                 static_cast<float>(variance < 0 ? 0 : variance));
        });
  } else {
    for_each(stream, channels.count,
             [=] __device__(int64_t k) { settle(k, given_mean[k], given_variance[k]); });
  }
  launch_affine(stream, channels, maps, x, nullptr, arrays.get<float>(5));
}

void launch_gradient(cudaStream_t stream, const gpu::BatchNorm& norm, Arrays arrays) {
  const Channels channels(norm);
  const auto samples = static_cast<double>(channels.samples);
  const float* dy = arrays.get<float>(0);
  const float* x = arrays.get<float>(1);
  const float* scale = arrays.get<float>(2);
  const float* mean = arrays.get<float>(3);
  const float* variance = arrays.get<float>(4);
  float* scale_gradient = arrays.get<float>(6);
  float* offset_gradient = arrays.get<float>(7);
  float* mean_gradient = arrays.get<float>(8);
  float* variance_gradient = arrays.get<float>(9);
  Affine* maps = arrays.last<Affine>();

  channels.reduction().launch(
      stream, maps + channels.count, Sums{0, 0}, Plus(),
      [=] __device__(int64_t k, int64_t i) {
        const int64_t at = channels.offset(k, i);
        return Sums{dy[at], dy[at] * (x[at] - mean[k])};
      },
      [=] __device__(int64_t k, Sums sums) {
        const double factor = 1 / std::sqrt(static_cast<double>(variance[k] + norm.epsilon));
        const double gain = scale[k] * factor;
        scale_gradient[k] = static_cast<float>(sums.products * factor);
        offset_gradient[k] = static_cast<float>(sums.plain);
        if (norm.is_training) {
          maps[k] = {mean[k], static_cast<float>(-gain * factor * factor * sums.products / samples),
                     static_cast<float>(-gain * sums.plain / samples), static_cast<float>(gain)};
        } else {
          maps[k] = {0, static_cast<float>(gain), 0, 0};
          mean_gradient[k] = variance_gradient[k] = 0;
        }
      });
  launch_affine(stream, channels, maps, norm.is_training ? x : dy, norm.is_training ? dy : nullptr,
                arrays.get<float>(5));
}

}  // namespace

RoutinePointer make_routine(Context& context, const gpu::BatchNorm& norm) {
  return routine_of(
      std::bind_front(norm.is_gradient ? launch_gradient : launch_forward, context.stream, norm),
      Channels(norm).workspace_bytes());
}

}  // namespace tensorrill::core::cuda
