#include "ops/pooling.h"

#include <algorithm>

#include "graph/infer_context.h"

namespace tensorrill {
namespace {

Pooling across_channels(const Shape& input, const ImageShape& taps, std::span<const int64_t> strides) {
  const int64_t size = taps.channels;
  const bool tiles_channels = std::ranges::equal(strides, Dims{1, 1, 1, size}) && taps.height == 1 &&
                              taps.width == 1 && (input[3] == kUnknown || input[3] % size == 0);
  if (!tiles_channels) {
    fail(Code::kUnimplemented,
         "Pooling across depth needs NHWC, a 1x1 window, and a stride equal to its size that divides the "
         "depth");
  }
  const int64_t depth = input[3] == kUnknown ? kUnknown : input[3] / size;
  return {.image = {input.outer_size(), 1, input[3], 1},
          .window = {.y = {1, 1, 1, 1, 1, 0}, .x = {input[3], depth, size, size, 1, 0}},
          .output = {input[0], input[1], input[2], depth}};
}

void infer_pool(InferContext& c) {
  const auto& ksize = c.attr<std::vector<int64_t>>("ksize");
  const auto& strides = c.attr<std::vector<int64_t>>("strides");
  c.set_output(0, describe_pooling(c, c.input_with_rank(0, 4), ksize, strides, c.running()).output);
}

void infer_pool_v2(InferContext& c) {
  const Shape input = c.input_with_rank(0, 4);
  const Tensor* ksize = c.input_value(1);
  const Tensor* strides = c.input_value(2);
  if (ksize == nullptr || strides == nullptr) return c.set_output(0, Shape::unknown_dims(4));
  c.set_output(0, describe_pooling(c, input, ksize->ints(), strides->ints(), c.running()).output);
}

constexpr OpDef kOps[] = {
    {.signature = "MaxPool(input: T) -> (output: T)",
     .attrs = "T: real = float32; ksize: list(int); strides: list(int); padding: 'SAME' | 'VALID'; "
              "data_format: 'NHWC' | 'NCHW' = 'NHWC'",
     .infer = infer_pool},
    {.signature = "MaxPoolV2(input: T, ksize: int32, strides: int32) -> (output: T)",
     .attrs = "T: real = float32; padding: 'SAME' | 'VALID'; data_format: 'NHWC' | 'NCHW' = 'NHWC'",
     .infer = infer_pool_v2},
    {.signature = "AvgPool(value: T) -> (output: T)",
     .attrs = "ksize: list(int); strides: list(int); padding: 'SAME' | 'VALID'; "
              "data_format: 'NHWC' | 'NCHW' = 'NHWC'; T: floating",
     .infer = infer_pool},
};

}  // namespace

Pooling describe_pooling(const NodeContext& c, const Shape& input, std::span<const int64_t> ksize,
                         std::span<const int64_t> strides, bool running) {
  const bool planar = channels_first(c);
  const ImageShape taps = window_sizes(ksize, "ksize", planar);
  if (taps.images != 1) fail(Code::kUnimplemented, "Pooling is not yet supported on the batch dimension.");
  if (taps.channels != 1)
    return across_channels(input, taps, planar ? Dims{} : Dims(strides.begin(), strides.end()));
  const ImageShape image = ImageShape::of(input, planar);
  const Window window = slide_window(c, image, taps.height, taps.width, strides, running);
  return {image, window,
          ImageShape{image.images, window.y.output, window.x.output, image.channels}.as_shape(planar)};
}

void add_pooling_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill
