#include "graph/infer_context.h"

namespace tensorrill {
namespace {

void set_resized_output(InferContext& c, int64_t images, int size_input) {
  const Shape input = c.input_with_rank(0, 4);
  merge(c.input_with_rank(size_input, 1)[0], 2);
  const PartialInts size = c.input_ints(size_input).value_or(PartialInts(2));
  // TensorFlow takes a size of -1 as unknown while the graph is built, and checks the rest when it runs.
  if (c.running() && (size[0] <= 0 || size[1] <= 0))
    fail(Code::kInvalidArgument, "output dimensions must be positive");
  if (c.running() && (input[1] == 0 || input[2] == 0)) {
    fail(Code::kInvalidArgument, "input image must be of non-zero size");
  }
  c.set_output(0, {images, size[0].value_or(kUnknown), size[1].value_or(kUnknown), input[3]});
}

void infer_resize(InferContext& c) {
  if (c.running() && c.attr<bool>("align_corners") && c.attr_or("half_pixel_centers", false)) {
    fail(Code::kInvalidArgument, "If half_pixel_centers is True, align_corners must be False.");
  }
  set_resized_output(c, c.input_with_rank(0, 4)[0], 1);
}

void infer_crop_and_resize(InferContext& c) {
  const Shape boxes = c.input_with_rank(1, 2);
  merge(boxes[1], 4);
  set_resized_output(c, merge(boxes[0], c.input_with_rank(2, 1)[0]), 3);
}

constexpr std::string_view kResizeAttrs =
    "T: real; align_corners: bool = false; half_pixel_centers: bool = false";

constexpr OpDef kOps[] = {
    {.signature = "ResizeBilinear(images: T, size: int32) -> (resized_images: float32)",
     .attrs = kResizeAttrs,
     .infer = infer_resize},
    {.signature = "ResizeBicubic(images: T, size: int32) -> (resized_images: float32)",
     .attrs = kResizeAttrs,
     .infer = infer_resize},
    {.signature = "ResizeNearestNeighbor(images: T, size: int32) -> (resized_images: T)",
     .attrs = kResizeAttrs,
     .infer = infer_resize},
    {.signature = "ResizeArea(images: T, size: int32) -> (resized_images: float32)",
     .attrs = "T: real; align_corners: bool = false",
     .infer = infer_resize},
    {.signature =
         "CropAndResize(image: T, boxes: float32, box_ind: int32, crop_size: int32) -> (crops: float32)",
     .attrs = "T: real; method: 'bilinear' | 'nearest' = 'bilinear'; extrapolation_value: float = 0.0",
     .infer = infer_crop_and_resize},
};

}  // namespace

void add_resize_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill
