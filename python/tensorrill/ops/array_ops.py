"""Ops that make tensors, report and change their shapes, and join, split and rearrange them."""

import builtins
import itertools
import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, constant, constant_value, convert_to_tensor
from tensorrill.framework.dtypes import DType, as_dtype
from tensorrill.framework.exports import export, export_value
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.sparse_tensor import SparseTensor, SparseTensorValue
from tensorrill.framework.tensor import Tensor
from tensorrill.framework.tensor_shape import Dimension, TensorShape, as_shape

_SPARSE = (SparseTensor, SparseTensorValue)
# From this size on, `zeros` and `ones` are computed rather than stored in the graph.
_MIN_FILLED_SIZE = 1000
_RANGE_DTYPES = [dtypes.int32, dtypes.int64, dtypes.float32, dtypes.float64]

export_value(None, "newaxis")


def as_type(value: TensorLike, dtype: Any, name: str | None = None) -> Tensor:
    """`value` as a tensor of `dtype`, with a Cast only if one is needed."""
    tensor = convert_to_tensor(value)
    dtype = as_dtype(dtype).base_dtype
    return tensor if tensor.dtype.base_dtype == dtype else apply_op("Cast", tensor, DstT=dtype, name=name)


@export("shape")
def shape(input: TensorLike, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    """The dimensions of `input`, as a vector."""
    with name_scope(name, "Shape", [input]) as scope:
        if isinstance(input, _SPARSE):
            return apply_op("Cast", input.dense_shape, DstT=out_type)
        tensor = convert_to_tensor(input)
        if tensor.shape.is_fully_defined():
            return constant(tensor.shape.as_list(), out_type, name=scope)
        return apply_op("Shape", tensor, out_type=out_type, name=scope)


def dimensions(x: Tensor, ndims: int | None = None) -> list[Any]:
    """Each size: an integer if it is known, and otherwise a scalar tensor. An unknown rank needs `ndims`."""
    sizes = (x.shape if ndims is None else x.shape.with_rank(ndims)).as_list()
    return [shape(x)[axis] if size is None else size for axis, size in enumerate(sizes)]


@export("shape_n")
def shape_n(
    input: Sequence[TensorLike], out_type: Any = dtypes.int32, name: str | None = None
) -> list[Tensor]:
    """The shape of each of several tensors of one dtype."""
    return apply_op("ShapeN", input, out_type=out_type, name=name)


@export("size")
def size(input: TensorLike, name: str | None = None, out_type: Any = dtypes.int32) -> Tensor:
    """The number of elements of `input`."""
    with name_scope(name, "Size", [input]) as scope:
        if isinstance(input, _SPARSE):
            return apply_op("Prod", as_type(input.dense_shape, out_type), 0, name=scope)
        tensor = convert_to_tensor(input)
        if tensor.shape.is_fully_defined():
            return constant(tensor.shape.num_elements(), out_type, name=scope)
        return apply_op("Size", tensor, out_type=out_type, name=scope)


@export("rank")
def rank(input: TensorLike, name: str | None = None) -> Tensor:
    """The number of dimensions of `input`."""
    with name_scope(name, "Rank", [input]) as scope:
        if isinstance(input, _SPARSE):
            return apply_op("Size", input.dense_shape, name=scope)
        tensor = convert_to_tensor(input)
        if tensor.shape.rank is not None:
            return constant(tensor.shape.rank, dtypes.int32, name=scope)
        return apply_op("Rank", tensor, name=scope)


@export("reshape", "manip.reshape")
def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """The same elements in another shape. One dimension may be -1, and is then inferred."""
    return apply_op("Reshape", tensor, shape, name=name)


@export("expand_dims")
def expand_dims(input: TensorLike, axis: Any = None, name: str | None = None, dim: Any = None) -> Tensor:
    """Inserts a dimension of size 1."""
    axis = either("axis", axis, "dim", dim)
    if axis is None:
        raise ValueError("Must specify an axis argument to tf.expand_dims()")
    return apply_op("ExpandDims", input, axis, name=name)


@export("squeeze")
def squeeze(input: TensorLike, axis: Any = None, name: str | None = None, squeeze_dims: Any = None) -> Tensor:
    """Removes the given dimensions of size 1, or all of them."""
    axis = either("axis", axis, "squeeze_dims", squeeze_dims)
    axes = [] if axis is None else [axis] if np.isscalar(axis) else axis
    return apply_op("Squeeze", input, squeeze_dims=axes, name=name)


@export("ensure_shape")
def ensure_shape(x: TensorLike, shape: Any, name: str | None = None) -> Tensor:
    """`x` with a more specific static shape, which is checked when the graph runs."""
    return apply_op("EnsureShape", x, shape=as_shape(shape)._sizes, name=name)


@export("bitcast")
def bitcast(input: TensorLike, type: Any, name: str | None = None) -> Tensor:
    """The same bytes as another dtype. A change of element size adds or removes the last dimension."""
    return apply_op("Bitcast", input, type=dtypes.as_dtype(type), name=name)


@export("broadcast_to")
def broadcast_to(input: TensorLike, shape: TensorLike, name: str | None = None) -> Tensor:
    """Repeats `input` to fill `shape`, by NumPy's broadcasting rule."""
    return apply_op("BroadcastTo", input, shape, name=name)


@export("broadcast_dynamic_shape")
def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike) -> Tensor:
    """The shape to which two shape vectors broadcast."""
    return apply_op("BroadcastArgs", shape_x, shape_y)


