"""Batch, local and L2 normalization."""

from typing import Any

import numpy as np

from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, constant, convert_to_tensor
from tensorrill.framework.dtypes import float16, float32
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import squeeze
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.control_ops import stop_gradient
from tensorrill.ops.math_ops import maximum, multiply, rsqrt, square, squared_difference, subtract
from tensorrill.ops.reduction_ops import reduce_mean, reduce_sum


@export("nn.moments")
def moments(
    x: TensorLike,
    axes: TensorLike,
    shift: Any = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[Tensor, Tensor]:
    """The mean and variance of `x` over `axes`. As in TensorFlow, `shift` has no effect."""
    keep = either("keepdims", keepdims, "keep_dims", keep_dims)
    with name_scope(name, "moments", [x, axes]):
        x = convert_to_tensor(x, name="x")
        wide = cast(x, float32) if x.dtype == float16 else x
        mean = reduce_mean(wide, axes, keepdims=True, name="mean")
        squares = squared_difference(wide, stop_gradient(mean))
        variance = reduce_mean(squares, axes, keepdims=True, name="variance")
        if not keep:
            squeezed = np.ravel(axes).tolist()
            mean, variance = squeeze(mean, squeezed), squeeze(variance, squeezed)
        return cast(mean, x.dtype), cast(variance, x.dtype)


@export("nn.batch_normalization")
def batch_normalization(
    x: TensorLike,
    mean: TensorLike,
    variance: TensorLike,
    offset: TensorLike | None,
    scale: TensorLike | None,
    variance_epsilon: TensorLike,
    name: str | None = None,
) -> Tensor:
    """Returns `(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`."""
    with name_scope(name, "batchnorm", [x, mean, variance, scale, offset]):
        x = convert_to_tensor(x, name="x")
        factor = rsqrt(variance + variance_epsilon)
        if scale is not None:
            factor *= scale
        scaled = x * cast(factor, x.dtype)
        mean = convert_to_tensor(mean, factor.dtype, name="mean")
        shift = -mean * factor if offset is None else subtract(offset, mean * factor, name="sub")
        return scaled + cast(shift, x.dtype)


@export("nn.batch_norm_with_global_normalization")
def batch_norm_with_global_normalization(
    t: Any = None,
    m: Any = None,
    v: Any = None,
    beta: Any = None,
    gamma: Any = None,
    variance_epsilon: Any = None,
    scale_after_normalization: bool | None = None,
    name: str | None = None,
    input: Any = None,
    mean: Any = None,
    variance: Any = None,
) -> Tensor:
    """`batch_normalization` under its oldest signature."""
    return batch_normalization(
        either("input", input, "t", t),
        either("mean", mean, "m", m),
        either("variance", variance, "v", v),
        beta,
        gamma if scale_after_normalization else None,
        variance_epsilon,
        name,
    )


@export("nn.fused_batch_norm")
def fused_batch_norm(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike | None = None,
    variance: TensorLike | None = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalizes the channels of a batch of images, by its own statistics if `is_training`.

    Returns the result, the mean and the variance, which in training has Bessel's correction.
    """
    if is_training and (mean is not None or variance is not None):
        raise ValueError("Both 'mean' and 'variance' must be None if is_training is True.")
    y, batch_mean, batch_variance, *_ = apply_op(
        "FusedBatchNormV3",
        convert_to_tensor(x, name="input"),
        convert_to_tensor(scale, name="scale"),
        convert_to_tensor(offset, name="offset"),
        constant([]) if mean is None else mean,
        constant([]) if variance is None else variance,
        epsilon=max(epsilon, 1.001e-5),  # The least that cuDNN takes; TensorFlow applies it everywhere.
        data_format=data_format,
        is_training=is_training,
        name=name,
    )
    return y, batch_mean, batch_variance


@export("nn.l2_normalize", "math.l2_normalize", "linalg.l2_normalize")
def l2_normalize(
    x: TensorLike, axis: Any = None, epsilon: float = 1e-12, name: str | None = None, dim: Any = None
) -> Tensor:
    """Returns `x / sqrt(max(sum(x**2), epsilon))`, summing along `axis`."""
    with name_scope(name, "l2_normalize", [x]) as scope:
        x = convert_to_tensor(x, name="x")
        total = reduce_sum(square(x), either("axis", axis, "dim", dim), keepdims=True)
        return multiply(x, rsqrt(maximum(total, epsilon)), name=scope)


@export("nn.local_response_normalization", "nn.lrn")
def local_response_normalization(
    input: TensorLike,
    depth_radius: int = 5,
    bias: float = 1,
    alpha: float = 1,
    beta: float = 0.5,
    name: str | None = None,
) -> Tensor:
    """Divides by `(bias + alpha * s) ** beta`; `s` sums the squares within `depth_radius` channels."""
    return apply_op("LRN", input, depth_radius=depth_radius, bias=bias, alpha=alpha, beta=beta, name=name)
