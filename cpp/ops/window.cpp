#include "ops/window.h"

#include <algorithm>
#include <limits>

namespace tensorrill::core {
namespace {

constexpr int64_t kMaxSize = std::numeric_limits<int32_t>::max();

struct Margins {
  int64_t before = 0;
  int64_t after = 0;
};

// One for each axis of the input.
SmallVector<Margins, 5> explicit_margins(const NodeContext& c, size_t rank) {
  const auto* amounts = c.attrs().find<std::vector<int64_t>>("explicit_paddings");
  const size_t count = amounts == nullptr ? 0 : amounts->size();
  const size_t expected = c.attr<std::string>("padding") == "EXPLICIT" ? 2 * rank : 0;
  if (count != expected) {
    fail(Code::kInvalidArgument, "explicit_paddings attribute must contain {} values, but got: {}", expected,
         count);
  }
  SmallVector<Margins, 5> margins(rank, Margins{});
  if (count == 0) return margins;
  const std::vector<int64_t>& p = *amounts;
  if (std::ranges::any_of(p, [](int64_t amount) { return amount < 0 || amount > kMaxSize; })) {
    fail(Code::kInvalidArgument, "All elements of explicit_paddings must be nonnegative 32-bit integers");
  }
  const size_t channels = channels_first(c) ? 1 : rank - 1;
  if (p[0] + p[1] + p[2 * channels] + p[2 * channels + 1] != 0) {
    fail(Code::kInvalidArgument,
         "Nonzero explicit padding in the batch or depth dimensions is not supported");
  }
  for (size_t axis = 0; axis < rank; ++axis) margins[axis] = {p[2 * axis], p[2 * axis + 1]};
  return margins;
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

void check_sizes(std::span<const int64_t> sizes, std::string_view name, size_t rank) {
  if (sizes.size() != rank) {
    fail(Code::kInvalidArgument, "Sliding window {} field must specify {} dimensions, but has {}", name, rank,
         sizes.size());
  }
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 1 || size > kMaxSize; })) {
    fail(Code::kInvalidArgument, "Sliding window {} must be positive 32-bit integers, but got [{}]", name,
         join(sizes, ","));
  }
}

void check_spatial(std::span<const int64_t> sizes, std::string_view name, size_t rank, bool channels_first) {
  check_sizes(sizes, name, rank);
  if (sizes[0] != 1 || sizes[channels_first ? 1 : rank - 1] != 1) {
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
  return layout != nullptr && (*layout == "NCHW" || *layout == "NCDHW");
}

ImageShape window_sizes(std::span<const int64_t> sizes, std::string_view name, bool channels_first) {
  check_sizes(sizes, name, 4);
  return ImageShape::of(sizes, channels_first);
}

SmallVector<simd::WindowAxis, 3> slide_axes(const NodeContext& c, const Dims& sizes, const Dims& taps,
                                            std::span<const int64_t> strides, bool running) {
  const size_t rank = sizes.size() + 2;
  const auto* rates = c.attrs().find<std::vector<int64_t>>("dilations");
  check_spatial(strides, "strides", rank, channels_first(c));
  if (rates != nullptr) check_spatial(*rates, "dilations", rank, channels_first(c));
  const auto margins = explicit_margins(c, rank);
  const bool same = c.attr<std::string>("padding") == "SAME";
  SmallVector<simd::WindowAxis, 3> axes;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const size_t axis = i + (channels_first(c) ? 2 : 1);
    axes.push_back(slide({sizes[i], 0, taps[i], strides[axis], rates ? (*rates)[axis] : 1, 0},
                         same ? std::nullopt : std::optional(margins[axis]), running));
  }
  return axes;
}

Window slide_window(const NodeContext& c, const ImageShape& image, int64_t y_taps, int64_t x_taps,
                    std::span<const int64_t> strides, bool running) {
  const auto axes = slide_axes(c, {image.height, image.width}, {y_taps, x_taps}, strides, running);
  return {axes[0], axes[1]};
}

}  // namespace tensorrill::core
