"""Slices, and the `[]` operator of tensors."""

import builtins
import numbers
import sys
from typing import Any

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor, TensorHolder, overload
from tensorrill.framework.tensor_shape import Dimension
from tensorrill.ops.array_ops import as_type, ones_like, shape, stack
from tensorrill.ops.gather_ops import boolean_mask
from tensorrill.ops.state_ops import assign_slice

_MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


@export("slice")
def slice(input_: TensorLike, begin: TensorLike, size: TensorLike, name: str | None = None) -> Tensor:
    """The box of shape `size` that starts at `begin`. A size of -1 reaches to the end."""
    return apply_op("Slice", input_, begin, size, name=name)


@gradient_of("Slice")
def _slice_grad(op: Operation, grad: Tensor) -> Gradients:
    x, before, _ = op.inputs
    whole, part = (shape(each, out_type=before.dtype.base_dtype) for each in (x, op.outputs[0]))
    return apply_op("Pad", grad, stack([before, whole - part - before], 1)), None, None


@export("strided_slice")
def strided_slice(
    input_: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: Any = None,
    name: str | None = None,
) -> Tensor:
    """The op behind `tensor[...]`. Bit i of each mask says how to read entry i of the three vectors.

    With `var`, the variable that `input_` reads, the result has an `assign` method that writes the slice.
    """
    if strides is None:
        strides = ones_like(begin)
    masks = (begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask)
    return _strided_slice(input_, [begin, end, strides], dict(zip(_MASKS, masks, strict=True)), var, name)


def _strided_slice(
    tensor: TensorLike, vectors: list[Any], masks: dict[str, int], variable: Any, name: str | None
) -> Tensor:
    result = apply_op("StridedSlice", tensor, *vectors, name=name, **masks)
    if variable is not None:
        assign_name = f"{name or result.op.name}_assign"

        def assign(val: TensorLike, name: str | None = None) -> Any:
            return assign_slice(variable, result.op.inputs[1:], masks, val, name or assign_name)

        result.assign = assign
    return result


def _masks_of(op: Operation) -> dict[str, Any]:
    return {key: op.get_attr(key) for key in _MASKS}


@gradient_of("StridedSlice")
def _strided_slice_grad(op: Operation, grad: Tensor) -> Gradients:
    x, *vectors = op.inputs
    sizes = shape(x, out_type=vectors[0].dtype.base_dtype)
    return apply_op("StridedSliceGrad", sizes, *vectors, grad, **_masks_of(op)), None, None, None


@gradient_of("StridedSliceGrad")
def _strided_slice_grad_grad(op: Operation, grad: Tensor) -> Gradients:
    return None, None, None, None, apply_op("StridedSlice", grad, *op.inputs[1:4], **_masks_of(op))


def _checked_index(index: Any) -> Any:
    if isinstance(index, Dimension) and index.value is None:
        raise ValueError("Cannot slice with an unknown Dimension")
    if isinstance(index, numbers.Integral | Dimension):
        return int(index)
    dtype = getattr(index, "dtype", None)
    is_integer = dtype is not None and dtypes.as_dtype(dtype).base_dtype in (dtypes.int32, dtypes.int64)
    if not is_integer or (index.shape and len(index.shape) == 1):
        raise TypeError(
            "Only integers, slices (`:`), ellipsis (`...`), tf.newaxis (`None`) and scalar tf.int32/tf.int64 "
            f"tensors are valid indices, got {index!r}"
        )
    return index


def _is_mask(key: Any) -> bool:
    if isinstance(key, Tensor):
        return key.dtype.is_bool
    return isinstance(key, bool) or (isinstance(key, np.ndarray) and key.dtype == bool)


def _get_item(tensor: Tensor, key: Any, variable: Any = None) -> Tensor:
    """Indexes like NumPy with integers, slices, `...` and None, or with one boolean mask."""
    if _is_mask(key):
        return boolean_mask(tensor, key)
    begin: list[Any] = []
    end: list[Any] = []
    strides: list[Any] = []
    masks = dict.fromkeys(_MASKS, 0)
    for position, entry in enumerate(key if isinstance(key, list | tuple) else [key]):
        bit = 1 << position
        start, stop, step = 0, 0, 1
        if isinstance(entry, builtins.slice):
            if entry.start is None:
                masks["begin_mask"] |= bit
            else:
                start = _checked_index(entry.start)
            if entry.stop is None or (type(entry.stop) is int and entry.stop == sys.maxsize):
                masks["end_mask"] |= bit
            else:
                stop = _checked_index(entry.stop)
            if entry.step is not None:
                step = _checked_index(entry.step)
        elif entry is Ellipsis:
            masks["ellipsis_mask"] |= bit
        elif entry is None:
            masks["new_axis_mask"] |= bit
        else:
            start = _checked_index(entry)
            stop = start + 1
            masks["shrink_axis_mask"] |= bit
        begin.append(start)
        end.append(stop)
        strides.append(step)
    with name_scope(None, "strided_slice", [tensor]) as scope:
        vectors = [stack(vector or np.zeros(0, np.int32)) for vector in (begin, end, strides)]
        if any(vector.dtype is dtypes.int64 for vector in vectors):
            vectors = [as_type(vector, dtypes.int64) for vector in vectors]
        return _strided_slice(tensor, vectors, masks, variable, scope)


overload("__getitem__", _get_item)
TensorHolder.__getitem__ = lambda variable, key: _get_item(variable._as_tensor(), key, variable)
