#include <algorithm>
#include <array>
#include <cmath>

#include "device/kernel.h"
#include "ops/window.h"

// Positions are worked out in float32, as TensorFlow does: its rounding decides which pixels are read.
namespace tensorrill {
namespace {

// Maps the pixels of one axis of the output to positions in the input.
struct Axis {
  Axis(const PrepareContext& c, int axis)
      : input(c.input_shape(0)[axis]),
        output(c.output_shape(0)[axis]),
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

// Each kind of sample says which input pixels along one axis make an output pixel.
struct NearestSample {
  NearestSample(const Axis& axis, int64_t i) {
    const float position = (static_cast<float>(i) + (axis.half_pixel_centers ? 0.5F : 0)) * axis.scale;
    pixel = axis.clamp(static_cast<int64_t>(axis.align_corners ? std::round(position) : position));
  }

  int64_t pixel;
};

struct LinearSample {
  LinearSample(float position, int64_t size)
      : low(std::clamp<int64_t>(static_cast<int64_t>(std::floor(position)), 0, size - 1)),
        high(std::clamp<int64_t>(static_cast<int64_t>(std::ceil(position)), 0, size - 1)),
        fraction(position - std::floor(position)) {}
  LinearSample(const Axis& axis, int64_t i) : LinearSample(axis.position(i), axis.input) {}

  int64_t low;
  int64_t high;
  float fraction;
};

// Keys' cubic kernel, at positions rounded to 1/1024. With half-pixel centres it is the usual one, and pixels
// outside the image do not count; otherwise it is sharper, and the edge repeats.
struct CubicSample {
  CubicSample(const Axis& axis, int64_t i) {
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

  std::array<int64_t, 4> pixels;
  std::array<float, 4> weights;
};

// Weighs each pixel by the share of [start, end) that it covers.
struct AreaSample {
  AreaSample(const Axis& axis, int64_t i)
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
  const Axis y(c, 1);
  const Axis x(c, 2);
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

// Where sample `i` of `count` lies on an axis of `size` pixels, between the box's edges `from` and `to`.
std::optional<LinearSample> sample_box(float from, float to, int64_t i, int64_t count, int64_t size,
                                       bool nearest) {
  const auto last = static_cast<float>(size - 1);
  const float position =
      count > 1 ? from * last + static_cast<float>(i) * ((to - from) * last / static_cast<float>(count - 1))
                : 0.5F * (from + to) * last;
  if (!(position >= 0 && position <= last)) return std::nullopt;
  return LinearSample(nearest ? std::round(position) : position, size);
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
    const int32_t* owners = s.input<int32_t>(2);
    if (std::any_of(owners, owners + to.images,
                    [&](int32_t owner) { return owner < 0 || owner >= from.images; })) {
      fail(Code::kOutOfRange, "box_index has values outside [0, batch_size)");
    }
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

}  // namespace tensorrill
