#include "graph/infer_context.h"
#include "ops/window.h"

namespace tensorrill {
namespace {

Shape convolved_shape(const InferContext& c, const ImageShape& image, int64_t channels) {
  const Window window = filter_window(c, image, c.running());
  return ImageShape{image.images, window.y.output, window.x.output, channels}.as_shape(channels_first(c));
}

// A filter that is shallower than its input convolves groups of channels separately.
void check_groups(int64_t depth, const Shape& filter) {
  if (compatible(depth, filter[2])) return;
  if (depth == 0 || filter[2] == 0 || depth % filter[2] != 0) {
    fail(Code::kInvalidArgument, "Depth of input ({}) is not a multiple of input depth of filter ({})", depth,
         filter[2]);
  }
  if (filter[3] != kUnknown && filter[3] % (depth / filter[2]) != 0) {
    fail(Code::kInvalidArgument, "Depth of output ({}) is not a multiple of the number of groups ({})",
         filter[3], depth / filter[2]);
  }
}

void infer_conv2d(InferContext& c) {
  const ImageShape image = ImageShape::of(c.input_with_rank(0, 4), channels_first(c));
  const Shape filter = c.input_with_rank(1, 4);
  check_groups(image.channels, filter);
  c.set_output(0, convolved_shape(c, image, filter[3]));
}

void infer_depthwise(InferContext& c) {
  const ImageShape image = ImageShape::of(c.input_with_rank(0, 4), channels_first(c));
  const Shape filter = c.input_with_rank(1, 4);
  c.set_output(0, convolved_shape(c, image, multiply_dims(merge(image.channels, filter[2]), filter[3])));
}

// As in TensorFlow, the sizes need to agree only when the op runs; until then -1 may stand for any size.
void infer_backprop_input(InferContext& c) {
  const Shape filter = c.input_with_rank(1, 4);
  const Shape gradient = c.input_with_rank(2, 4);
  const PartialInts sizes = c.input_ints(0).value_or(PartialInts(4));
  if (sizes.size() != 4)
    fail(Code::kInvalidArgument, "input_sizes must have 4 elements, but has {}", sizes.size());
  if (!c.running()) {
    filter_window(c, {kUnknown, kUnknown, kUnknown, kUnknown});
    Shape shape;
    for (const std::optional<int64_t>& size : sizes) shape.dims().push_back(size.value_or(kUnknown));
    return c.set_output(0, shape);
  }
  const Shape shape = c.input_as_shape(0);
  const ImageShape image = ImageShape::of(shape, channels_first(c));
  if (image.channels != filter[2]) {
    fail(Code::kInvalidArgument, "input and filter must have the same depth, but have {} and {}",
         image.channels, filter[2]);
  }
  const Shape expected = convolved_shape(c, image, filter[3]);
  if (gradient != expected) {
    fail(Code::kInvalidArgument, "Size of out_backprop doesn't match computed: actual = {}, computed = {}",
         gradient, expected);
  }
  c.set_output(0, shape);
}

constexpr std::string_view kConvAttrs =
    "T: floating; strides: list(int); use_cudnn_on_gpu: bool = true; padding: 'SAME' | 'VALID' | 'EXPLICIT'; "
    "explicit_paddings: list(int) = []; data_format: 'NHWC' | 'NCHW' = 'NHWC'; dilations: list(int) = [1, 1, "
    "1, 1]";

constexpr OpDef kOps[] = {
    {.signature = "Conv2D(input: T, filter: T) -> (output: T)", .attrs = kConvAttrs, .infer = infer_conv2d},
    {.signature = "Conv2DBackpropInput(input_sizes: int32, filter: T, out_backprop: T) -> (output: T)",
     .attrs = kConvAttrs,
     .infer = infer_backprop_input},
    // EXPLICIT padding reads an `explicit_paddings` attribute. It is not declared, because then every
    // exported node would carry it, and TensorFlow 1.15 would refuse them.
    {.signature = "DepthwiseConv2dNative(input: T, filter: T) -> (output: T)",
     .attrs = "T: floating; strides: list(int); padding: 'SAME' | 'VALID' | 'EXPLICIT'; "
              "data_format: 'NHWC' | 'NCHW' = 'NHWC'; dilations: list(int) = [1, 1, 1, 1]",
     .infer = infer_depthwise},
};

}  // namespace

void add_convolution_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill
