"""Boxes, each `[y1, x1, y2, x2]`."""

from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor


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
        floor = convert_to_tensor(score_threshold, name="score_threshold")
        return apply_op("NonMaxSuppressionV3", boxes, scores, max_output_size, overlap, floor)
