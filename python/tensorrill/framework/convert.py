"""Turning Python values into tensors."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.arguments import either
from tensorrill.framework.arrays import fit_to_shape, leaf_types, to_array
from tensorrill.framework.dtypes import DType, as_dtype
from tensorrill.framework.exports import export
from tensorrill.framework.graph import get_default_graph, graph_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor, TensorHolder
from tensorrill.framework.tensor_shape import Dimension, TensorShape

# A Tensor, a Variable, an array, a Python scalar, or nested lists of those.
TensorLike: TypeAlias = Any

_FLOATS = (dtypes.float32._number, dtypes.float64._number)
_NUMBERS = (*_FLOATS, dtypes.int32._number, dtypes.int64._number)
_registered: list[tuple[int, Any, Callable[..., Any]]] = []


def plain_number_dtype(value: Any, dtype: int) -> int:
    """The dtype's number if the core can make a constant straight from `value`, else 0. 0 asks for any."""
    if type(value) is float:
        return dtype if dtype in _FLOATS else 0 if dtype else dtypes.float32._number
    if type(value) is int and -(2**31) <= value < 2**31:
        return dtype if dtype in _NUMBERS else 0 if dtype else dtypes.int32._number
    return 0


@export("constant")
def constant(
    value: Any, dtype: Any = None, shape: Any = None, name: str | None = "Const", verify_shape: bool = False
) -> Tensor:
    """A tensor with a fixed value. If `shape` has room for more elements, the last one fills it."""
    if dtype is not None:
        dtype = as_dtype(dtype)
    number = shape is None and plain_number_dtype(value, 0 if dtype is None else dtype._base_number)
    if not number:
        if isinstance(value, Tensor | TensorHolder):
            raise TypeError(f"Expected a Python or NumPy value for a constant, got {value!r}")
        dtype, value = to_array(value, dtype)
        number = dtype._number
        if shape is not None:
            value = fit_to_shape(value, shape, verify_shape)
    graph = get_default_graph()
    return graph._constant(graph._claim_name(name or "Const", "node"), number, value)


@export("get_static_value")
def constant_value(tensor: Any, partial: bool = False) -> Any:
    """The tensor's value if it is known without running, else None. Anything else is returned as it is.

    With `partial`, an integer vector that is known in part has None for its other elements.
    """
    if not isinstance(tensor, Tensor):
        return None if isinstance(tensor, TensorHolder) else tensor
    value = tensor.graph._constant_value(tensor.op._id, tensor.value_index)
    if value is None and partial and tensor.shape.rank == 1:
        known = tensor.graph._partial_ints(tensor.op._id, tensor.value_index)
        return None if known is None else np.array(known, object)
    return value


@export("register_tensor_conversion_function")
def register_tensor_conversion_function(
    base_type: Any, conversion_func: Callable[..., Any], priority: int = 100
) -> None:
    """Lets instances of `base_type` be used as tensors.

    `conversion_func(value, dtype=None, name=None, as_ref=False)` returns a Tensor or NotImplemented.
    """
    if not all(isinstance(each, type) for each in (base_type if type(base_type) is tuple else [base_type])):
        raise TypeError("base_type must be a type or a tuple of types.")
    if not callable(conversion_func):
        raise TypeError("conversion_func must be callable.")
    _registered.append((priority, base_type, conversion_func))
    _registered.sort(key=lambda entry: entry[0])


@export("convert_to_tensor")
def convert_to_tensor(
    value: TensorLike,
    dtype: Any = None,
    name: str | None = None,
    preferred_dtype: Any = None,
    dtype_hint: Any = None,
) -> Tensor:
    """`value` as a Tensor. Without `dtype`, `preferred_dtype` is used if the value can take it."""
    if dtype is None and type(value) is Tensor:
        return value
    if dtype_hint is not None:
        preferred_dtype = either("dtype_hint", dtype_hint, "preferred_dtype", preferred_dtype)
    return convert(value, dtype, name, preferred_dtype)


