#include <algorithm>
#include <array>

#include "device/kernel.h"
#include "kernels/cpu/resampling.h"
#include "ops/window.h"

namespace tensorrill::core {
namespace {

// One image of a batch.
template <class T>
struct Source {
  const T* line(int64_t y) const { return pixels + y * width * channels; }

  const T* pixels;
  int64_t width;
  int64_t channels;
};

template <class T>
void interpolate(const Source<T>& image, const LinearSample& y, const LinearSample& x, float* out) {
  const auto between = [](float from, float to, float fraction) { return from + (to - from) * fraction; };
  const T* top = image.line(y.low);
  const T* bottom = image.line(y.high);
  const int64_t left = x.low * image.channels;
  const int64_t right = x.high * image.channels;
  const float across = x.fraction;
  const float down = y.fraction;
  for (int64_t c = 0; c < image.channels; ++c) {
    out[c] = between(between(top[left + c], top[right + c], across),
                     between(bottom[left + c], bottom[right + c], across), down);
  }
}

template <class T>
void resample_line(const Source<T>& image, const LinearSample& y, std::span<const LinearSample> columns,
                   float* out) {
  for (const LinearSample& x : columns) {
    interpolate(image, y, x, out);
    out += image.channels;
  }
}

// Here a channel is a byte.
void resample_line(const Source<std::byte>& image, const NearestSample& y,
                   std::span<const NearestSample> columns, std::byte* out) {
  const std::byte* line = image.line(y.pixel);
  for (const NearestSample& x : columns)
    out = std::copy_n(line + x.pixel * image.channels, image.channels, out);
}

// Both write the weighted sum of the items that `sample` names, which are lines or pixels of `size` elements.
template <class T>
void blend(const CubicSample& sample, const T* items, int64_t size, float* __restrict sum) {
  const auto [a, b, c, d] = sample.pixels;
  const std::array<float, 4> w = sample.weights;
  for (int64_t i = 0; i < size; ++i, ++items) {
    sum[i] =
        items[a * size] * w[0] + items[b * size] * w[1] + items[c * size] * w[2] + items[d * size] * w[3];
  }
}

template <class T>
void blend(const AreaSample& sample, const T* items, int64_t size, float* __restrict sum) {
  for (int64_t tap = 0; tap < sample.count; ++tap) {
    const T* item = items + sample.pixel(tap) * size;
    const float weight = sample.weight(tap);
    for (int64_t i = 0; i < size; ++i) sum[i] = (tap == 0 ? 0 : sum[i]) + item[i] * weight;
  }
}

// Blends whole lines first, which vectorises, and then columns.
template <class T, class Sample>
void resample_line(const Source<T>& image, const Sample& y, std::span<const Sample> columns, float* out) {
  auto* line = reinterpret_cast<float*>(thread_scratch(image.width * image.channels * sizeof(float)));
  blend(y, image.pixels, image.width * image.channels, line);
  for (const Sample& x : columns) {
    blend(x, line, image.channels, out);
    out += image.channels;
  }
}

// Calls `use` with the pixels of input 0: as they are if they are bytes or float32, and otherwise converted.
template <class Use>
void with_pixels(const StepContext& s, const Use& use) {
  const Tensor& input = s.input_tensor(0);
  if (input.dtype() == DType::kUInt8) return use(input.data<uint8_t>());
  const Tensor floats = input.dtype() == DType::kFloat32 ? input : input.converted(DType::kFloat32);
  use(floats.data<float>());
}

template <class Sample>
Step prepare_resize(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  constexpr bool kCopies = std::is_same_v<Sample, NearestSample>;
  const ResizedAxis y(c, c.input_shape(0)[1], c.output_shape(0)[1]);
  const ResizedAxis x(c, c.input_shape(0)[2], c.output_shape(0)[2]);
  const int64_t lines = c.output_shape(0).size(0, 2);
  const int64_t channels =
      c.output_shape(0)[3] * static_cast<int64_t>(kCopies ? size_of(c.input_dtype(0)) : 1);
  const Cost cost = Cost::per_item(static_cast<double>(x.output * (c.output_shape(0)[3] + 10)));
  c.set_cost({cost.cycles * static_cast<double>(lines)});
  c.request_scratch(x.output * sizeof(Sample));
  return [=](const StepContext& s) {
    auto* samples = s.scratch<Sample>();
    for (int64_t i = 0; i < x.output; ++i) std::construct_at(samples + i, x, i);
    const std::span<const Sample> columns(samples, x.output);
    const auto resample = [&]<class T>(const T* in) {
      auto* out = s.output<std::conditional_t<kCopies, std::byte, float>>(0);
      s.parallel_for(lines, cost, [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; ++line) {
          const Source<T> image = {in + line / y.output * y.input * x.input * channels, x.input, channels};
          resample_line(image, Sample(y, line % y.output), columns, out + line * x.output * channels);
        }
      });
    };
    if constexpr (kCopies) {
      resample(s.input(0));
    } else {
      with_pixels(s, resample);
    }
  };
}

Step prepare_crop_and_resize(PrepareContext& c) {
  if (c.output_shape(0).size() == 0) return {};
  const ImageShape from = ImageShape::of(c.input_shape(0), false);
  const ImageShape to = ImageShape::of(c.output_shape(0), false);
  const bool nearest = c.attr<std::string>("method") == "nearest";
  const float outside = c.attr<float>("extrapolation_value");
  const Cost cost = Cost::per_item(static_cast<double>(to.width * (to.channels + 40)));
  c.set_cost({cost.cycles * static_cast<double>(to.images * to.height)});
  return [=](const StepContext& s) {
    const int32_t* owners = box_owners(s, 2, from.images);
    const auto crop_line = [&]<class T>(const T* in, int64_t line) {
      const float* box = s.input<float>(1) + line / to.height * 4;
      const Source<T> image = {in + owners[line / to.height] * from.height * from.width * from.channels,
                               from.width, from.channels};
      const auto y = sample_box(box[0], box[2], line % to.height, to.height, from.height, nearest);
      float* out = s.output<float>(0) + line * to.width * to.channels;
      for (int64_t i = 0; i < to.width; ++i, out += to.channels) {
        const auto x = sample_box(box[1], box[3], i, to.width, from.width, nearest);
        if (y && x) {
          interpolate(image, *y, *x, out);
        } else {
          std::fill_n(out, to.channels, outside);
        }
      }
    };
    with_pixels(s, [&](const auto* in) {
      s.parallel_for(to.images * to.height, cost, [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; ++line) crop_line(in, line);
      });
    });
  };
}

}  // namespace

void add_resize_kernels(KernelTable& table) {
  table.add("ResizeNearestNeighbor", prepare_resize<NearestSample>);
  table.add("ResizeBilinear", prepare_resize<LinearSample>);
  table.add("ResizeBicubic", prepare_resize<CubicSample>);
  table.add("ResizeArea", prepare_resize<AreaSample>);
  table.add("CropAndResize", prepare_crop_and_resize);
}

}  // namespace tensorrill::core
