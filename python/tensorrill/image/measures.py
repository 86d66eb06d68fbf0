"""How alike two pictures are, and where one has edges."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorrill.framework.convert import TensorLike, constant, convert_to_tensor
from tensorrill.framework.dtypes import float32
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.image._batches import as_images
from tensorrill.image.values import convert_image_dtype
from tensorrill.nn.activations import relu
from tensorrill.nn.convolution import depthwise_conv2d
from tensorrill.nn.pooling import avg_pool
from tensorrill.ops.array_ops import concat, dimensions, pad, reshape, shape, stack, tile
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.math_ops import log, squared_difference
from tensorrill.ops.reduction_ops import reduce_mean, reduce_prod, reduce_sum

_PICTURE_AXES = [-3, -2, -1]


def _as_floats(a: TensorLike, b: TensorLike, max_val: TensorLike) -> list[Tensor]:
    a, b = convert_to_tensor(a), convert_to_tensor(b)
    a.shape.with_rank_at_least(3)[-3:].assert_is_compatible_with(b.shape.with_rank_at_least(3)[-3:])
    return [convert_image_dtype(x, float32) for x in (a, b, cast(max_val, a.dtype))]


@export("image.psnr")
def psnr(a: TensorLike, b: TensorLike, max_val: TensorLike, name: str | None = None) -> Tensor:
    """The peak signal-to-noise ratio of each pair of pictures, in decibels."""
    with name_scope(name, "PSNR", [a, b]):
        a, b, peak = _as_floats(a, b, max_val)
        return 10 / math.log(10) * (2 * log(peak) - log(reduce_mean(squared_difference(a, b), _PICTURE_AXES)))


def _as_batch(function: Any, images: Tensor) -> Tensor:
    """Applies a function of a batch to pictures with any number of leading axes."""
    sizes = shape(images) if images.shape.rank is None else dimensions(images)
    result = function(reshape(images, [-1, sizes[-3], sizes[-2], sizes[-1]]))
    result = reshape(result, concat([shape(images)[:-3], shape(result)[1:]], 0))
    if images.shape.rank is not None:
        result.set_shape([*images.shape[:-3], None, None, None])
    return result


def _each_channel(batch: Tensor, filters: np.ndarray) -> Tensor:
    repeated = tile(constant(filters, batch.dtype), [1, 1, dimensions(batch, 4)[3], 1])
    return depthwise_conv2d(batch, repeated, [1, 1, 1, 1], "VALID")


def _likeness(
    a: Tensor, b: Tensor, peak: Tensor, size: int, sigma: float, k1: float, k2: float
) -> tuple[Tensor, Tensor]:
    """For each channel, the likeness of luminance and structure together, and of structure alone."""
    bell = np.exp(-0.5 * ((np.arange(size) - (size - 1) / 2) / sigma) ** 2)
    window = np.outer(bell, bell)[..., None, None] / bell.sum() ** 2

    def local_mean(images: Tensor) -> Tensor:
        return _as_batch(lambda batch: _each_channel(batch, window), images)

    mean_a, mean_b, c1, c2 = local_mean(a), local_mean(b), (k1 * peak) ** 2, (k2 * peak) ** 2
    product, squares = 2 * mean_a * mean_b, mean_a * mean_a + mean_b * mean_b
    structure = (2 * local_mean(a * b) - product + c2) / (local_mean(a * a + b * b) - squares + c2)
    return reduce_mean((product + c1) / (squares + c1) * structure, [-3, -2]), reduce_mean(
        structure, [-3, -2]
    )


@export("image.ssim")
def ssim(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """The structural similarity of Wang et al., 2004, which is 1 for equal pictures."""
    with name_scope(None, "SSIM", [img1, img2]):
        a, b, peak = _as_floats(img1, img2, max_val)
        return reduce_mean(_likeness(a, b, peak, filter_size, filter_sigma, k1, k2)[0], -1)


@export("image.ssim_multiscale")
def ssim_multiscale(
    img1: TensorLike,
    img2: TensorLike,
    max_val: TensorLike,
    power_factors: Sequence[float] = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333),
    filter_size: int = 11,
    filter_sigma: float = 1.5,
    k1: float = 0.01,
    k2: float = 0.03,
) -> Tensor:
    """Compares at as many sizes as there are `power_factors`, each half the one before."""
    with name_scope(None, "MS-SSIM", [img1, img2]):
        a, b, peak = _as_floats(img1, img2, max_val)
        scores = []
        for level in range(len(power_factors)):
            if level:
                a, b = (_as_batch(lambda batch: avg_pool(batch, 2, 2, "SAME"), x) for x in (a, b))
            both, structure = _likeness(a, b, peak, filter_size, filter_sigma, k1, k2)
            scores.append(relu(both if level == len(power_factors) - 1 else structure))
        return reduce_mean(reduce_prod(stack(scores, -1) ** list(power_factors), -1), -1)


def _differences(images: Tensor) -> tuple[Tensor, Tensor]:
    return images[..., 1:, :, :] - images[..., :-1, :, :], images[..., 1:, :] - images[..., :-1, :]


@export("image.total_variation")
def total_variation(images: TensorLike, name: str | None = None) -> Tensor:
    """For each picture, the sum of the absolute differences between neighbours."""
    with name_scope(name, "total_variation", [images]):
        down, across = _differences(as_images(images, "images"))
        return reduce_sum(abs(down), _PICTURE_AXES) + reduce_sum(abs(across), _PICTURE_AXES)


@export("image.image_gradients")
def image_gradients(image: Tensor) -> tuple[Tensor, Tensor]:
    """For a batch, the difference to the pixel below and to the one on the right, or else 0."""
    if image.shape.rank != 4:
        raise ValueError(f"image_gradients expects a 4D tensor [batch_size, h, w, d], not {image.shape}.")
    down, across = _differences(image)
    return pad(down, [[0, 0], [0, 1], [0, 0], [0, 0]]), pad(across, [[0, 0], [0, 0], [0, 1], [0, 0]])


@export("image.sobel_edges")
def sobel_edges(image: Tensor) -> Tensor:
    """For a batch, the slopes down and across, along a new last axis."""
    down = np.outer([-1, 0, 1], [1, 2, 1])
    padded = pad(image, [[0, 0], [1, 1], [1, 1], [0, 0]], "REFLECT")
    return reshape(
        _each_channel(padded, np.stack([down, down.T], -1)[:, :, None]), [*dimensions(image, 4), 2]
    )
