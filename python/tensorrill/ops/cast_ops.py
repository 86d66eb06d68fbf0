"""Conversions between dtypes."""

from collections.abc import Callable
from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export, export_generated
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
)
from tensorrill.framework.indexed_slices import IndexedSlices
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.sparse_tensor import SparseTensor
from tensorrill.framework.tensor import Operation, Tensor, TensorHolder


@export("cast", "dtypes.cast")
def cast(x: TensorLike, dtype: Any, name: str | None = None) -> Any:
    """Converts each element to `dtype`. Floats lose their fraction, and integers wrap around."""
    dtype = dtypes.as_dtype(dtype).base_dtype
    if isinstance(x, Tensor | TensorHolder) and x.dtype == dtype:
        return x
    with name_scope(name, "Cast", [x]) as scope:
        if isinstance(x, SparseTensor):
            return SparseTensor(x.indices, cast(x.values, dtype, name=scope), x.dense_shape)
        if isinstance(x, IndexedSlices):
            return x._with_values(cast(x.values, dtype, name=scope))
        x = convert_to_tensor(x, name="x")
        return x if x.dtype.base_dtype == dtype else apply_op("Cast", x, DstT=dtype, name=scope)


@gradient_of("Cast", takes_slices=True)
def _cast_grad(op: Operation, grad: Tensor) -> Gradients:
    source = op.inputs[0].dtype
    is_smooth = all(dtype.is_floating or dtype.is_complex for dtype in (source, grad.dtype))
    return cast(grad, source) if is_smooth else None


@export("saturate_cast", "dtypes.saturate_cast")
def saturate_cast(value: TensorLike, dtype: Any, name: str | None = None) -> Tensor:
    """Like `cast`, but a value outside the range of `dtype` becomes the nearest one inside."""
    with name_scope(name, "saturate_cast", [value]) as scope:
        value = convert_to_tensor(value, name="value")
        source, dtype = value.dtype.base_dtype, dtypes.as_dtype(dtype).base_dtype
        if float(source.min) < float(dtype.min):
            value = apply_op("Maximum", value, convert_to_tensor(dtype.min, source, name="min"))
        if float(source.max) > float(dtype.max):
            value = apply_op(
                "Minimum", value, convert_to_tensor(_largest_within(source, dtype), source, name="max")
            )
        return cast(value, dtype, name=scope)


def _largest_within(source: dtypes.DType, target: dtypes.DType) -> Any:
    """The largest `source` value that fits `target`. As a float, `int32.max` itself would round up."""
    if not (source.is_floating and target.is_integer):
        return int(target.max) if source.is_integer else target.max
    digits = {dtypes.bfloat16: 8, dtypes.float16: 11, dtypes.float32: 24, dtypes.float64: 53}[source]
    dropped = max(int(target.max).bit_length() - digits, 0)
    return float(int(target.max) >> dropped << dropped)


def _cast_to(dtype: dtypes.DType, function_name: str, default_name: str) -> Callable[..., Any]:
    def function(x: TensorLike, name: str | None = default_name) -> Any:
        return cast(x, dtype, name=name)

    return export_generated(function, function_name, doc=f"Returns `cast(x, {dtype.name})`.")


to_float = _cast_to(dtypes.float32, "to_float", "ToFloat")
to_double = _cast_to(dtypes.float64, "to_double", "ToDouble")
to_int32 = _cast_to(dtypes.int32, "to_int32", "ToInt32")
to_int64 = _cast_to(dtypes.int64, "to_int64", "ToInt64")
to_bfloat16 = _cast_to(dtypes.bfloat16, "to_bfloat16", "ToBFloat16")
to_complex64 = _cast_to(dtypes.complex64, "to_complex64", "ToComplex64")
to_complex128 = _cast_to(dtypes.complex128, "to_complex128", "ToComplex128")
