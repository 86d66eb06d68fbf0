"""Conversion between arrays and TensorProto messages."""

from typing import Any

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.arrays import fit_to_shape, to_array
from tensorrill.framework.dtypes import DType, as_dtype
from tensorrill.framework.exports import export
from tensorrill.framework.messages import message_class
from tensorrill.framework.tensor_shape import TensorShape

# The repeated field that holds each dtype's elements, and the type as which it reads their bytes.
_FIELDS = {
    "float16": ("half_val", "uint16"),
    "bfloat16": ("half_val", "uint16"),
    "float32": ("float_val", "float32"),
    "float64": ("double_val", "float64"),
    "complex64": ("scomplex_val", "float32"),
    "complex128": ("dcomplex_val", "float64"),
    "int64": ("int64_val", "int64"),
    "uint32": ("uint32_val", "uint32"),
    "uint64": ("uint64_val", "uint64"),
    "bool": ("bool_val", "bool"),
}
_PACKED_FIELDS = ("float_val", "double_val", "int_val", "int64_val", "uint32_val", "uint64_val")


def _field(dtype: DType) -> tuple[str, Any]:
    return _FIELDS.get(dtype.name, ("int_val", dtype._storage))


@export("make_tensor_proto")
def make_tensor_proto(
    values: Any,
    dtype: Any = None,
    shape: Any = None,
    verify_shape: bool = False,
    allow_broadcast: bool = False,
) -> Any:
    """The TensorProto of the constant that `values` would make."""
    proto_class = message_class("TensorProto")
    if isinstance(values, proto_class):
        return values
    if allow_broadcast and verify_shape:
        raise ValueError("allow_broadcast and verify_shape are not both allowed.")
    dtype, array = to_array(values, None if dtype is None else as_dtype(dtype))
    full = array if shape is None else fit_to_shape(array, shape, verify_shape)
    if allow_broadcast and array.size not in (1, full.size):
        raise TypeError(f"Expected Tensor's shape: {full.shape}, got {array.shape}.")
    proto = proto_class(dtype=dtype.as_datatype_enum, tensor_shape=TensorShape(full.shape).as_proto())
    flat = array.ravel()[: full.size]
    if dtype == dtypes.string:
        proto.string_val.extend(item.encode() if isinstance(item, str) else item for item in flat)
        return proto
    field, view = _field(dtype)
    if flat.size == full.size > 1 and field in _PACKED_FIELDS:
        proto.tensor_content = flat.tobytes()
    else:
        getattr(proto, field).extend(flat.view(view).tolist())
    return proto


@export("make_ndarray")
def make_ndarray(tensor: Any) -> np.ndarray:
    """The array that a TensorProto holds."""
    dtype = as_dtype(tensor.dtype).base_dtype
    shape = [dim.size for dim in tensor.tensor_shape.dim]
    if dtype == dtypes.string:
        return fit_to_shape(np.array(list(tensor.string_val), object), shape)
    if tensor.tensor_content:
        return np.frombuffer(tensor.tensor_content, dtype.as_numpy_dtype).reshape(shape).copy()
    field, view = _field(dtype)
    listed = np.array(getattr(tensor, field), np.int64 if field in ("int_val", "half_val") else view)
    return fit_to_shape(listed.astype(view).view(dtype._storage), shape).view(dtype.as_numpy_dtype)
