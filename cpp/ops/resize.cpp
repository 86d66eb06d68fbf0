#include "graph/infer_context.h"

namespace tensorrill::core {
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

// Checks images against input 0, the gradient of what was sampled from them.
Shape sampled_images(const InferContext& c, const Shape& images) {
  if (c.running() && (images[1] == 0 || images[2] == 0)) {
    fail(Code::kInvalidArgument, "original_image must be of non-zero size");
  }
  return {images[0], images[1], images[2], merge(images[3], c.input_with_rank(0, 4)[3])};
}

void infer_resize_grad(InferContext& c) {
  const Shape grads = c.input_with_rank(0, 4);
  c.set_output(0,
               sampled_images(c, merge(c.input_with_rank(1, 4), {grads[0], kUnknown, kUnknown, kUnknown})));
}

// Checks the boxes and their images' numbers, which start at input `first`, against the crops' gradient.
int64_t count_boxes(const InferContext& c, int first) {
  const Shape boxes = merge(c.input_with_rank(first, 2), {c.input_with_rank(0, 4)[0], 4});
  return merge(boxes[0], c.input_with_rank(first + 1, 1)[0]);
}

void infer_crop_grad_image(InferContext& c) {
  count_boxes(c, 1);
  c.input_with_rank(3, 1);
  c.set_output(0, sampled_images(c, merge(c.input_as_shape(3), Shape::unknown_dims(4))));
}

void infer_crop_grad_boxes(InferContext& c) {
  sampled_images(c, c.input_with_rank(1, 4));
  c.set_output(0, {count_boxes(c, 2), 4});
}

constexpr std::string_view kResizeGradAttrs =
    "T: floating; align_corners: bool = false; half_pixel_centers: bool = false";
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
    {.signature = "ResizeBilinearGrad(grads: float32, original_image: T) -> (output: T)",
     .attrs = kResizeGradAttrs,
     .infer = infer_resize_grad},
    {.signature = "ResizeBicubicGrad(grads: float32, original_image: T) -> (output: T)",
     .attrs = kResizeGradAttrs,
     .infer = infer_resize_grad},
    {.signature = "ResizeNearestNeighborGrad(grads: T, size: int32) -> (output: T)",
     .attrs = kResizeAttrs,
     .infer = infer_resize},
    {.signature = "CropAndResizeGradImage(grads: float32, boxes: float32, box_ind: int32, image_size: int32) "
                  "-> (output: T)",
     .attrs = "T: floating; method: 'bilinear' | 'nearest' = 'bilinear'",
     .infer = infer_crop_grad_image},
    {.signature = "CropAndResizeGradBoxes(grads: float32, image: T, boxes: float32, box_ind: int32) -> "
                  "(output: float32)",
     .attrs = "T: real; method: 'bilinear' = 'bilinear'",
     .infer = infer_crop_grad_boxes},
};

}  // namespace

void add_resize_ops(OpTable& table) { table.add(kOps); }

}  // namespace tensorrill::core
