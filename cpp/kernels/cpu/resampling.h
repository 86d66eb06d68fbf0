#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "device/kernel.h"

// Which pixels resizing and cropping read. Positions are worked out in float32, as TensorFlow does, since its
// rounding decides that.
namespace tensorrill::core {

// Maps the pixels of one axis of the output to positions in the input.
struct ResizedAxis {
  ResizedAxis(const PrepareContext& c, int64_t input_size, int64_t output_size)
      : input(input_size),
        output(output_size),
        align_corners(c.attr<bool>("align_corners")),
        half_pixel_centers(c.attr_or("half_pixel_centers", false)) {
    const int64_t ends = align_corners && output > 1 ? 1 : 0;
    scale = static_cast<float>(input - ends) / static_cast<float>(output - ends);
  }

  float position(int64_t i) const {
    return half_pixel_centers ? (static_cast<float>(i) + 0.5F) * scale - 0.5F : static_cast<float>(i) * scale;
  }
  int64_t clamp(int64_t pixel) const { return std::clamp<int64_t>(pixel, 0, input - 1); }

  int64_t input;
  int64_t output;
  bool align_corners;
  bool half_pixel_centers;
  float scale;
};

struct Tap {
  int64_t pixel;
  float weight;
};

// Each kind of sample says which input pixels along one axis make an output pixel.
struct NearestSample {
  NearestSample(const ResizedAxis& axis, int64_t i) {
    const float position = (static_cast<float>(i) + (axis.half_pixel_centers ? 0.5F : 0)) * axis.scale;
    pixel = axis.clamp(static_cast<int64_t>(axis.align_corners ? std::round(position) : position));
  }

  std::array<Tap, 1> taps() const { return {{{pixel, 1}}}; }

  int64_t pixel;
};

struct LinearSample {
  LinearSample(float position, int64_t size)
      : low(std::clamp<int64_t>(static_cast<int64_t>(std::floor(position)), 0, size - 1)),
        high(std::clamp<int64_t>(static_cast<int64_t>(std::ceil(position)), 0, size - 1)),
        fraction(position - std::floor(position)) {}
  LinearSample(const ResizedAxis& axis, int64_t i) : LinearSample(axis.position(i), axis.input) {}

  std::array<Tap, 2> taps() const { return {{{low, 1 - fraction}, {high, fraction}}}; }

  int64_t low;
  int64_t high;
  float fraction;
};

// Keys' cubic kernel, at positions rounded to 1/1024. With half-pixel centres it is the usual one, and pixels
// outside the image do not count; otherwise it is sharper, and the edge repeats.
struct CubicSample {
  CubicSample(const ResizedAxis& axis, int64_t i) {
    const float floor = std::floor(axis.position(i));
    const float fraction = std::rint((axis.position(i) - floor) * 1024) / 1024;
    const float a = axis.half_pixel_centers ? -0.5F : -0.75F;
    float total = 0;
    for (int tap = 0; tap < 4; ++tap) {
      const int64_t wanted = static_cast<int64_t>(floor) + tap - 1;
      const float d = std::abs(static_cast<float>(tap - 1) - fraction);
      pixels[tap] = axis.clamp(wanted);
      weights[tap] = d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((a * d - 5 * a) * d + 8 * a) * d - 4 * a;
      if (axis.half_pixel_centers && pixels[tap] != wanted) weights[tap] = 0;
      total += weights[tap];
    }
    if (!axis.half_pixel_centers) return;
    for (float& weight : weights) weight /= total;
  }

  std::array<Tap, 4> taps() const {
    return {
        {{pixels[0], weights[0]}, {pixels[1], weights[1]}, {pixels[2], weights[2]}, {pixels[3], weights[3]}}};
  }

  std::array<int64_t, 4> pixels;
  std::array<float, 4> weights;
};

// Weighs each pixel by the share of [start, end) that it covers.
struct AreaSample {
  AreaSample(const ResizedAxis& axis, int64_t i)
      : start(axis.position(i)),
        end(axis.position(i + 1)),
        scale(axis.scale),
        first(static_cast<int64_t>(start)),
        count(std::max<int64_t>(static_cast<int64_t>(std::ceil(end)) - first, 1)),
        last_pixel(axis.input - 1) {}

  int64_t pixel(int64_t tap) const { return std::min(first + tap, last_pixel); }
  float weight(int64_t tap) const {
    const auto edge = static_cast<float>(first + tap);
    return count == 1 ? 1 : (std::min(edge + 1, end) - std::max(edge, start)) / scale;
  }

  float start;
  float end;
  float scale;
  int64_t first;
  int64_t count;
  int64_t last_pixel;
};

// Where sample `i` of `count` lies on an axis of `size` pixels, between the box's edges `from` and `to`.
inline std::optional<LinearSample> sample_box(float from, float to, int64_t i, int64_t count, int64_t size,
                                              bool nearest) {
  const auto last = static_cast<float>(size - 1);
  const float position =
      count > 1 ? from * last + static_cast<float>(i) * ((to - from) * last / static_cast<float>(count - 1))
                : 0.5F * (from + to) * last;
  if (!(position >= 0 && position <= last)) return std::nullopt;
  return LinearSample(nearest ? std::round(position) : position, size);
}

// The input that says from which of `images` each box is cut, checked.
inline const int32_t* box_owners(const StepContext& s, int input, int64_t images) {
  const std::span owners(s.input<int32_t>(input), s.input_tensor(input).size());
  if (std::ranges::any_of(owners, [=](int32_t owner) { return owner < 0 || owner >= images; })) {
    fail(Code::kOutOfRange, "box_index has values outside [0, batch_size)");
  }
  return owners.data();
}

}  // namespace tensorrill::core
