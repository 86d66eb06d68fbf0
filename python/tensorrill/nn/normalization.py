"""Batch, local and L2 normalization."""

from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, constant, convert_to_tensor
from tensorrill.framework.dtypes import float32
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
)
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import dimensions, pad, reshape, shape, zeros_like
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.math_ops import maximum, multiply, rsqrt, square, subtract
from tensorrill.ops.reduction_ops import reduce_mean, reduce_sum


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


@gradient_of("BatchNormWithGlobalNormalization")
def _global_normalization_grad(op: Operation, grad: Tensor) -> Gradients:
    x, mean, variance, _, scale = op.inputs
    scales = op.get_attr("scale_after_normalization")
    factor = rsqrt(variance + op.get_attr("variance_epsilon"))
    gain = factor * scale if scales else factor
    total, product = reduce_sum(grad, [0, 1, 2]), reduce_sum(grad * (x - mean), [0, 1, 2])
    scale_grad = product * factor if scales else zeros_like(scale)
    return grad * gain, -total * gain, -0.5 * product * gain * square(factor), total, scale_grad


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


@gradient_of("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", skips_unused=True)
def _fused_batch_norm_grad(op: Operation, grad: Tensor | None, *_: Tensor | None) -> Gradients:
    """As in TensorFlow, no gradient flows through the statistics, be they given or returned."""
    x, scale = op.inputs[:2]
    attrs = {name: op.get_attr(name) for name in ("epsilon", "data_format", "is_training")}
    statistics = op.outputs[3:5] if attrs["is_training"] else op.inputs[3:5]
    inputs = (zeros_like(x) if grad is None else grad, x, scale, *statistics, *op.outputs[5:])
    return *apply_op(op.type.replace("Norm", "NormGrad"), *inputs, **attrs)[:3], None, None


@gradient_of("FusedBatchNormGrad", "FusedBatchNormGradV2", "FusedBatchNormGradV3")
def _fused_batch_norm_grad_grad(
    op: Operation, dx_grad: Tensor, dscale_grad: Tensor, doffset_grad: Tensor, *_: Tensor
) -> Gradients:
    planar, training = op.get_attr("data_format") == b"NCHW", op.get_attr("is_training")
    axes = [0, 2, 3] if planar else [0, 1, 2]
    dy, x, u = (cast(images, float32) for images in (*op.inputs[:2], dx_grad))
    scale, mean, variance, a, b = (
        reshape(vector, [-1, 1, 1] if planar else [-1])
        for vector in (*op.inputs[2:5], dscale_grad, doffset_grad)
    )

    def average(images: Tensor) -> Tensor:
        return reduce_mean(images, axes, keepdims=True)

    # In training the statistics are taken afresh, so that further derivatives see that they depend on x.
    centered = x - (average(x) if training else mean)
    factor = rsqrt((average(square(centered)) if training else variance) + op.get_attr("epsilon"))
    normalized = centered * factor

    def project(images: Tensor) -> Tensor:
        """Removes what the statistics absorb. The op computes `dx = scale * factor * project(dy)`."""
        return images - average(images) - normalized * average(images * normalized) if training else images

    free_u, free_dy = project(u), project(dy)
    dy_grad = scale * factor * free_u + a * normalized + b
    x_grad = a * factor * free_dy
    if training:
        curvature = normalized * average(u * free_dy)
        curvature += free_u * average(dy * normalized) + free_dy * average(u * normalized)
        x_grad -= scale * square(factor) * curvature
    scale_grad = reduce_sum(factor * u * free_dy, axes)
    dtype = dx_grad.dtype
    return cast(dy_grad, dtype), cast(x_grad, dtype), scale_grad, *[None] * (len(op.inputs) - 3)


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


def _lrn_attrs(op: Operation) -> dict[str, Any]:
    return {name: op.get_attr(name) for name in ("depth_radius", "bias", "alpha", "beta")}


@gradient_of("LRN")
def _lrn_grad(op: Operation, grad: Tensor) -> Gradients:
    return apply_op("LRNGrad", grad, op.inputs[0], op.outputs[0], **_lrn_attrs(op))


@gradient_of("LRNGrad", beyond_tensorflow=True)
def _lrn_grad_grad(op: Operation, grad: Tensor) -> Gradients:
    """The op computes `dy * base**-beta - 2 * alpha * beta * x * near(dy * y / base)`."""
    dy, x, y = op.inputs
    radius, bias, alpha, beta = _lrn_attrs(op).values()

    def near(images: Tensor) -> Tensor:
        lines = pad(
            reshape(images, [-1, 1, dimensions(x, 4)[3], 1]), [[0, 0], [0, 0], [radius, radius], [0, 0]]
        )
        width = 2 * radius + 1
        means = apply_op("AvgPool", lines, ksize=[1, 1, width, 1], strides=[1, 1, 1, 1], padding="VALID")
        return reshape(means, shape(x)) * width

    base = bias + alpha * near(square(x))
    spread = -2 * alpha * beta * near(grad * x) / base
    direct = grad * base**-beta
    base_grad = -(beta * direct + spread * y) * dy / base
    x_grad = 2 * alpha * (x * near(base_grad) - beta * grad * near(dy * y / base))
    return direct + spread * y, x_grad, spread * dy