@export("broadcast_static_shape")
def broadcast_static_shape(shape_x: TensorShape, shape_y: TensorShape) -> TensorShape:
    """What is known of the shape to which two static shapes broadcast."""
    if shape_x.rank is None or shape_y.rank is None:
        return TensorShape(None)
    sizes = []
    for pair in itertools.zip_longest(shape_x.as_list()[::-1], shape_y.as_list()[::-1], fillvalue=1):
        fixed = set(pair) - {1, None}
        if len(fixed) > 1:
            raise ValueError(f"Incompatible shapes for broadcasting: {shape_x} and {shape_y}")
        sizes.append(fixed.pop() if fixed else None if None in pair else 1)
    return TensorShape(sizes[::-1])


@export("fill")
def fill(dims: TensorLike, value: TensorLike, name: str | None = None) -> Tensor:
    """A tensor of shape `dims` whose every element is the scalar `value`."""
    return apply_op("Fill", dims, value, name=name)


def _zero_or_one(number: int, dtype: DType) -> Any:
    if dtype is dtypes.string and number == 0:
        return ""
    return bool(number) if dtype.is_bool else number


def _filled(shape: Any, number: int, dtype: Any, scope: str) -> Tensor:
    dtype = as_dtype(dtype).base_dtype
    value = _zero_or_one(number, dtype)
    if not isinstance(shape, Tensor):
        try:
            static = as_shape(shape)
            sizes = static.as_list()
            if math.prod(sizes) < _MIN_FILLED_SIZE and not np.isscalar(shape):
                return constant(value, dtype, sizes, name=scope)
            shape = convert_to_tensor(static)
        except (TypeError, ValueError):
            shape = convert_to_tensor(shape, dtypes.int32)
    if not shape.shape.rank:
        shape = reshape(shape, [-1])
    return fill(shape, constant(value, dtype), name=scope)


