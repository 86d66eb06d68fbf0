"""Boxes, each `[y1, x1, y2, x2]`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorrill.autodiff.gradients import gradients
from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.dtypes import float32, int32
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
    not_differentiable,
    undefined_gradient,
)
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import dimensions, expand_dims, reshape, shape
from tensorrill.ops.array_ops import range as range_
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.control_ops import identity
from tensorrill.ops.gather_ops import gather
from tensorrill.ops.math_ops import ceil, equal, floor, maximum, minimum

not_differentiable("NonMaxSuppression", "NonMaxSuppressionV2")
undefined_gradient("NonMaxSuppressionV3")


@export("image.crop_and_resize")
def crop_and_resize(
    image: TensorLike,
    boxes: TensorLike,
    box_ind: TensorLike | None = None,
    crop_size: TensorLike | None = None,
    method: str = "bilinear",
    extrapolation_value: float = 0,
    name: str | None = None,
    box_indices: TensorLike | None = None,
) -> Tensor:
    """Samples a `crop_size` grid from each box of its image. Coordinates run from 0 to 1."""
    indices = either("box_indices", box_indices, "box_ind", box_ind)
    attrs = {"method": method, "extrapolation_value": extrapolation_value}
    return apply_op("CropAndResize", image, boxes, indices, crop_size, name=name, **attrs)


@gradient_of("CropAndResize")
def _crop_and_resize_grad(op: Operation, grad: Tensor) -> Gradients:
    """As in TensorFlow, the boxes get the gradient of bilinear sampling whatever the method."""
    image, boxes, owners, _ = op.inputs
    image_grad = None
    if image.dtype.is_floating:
        attrs = {"T": image.dtype.base_dtype, "method": op.get_attr("method")}
        image_grad = apply_op("CropAndResizeGradImage", grad, boxes, owners, shape(image), **attrs)
    return image_grad, apply_op("CropAndResizeGradBoxes", grad, image, boxes, owners), None, None


@gradient_of("CropAndResizeGradImage", beyond_tensorflow=True)
def _crop_image_grad_grad(op: Operation, grad: Tensor) -> Gradients:
    crops_grad, boxes, owners, _ = op.inputs
    method = op.get_attr("method")
    boxes_grad = apply_op("CropAndResizeGradBoxes", crops_grad, grad, boxes, owners)
    crops = crop_and_resize(grad, boxes, owners, shape(crops_grad)[1:3], method)
    return crops, boxes_grad if method == b"bilinear" else None, None, None


def _linear_taps(start: Tensor, stop: Tensor, count: Any, size: Any) -> list[tuple[Tensor, Tensor]]:
    """Along one axis, the two pixels and weights of each of the `count` samples of each box."""
    gaps, last = cast(count - 1, float32), cast(size - 1, float32)
    # A lone sample lies in the middle.
    along = cast(range_(count), float32) / maximum(gaps, 1.0) + 0.5 * cast(equal(gaps, 0.0), float32)
    position = (expand_dims(start, 1) + expand_dims(stop - start, 1) * along) * last
    is_inside = cast((position >= 0) & (position <= last), float32)
    position = minimum(maximum(position, 0.0), last)
    low, high = cast(floor(position), int32), cast(ceil(position), int32)
    fraction = position - cast(low, float32)
    return [(low, (1 - fraction) * is_inside), (high, fraction * is_inside)]


def _spelled_out_crops(image: Tensor, boxes: Tensor, owners: Tensor, crop_size: Tensor) -> Tensor:
    """Bilinear `crop_and_resize` from ops that have gradients of any order."""
    _, height, width, channels = dimensions(image, 4)
    pixels = reshape(cast(image, float32), [-1, channels])
    corners = [
        gather(pixels, (owners[:, None, None] * height + row[:, :, None]) * width + column[:, None, :])
        * (down[:, :, None, None] * across[:, None, :, None])
        for row, down in _linear_taps(boxes[:, 0], boxes[:, 2], crop_size[0], height)
        for column, across in _linear_taps(boxes[:, 1], boxes[:, 3], crop_size[1], width)
    ]
    return sum(corners[1:], corners[0])


@gradient_of("CropAndResizeGradBoxes", beyond_tensorflow=True)
def _crop_boxes_grad_grad(op: Operation, grad: Tensor) -> Gradients:
    # Copies keep the derivatives partial, should one input depend on another.
    crops_grad, image, boxes = (identity(x) for x in op.inputs[:3])
    crops = _spelled_out_crops(image, boxes, op.inputs[3], shape(crops_grad)[1:3])
    return *gradients(gradients(crops, boxes, crops_grad), [crops_grad, image, boxes], grad), None


@export("image.non_max_suppression")
def non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = float("-inf"),
    name: str | None = None,
) -> Tensor:
    """The indices of the best boxes, skipping each that overlaps a better one by `iou_threshold`."""
    with name_scope(name, "non_max_suppression", [boxes, scores]):
        overlap = convert_to_tensor(iou_threshold, name="iou_threshold")
        lowest = convert_to_tensor(score_threshold, name="score_threshold")
        return apply_op("NonMaxSuppressionV3", boxes, scores, max_output_size, overlap, lowest)


@export("image.non_max_suppression_padded")
def non_max_suppression_padded(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = float("-inf"),
    pad_to_max_output_size: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The indices, and how many of them are no padding."""
    with name_scope(name, "non_max_suppression_padded", [boxes, scores]):
        limits = max_output_size, iou_threshold, score_threshold
        return tuple(
            apply_op(
                "NonMaxSuppressionV4", boxes, scores, *limits, pad_to_max_output_size=pad_to_max_output_size
            )
        )


