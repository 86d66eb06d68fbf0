"""Norms and the cross product."""

import math
from typing import Any

import numpy as np

from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.linalg.decompositions import svd
from tensorrill.ops import math_ops
from tensorrill.ops.array_ops import concat, rank, reshape, shape, stack, transpose
from tensorrill.ops.array_ops import range as arange
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.gather_ops import one_hot, setdiff1d
from tensorrill.ops.reduction_ops import reduce_max, reduce_sum


def _norm_axes(axis: Any, ord: Any) -> tuple[int, ...] | None:
    if isinstance(axis, list | tuple) and len(axis) == 2:
        if not all(isinstance(each, int) for each in axis) or axis[0] == axis[1]:
            raise ValueError("'axis' must be None, an integer, or a tuple of 2 unique integers")
        if ord not in ("euclidean", "fro", 1, 2, math.inf):
            raise ValueError(
                f"'ord' must be a supported matrix norm in ['euclidean', 'fro', 1, 2, inf], got {ord}"
            )
        return tuple(axis)
    if not (axis is None or isinstance(axis, int)):
        raise ValueError("'axis' must be None, an integer, or a tuple of 2 unique integers")
    if ord != "euclidean" and (isinstance(ord, str) or not np.isreal(ord) or ord <= 0):
        raise ValueError(f"'ord' must be a supported vector norm, got {ord}")
    return None if axis is None else (axis,)


def _spectral_norm(x: Tensor, axes: tuple[int, ...]) -> Tensor:
    """Keeps both axes."""
    ndims = rank(x)
    positive = stack(axes) % ndims
    batch_axes = setdiff1d(arange(ndims), positive)[0]
    largest = reduce_max(svd(transpose(x, concat([batch_axes, positive], 0)), compute_uv=False), -1)
    is_batch = 1 - reduce_sum(one_hot(positive, ndims, dtype="int32"), 0)
    result = reshape(largest, (shape(x) - 1) * is_batch + 1)
    result.set_shape(reduce_sum(x, axes, keepdims=True).shape)
    return result


@export("norm", "linalg.norm")
def norm(
    tensor: TensorLike,
    ord: Any = "euclidean",
    axis: Any = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> Tensor:
    """Returns norms of the vectors along one axis, of the matrices along two, or of all elements."""
    keepdims = either("keepdims", keepdims, "keep_dims", keep_dims)
    axes = _norm_axes(axis, ord)
    with name_scope(name, "norm", [tensor]):
        x = convert_to_tensor(tensor)
        if ord == 2 and axes is not None and len(axes) == 2:
            result = _spectral_norm(x, axes)
        elif ord in ("euclidean", "fro", 2):
            result = math_ops.sqrt(reduce_sum(x * math_ops.conj(x), axes, keepdims=True))
        elif axes is not None and len(axes) == 2:
            summed, compared = axes if ord == 1 else axes[::-1]
            result = reduce_max(reduce_sum(math_ops.abs(x), summed, keepdims=True), compared, keepdims=True)
        elif ord in (1, math.inf):
            result = (reduce_sum if ord == 1 else reduce_max)(math_ops.abs(x), axes, keepdims=True)
        else:
            result = math_ops.pow(
                reduce_sum(math_ops.pow(math_ops.abs(x), ord), axes, keepdims=True), 1.0 / ord
            )
        return result if keepdims else apply_op("Squeeze", result, squeeze_dims=axes)


@export("linalg.normalize")
def normalize(
    tensor: TensorLike, ord: Any = "euclidean", axis: Any = None, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Returns `tensor` divided by its `norm`, and that norm with the reduced axes kept."""
    with name_scope(name, "normalize", [tensor]):
        x = convert_to_tensor(tensor)
        lengths = cast(norm(x, ord, axis, keepdims=True), x.dtype)
        return x / lengths, lengths


@export("cross", "linalg.cross")
def cross(a: TensorLike, b: TensorLike, name: str | None = None) -> Tensor:
    """The cross products of vectors along the last axis, which has three elements."""
    return apply_op("Cross", a, b, name=name)


@gradient_of("Cross")
def _cross_grad(op: Operation, grad: Tensor) -> Gradients:
    a, b = op.inputs
    return cross(b, grad), cross(grad, a)