def convert(value: Any, dtype: Any, name: str | None, preferred: Any = None, as_ref: bool = False) -> Tensor:
    """Like `convert_to_tensor`. With `as_ref`, a variable gives its reference rather than its value."""
    if dtype is not None:
        dtype = as_dtype(dtype)
    if isinstance(value, Tensor | TensorHolder):
        if dtype is not None and not dtype.is_compatible_with(value.dtype):
            raise ValueError(
                f"Tensor conversion requested dtype {dtype.name} for Tensor with dtype {value.dtype.name}: "
                f"{value!r}"
            )
        return value if isinstance(value, Tensor) else value._as_tensor(as_ref)
    if dtype is None and preferred is not None:
        try:
            return _convert_other(value, as_dtype(preferred), name, as_ref)
        except (TypeError, ValueError):
            pass
    return _convert_other(value, dtype, name, as_ref)


def _convert_other(value: Any, dtype: DType | None, name: str | None, as_ref: bool) -> Tensor:
    for _, base_type, function in _registered:
        if isinstance(value, base_type):
            result = function(value, dtype=dtype, name=name, as_ref=as_ref)
            if result is not NotImplemented:
                return convert(result, dtype, name)
    if isinstance(value, list | tuple):
        if _holds_tensors(value):
            first = _first_tensor(value)
            with first.graph.as_default():
                if dtype is not None and dtype != first.dtype.base_dtype:
                    value = _cast_tensors(value, dtype)
                return _pack(value, dtype or first.dtype.base_dtype, name or "packed")
    elif isinstance(value, TensorShape | Dimension):
        return _shape_as_tensor(value, dtype, name)
    return constant(value, dtype, name=name)


def _shape_as_tensor(value: TensorShape | Dimension, dtype: DType | None, name: str | None) -> Tensor:
    if isinstance(value, TensorShape) and not value.is_fully_defined():
        raise ValueError(f"Cannot convert a partially known TensorShape to a Tensor: {value}")
    if isinstance(value, Dimension) and value.value is None:
        raise ValueError(f"Cannot convert an unknown Dimension to a Tensor: {value}")
    if dtype not in (None, dtypes.int32, dtypes.int64):
        raise TypeError(f"Cannot convert a TensorShape to dtype: {dtype}")
    inferred, sizes = to_array(value)
    if dtype is dtypes.int32 and inferred is dtypes.int64:
        raise ValueError(f"Cannot convert a TensorShape to dtype int32; a dimension is too large ({value})")
    return constant(
        sizes, dtype or (inferred if sizes.size else dtypes.int32), name=name or "shape_as_tensor"
    )


def _holds_tensors(value: Any) -> bool:
    return any(issubclass(each, Tensor | TensorHolder) for each in leaf_types(value))


def _first_tensor(value: Any) -> Any:
    while isinstance(value, list | tuple):
        value = next(filter(_holds_tensors, value))
    return value


def _cast_tensors(value: Any, dtype: DType) -> Any:
    if isinstance(value, list | tuple):
        return [_cast_tensors(item, dtype) for item in value]
    if not isinstance(value, Tensor | TensorHolder) or value.dtype.base_dtype == dtype:
        return value
    tensor = convert(value, None, None)
    return tensor.graph._add("Cast", tensor.graph._claim_name("Cast"), [tensor], {"DstT": dtype})._outputs[0]


def _pack(items: Any, dtype: DType, name: str) -> Any:
    """Stacks nested lists that hold tensors. A list that holds none is returned as it is."""
    with name_scope(name) as scope:
        parts = [
            _pack(item, dtype, str(index)) if isinstance(item, list | tuple) else item
            for index, item in enumerate(items)
        ]
        if not any(isinstance(part, Tensor | TensorHolder) for part in parts):
            return items
        tensors = [convert(part, dtype, str(index)) for index, part in enumerate(parts)]
        return graph_of(tensors)._add("Pack", scope[:-1], [tensors], {})._outputs[0]