@export("image.non_max_suppression_with_scores")
def non_max_suppression_with_scores(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = float("-inf"),
    soft_nms_sigma: TensorLike = 0.0,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """The indices and their scores. With `soft_nms_sigma`, an overlap below the threshold lowers a score."""
    with name_scope(name, "non_max_suppression_with_scores", [boxes, scores]):
        limits = max_output_size, iou_threshold, score_threshold, soft_nms_sigma
        return tuple(apply_op("NonMaxSuppressionV5", boxes, scores, *limits)[:2])


class _Detections(NamedTuple):
    nmsed_boxes: Tensor
    nmsed_scores: Tensor
    nmsed_classes: Tensor
    valid_detections: Tensor


@export("image.combined_non_max_suppression")
def combined_non_max_suppression(
    boxes: TensorLike,
    scores: TensorLike,
    max_output_size_per_class: TensorLike,
    max_total_size: TensorLike,
    iou_threshold: TensorLike = 0.5,
    score_threshold: TensorLike = float("-inf"),
    pad_per_class: bool = False,
    clip_boxes: bool = True,
    name: str | None = None,
) -> _Detections:
    """For each picture of a batch, suppresses within each class and keeps the best of all classes."""
    with name_scope(name, "combined_non_max_suppression", [boxes, scores]):
        limits = max_output_size_per_class, max_total_size, iou_threshold, score_threshold
        return _Detections(
            *apply_op(
                "CombinedNonMaxSuppression",
                boxes,
                scores,
                *limits,
                pad_per_class=pad_per_class,
                clip_boxes=clip_boxes,
            )
        )


@export("image.draw_bounding_boxes")
def draw_bounding_boxes(
    images: TensorLike, boxes: TensorLike, name: str | None = None, colors: TensorLike = None
) -> Tensor:
    """Outlines each picture's boxes, taking the rows of `colors` in turn."""
    if colors is None:
        return apply_op("DrawBoundingBoxes", images, boxes, name=name)
    return apply_op("DrawBoundingBoxesV2", images, boxes, colors, name=name)


class _DistortedBox(NamedTuple):
    begin: Tensor
    size: Tensor
    bboxes: Tensor


@export("image.sample_distorted_bounding_box")
def sample_distorted_bounding_box(
    image_size: TensorLike,
    bounding_boxes: TensorLike,
    seed: int | None = None,
    seed2: int | None = None,
    min_object_covered: TensorLike = 0.1,
    aspect_ratio_range: Sequence[float] | None = None,
    area_range: Sequence[float] | None = None,
    max_attempts: int | None = None,
    use_image_if_no_bounding_boxes: bool | None = None,
    name: str | None = None,
) -> _DistortedBox:
    """A random part that covers enough of one of the boxes, as arguments of `slice` and as a box."""
    with name_scope(name, "sample_distorted_bounding_box", [image_size, bounding_boxes]):
        return _DistortedBox(
            *apply_op(
                "SampleDistortedBoundingBoxV2",
                image_size,
                bounding_boxes,
                min_object_covered,
                seed=seed,
                seed2=seed2,
                aspect_ratio_range=aspect_ratio_range,
                area_range=area_range,
                max_attempts=max_attempts,
                use_image_if_no_bounding_boxes=use_image_if_no_bounding_boxes,
                name=name,
            )
        )
