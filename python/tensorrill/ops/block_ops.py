"""Ops that move blocks of an image's pixels to its channels or its batch, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, constant, constant_value, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import concat, reshape, shape, size, stack, zeros, zeros_like
from tensorrill.ops.array_ops import range as arange


@export("depth_to_space", "nn.depth_to_space")
def depth_to_space(
    input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    """Spreads each pixel's channels over a square block of pixels."""
    return apply_op("DepthToSpace", input, block_size=block_size, data_format=data_format, name=name)


@export("space_to_depth", "nn.space_to_depth")
def space_to_depth(
    input: TensorLike, block_size: int, name: str | None = None, data_format: str = "NHWC"
) -> Tensor:
    """Gathers each square block of pixels into the channels of one pixel."""
    return apply_op("SpaceToDepth", input, block_size=block_size, data_format=data_format, name=name)


@export("space_to_batch_nd", "manip.space_to_batch_nd")
def space_to_batch_nd(
    input: TensorLike, block_shape: TensorLike, paddings: TensorLike, name: str | None = None
) -> Tensor:
    """Pads the axes after the first, and makes a batch entry of each position within a block."""
    return apply_op("SpaceToBatchND", input, block_shape, paddings, name=name)


@export("batch_to_space_nd", "manip.batch_to_space_nd")
def batch_to_space_nd(
    input: TensorLike, block_shape: TensorLike, crops: TensorLike, name: str | None = None
) -> Tensor:
    """Undoes `space_to_batch_nd`."""
    return apply_op("BatchToSpaceND", input, block_shape, crops, name=name)


@export("space_to_batch", "nn.space_to_batch")
def space_to_batch(
    input: TensorLike,
    paddings: TensorLike,
    block_size: int | None = None,
    name: str | None = None,
    block_shape: int | None = None,
) -> Tensor:
    """`space_to_batch_nd` for images and square blocks."""
    side = either("block_shape", block_shape, "block_size", block_size)
    result = space_to_batch_nd(input, np.full(2, side, np.int64), paddings, name)
    result.set_shape(result.shape.with_rank(4))
    return result


@export("batch_to_space")
def batch_to_space(
    input: TensorLike,
    crops: TensorLike,
    block_size: int | None,
    name: str | None = None,
    block_shape: int | None = None,
) -> Tensor:
    """`batch_to_space_nd` for images and square blocks."""
    side = either("block_shape", block_shape, "block_size", block_size)
    result = batch_to_space_nd(input, np.full(2, side, np.int64), crops, name)
    result.set_shape(result.shape.with_rank(4))
    return result


def _differentiate_inverses(first: str, second: str, *attrs: str) -> None:
    """Of two ops that undo each other's moves, each is the other's gradient."""

    @gradient_of(first, second)
    def move_back(op: Operation, grad: Tensor) -> Gradients:
        settings = op.inputs[1:]
        inverse = second if op.type == first else first
        moved = apply_op(inverse, grad, *settings, **{key: op.get_attr(key) for key in attrs})
        return [moved] + [None] * len(settings)


_differentiate_inverses("DepthToSpace", "SpaceToDepth", "block_size", "data_format")
_differentiate_inverses("SpaceToBatch", "BatchToSpace", "block_size")
_differentiate_inverses("SpaceToBatchND", "BatchToSpaceND")


@export("required_space_to_batch_paddings")
def required_space_to_batch_paddings(
    input_shape: TensorLike,
    block_shape: TensorLike,
    base_paddings: TensorLike = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """The paddings that round `input_shape` up to whole blocks, and the crops that undo the rounding."""
    with name_scope(name, "required_space_to_batch_paddings", [input_shape, block_shape]):
        sizes = convert_to_tensor(input_shape, dtypes.int32, name="input_shape")
        blocks = convert_to_tensor(block_shape, dtypes.int32, name="block_shape")
        blocks.shape.assert_is_fully_defined()
        (count,) = blocks.shape.with_rank(1).as_list()
        sizes.shape.assert_is_compatible_with([count])
        base = zeros([count, 2], dtypes.int32) if base_paddings is None else base_paddings
        base = convert_to_tensor(base, dtypes.int32, name="base_paddings")
        base.shape.assert_is_compatible_with([count, 2])
        known_sizes, known_blocks, known_base = known = [
            constant_value(each) for each in (sizes, blocks, base)
        ]
        if all(each is not None for each in known):
            crops = np.outer(-(known_sizes + known_base.sum(1)) % known_blocks, [0, 1])
            return constant(known_base + crops, dtypes.int32, name="paddings"), constant(
                crops, dtypes.int32, name="crops"
            )
        extra = -(sizes + base[:, 0] + base[:, 1]) % blocks
        return stack([base[:, 0], base[:, 1] + extra], 1, name="paddings"), stack(
            [zeros_like(extra), extra], 1, name="crops"
        )


@export("image.extract_patches")
def extract_patches(
    images: TensorLike,
    sizes: Sequence[int],
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    name: str | None = None,
) -> Tensor:
    """The pixels that a convolution would see at each position, flattened into the channels."""
    return apply_op(
        "ExtractImagePatches", images, ksizes=sizes, strides=strides, rates=rates, padding=padding, name=name
    )


@export("extract_image_patches", "image.extract_image_patches")
def extract_image_patches(
    images: TensorLike,
    ksizes: Any = None,
    strides: Any = None,
    rates: Any = None,
    padding: Any = None,
    name: str | None = None,
    sizes: Any = None,
) -> Tensor:
    """The older spelling of `extract_patches`."""
    return extract_patches(images, either("sizes", sizes, "ksizes", ksizes), strides, rates, padding, name)


@gradient_of("ExtractImagePatches")
def _extract_image_patches_grad(op: Operation, grad: Tensor) -> Gradients:
    """Patches of the pixels' numbers tell where each part of `grad` belongs. Padding gets -1: nowhere."""
    sizes = shape(op.inputs[0])
    count = apply_op("Prod", sizes[:3], 0)
    numbers = reshape(arange(1, count + 1), concat([sizes[:3], [1]], 0))
    window = (op.get_attr(key) for key in ("ksizes", "strides", "rates", "padding"))
    sources = reshape(extract_patches(numbers, *window), [-1]) - 1
    pixels = reshape(grad, [size(sources), sizes[3]])
    return reshape(apply_op("UnsortedSegmentSum", pixels, sources, count), sizes)
