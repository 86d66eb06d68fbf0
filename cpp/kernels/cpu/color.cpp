#include <algorithm>
#include <array>
#include <cmath>

#include "device/kernel.h"

namespace tensorrill::core {
namespace {

template <class T>
using Pixel = std::array<T, 3>;

template <class T>
Pixel<T> to_hsv(Pixel<T> rgb) {
  const auto [red, green, blue] = rgb;
  const T value = std::max({red, green, blue});
  const T range = value - std::min({red, green, blue});
  const T sixths = red == value     ? (green - blue) / range
                   : green == value ? (blue - red) / range + 2
                                    : (red - green) / range + 4;
  const T hue = range > 0 ? sixths / 6 : 0;
  return {hue < 0 ? hue + 1 : hue, value > 0 ? range / value : 0, value};
}

// The colour of this hue whose channels reach from `low` to `low + range`.
template <class T>
Pixel<T> from_hue(T hue, T low, T range) {
  const auto level = [&](T share) { return low + range * std::clamp<T>(share, 0, 1); };
  return {level(std::abs(6 * hue - 3) - 1), level(2 - std::abs(6 * hue - 2)),
          level(2 - std::abs(6 * hue - 4))};
}

template <class T>
Pixel<T> to_rgb(Pixel<T> hsv) {
  const auto [hue, saturation, value] = hsv;
  return from_hue(hue, value - value * saturation, value * saturation);
}

// `change` takes a pixel, and the node's second input if it has one.
template <class T, class Change>
Step each_pixel(PrepareContext& c, Change change) {
  constexpr Cost kPixelCost = {20};
  const int64_t count = c.input_shape(0).size() / 3;
  c.allow_in_place(0);
  c.set_cost({kPixelCost.cycles * static_cast<double>(count)});
  return [=](const StepContext& s) {
    const float amount = s.num_inputs() > 1 ? *s.input<float>(1) : 0;
    s.parallel_for(count, kPixelCost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        s.output<Pixel<T>>(0)[i] = change(s.input<Pixel<T>>(0)[i], amount);
    });
  };
}

template <bool kToHsv>
Step prepare_conversion(PrepareContext& c) {
  return dispatch<float, double>(c.input_dtype(0), [&]<class T>() {
    return each_pixel<T>(c, [](Pixel<T> pixel, float) { return kToHsv ? to_hsv(pixel) : to_rgb(pixel); });
  });
}

Step prepare_hue(PrepareContext& c) {
  return each_pixel<float>(c, [](Pixel<float> rgb, float delta) {
    const auto [low, high] = std::ranges::minmax(rgb);
    const float hue = to_hsv(rgb)[0] + delta;
    return from_hue(hue - std::floor(hue), low, high - low);
  });
}

Step prepare_saturation(PrepareContext& c) {
  return each_pixel<float>(c, [](Pixel<float> rgb, float scale) {
    const auto [hue, saturation, value] = to_hsv(rgb);
    return to_rgb<float>({hue, std::clamp(saturation * scale, 0.F, 1.F), value});
  });
}

Step prepare_contrast(PrepareContext& c) {
  const Shape& shape = c.input_shape(0);
  if (shape.size() == 0) return {};
  const int64_t channels = shape.back();
  const int64_t pixels = shape[shape.rank() - 3] * shape[shape.rank() - 2];
  const int64_t planes = shape.size() / pixels;
  return [=](const StepContext& s) {
    const float factor = *s.input<float>(1);
    s.parallel_for(planes, {4.0 * static_cast<double>(pixels)}, [&](int64_t begin, int64_t end) {
      for (int64_t plane = begin; plane < end; ++plane) {
        const int64_t first = plane / channels * pixels * channels + plane % channels;
        const float* in = s.input<float>(0) + first;
        float* out = s.output<float>(0) + first;
        double sum = 0;
        for (int64_t i = 0; i < pixels; ++i) sum += in[i * channels];
        const auto mean = static_cast<float>(sum / static_cast<double>(pixels));
        for (int64_t i = 0; i < pixels; ++i) out[i * channels] = (in[i * channels] - mean) * factor + mean;
      }
    });
  };
}

}  // namespace

void add_color_kernels(KernelTable& table) {
  table.add("RGBToHSV", widening<prepare_conversion<true>>);
  table.add("HSVToRGB", widening<prepare_conversion<false>>);
  table.add("AdjustHue", widening<prepare_hue>);
  table.add("AdjustSaturation", widening<prepare_saturation>);
  table.add("AdjustContrastv2", widening<prepare_contrast>);
}

}  // namespace tensorrill::core