@export("zeros")
def zeros(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of zeros, or of empty strings."""
    with name_scope(name, "zeros", [shape]) as scope:
        return _filled(shape, 0, dtype, scope)


@export("ones")
def ones(shape: Any, dtype: Any = dtypes.float32, name: str | None = None) -> Tensor:
    """A tensor of ones."""
    with name_scope(name, "ones", [shape]) as scope:
        return _filled(shape, 1, dtype, scope)


@export("zeros_like")
def zeros_like(
    tensor: TensorLike, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    """Zeros in the shape of `tensor`. With `optimize`, a known shape spares the dependency on it."""
    with name_scope(name, "zeros_like", [tensor]) as scope:
        tensor = convert_to_tensor(tensor, name="tensor")
        dtype = as_dtype(tensor.dtype if dtype is None else dtype).base_dtype
        if optimize and tensor.shape.is_fully_defined():
            return _filled(tensor.shape, 0, dtype, scope)
        if dtype == tensor.dtype.base_dtype:
            return apply_op("ZerosLike", tensor, name=scope)
        return _filled(apply_op("Shape", tensor), 0, dtype, scope)


@export("ones_like")
def ones_like(
    tensor: TensorLike, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> Tensor:
    """Ones in the shape of `tensor`. With `optimize`, a known shape spares the dependency on it."""
    with name_scope(name, "ones_like", [tensor]) as scope:
        tensor = convert_to_tensor(tensor, name="tensor")
        sizes = shape(tensor) if optimize else apply_op("Shape", tensor)
        result = _filled(sizes, 1, tensor.dtype if dtype is None else dtype, scope)
        result.set_shape(tensor.shape)
        return result


def _promoted(bound: Tensor, dtype: DType) -> Tensor:
    """A constant stays one, so that the range's length is known."""
    if bound.dtype != dtype and bound.op.type == "Const":
        return constant(np.asarray(constant_value(bound)), dtype, name="Cast")
    return as_type(bound, dtype)


@export("range")
def range(
    start: TensorLike,
    limit: TensorLike = None,
    delta: TensorLike = 1,
    dtype: Any = None,
    name: str | None = "range",
) -> Tensor:
    """Numbers from `start` up to, but without, `limit`. With one argument, that is the limit."""
    if limit is None:
        start, limit = 0, start
    with name_scope(name, "Range", [start, limit, delta]) as scope:
        named = {"start": start, "limit": limit, "delta": delta}
        bounds = [convert_to_tensor(value, dtype, name=key) for key, value in named.items()]
        if dtype is None:
            found = [bound.dtype.base_dtype for bound in bounds]
            if not set(found) <= set(_RANGE_DTYPES):
                raise TypeError(f"A range cannot be made of {', '.join(each.name for each in found)}")
            widest = max(found, key=_RANGE_DTYPES.index)
            bounds = [_promoted(bound, widest) for bound in bounds]
        return apply_op("Range", *bounds, name=scope)


@export("linspace", "lin_space")
def linspace(start: TensorLike, stop: TensorLike, num: TensorLike, name: str | None = None) -> Tensor:
    """`num` evenly spaced numbers from `start` to `stop`, both included."""
    return apply_op("LinSpace", start, stop, num, name=name)


@export("stack")
def stack(values: Any, axis: int = 0, name: str | None = "stack") -> Tensor:
    """Joins tensors of one shape along a new axis."""
    if axis == 0:
        try:
            return convert_to_tensor(values, name=name)
        except (TypeError, ValueError):
            pass  # The op says better what is wrong.
    return apply_op("Pack", values, axis=axis, name=name)


@export("parallel_stack")
def parallel_stack(values: Any, name: str | None = "parallel_stack") -> Tensor:
    """`stack` along the first axis."""
    return stack(values, name=name)


@export("unstack")
def unstack(
    value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack"
) -> list[Tensor]:
    """The slices of `value` along an axis, whose size must be known or given as `num`."""
    if num is None:
        value = convert_to_tensor(value)
        ndims = value.shape.rank
        if ndims is not None:
            if not -ndims <= axis < ndims:
                raise ValueError(f"axis = {axis} not in [{-ndims}, {ndims})")
            num = value.shape.as_list()[axis]
        if num is None:
            raise ValueError(f"Cannot infer num from shape {value.shape}")
    parts = apply_op("Unpack", value, num=num, axis=axis, name=name)
    return parts if num else []


@export("concat")
def concat(values: Any, axis: TensorLike, name: str | None = "concat") -> Tensor:
    """Joins tensors along an existing axis."""
    if not isinstance(values, list | tuple):
        values = [values]
    if len(values) != 1:
        return apply_op("ConcatV2", values, axis, name=name)
    with name_scope(name, "concat", values):
        convert_to_tensor(axis, dtypes.int32, name="concat_dim").shape.assert_has_rank(0)
        return apply_op("Identity", values[0], name=name)


@export("split")
def split(
    value: TensorLike,
    num_or_size_splits: Any,
    axis: TensorLike = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[Tensor]:
    """Cuts `value` along an axis into equal parts, or into parts of given sizes, one of which may be -1."""
    # Made even if unused, so that later constants are numbered as in TensorFlow.
    sizes = convert_to_tensor(num_or_size_splits)
    if isinstance(num_or_size_splits, numbers.Integral | Dimension):
        return apply_op("Split", axis, value, num_split=int(num_or_size_splits), name=name)
    if sizes.shape.rank == 0:
        raise ValueError(
            f"Rank-0 tensors are not supported as the num_or_size_splits argument to split: {sizes}"
        )
    if num is None:
        num = sizes.shape.num_elements()
    if num is None:
        raise ValueError(f"Cannot infer num from shape {sizes.shape}")
    return apply_op("SplitV", value, sizes, axis, num_split=num, name=name)


@export("transpose")
def transpose(
    a: TensorLike, perm: TensorLike = None, name: str | None = "transpose", conjugate: bool = False
) -> Tensor:
    """Puts the axes in the order `perm`, by default the reverse one."""
    with name_scope(name, "transpose", [a]) as scope:
        a = convert_to_tensor(a, name="x")
        if perm is None and a.shape.rank is not None:
            perm = np.arange(a.shape.rank, dtype=np.int32)[::-1]
        elif perm is None:
            perm = reverse(range(rank(a)), [0])
        op_type = "ConjugateTranspose" if conjugate and a.dtype.is_complex else "Transpose"
        return apply_op(op_type, a, perm, name=scope)


@export("matrix_transpose", "linalg.transpose", "linalg.matrix_transpose")
def matrix_transpose(a: TensorLike, name: str | None = "matrix_transpose", conjugate: bool = False) -> Tensor:
    """Swaps the last two axes."""
    with name_scope(name, "matrix_transpose", [a]):
        a = convert_to_tensor(a, name="a")
        ndims = a.shape.rank
        if ndims is None:
            batch_rank = rank(a) - 2
            return transpose(
                a, concat([range(batch_rank), [batch_rank + 1, batch_rank]], 0), conjugate=conjugate
            )
        if ndims < 2:
            raise ValueError(f"Argument 'a' should be a (batch) matrix, with rank >= 2.  Found: {a.shape}")
        return transpose(a, [*builtins.range(ndims - 2), ndims - 1, ndims - 2], conjugate=conjugate)


@export("invert_permutation", "math.invert_permutation")
def invert_permutation(x: TensorLike, name: str | None = None) -> Tensor:
    """The permutation `y` for which `y[x[i]] == i`."""
    return apply_op("InvertPermutation", x, name=name)


@export("reverse", "reverse_v2", "manip.reverse")
def reverse(tensor: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Reverses the order of the elements along each of the listed axes."""
    return apply_op("ReverseV2", tensor, axis, name=name)


@export("reverse_sequence")
def reverse_sequence(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> Tensor:
    """Reverses the first `seq_lengths[i]` elements of the i-th sequence of a batch."""
    seq_axis = either("seq_axis", seq_axis, "seq_dim", seq_dim)
    batch_axis = either("batch_axis", batch_axis, "batch_dim", batch_dim)
    return apply_op(
        "ReverseSequence", input, seq_lengths, seq_dim=seq_axis, batch_dim=batch_axis or 0, name=name
    )


@export("roll", "manip.roll")
def roll(input: TensorLike, shift: TensorLike, axis: TensorLike, name: str | None = None) -> Tensor:
    """Shifts elements towards the end of an axis; those that fall off come back at its start."""
    return apply_op("Roll", input, shift, axis, name=name)


@export("tile", "manip.tile")
def tile(input: TensorLike, multiples: TensorLike, name: str | None = None) -> Tensor:
    """Repeats the whole of `input` `multiples[i]` times along each axis i."""
    return apply_op("Tile", input, multiples, name=name)


def _padded_size(size: int | None, pair: Any) -> int | None:
    amounts: list[Any] = (
        [constant_value(amount) for amount in pair] if isinstance(pair, list | tuple) else [None]
    )
    if size is None or any(amount is None for amount in amounts):
        return None
    return size + sum(map(int, amounts))


@export("pad")
def pad(
    tensor: TensorLike,
    paddings: TensorLike,
    mode: str = "CONSTANT",
    name: str | None = None,
    constant_values: TensorLike = 0,
) -> Tensor:
    """Adds `paddings[i]` elements before and after each axis i: a constant, or a mirror image."""
    mode = mode.upper()
    if mode in ("REFLECT", "SYMMETRIC"):
        result = apply_op("MirrorPad", tensor, paddings, mode=mode, name=name)
    elif mode != "CONSTANT":
        raise ValueError(f"Unknown padding mode: {mode}")
    elif np.isscalar(constant_values) and constant_values == 0:
        result = apply_op("Pad", tensor, paddings, name=name)
    else:
        result = apply_op("PadV2", tensor, paddings, constant_values, name=name)
    # A list that holds some tensors still tells the sizes of the other axes.
    original = result.op.inputs[0].shape
    if isinstance(paddings, list | tuple) and original.rank and not result.shape.is_fully_defined():
        result.set_shape(list(map(_padded_size, original.as_list(), paddings)))
    return result


@export("meshgrid")
def meshgrid(*args: TensorLike, indexing: str = "xy", name: str | None = "meshgrid") -> list[Tensor]:
    """Each vector broadcast over the grid that all of them span. "xy" swaps the first two axes."""
    if indexing not in ("xy", "ij"):
        raise ValueError("indexing parameter must be either 'xy' or 'ij'")
    with name_scope(name, "meshgrid", args):
        vectors = [convert_to_tensor(vector) for vector in args]
        axes = list(builtins.range(len(vectors)))
        if indexing == "xy":
            axes[:2] = axes[1::-1]
        grid = [size(vectors[axis]) for axis in axes]
        return [
            broadcast_to(reshape(vector, [-1 if axis == index else 1 for axis in axes]), grid)
            for index, vector in enumerate(vectors)
        ]
