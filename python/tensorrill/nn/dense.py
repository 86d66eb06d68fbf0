"""Biases, fully connected layers and dropout."""

import numbers
import re
from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.dtypes import float32, int64
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.framework.tensor_shape import Dimension
from tensorrill.nn._windows import channels_first
from tensorrill.nn.activations import relu
from tensorrill.ops.array_ops import dimensions, shape, size, zeros_like
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.control_ops import identity
from tensorrill.ops.math_ops import equal
from tensorrill.ops.matmul_ops import matmul
from tensorrill.ops.random_ops import random_uniform
from tensorrill.ops.reduction_ops import reduce_sum


@export("nn.bias_add")
def bias_add(
    value: TensorLike, bias: TensorLike, data_format: str | None = None, name: str | None = None
) -> Tensor:
    """Adds the vector `bias` along the channel axis of `value`."""
    if data_format is not None and not re.fullmatch("NC.*|N.*C", data_format):
        raise ValueError("data_format must be of the form `N...C` or `NC...`")
    layout = "NCHW" if channels_first(data_format) else "NHWC"
    return apply_op("BiasAdd", value, bias, data_format=layout, name=name)


@gradient_of("BiasAdd")
def _bias_add_grad(op: Operation, grad: Tensor) -> Gradients:
    return grad, apply_op("BiasAddGrad", grad, data_format=op.get_attr("data_format"))


@gradient_of("BiasAddV1")
def _bias_add_v1_grad(op: Operation, grad: Tensor) -> Gradients:
    return grad, apply_op("BiasAddGrad", grad)


@gradient_of("BiasAddGrad")
def _bias_add_second_grad(op: Operation, grad: Tensor) -> Gradients:
    return apply_op("BiasAdd", zeros_like(op.inputs[0]), grad, data_format=op.get_attr("data_format"))


@export("nn.xw_plus_b")
def xw_plus_b(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """Returns `matmul(x, weights) + biases`."""
    with name_scope(name, "xw_plus_b", [x, weights, biases]) as scope:
        return bias_add(matmul(x, weights), biases, name=scope)


@export("nn.relu_layer")
def relu_layer(x: TensorLike, weights: TensorLike, biases: TensorLike, name: str | None = None) -> Tensor:
    """Returns `relu(matmul(x, weights) + biases)`."""
    with name_scope(name, "relu_layer", [x, weights, biases]) as scope:
        return relu(bias_add(matmul(x, weights), biases), name=scope)


def _noise_shape(x: Tensor, noise_shape: Any) -> Any:
    """Fills the unknown dimensions of `noise_shape` from `x`."""
    if noise_shape is None:
        return shape(x)
    if isinstance(noise_shape, Tensor) or len(noise_shape) != x.shape.ndims:
        return noise_shape
    wanted = [n.value if isinstance(n, Dimension) else n for n in noise_shape]
    if all(n is not None for n in wanted):
        return wanted
    return [own if n is None else n for own, n in zip(dimensions(x), wanted, strict=True)]


@export("nn.dropout")
def dropout(
    x: TensorLike,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> Tensor:
    """Zeroes each element with probability `rate`, and scales the others to keep the expected sum."""
    try:
        complement = None if keep_prob is None else 1.0 - keep_prob
    except TypeError:
        raise ValueError(f"keep_prob must be a floating point number or Tensor (got {keep_prob!r})") from None
    rate = either("rate", rate, "keep_prob", complement)
    if rate is None:
        raise ValueError("You must provide a rate to dropout.")
    with name_scope(name, "dropout", [x]):
        x = convert_to_tensor(x, name="x")
        if not x.dtype.is_floating:
            raise ValueError(f"x has to be a floating point tensor, but it is {x.dtype!r}.")
        if isinstance(rate, numbers.Real):
            if not 0 <= float(rate) < 1:
                raise ValueError(f"rate must be a scalar tensor or a float in the range [0, 1), got {rate:g}")
            if rate == 0:
                return x
        rate = convert_to_tensor(rate, x.dtype, name="rate")
        rate.shape.assert_is_compatible_with([])
        noise = random_uniform(_noise_shape(x, noise_shape), seed=seed, dtype=x.dtype)
        scale = 1 / (1 - rate)
        kept = noise >= rate
        result = x * scale * cast(kept, x.dtype)
        result.set_shape(x.shape)
        return result


@export("nn.zero_fraction", "math.zero_fraction")
def zero_fraction(value: TensorLike, name: str | None = None) -> Tensor:
    """The share of `value` that is zero, as a float32; NaN if `value` is empty."""
    with name_scope(name, "zero_fraction", [value]):
        x = convert_to_tensor(value, name="value")
        zeros = reduce_sum(cast(equal(x, zeros_like(x)), int64))
        return identity(cast(zeros, float32) / cast(size(x, out_type=int64), float32), name="fraction")
