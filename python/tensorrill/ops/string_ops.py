"""Ops that make, parse, join and split strings."""

from collections.abc import Sequence
from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import not_differentiable, undefined_gradient
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.sparse_tensor import SparseTensor
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import expand_dims, rank
from tensorrill.ops.array_ops import range as range_

not_differentiable("AsString", "StringToNumber", "StringJoin", "DecodeRaw", "StringSplit")
undefined_gradient("StringSplitV2")


@export("as_string", "strings.as_string", "dtypes.as_string")
def as_string(
    input: TensorLike,
    precision: int = -1,
    scientific: bool = False,
    shortest: bool = False,
    width: int = -1,
    fill: str = "",
    name: str | None = None,
) -> Tensor:
    """Formats each number as C's printf does."""
    return apply_op(
        "AsString",
        input,
        precision=precision,
        scientific=scientific,
        shortest=shortest,
        width=width,
        fill=fill,
        name=name,
    )


@export("string_to_number", "strings.to_number")
def string_to_number(
    string_tensor: TensorLike = None,
    out_type: Any = dtypes.float32,
    name: str | None = None,
    input: TensorLike = None,
) -> Tensor:
    """Parses each string as a number."""
    strings = either("input", input, "string_tensor", string_tensor)
    return apply_op("StringToNumber", strings, out_type=out_type, name=name)


@export("string_join", "strings.join")
def string_join(inputs: Sequence[TensorLike], separator: str = "", name: str | None = None) -> Tensor:
    """Joins tensors of one shape, and scalars, element by element."""
    return apply_op("StringJoin", inputs, separator=separator, name=name)


@export("reduce_join", "strings.reduce_join")
def reduce_join(
    inputs: TensorLike,
    axis: TensorLike = None,
    keep_dims: bool | None = None,
    separator: str = "",
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keepdims: bool | None = None,
) -> Tensor:
    """Joins the strings along the axes, of which the first varies fastest. By default, joins all in order."""
    inputs = convert_to_tensor(inputs)
    axis = either("axis", axis, "reduction_indices", reduction_indices)
    if axis is None:
        axis = range_(rank(inputs) - 1, -1, -1)
    keeps = bool(either("keepdims", keepdims, "keep_dims", keep_dims))
    return apply_op("ReduceJoin", inputs, axis, keep_dims=keeps, separator=separator, name=name)


@export("decode_raw", "io.decode_raw")
def decode_raw(
    input_bytes: TensorLike = None,
    out_type: Any = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: TensorLike = None,
) -> Tensor:
    """Reads the bytes of equally long strings as numbers, along a new last axis."""
    strings = either("input_bytes", input_bytes, "bytes", bytes)
    if out_type is None:
        raise ValueError("decode_raw() missing 1 positional argument: 'out_type'")
    return apply_op("DecodeRaw", strings, out_type=out_type, little_endian=little_endian, name=name)


def _require_sparse_result(result_type: str) -> None:
    if result_type == "RaggedTensor":
        raise NotImplementedError("result_type='RaggedTensor' is not supported")
    if result_type != "SparseTensor":
        raise ValueError("result_type must be 'RaggedTensor' or 'SparseTensor'.")


@export("string_split")
def string_split(
    source: TensorLike,
    sep: TensorLike = None,
    skip_empty: bool = True,
    delimiter: TensorLike = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> SparseTensor:
    """Splits each string of a vector at any byte of `sep`, or into single bytes if that is empty."""
    _require_sparse_result(result_type)
    sep = either("sep", sep, "delimiter", delimiter)
    with name_scope(name, "StringSplit", [source]):
        sep = convert_to_tensor(" " if sep is None else sep, dtypes.string)
        source = convert_to_tensor(source, dtypes.string)
        return SparseTensor(*apply_op("StringSplit", source, sep, skip_empty=skip_empty))


@export("strings.split")
def split(
    input: TensorLike = None,
    sep: TensorLike = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: TensorLike = None,
    name: str | None = None,
) -> SparseTensor:
    """Splits each string of a vector as Python's `bytes.split` does."""
    _require_sparse_result(result_type)
    input = either("input", input, "source", source)
    with name_scope(name, "StringSplit", [input]):
        input = convert_to_tensor(input, dtypes.string, "input")
        if input.shape.rank == 0:
            input = expand_dims(input, 0)
        return SparseTensor(*apply_op("StringSplitV2", input, "" if sep is None else sep, maxsplit=maxsplit))
