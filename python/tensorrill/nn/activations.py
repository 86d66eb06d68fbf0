"""Activation functions."""

from typing import Any

import numpy as np

from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, constant_value, convert_to_tensor
from tensorrill.framework.dtypes import float32, int32
from tensorrill.framework.errors import InvalidArgumentError
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
)
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import concat, rank, transpose, zeros_like
from tensorrill.ops.array_ops import range as range_
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.math_ops import equal, exp, maximum, sigmoid, sign
from tensorrill.ops.reduction_ops import reduce_sum


@export("nn.relu")
def relu(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `max(features, 0)`."""
    return apply_op("Relu", features, name=name)


@export("nn.relu6")
def relu6(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `min(max(features, 0), 6)`."""
    return apply_op("Relu6", features, name=name)


@export("nn.leaky_relu")
def leaky_relu(features: TensorLike, alpha: TensorLike = 0.2, name: str | None = None) -> Tensor:
    """Multiplies the negative `features` by `alpha`."""
    with name_scope(name, "LeakyRelu", [features, alpha]) as scope:
        x = convert_to_tensor(features, name="features")
        if x.dtype.is_integer:
            x = cast(x, float32)
        if isinstance(alpha, int | float | np.number):
            return apply_op("LeakyRelu", x, alpha=float(alpha), name=scope)
        return maximum(x * alpha, x, name=scope)


@export("nn.elu")
def elu(features: TensorLike, name: str | None = None) -> Tensor:
    """Replaces the negative `features` by `exp(features) - 1`."""
    return apply_op("Elu", features, name=name)


@export("nn.selu")
def selu(features: TensorLike, name: str | None = None) -> Tensor:
    """`elu` with the constants that keep a layer's mean at 0 and its variance at 1."""
    return apply_op("Selu", features, name=name)


@export("nn.softplus", "math.softplus")
def softplus(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `log(exp(features) + 1)`."""
    return apply_op("Softplus", features, name=name)


@export("nn.softsign", "math.softsign")
def softsign(features: TensorLike, name: str | None = None) -> Tensor:
    """Returns `features / (abs(features) + 1)`."""
    return apply_op("Softsign", features, name=name)


def _piecewise_linear_gradient(op_type: str, *attr_names: str) -> None:
    def backward(op: Operation, grad: Tensor, x: Tensor) -> Tensor:
        return apply_op(op_type + "Grad", grad, x, **{name: op.get_attr(name) for name in attr_names})

    # The output tells the slope too, unless that may be negative. Using it lets the input be overwritten.
    gradient_of(op_type)(lambda op, grad: backward(op, grad, op.inputs[0] if attr_names else op.outputs[0]))
    gradient_of(op_type + "Grad")(
        lambda op, grad: (backward(op, grad, op.inputs[1]), zeros_like(op.inputs[1]))
    )


def _exponential_unit_gradient(op_type: str) -> None:
    gradient_of(op_type)(lambda op, grad: apply_op(op_type + "Grad", grad, op.outputs[0]))

    @gradient_of(op_type + "Grad")
    def second_gradient(op: Operation, grad: Tensor) -> Gradients:
        dy, y = op.inputs
        return apply_op(op_type + "Grad", grad, y), apply_op("SelectV2", y < 0, grad * dy, 0)


_piecewise_linear_gradient("Relu")
_piecewise_linear_gradient("Relu6")
_piecewise_linear_gradient("LeakyRelu", "alpha")
_exponential_unit_gradient("Elu")
_exponential_unit_gradient("Selu")
gradient_of("Softplus")(lambda op, grad: apply_op("SoftplusGrad", grad, op.inputs[0]))
gradient_of("Softsign")(lambda op, grad: apply_op("SoftsignGrad", grad, op.inputs[0]))


@gradient_of("SoftplusGrad")
def _softplus_second_grad(op: Operation, grad: Tensor) -> Gradients:
    dy, x = op.inputs
    return apply_op("SoftplusGrad", grad, x), grad * dy * sigmoid(x) * sigmoid(-x)


@gradient_of("SoftsignGrad", beyond_tensorflow=True)
def _softsign_second_grad(op: Operation, grad: Tensor) -> Gradients:
    x = op.inputs[1]
    return apply_op("SoftsignGrad", grad, x), grad * op.outputs[0] * (-2 * sign(x)) / (abs(x) + 1)


@export("nn.crelu")
def crelu(features: TensorLike, name: str | None = None, axis: int = -1) -> Tensor:
    """Joins `relu(features)` and `relu(-features)` along `axis`."""
    with name_scope(name, "CRelu", [features]) as scope:
        x = convert_to_tensor(features, name="features")
        return relu(concat([x, -x], axis, name=scope))


@export("nn.swish")
def swish(features: TensorLike) -> Tensor:
    """Returns `features * sigmoid(features)`."""
    x = convert_to_tensor(features, name="features")
    return x * sigmoid(x)


def _along_axis(op_type: str, logits: TensorLike, axis: Any, name: str | None) -> Tensor:
    """Applies along `axis` an op that works along the last one."""
    x = convert_to_tensor(logits)
    known_rank = x.shape.ndims
    if isinstance(axis, Tensor) and constant_value(axis) is not None:
        axis = int(constant_value(axis))
    if axis is None:
        axis = -1
    if not isinstance(axis, Tensor):
        if known_rank is not None and not -known_rank <= axis < max(known_rank, 1) and axis != -1:
            raise InvalidArgumentError(
                None, None, f"Dimension ({axis}) must be in the range [{-known_rank}, {known_rank})"
            )
        if axis == -1 or axis + 1 == known_rank:
            return apply_op(op_type, x, name=name)
    order = _swap_with_last(axis, rank(x) if known_rank is None else known_rank)
    result = transpose(apply_op(op_type, transpose(x, order)), order, name=name)
    result.set_shape(x.shape)
    return result


def _swap_with_last(axis: Any, rank: Any) -> Any:
    """The permutation that exchanges `axis` with the last axis, and so undoes itself."""
    axis %= rank
    if not isinstance(axis, Tensor):
        return [rank - 1 if i == axis else axis if i == rank - 1 else i for i in range(rank)]
    axes = range_(rank)
    moved = cast(equal(axes, axis), int32) - cast(equal(axes, rank - 1), int32)
    return axes + moved * (rank - 1 - axis)


@export("nn.softmax", "math.softmax")
def softmax(logits: TensorLike, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """Returns `exp(logits)`, scaled to sum to one along `axis` (the last by default)."""
    return _along_axis("Softmax", logits, either("axis", axis, "dim", dim), name)


@export("nn.log_softmax", "math.log_softmax")
def log_softmax(logits: TensorLike, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """Returns the logarithm of `softmax(logits, axis)`, without its underflow."""
    return _along_axis("LogSoftmax", logits, either("axis", axis, "dim", dim), name)


def through_softmax(grad: Tensor, probabilities: Tensor) -> Tensor:
    """The gradient of the logits, given that of their softmax."""
    return (grad - reduce_sum(grad * probabilities, -1, keepdims=True)) * probabilities


@gradient_of("Softmax")
def _softmax_grad(op: Operation, grad: Tensor) -> Gradients:
    return through_softmax(grad, op.outputs[0])


@gradient_of("LogSoftmax")
def _log_softmax_grad(op: Operation, grad: Tensor) -> Gradients:
    return grad - reduce_sum(grad, -1, keepdims=True) * exp(op.outputs[0])
