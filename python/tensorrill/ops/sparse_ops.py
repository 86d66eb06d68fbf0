"""Ops on sparse tensors."""

from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.sparse_tensor import SparseTensor, SparseTensorValue
from tensorrill.framework.tensor import Tensor
from tensorrill.framework.tensor_shape import as_shape
from tensorrill.ops.array_ops import as_type, rank, reshape, reverse, zeros
from tensorrill.ops.array_ops import range as arange
from tensorrill.ops.control_ops import identity, placeholder
from tensorrill.ops.gather_ops import gather, where

_SPARSE = (SparseTensor, SparseTensorValue)


def _as_sparse(value: Any) -> SparseTensor:
    if not isinstance(value, _SPARSE):
        raise TypeError("Input must be a SparseTensor.")
    return value if isinstance(value, SparseTensor) else SparseTensor.from_value(value)


def _parts(sparse: SparseTensor) -> tuple[Tensor, Tensor, Tensor]:
    return sparse.indices, sparse.values, sparse.dense_shape


@export("sparse_placeholder", "sparse.placeholder")
def sparse_placeholder(dtype: Any, shape: Any = None, name: str | None = None) -> SparseTensor:
    """A sparse tensor that must be fed, with a `SparseTensorValue` or a tuple of its three parts."""

    def part_name(part: str) -> str | None:
        return None if name is None else f"{name}/{part}"

    if isinstance(shape, Tensor):
        dense_shape = as_type(shape, dtypes.int64, part_name("shape"))
    elif (static := as_shape(shape)).is_fully_defined():
        dense_shape = convert_to_tensor(static.as_list(), dtypes.int64, part_name("shape"))
    else:
        dense_shape = placeholder(dtypes.int64, [static.rank], part_name("shape"))
    values = placeholder(dtype, [None], part_name("values"))
    indices = placeholder(dtypes.int64, [None, dense_shape.shape.num_elements()], part_name("indices"))
    return SparseTensor(indices, values, dense_shape)


