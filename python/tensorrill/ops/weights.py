"""How losses and metrics line up labels, predictions and weights."""

from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import (
    broadcast_to,
    concat,
    expand_dims,
    ones_like,
    rank,
    reshape,
    shape,
    squeeze,
)
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.control_ops import checked
from tensorrill.ops.math_ops import equal
from tensorrill.ops.reduction_ops import reduce_all

_MISFIT = "weights can not be broadcast to values."


def _rank(x: Tensor) -> Any:
    return rank(x) if x.shape.rank is None else x.shape.rank


def has_more_axes(x: Tensor, other: Tensor, count: int) -> Any:
    """Whether `x` has `count` more axes than `other`: a bool, or a tensor if only the run can tell."""
    difference = _rank(x) - _rank(other)
    return equal(difference, count) if isinstance(difference, Tensor) else difference == count


def squeeze_last_if(x: Tensor, condition: Any) -> Tensor:
    """Drops the last axis, unless it is known that there is none of size 1."""
    if condition is False or x.shape.rank == 0 or (x.shape.rank and x.shape.as_list()[-1] not in (1, None)):
        return x
    if condition is True:
        return squeeze(x, [-1])
    return reshape(x, shape(x)[: rank(x) - cast(condition, dtypes.int32)])


def expand_last_if(x: Tensor, condition: Any) -> Tensor:
    if isinstance(condition, bool):
        return expand_dims(x, -1) if condition else x
    return reshape(x, concat([shape(x), [1]], 0)[: rank(x) + cast(condition, dtypes.int32)])


def remove_squeezable_dimensions(
    labels: TensorLike, predictions: TensorLike, expected_rank_diff: int = 0, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Squeezes the last axis of whichever has one more than `expected_rank_diff` allows for."""
    with name_scope(name, "remove_squeezable_dimensions", [labels, predictions]):
        predictions, labels = convert_to_tensor(predictions), convert_to_tensor(labels)
        return (
            squeeze_last_if(labels, has_more_axes(predictions, labels, expected_rank_diff - 1)),
            squeeze_last_if(predictions, has_more_axes(predictions, labels, expected_rank_diff + 1)),
        )


def checked_weights(weights: Tensor, values: Tensor) -> Tensor:
    """`weights`, which must be a scalar, or have the rank of `values` and in each axis its size or 1."""
    ours, theirs = weights.shape, values.shape
    if ours.rank == 0:
        return weights
    if ours.rank is not None and theirs.rank is not None:
        pairs = list(zip(ours.as_list(), theirs.as_list(), strict=False))
        if ours.rank != theirs.rank or any(w not in (1, v) for w, v in pairs if None not in (w, v)):
            raise ValueError(f"{_MISFIT} values.shape={theirs}. weights.shape={ours}.")
        if all(w == 1 or None not in (w, v) for w, v in pairs):
            return weights
    with name_scope("assert_broadcastable"):
        sizes = shape(values)
        padded = concat([shape(weights), ones_like(sizes)], 0)[: rank(values)]
        fits = equal(rank(weights), rank(values)) & reduce_all(equal(padded, sizes) | equal(padded, 1))
        return checked(weights, fits | equal(rank(weights), 0), _MISFIT)


def broadcast_weights(weights: TensorLike, values: TensorLike) -> Tensor:
    """A weight for each of `values`, of the same dtype."""
    with name_scope(None, "broadcast_weights", [weights, values]) as scope:
        values = convert_to_tensor(values, name="values")
        weights = convert_to_tensor(weights, values.dtype.base_dtype, name="weights")
        if weights.shape.is_fully_defined() and weights.shape == values.shape:
            return weights
        result = broadcast_to(checked_weights(weights, values), shape(values), name=scope)
        result.set_shape(values.shape)
        return result
