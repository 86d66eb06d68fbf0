"""The gradients of the reductions and scans in `reduction_ops`."""

import math
from typing import Any

import numpy as np

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import constant_value
from tensorrill.framework.dtypes import int32
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
    not_differentiable,
    undefined_gradient,
)
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops import array_ops, math_ops
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.math_ops import conj
from tensorrill.ops.reduction_ops import cumprod, reduce_any, reduce_prod, reduce_sum

not_differentiable("ArgMax", "ArgMin")
undefined_gradient("All", "Any")


def _known_axes(op: Operation) -> list[int] | None:
    rank, axes = op.inputs[0].shape.rank, constant_value(op.inputs[1])
    if rank is None or axes is None:
        return None
    return sorted({int(axis) % rank for axis in np.ravel(axes)})


def _axes_in_run(op: Operation) -> Tensor:
    x, axes = op.inputs
    return array_ops.reshape(cast(axes, int32), [-1]) % array_ops.rank(x)


def _aligned(op: Operation, reduced: Tensor) -> Tensor:
    """Makes a tensor of the reduction's shape broadcast against its input."""
    if op.get_attr("keep_dims") or op.outputs[0].shape.rank == 0:
        return reduced
    axes = _known_axes(op)
    if axes is None:
        x = op.inputs[0]
        every_axis = array_ops.expand_dims(array_ops.range(array_ops.rank(x)), 1)
        is_reduced = reduce_any(math_ops.equal(every_axis, _axes_in_run(op)), 1)
        return array_ops.reshape(reduced, apply_op("SelectV2", is_reduced, 1, array_ops.shape(x)))
    if axes != list(range(len(axes))):  # Broadcasting adds leading axes by itself.
        for axis in axes:
            reduced = array_ops.expand_dims(reduced, axis)
    return reduced


@gradient_of("Sum")
def _sum_grad(op: Operation, grad: Tensor) -> Gradients:
    return array_ops.broadcast_to(_aligned(op, grad), array_ops.shape(op.inputs[0])), None


def _mean_divisor(op: Operation) -> Any:
    """How many elements go into each result, but 1 for none, so that no derivative divides by zero."""
    x, axes = op.inputs[0], _known_axes(op)
    if axes is not None:
        sizes = x.shape.as_list()
        if all(sizes[axis] is not None for axis in axes):
            return max(math.prod(sizes[axis] for axis in axes), 1)
    count = array_ops.size(x) // math_ops.maximum(array_ops.size(op.outputs[0]), 1)
    return cast(math_ops.maximum(count, 1), x.dtype)


@gradient_of("Mean")
def _mean_grad(op: Operation, grad: Tensor) -> Gradients:
    return _sum_grad(op, grad / _mean_divisor(op))


@gradient_of("Max", "Min")
def _extreme_grad(op: Operation, grad: Tensor) -> Gradients:
    """Elements that tie share the gradient equally."""
    x, axes = op.inputs
    is_extreme = cast(math_ops.equal(x, _aligned(op, op.outputs[0])), grad.dtype)
    return is_extreme * (_aligned(op, grad) / reduce_sum(is_extreme, axes, keepdims=True)), None


@gradient_of("Prod")
def _prod_grad(op: Operation, grad: Tensor) -> Gradients:
    """Multiplies the elements before each one by those after it, since dividing would fail on a zero."""
    x = op.inputs[0]
    every_axis, sizes = array_ops.range(array_ops.rank(x)), array_ops.shape(x)
    kept, _ = apply_op("ListDiff", every_axis, _axes_in_run(op))
    reduced, _ = apply_op("ListDiff", every_axis, kept)
    order = array_ops.concat([reduced, kept], 0)
    moved = array_ops.transpose(x, order)
    matrix = array_ops.reshape(
        moved, [reduce_prod(apply_op("GatherV2", sizes, axes, 0)) for axes in (reduced, kept)]
    )
    others = cumprod(matrix, exclusive=True) * cumprod(matrix, exclusive=True, reverse=True)
    others = array_ops.transpose(
        array_ops.reshape(others, array_ops.shape(moved)), array_ops.invert_permutation(order)
    )
    others.set_shape(x.shape)
    return conj(others) * _aligned(op, grad), None


def _scan_backwards(op_type: str, op: Operation, values: Tensor) -> Tensor:
    """Each element combines the `values` of the results of `op` that it went into."""
    return apply_op(
        op_type, values, op.inputs[1], exclusive=op.get_attr("exclusive"), reverse=not op.get_attr("reverse")
    )


@gradient_of("Cumsum")
def _cumsum_grad(op: Operation, grad: Tensor) -> Gradients:
    return _scan_backwards("Cumsum", op, grad), None


@gradient_of("Cumprod")
def _cumprod_grad(op: Operation, grad: Tensor) -> Gradients:
    return _scan_backwards("Cumsum", op, grad * conj(op.outputs[0])) / conj(op.inputs[0]), None


@gradient_of("CumulativeLogsumexp")
def _cumulative_logsumexp_grad(op: Operation, grad: Tensor) -> Gradients:
    """Sums `grad * exp(x - y)` as logarithms, which do not overflow; so each sign needs its own scan."""
    x, y = op.inputs[0], op.outputs[0]

    def from_positive(weights: Tensor) -> Tensor:
        counts = (weights > 0) & (y > x.dtype.min)
        logs = math_ops.log(apply_op("SelectV2", counts, weights, 1)) - y
        logs = apply_op("SelectV2", counts, logs, x.dtype.min)
        return math_ops.exp(_scan_backwards("CumulativeLogsumexp", op, logs) + x)

    return from_positive(grad) - from_positive(-grad), None
