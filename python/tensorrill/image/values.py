"""Changing the values of pixels."""

from collections.abc import Callable
from typing import Any

from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.dtypes import DType, as_dtype, float32
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.nn.moments import moments
from tensorrill.ops.array_ops import concat, shape
from tensorrill.ops.cast_ops import cast, saturate_cast
from tensorrill.ops.control_ops import identity
from tensorrill.ops.math_ops import divide, maximum, multiply, rsqrt, sqrt
from tensorrill.ops.reduction_ops import reduce_prod, reduce_sum


def _rescale_integers(image: Tensor, dtype: DType, convert: Callable[..., Tensor], name: str) -> Tensor:
    old, new = image.dtype.max + 1, dtype.max + 1
    if old > new:
        return convert(image // (old // new), dtype, name=name)
    return multiply(convert(image, dtype), new // old, name=name)


@export("image.convert_image_dtype")
def convert_image_dtype(
    image: TensorLike, dtype: Any, saturate: bool = False, name: str | None = None
) -> Tensor:
    """Casts `image`, mapping `[0, 1]` of a floating type to `[0, max]` of an integer type."""
    image, dtype = convert_to_tensor(image, name="image"), as_dtype(dtype)
    if not (dtype.is_floating or dtype.is_integer):
        raise AttributeError("dtype must be either floating point or integer")
    if dtype == image.dtype:
        return identity(image, name=name)
    convert = saturate_cast if saturate else cast
    with name_scope(name, "convert_image", [image]) as scope:
        if image.dtype.is_integer and dtype.is_integer:
            return _rescale_integers(image, dtype, convert, scope)
        if image.dtype.is_integer:
            return multiply(cast(image, dtype), 1.0 / image.dtype.max, name=scope)
        if dtype.is_integer:
            # The half keeps 1.0 in range while the cast rounds down.
            return convert(multiply(image, dtype.max + 0.5), dtype, name=scope)
        return cast(image, dtype, name=scope)


@export("image.per_image_standardization")
def per_image_standardization(image: TensorLike) -> Tensor:
    """Shifts and scales each image to mean 0 and variance 1. Integer images give float32."""
    with name_scope(None, "per_image_standardization", [image]) as scope:
        image = convert_to_tensor(image, name="image")
        if image.shape.ndims is not None and image.shape.ndims < 3:
            raise ValueError("'image' must be at least three-dimensional.")
        x = image if image.dtype.is_floating else cast(image, float32)
        mean, variance = moments(x, [-1, -2, -3], keepdims=True)
        # A uniform image has no deviation to divide by.
        least = rsqrt(cast(reduce_prod(shape(x)[-3:]), x.dtype))
        return divide(x - mean, maximum(sqrt(variance), least), name=scope)


@export("image.rgb_to_grayscale")
def rgb_to_grayscale(images: TensorLike, name: str | None = None) -> Tensor:
    """Replaces three colour channels by one of luminance."""
    with name_scope(name, "rgb_to_grayscale", [images]) as scope:
        images = convert_to_tensor(images, name="images")
        weighted = convert_image_dtype(images, float32) * [0.2989, 0.5870, 0.1140]
        return convert_image_dtype(reduce_sum(weighted, -1, keepdims=True), images.dtype, name=scope)


@export("image.grayscale_to_rgb")
def grayscale_to_rgb(images: TensorLike, name: str | None = None) -> Tensor:
    """Repeats the single channel three times."""
    with name_scope(name, "grayscale_to_rgb", [images]) as scope:
        images = convert_to_tensor(images, name="images")
        if not images.shape[-1:].is_compatible_with([1]):
            raise ValueError("Last dimension of a grayscale image should be size 1.")
        return concat([images] * 3, -1, name=scope)
