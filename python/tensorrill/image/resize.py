"""Resampling images."""

from typing import Any

import numpy as np

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, constant, constant_value, convert_to_tensor
from tensorrill.framework.dtypes import float32, float64, int32
from tensorrill.framework.exports import export, export_generated
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
    undefined_gradient,
)
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.image._batches import as_images
from tensorrill.image.geometry import pad_to_bounding_box
from tensorrill.ops.array_ops import expand_dims, shape, squeeze
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.math_ops import round as round_
from tensorrill.ops.reduction_ops import reduce_max, reduce_min

undefined_gradient("ResizeArea")


@export("image.ResizeMethod")
class ResizeMethod:
    """The methods of `resize_images`."""

    BILINEAR = 0
    NEAREST_NEIGHBOR = 1
    BICUBIC = 2
    AREA = 3


_RESIZE_OPS = {
    ResizeMethod.BILINEAR: "ResizeBilinear",
    ResizeMethod.NEAREST_NEIGHBOR: "ResizeNearestNeighbor",
    ResizeMethod.BICUBIC: "ResizeBicubic",
    ResizeMethod.AREA: "ResizeArea",
    "bilinear": "ResizeBilinear",
    "nearest": "ResizeNearestNeighbor",
    "bicubic": "ResizeBicubic",
    "area": "ResizeArea",
}


def _export_resizer(function: str, op_type: str, doc: str) -> None:
    def resize(
        images: TensorLike,
        size: TensorLike,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> Tensor:
        attrs = {"align_corners": align_corners, "half_pixel_centers": half_pixel_centers}
        return apply_op(op_type, images, size, name=name, **attrs)

    export_generated(resize, f"image.{function}", doc=doc)


_export_resizer("resize_bilinear", "ResizeBilinear", "Resizes a batch from 2x2 neighbours, giving float32.")
_export_resizer("resize_bicubic", "ResizeBicubic", "Resizes a batch from 4x4 neighbours, giving float32.")
_export_resizer(
    "resize_nearest_neighbor", "ResizeNearestNeighbor", "Resizes a batch by repeating or dropping pixels."
)


def _with_grid_of(op: Operation, op_type: str, *inputs: Tensor) -> Tensor:
    return apply_op(
        op_type, *inputs, **{name: op.get_attr(name) for name in ("align_corners", "half_pixel_centers")}
    )


def _image_size(images: Tensor) -> Tensor:
    known = images.shape.with_rank(4).as_list()[1:3]
    return shape(images)[1:3] if None in known else constant(known)


@gradient_of("ResizeBilinear", "ResizeBicubic")
def _interpolation_grad(op: Operation, grad: Tensor) -> Gradients:
    images = op.inputs[0]
    return _with_grid_of(op, op.type + "Grad", grad, images) if images.dtype.is_floating else None, None


@gradient_of("ResizeNearestNeighbor")
def _nearest_neighbor_grad(op: Operation, grad: Tensor) -> Gradients:
    return _with_grid_of(op, "ResizeNearestNeighborGrad", grad, _image_size(op.inputs[0])), None


@gradient_of("ResizeBilinearGrad", "ResizeBicubicGrad", "ResizeNearestNeighborGrad", beyond_tensorflow=True)
def _resize_grad_grad(op: Operation, grad: Tensor) -> Gradients:
    return _with_grid_of(op, op.type.removesuffix("Grad"), grad, _image_size(op.inputs[0])), None


@export("image.resize_area")
def resize_area(
    images: TensorLike, size: TensorLike, align_corners: bool = False, name: str | None = None
) -> Tensor:
    """Resizes a batch by averaging the area that each new pixel covers, giving float32."""
    return apply_op("ResizeArea", images, size, align_corners=align_corners, name=name)


def _fit_inside(images: Tensor, size: Tensor) -> Tensor:
    """The largest size within `size` that has the proportions of `images`."""
    current = cast(shape(images)[1:3], float32)
    fitted = cast(round_(current * reduce_min(cast(size, float32) / current)), int32)
    known, wanted = images.shape.as_list()[1:3], constant_value(size)
    if wanted is None or None in known:
        return fitted
    sides = np.array(known, np.float32)
    return constant(np.round(sides * np.min(wanted.astype(np.float32) / sides)).astype(np.int32))


@export("image.resize_images", "image.resize")
def resize_images(
    images: TensorLike,
    size: TensorLike,
    method: int | str = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resizes an image or a batch to `size`, `(height, width)`. One of that size is left as it is."""
    if method not in _RESIZE_OPS:
        raise ValueError(f"Resize method is not implemented: {method}")
    with name_scope(name, "resize", [images, size]):
        images = convert_to_tensor(images, name="images")
        if images.shape.ndims is None:
            raise ValueError("'images' contains no shape.")
        single = as_images(images, "images").shape.ndims == 3
        batch = expand_dims(images, 0) if single else images
        try:
            size = convert_to_tensor(size, int32, name="size")
        except (TypeError, ValueError):
            raise ValueError("'size' must be a 1-D int32 Tensor") from None
        if not size.shape.is_compatible_with([2]):
            raise ValueError("'size' must be a 1-D Tensor of 2 elements: new_height, new_width")
        if preserve_aspect_ratio:
            size = _fit_inside(batch, size)
        wanted = constant_value(size)
        if wanted is None or wanted.tolist() != batch.shape.as_list()[1:3]:
            batch = apply_op(_RESIZE_OPS[method], batch, size, align_corners=align_corners)
        return squeeze(batch, [0]) if single else batch


@export("image.resize_image_with_pad")
def resize_image_with_pad(
    image: TensorLike,
    target_height: Any,
    target_width: Any,
    method: int = ResizeMethod.BILINEAR,
    align_corners: bool = False,
) -> Tensor:
    """Resizes to fit, keeping the proportions, and pads evenly with zeros."""
    with name_scope(None, "resize_image_with_pad", [image]):
        images = as_images(image)
        target, current = cast([target_height, target_width], float64), cast(shape(images)[-3:-1], float64)
        fitted = current / reduce_max(current / target)
        margins = cast((target - fitted) / 2, int32)
        resized = resize_images(images, cast(fitted, int32), method, align_corners)
        return pad_to_bounding_box(resized, margins[0], margins[1], target_height, target_width)
