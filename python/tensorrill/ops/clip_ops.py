"""Limits on the values and norms of tensors."""

from collections.abc import Sequence
from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, constant, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.indexed_slices import IndexedSlices
from tensorrill.framework.scopes import colocate_with, name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.ops import math_ops
from tensorrill.ops.reduction_ops import reduce_sum


def _values(t: TensorLike, name: str) -> Tensor:
    return convert_to_tensor(t.values if isinstance(t, IndexedSlices) else t, name=name)


def _like(t: TensorLike, values: Tensor) -> Any:
    """The inverse of `_values`: IndexedSlices stay sparse."""
    return t._with_values(values) if isinstance(t, IndexedSlices) else values


@export("clip_by_value")
def clip_by_value(
    t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> Any:
    """Moves each element into a range, whose ends must broadcast to the shape of `t`."""
    with name_scope(name, "clip_by_value", [t, clip_value_min, clip_value_max]) as scope:
        values = _values(t, "t")
        result = math_ops.maximum(math_ops.minimum(values, clip_value_max), clip_value_min, name=scope)
        values.shape.merge_with(result.shape)
        return _like(t, result)


@export("clip_by_norm")
def clip_by_norm(
    t: TensorLike, clip_norm: TensorLike, axes: TensorLike = None, name: str | None = None
) -> Any:
    """Scales `t` down where its Euclidean norm along `axes` exceeds `clip_norm`."""
    with name_scope(name, "clip_by_norm", [t, clip_norm]) as scope:
        values = _values(t, "t")
        squares = reduce_sum(values * values, axes, keepdims=True)
        # The square root never sees a zero, at which its slope is infinite.
        is_positive = math_ops.greater(squares, 0)
        safe = apply_op("Select", is_positive, squares, apply_op("OnesLike", squares, name="ones_like"))
        norms = apply_op("Select", is_positive, math_ops.sqrt(safe), squares)
        scaled = values * clip_norm
        values.shape.merge_with(scaled.shape)
        return _like(t, apply_op("Identity", scaled / math_ops.maximum(norms, clip_norm), name=scope))


@export("clip_by_average_norm")
def clip_by_average_norm(t: TensorLike, clip_norm: TensorLike, name: str | None = None) -> Tensor:
    """Scales `t` down if its Euclidean norm, divided by its size, exceeds `clip_norm`."""
    with name_scope(name, "clip_by_average_norm", [t, clip_norm]) as scope:
        t = convert_to_tensor(t, name="t")
        size = apply_op("Cast", apply_op("Size", t), DstT=t.dtype.base_dtype)
        return clip_by_norm(t, size * clip_norm, name=scope)


def _tensors_or_none(t_list: Any) -> list[Any]:
    if not isinstance(t_list, Sequence) or isinstance(t_list, str):
        raise TypeError("t_list should be a sequence")
    return [None if t is None else _values(t, f"t_{i}") for i, t in enumerate(t_list)]


@export("global_norm", "linalg.global_norm")
def global_norm(t_list: Sequence[TensorLike], name: str | None = None) -> Tensor:
    """Returns the Euclidean norm of all elements of all the tensors. Entries that are None are skipped."""
    with name_scope(name, "global_norm", t_list):
        halves = []
        for t in _tensors_or_none(t_list):
            if t is not None:
                with colocate_with(t):
                    halves.append(apply_op("L2Loss", t))
        half = reduce_sum(apply_op("Pack", halves, name="stack"))
        return math_ops.sqrt(half * constant(2.0, half.dtype), name="global_norm")


@export("clip_by_global_norm")
def clip_by_global_norm(
    t_list: Sequence[TensorLike], clip_norm: TensorLike, use_norm: TensorLike = None, name: str | None = None
) -> tuple[list[Any], Tensor]:
    """Scales all the tensors alike so that their `global_norm` is at most `clip_norm`.

    Returns them and their former norm. If that is not finite, they become NaN.
    """
    norm = global_norm(t_list, name) if use_norm is None else convert_to_tensor(use_norm)
    with name_scope(name, "clip_by_global_norm", [*t_list, clip_norm]) as scope:
        scale = clip_norm * math_ops.minimum(1.0 / norm, constant(1.0, norm.dtype) / clip_norm)
        scale = apply_op("Select", math_ops.is_finite(norm), scale, constant(float("nan"), norm.dtype))
        clipped = _tensors_or_none(t_list)
        for i, t in enumerate(clipped):
            if t is not None:
                with colocate_with(t):
                    clipped[i] = _like(t_list[i], apply_op("Identity", t * scale, name=f"{scope}_{i}"))
        return clipped, norm
