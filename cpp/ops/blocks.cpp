// Ops that move blocks of an image's pixels to its channels or its batch, and back.

#include "ops/blocks.h"

#include <algorithm>

#include "graph/infer_context.h"

namespace tensorrill::core {
namespace {

int64_t divide_evenly(int64_t dim, int64_t divisor) {
  if (dim == kUnknown || divisor == kUnknown) return kUnknown;
  if (dim % divisor != 0)
    fail(Code::kInvalidArgument, "Dimension size must be evenly divisible by {} but is {}", divisor, dim);
  return dim / divisor;
}

template <bool kToSpace>
void infer_depth(InferContext& c) {
  Shape shape = c.input_with_rank(0, 4);
  const int64_t block = c.attr<int64_t>("block_size");
  const int channels = c.attr<std::string>("data_format") == "NCHW" ? 1 : 3;
  for (int axis = 1; axis < 4; ++axis) {
    const int64_t factor = axis == channels ? multiply_dims(block, block) : block;
    shape[axis] = (axis == channels) == kToSpace ? divide_evenly(shape[axis], factor)
                                                 : multiply_dims(shape[axis], factor);
  }
  c.set_output(0, std::move(shape));
}

Dims dims_or_unknown(const Tensor* value, size_t count, int64_t minimum, std::string_view complaint) {
  if (value == nullptr) return Dims(count, kUnknown);
  const std::vector<int64_t> ints = value->ints();
  if (std::ranges::any_of(ints, [&](int64_t entry) { return entry < minimum; })) {
    fail(Code::kInvalidArgument, "{}, but got [{}]", complaint, join(ints, ", "));
  }
  return {ints.begin(), ints.end()};
}

Dims block_shape(const InferContext& c) {
  if (c.num_inputs() == 2) {
    c.input_with_rank(0, 4);
    return Dims(2, c.attr<int64_t>("block_size"));
  }
  const int64_t count = c.input_with_rank(1, 1)[0];
  if (count == kUnknown) fail(Code::kInvalidArgument, "block_shape must have known size.");
  if (count >= Shape::kMaxRank) fail(Code::kInvalidArgument, "Too many dimensions in block_shape: {}", count);
  return dims_or_unknown(c.input_value(1), count, 1, "block_shape must be positive");
}

template <bool kToSpace>
void infer_batch(InferContext& c) {
  const Dims blocks = block_shape(c);
  const auto count = static_cast<int>(blocks.size());
  const int last = c.num_inputs() - 1;
  Shape shape = c.input_with_rank_at_least(0, count + 1);
  merge(c.input_shape(last), {count, 2});
  const Dims margins =
      dims_or_unknown(c.input_value(last), 2 * blocks.size(), 0, "paddings and crops cannot be negative");
  if (!shape.has_rank()) return;
  for (size_t i = 0; i < blocks.size(); ++i) {
    const int64_t margin = add_dims(margins[2 * i], margins[2 * i + 1]);
    int64_t& dim = shape.dims()[i + 1];
    if (kToSpace) {
      shape[0] = divide_evenly(shape[0], blocks[i]);
      dim = margin == kUnknown ? kUnknown : multiply_dims(dim, blocks[i]);
      if (dim == kUnknown) continue;
      if (margin > dim)
        fail(Code::kInvalidArgument, "Negative dimension size caused by subtracting {} from {}", margin, dim);
      dim -= margin;
    } else {
      shape[0] = multiply_dims(shape[0], blocks[i]);
      dim = divide_evenly(add_dims(dim, margin), blocks[i]);
    }
  }
  c.set_output(0, std::move(shape));
}

int64_t spatial_attr(const NodeContext& c, std::string_view name, int axis) {
  const auto& values = c.attr<std::vector<int64_t>>(name);
  if (values.size() != 4 || values[0] != 1 || values[3] != 1 || values[axis] < 1) {
    fail(Code::kInvalidArgument, "{} must be [1, rows, columns, 1] and positive, but is [{}]", name,
         join(values, ", "));
  }
  return values[axis];
}

void infer_extract_image_patches(InferContext& c) {
  Shape shape = c.input_with_rank(0, 4);
  for (int axis = 1; axis <= 2; ++axis) {
    const PatchAxis patches = patch_axis(c, axis, shape[axis]);
    shape[axis] = patches.count;
    shape[3] = multiply_dims(shape[3], patches.size);
  }
  c.set_output(0, std::move(shape));
}

constexpr std::string_view kDepthAttrs =
    "T: type; block_size: int >= 2; data_format: 'NHWC' | 'NCHW' = 'NHWC'";

constexpr OpDef kOps[] = {
    {.signature = "DepthToSpace(input: T) -> (output: T)", .attrs = kDepthAttrs, .infer = infer_depth<true>},
    {.signature = "SpaceToDepth(input: T) -> (output: T)", .attrs = kDepthAttrs, .infer = infer_depth<false>},
    {.signature = "SpaceToBatch(input: T, paddings: Tpaddings) -> (output: T)",
     .attrs = "T: type; Tpaddings: index = int32; block_size: int >= 2",
     .infer = infer_batch<false>},
    {.signature = "SpaceToBatchND(input: T, block_shape: Tblock_shape, paddings: Tpaddings) -> (output: T)",
     .attrs = "T: type; Tblock_shape: index = int32; Tpaddings: index = int32",
     .infer = infer_batch<false>},
    {.signature = "BatchToSpace(input: T, crops: Tidx) -> (output: T)",
     .attrs = "T: type; block_size: int >= 2; Tidx: index = int32",
     .infer = infer_batch<true>},
    {.signature = "BatchToSpaceND(input: T, block_shape: Tblock_shape, crops: Tcrops) -> (output: T)",
     .attrs = "T: type; Tblock_shape: index = int32; Tcrops: index = int32",
     .infer = infer_batch<true>},
    {.signature = "ExtractImagePatches(images: T) -> (patches: T)",
     .attrs = "ksizes: list(int); strides: list(int); rates: list(int); T: number | bool; padding: 'SAME' | "
              "'VALID'",
     .infer = infer_extract_image_patches},
};

}  // namespace

PatchAxis patch_axis(const NodeContext& c, int axis, int64_t dim) {
  PatchAxis patches{.size = spatial_attr(c, "ksizes", axis),
                    .stride = spatial_attr(c, "strides", axis),
                    .rate = spatial_attr(c, "rates", axis)};
  if (dim == kUnknown) return patches;
  const int64_t extent = add_dims(multiply_dims(patches.size - 1, patches.rate), 1);
  if (c.attr<std::string>("padding") == "SAME") {
    patches.count = dim == 0 ? 0 : (dim - 1) / patches.stride + 1;
    patches.padding = std::max<int64_t>((patches.count - 1) * patches.stride - dim + extent, 0) / 2;
  } else {
    patches.count = dim >= extent ? (dim - extent) / patches.stride + 1
                                  : (dim - extent + patches.stride) / patches.stride;
    if (patches.count < 0)
      fail(Code::kInvalidArgument, "Negative dimension size caused by subtracting {} from {}", extent, dim);
  }
  return patches;
}

void add_blocks_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