@export("sparse_to_dense")
def sparse_to_dense(
    sparse_indices: TensorLike,
    output_shape: TensorLike,
    sparse_values: TensorLike,
    default_value: TensorLike = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Tensor:
    """A dense tensor from coordinates and values. Valid coordinates are strictly increasing."""
    return apply_op(
        "SparseToDense",
        sparse_indices,
        output_shape,
        sparse_values,
        default_value,
        validate_indices=validate_indices,
        name=name,
    )


@export("sparse_tensor_to_dense", "sparse.to_dense")
def sparse_tensor_to_dense(
    sp_input: Any, default_value: TensorLike = None, validate_indices: bool = True, name: str | None = None
) -> Tensor:
    """The dense tensor that a sparse one stands for."""
    sparse = _as_sparse(sp_input)
    if default_value is None:
        with sparse.graph.as_default():
            default_value = zeros([], sparse.dtype)
    return sparse_to_dense(
        sparse.indices, sparse.dense_shape, sparse.values, default_value, validate_indices, name
    )


@export("sparse_tensor_dense_matmul", "sparse.sparse_dense_matmul", "sparse.matmul")
def sparse_tensor_dense_matmul(
    sp_a: Any, b: TensorLike, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> Tensor:
    """The product of a sparse matrix and a dense one."""
    sparse = _as_sparse(sp_a)
    with name_scope(name, "SparseTensorDenseMatMul", [sparse.values, b]):
        b = convert_to_tensor(b, name="b")
        return apply_op(
            "SparseTensorDenseMatMul", *_parts(sparse), b, adjoint_a=adjoint_a, adjoint_b=adjoint_b
        )


@export("sparse_retain", "sparse.retain")
def sparse_retain(sp_input: Any, to_retain: TensorLike) -> SparseTensor:
    """Keeps the entries for which the vector `to_retain` is true."""
    sparse = _as_sparse(sp_input)
    to_retain = convert_to_tensor(to_retain)
    sparse.values.shape.assert_is_compatible_with(to_retain.shape.with_rank(1))
    kept = reshape(where(to_retain), [-1])
    return SparseTensor(
        gather(sparse.indices, kept), gather(sparse.values, kept), identity(sparse.dense_shape)
    )


@export("sparse_reorder", "sparse.reorder")
def sparse_reorder(sp_input: Any, name: str | None = None) -> SparseTensor:
    """Puts the entries in row-major order."""
    sparse = _as_sparse(sp_input)
    indices, values = apply_op("SparseReorder", *_parts(sparse), name=name)
    return SparseTensor(indices, values, identity(sparse.dense_shape))


@export("sparse_reshape", "sparse.reshape")
def sparse_reshape(sp_input: Any, shape: TensorLike, name: str | None = None) -> SparseTensor:
    """The same entries in another shape. One dimension may be -1, and is then inferred."""
    sparse = _as_sparse(sp_input)
    with name_scope(name, "SparseReshape", [sparse.values]) as scope:
        indices, sizes = apply_op(
            "SparseReshape", sparse.indices, sparse.dense_shape, as_type(shape, dtypes.int64), name=scope
        )
        return SparseTensor(indices, identity(sparse.values), sizes)


@export("sparse_transpose", "sparse.transpose")
def sparse_transpose(sp_input: Any, perm: TensorLike = None, name: str | None = None) -> SparseTensor:
    """Puts the axes in the order `perm`, by default the reverse one."""
    sparse = _as_sparse(sp_input)
    with name_scope(name, "SparseTranspose", [sparse.values]):
        if perm is None:
            ndims = sparse.shape.rank
            perm = reverse(arange(rank(sparse)), [0]) if ndims is None else list(reversed(range(ndims)))
        indices = gather(sparse.indices, perm, axis=1)
        return sparse_reorder(SparseTensor(indices, sparse.values, gather(sparse.dense_shape, perm)))


@export("sparse_add", "sparse.add")
def sparse_add(a: Any, b: Any, threshold: TensorLike = None, thresh: TensorLike = None) -> Any:
    """The sum of two tensors of one shape, at least one of them sparse.

    It is sparse if both are, and then lacks the sums of two entries that are smaller than `threshold`.
    """
    threshold = either("threshold", threshold, "thresh", thresh)
    if not isinstance(a, _SPARSE):
        a, b = b, a
    if not isinstance(a, _SPARSE):
        raise TypeError("At least one input should be SparseTensor; do you mean to use tf.add()?")
    a = _as_sparse(a)
    if not isinstance(b, _SPARSE):
        return apply_op("SparseTensorDenseAdd", *_parts(a), b)
    b = _as_sparse(b)
    a.shape.assert_is_compatible_with(b.shape)
    threshold = convert_to_tensor(
        0 if threshold is None else threshold, a.dtype.real_dtype.base_dtype, "threshold"
    )
    indices, values, sizes = apply_op("SparseAdd", *_parts(a), *_parts(b), threshold)
    return SparseTensor(indices, values, a.dense_shape if a.shape.is_fully_defined() else sizes)


@export("sparse_softmax", "sparse.softmax")
def sparse_softmax(sp_input: Any, name: str | None = None) -> SparseTensor:
    """The softmax over the entries along the last axis. Absent entries take no part."""
    sparse = _as_sparse(sp_input)
    with name_scope(name, "SparseSoftmax", [sparse.values]):
        return SparseTensor(sparse.indices, apply_op("SparseSoftmax", *_parts(sparse)), sparse.dense_shape)


def _overload_with_dense(name: str, op_type: str) -> None:
    def operator(sparse: SparseTensor, dense: TensorLike) -> SparseTensor:
        with name_scope(None, name, [sparse.values, dense]) as scope:
            values, dense = sparse.values, convert_to_tensor(dense, sparse.dtype.base_dtype, "y")
            if name == "truediv" and values.dtype.is_integer:
                quotient = dtypes.float32 if values.dtype.size <= 2 else dtypes.float64
                values, dense = as_type(values, quotient), as_type(dense, quotient)
            values = apply_op(op_type, sparse.indices, values, sparse.dense_shape, dense, name=scope)
            return SparseTensor(sparse.indices, values, sparse.dense_shape)

    setattr(SparseTensor, f"__{name}__", operator)


_overload_with_dense("mul", "SparseDenseCwiseMul")
_overload_with_dense("truediv", "SparseDenseCwiseDiv")
