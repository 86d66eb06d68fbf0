#include "ops/window.h"

#include <algorithm>
#include <limits>

namespace tensorrill {
namespace {

constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max();

struct Margins {
  int64_t before = 0;
  int64_t after = 0;
};

std::pair<Margins, Margins> explicit_margins(const NodeContext& c) {
  const auto* amounts = c.attrs().find<std::vector<int64_t>>("explicit_paddings");
  const size_t count = amounts == nullptr ? 0 : amounts->size();
  const size_t expected = c.attr<std::string>("padding") == "EXPLICIT" ? 8 : 0;
  if (count != expected) {
    fail(Code::kInvalidArgument, "explicit_paddings attribute must contain {} values, but got: {}", expected,
         count);
  }
  if (count == 0) return {};
  const std::vector<int64_t>& p = *amounts;
  if (std::ranges::any_of(p, [](int64_t amount) { return amount < 0 || amount > kMaxSize; })) {
    fail(Code::kInvalidArgument, "All elements of explicit_paddings must be nonnegative 32-bit integers");
  }
  const ImageShape before = ImageShape::of(Shape{p[0], p[2], p[4], p[6]}, channels_first(c));
  const ImageShape after = ImageShape::of(Shape{p[1], p[3], p[5], p[7]}, channels_first(c));
  if (before.images + before.channels + after.images + after.channels != 0) {
    fail(Code::kInvalidArgument,
         "Nonzero explicit padding in the batch or depth dimensions is not supported");
  }
  return {{before.height, after.height}, {before.width, after.width}};
}

// Fills in `output` and `padding`. No margins means SAME.
simd::WindowAxis slide(simd::WindowAxis axis, std::optional<Margins> margins, bool running) {
  if (axis.taps == 0) fail(Code::kInvalidArgument, "The filter's height and width must be positive");
  axis.output = kUnknown;
  if (axis.input == kUnknown) return axis;
  if (!margins) axis.output = add_dims(axis.input, axis.stride - 1) / axis.stride;
  if (axis.taps == kUnknown) return axis;

  const int64_t extent = add_dims(multiply_dims(axis.taps - 1, axis.dilation), 1);
  if (margins) {
    const int64_t padded = add_dims(axis.input, margins->before + margins->after);
    if (!running && padded < extent) {
      fail(Code::kInvalidArgument, "Negative dimension size caused by subtracting {} from {}", extent,
           padded);
    }
    axis.output = (add_dims(padded, axis.stride) - extent) / axis.stride;
    axis.padding = margins->before;
    if (axis.output < 0) {
      fail(Code::kInvalidArgument, "Computed output size would be negative: a window of {} on an input of {}",
           extent, padded);
    }
  } else {
    axis.padding = std::max<int64_t>((axis.output - 1) * axis.stride - axis.input + extent, 0) / 2;
  }
  // A step that is never taken must not keep a kernel from its fast paths.
  if (axis.output <= 1) axis.stride = 1;
  if (axis.taps == 1) axis.dilation = 1;
  return axis;
}

void check_spatial(const ImageShape& sizes, std::string_view name) {
  if (sizes.images != 1 || sizes.channels != 1) {
    fail(Code::kInvalidArgument,
         "Current implementation does not yet support {} in the batch and depth dimensions.", name);
  }
}

}  // namespace

ImageShape ImageShape::of(std::span<const int64_t> dims, bool channels_first) {
  return channels_first ? ImageShape{dims[0], dims[2], dims[3], dims[1]}
                        : ImageShape{dims[0], dims[1], dims[2], dims[3]};
}

Shape ImageShape::as_shape(bool channels_first) const {
  return channels_first ? Shape{images, channels, height, width} : Shape{images, height, width, channels};
}

bool channels_first(const NodeContext& c) {
  const std::string* layout = c.attrs().find<std::string>("data_format");
  return layout != nullptr && *layout == "NCHW";
}

ImageShape window_sizes(std::span<const int64_t> sizes, std::string_view name, bool channels_first) {
  if (sizes.size() != 4) {
    fail(Code::kInvalidArgument, "Sliding window {} field must specify 4 dimensions, but has {}", name,
         sizes.size());
  }
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 1 || size > kMaxSize; })) {
    fail(Code::kInvalidArgument, "Sliding window {} must be positive 32-bit integers, but got [{}]", name,
         join(sizes, ","));
  }
  return ImageShape::of(sizes, channels_first);
}

Window slide_window(const NodeContext& c, const ImageShape& image, int64_t y_taps, int64_t x_taps,
                    std::span<const int64_t> strides, bool running) {
  const ImageShape stride = window_sizes(strides, "strides", channels_first(c));
  const auto* rates = c.attrs().find<std::vector<int64_t>>("dilations");
  const ImageShape rate =
      rates ? window_sizes(*rates, "dilations", channels_first(c)) : ImageShape{1, 1, 1, 1};
  check_spatial(stride, "strides");
  check_spatial(rate, "dilations");
  const auto [y_margins, x_margins] = explicit_margins(c);
  const bool same = c.attr<std::string>("padding") == "SAME";
  const auto along = [&](int64_t input, int64_t taps, int64_t step, int64_t dilation, Margins margins) {
    return slide({input, 0, taps, step, dilation, 0}, same ? std::nullopt : std::optional(margins), running);
  };
  return {along(image.height, y_taps, stride.height, rate.height, y_margins),
          along(image.width, x_taps, stride.width, rate.width, x_margins)};
}

Window filter_window(const NodeContext& c, const ImageShape& image, bool running) {
  const Shape filter = c.input_shape(1).has_rank() ? c.input_shape(1) : Shape::unknown_dims(4);
  return slide_window(c, image, filter[0], filter[1], c.attr<std::vector<int64_t>>("strides"), running);
}

}  // namespace tensorrill
