"""Python values as NumPy arrays, by TensorFlow's rules for dtypes."""

import math
import numbers
import reprlib
from typing import Any

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.dtypes import DType, as_dtype
from tensorrill.framework.errors import ResourceExhaustedError
from tensorrill.framework.tensor_shape import Dimension, TensorShape

_SEQUENCES = (list, tuple, range, TensorShape)
_INTEGERS = (numbers.Integral, Dimension)
_TEXT = (str, bytes)
# The Python types from which each kind of dtype may be made.
_SOURCES: dict[str | None, tuple[type, ...]] = {
    "bool": (bool, np.bool_),
    "integer": _INTEGERS,
    "quantized": _INTEGERS,
    "float": (numbers.Real,),
    "complex": (numbers.Complex,),
    None: _TEXT,
}


def leaf_types(value: Any) -> set[type]:
    """The types of the elements of nested sequences and arrays."""
    if isinstance(value, np.ndarray):
        return leaf_types(value.tolist()) if value.dtype == object else {value.dtype.type}
    if not isinstance(value, _SEQUENCES):
        return {type(value)}
    types = set(map(type, value))
    if any(issubclass(each, (*_SEQUENCES, np.ndarray)) for each in types):
        return set().union(*map(leaf_types, value))
    return types


def _check_sources(value: Any, types: set[type], dtype: DType) -> None:
    for each in types:
        is_bfloat16 = dtype.is_floating and each.__name__ == "bfloat16"
        if not (issubclass(each, _SOURCES[dtype._kind]) or is_bfloat16):
            got = reprlib.repr(value)
            raise TypeError(f"Expected {dtype.name}, got {got} of type '{each.__name__}' instead.")


def _dense(value: Any, dtype: Any = None) -> np.ndarray:
    try:
        array = np.array(value, dtype)
    except ValueError:
        array = None
    if array is None or (dtype is object and any(isinstance(item, _SEQUENCES) for item in array.flat)):
        raise ValueError(f"Argument must be a dense tensor: {reprlib.repr(value)} has rows of unequal length")
    return array


def _from_python(value: Any, dtype: DType | None) -> np.ndarray:
    if value is None:
        raise ValueError("None values not supported.")
    types = leaf_types(value)
    if any(hasattr(each, "graph") for each in types):
        raise TypeError(f"Expected values for a constant, got tensors: {reprlib.repr(value)}")
    if dtype is not None:
        _check_sources(value, types, dtype)
    if any(issubclass(each, _TEXT) for each in types):
        _check_sources(value, types, dtypes.string)
        return _dense(value, object)
    has_dimensions = Dimension in types and all(issubclass(each, _INTEGERS) for each in types)
    array = _dense(value, np.int64 if has_dimensions else None)
    if dtype is not None:
        return array
    if array.dtype == np.float64:
        return _cast(array, dtypes.float32)
    if array.dtype == np.int64 and np.array_equal(narrow := array.astype(np.int32), array):
        return narrow
    return array


def _cast(array: np.ndarray, dtype: DType) -> np.ndarray:
    storage = dtype._storage
    if array.dtype == storage:
        return array
    with np.errstate(all="ignore"):
        return array.astype(storage)


def to_array(value: Any, dtype: DType | None = None) -> tuple[DType, np.ndarray]:
    """The dtype and the elements of the constant that `value` makes.

    An array is cast to `dtype` whatever it holds. Python values must be of a kind that fits.
    """
    is_array = hasattr(value, "__array__") or isinstance(value, memoryview)
    array = np.asarray(value) if is_array else _from_python(value, dtype)
    dtype = as_dtype(array.dtype) if dtype is None else dtype.base_dtype
    array = _cast(array, dtype)
    if dtype is dtypes.string and not all(isinstance(item, _TEXT) for item in array.flat):
        raise TypeError(
            f"Failed to convert object of type {type(value)} to Tensor. Contents: {reprlib.repr(value)}. "
            "Consider casting elements to a supported type."
        )
    return dtype, array


def fit_to_shape(array: np.ndarray, shape: Any, verify_shape: bool = False) -> np.ndarray:
    """Reshapes `array`. If it is too short, its last element fills the rest."""
    sizes = tuple(int(size) for size in shape)
    if min(sizes, default=0) < 0:
        raise ValueError(f"The shape of a constant must be fully defined, but is {list(sizes)}")
    if verify_shape and array.shape != sizes:
        raise TypeError(f"Expected Tensor's shape: {sizes}, got {array.shape}.")
    count = math.prod(sizes)
    if array.size == count:
        return array.reshape(sizes)
    if array.size > count > 0:
        raise ValueError(f"Too many elements provided. Needed at most {count}, but received {array.size}")
    flat = array.ravel()[:count]
    try:
        filled = np.empty(count, array.dtype)
    except (MemoryError, ValueError):
        message = f"OOM when allocating a constant with shape {list(sizes)}"
        raise ResourceExhaustedError(None, None, message) from None
    filled[: flat.size] = flat
    filled[flat.size :] = flat[-1:] if flat.size else b"" if array.dtype == object else 0
    return filled.reshape(sizes)
