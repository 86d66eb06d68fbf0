"""Matrix products and the contractions built on them."""

import math
from typing import Any

import numpy as np

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, constant_value, convert_to_tensor
from tensorrill.framework.dtypes import float32, int32
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
)
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import (
    as_type,
    concat,
    dimensions,
    expand_dims,
    rank,
    reshape,
    shape,
    squeeze,
    transpose,
)
from tensorrill.ops.array_ops import range as arange
from tensorrill.ops.broadcasting import sum_to_shape_of
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.gather_ops import gather, setdiff1d
from tensorrill.ops.math_ops import conj
from tensorrill.ops.reduction_ops import reduce_prod


@export("matmul", "linalg.matmul")
def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies matrices, or stacks of matrices whose leading dimensions broadcast.

    `a_is_sparse` and `b_is_sparse` are hints about speed, which change nothing here.
    """
    if transpose_a and adjoint_a:
        raise ValueError("Only one of transpose_a and adjoint_a can be True.")
    if transpose_b and adjoint_b:
        raise ValueError("Only one of transpose_b and adjoint_b can be True.")
    with name_scope(name, "MatMul", [a, b]) as scope:
        a = convert_to_tensor(a, name="a")
        b = convert_to_tensor(b, name="b")
        batched = any(ndims is None or ndims > 2 for ndims in (a.shape.ndims, b.shape.ndims))
        # BatchMatMul conjugates as it transposes, and MatMul does not.
        if a.dtype.is_complex and (transpose_a if batched else adjoint_a):
            a = conj(a)
        if b.dtype.is_complex and (transpose_b if batched else adjoint_b):
            b = conj(b)
        flip_a, flip_b = bool(transpose_a or adjoint_a), bool(transpose_b or adjoint_b)
        if batched:
            return apply_op("BatchMatMulV2", a, b, adj_x=flip_a, adj_y=flip_b, name=scope)
        return apply_op("MatMul", a, b, transpose_a=flip_a, transpose_b=flip_b, name=scope)


def _product_grads(
    op: Operation, grad: Tensor, op_type: str, flags: tuple[str, str]
) -> tuple[Tensor, Tensor]:
    """`flags` names the attributes that flip the two operands."""
    flip_a, flip_b = map(op.get_attr, flags)
    a, b = map(conj, op.inputs) if op_type == "MatMul" else op.inputs

    def product(x: Tensor, y: Tensor, *flips: bool) -> Tensor:
        return apply_op(op_type, x, y, name=None, **dict(zip(flags, flips, strict=True)))

    return (
        product(b, grad, flip_b, True) if flip_a else product(grad, b, False, not flip_b),
        product(grad, a, True, flip_a) if flip_b else product(a, grad, not flip_a, False),
    )


@gradient_of("MatMul")
def _matmul_grad(op: Operation, grad: Tensor) -> Gradients:
    return _product_grads(op, grad, "MatMul", ("transpose_a", "transpose_b"))


@gradient_of("BatchMatMul", "BatchMatMulV2")
def _batch_matmul_grad(op: Operation, grad: Tensor) -> Gradients:
    a, b = op.inputs
    da, db = _product_grads(op, grad, "BatchMatMulV2", ("adj_x", "adj_y"))
    if b.shape.rank != 2 or not all(b.shape.as_list()) or op.get_attr("adj_x"):
        return sum_to_shape_of(da, a), sum_to_shape_of(db, b)
    # One matrix serves the whole batch, so its gradient is one product and not a sum of many.
    sides = (grad, a) if op.get_attr("adj_y") else (a, grad)
    left, right = (reshape(x, [-1, size]) for x, size in zip(sides, b.shape.as_list(), strict=True))
    return da, matmul(left, right, adjoint_a=True)


@export("sparse_matmul")
def sparse_matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies dense float32 or bfloat16 matrices into a float32 one."""
    return matmul(cast(a, float32), cast(b, float32), transpose_a, transpose_b, name=name or "SparseMatMul")


@export("linalg.matvec")
def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Multiplies the matrices `a` by the vectors `b`."""
    with name_scope(name, "MatVec", [a, b]):
        return squeeze(matmul(a, expand_dims(b, -1), transpose_a, adjoint_a=adjoint_a), [-1])


def _summed_axes(axes: Any, a_rank: int, b_rank: int) -> tuple[list[int], list[int]]:
    if np.isscalar(axes) or getattr(axes, "ndim", None) == 0:
        if not 0 <= axes <= min(a_rank, b_rank):
            raise ValueError(f"'axes' must be between 0 and the rank of each tensor, but is {axes}.")
        return list(range(a_rank - axes, a_rank)), list(range(axes))
    if len(axes) != 2:
        raise ValueError("'axes' must be an integer or have length 2.")
    a_axes, b_axes = (np.ravel(side).tolist() for side in axes)
    if len(a_axes) != len(b_axes):
        raise ValueError(f"Different number of contraction axes 'a' and 'b', {len(a_axes)} != {len(b_axes)}.")
    if not all(-a_rank <= i < a_rank for i in a_axes) or not all(-b_rank <= j < b_rank for j in b_axes):
        raise ValueError(f"'axes' {axes} are out of range for ranks {a_rank} and {b_rank}.")
    return [i % a_rank for i in a_axes], [j % b_rank for j in b_axes]


def _as_matrix(x: Tensor, rows: list[int], columns: list[int]) -> tuple[Tensor, list[Any], list[Any]]:
    """Regroups the axes of `x`; also returns the sizes that went into its rows and its columns."""
    sizes = dimensions(x)
    if rows + columns != sorted(rows + columns):
        x = transpose(x, rows + columns)
    row_sizes, column_sizes = [sizes[i] for i in rows], [sizes[i] for i in columns]
    return reshape(x, [math.prod(row_sizes), math.prod(column_sizes)]), row_sizes, column_sizes


def _split_axes(x: Tensor, summed: TensorLike) -> tuple[Tensor, Tensor]:
    """The axes of `x` that remain and those that are summed, computed in the run."""
    summed = reshape(as_type(summed, int32), [-1])
    summed += rank(x) * as_type(summed < 0, int32)
    return setdiff1d(arange(rank(x)), summed).out, summed


def _as_matrix_in_run(x: Tensor, rows: Tensor, columns: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    row_sizes, column_sizes = gather(shape(x), rows), gather(shape(x), columns)
    x = transpose(x, concat([rows, columns], 0))
    return reshape(x, [reduce_prod(row_sizes), reduce_prod(column_sizes)]), row_sizes, column_sizes


def _tensordot_in_run(a: Tensor, b: Tensor, axes: Any, name: str) -> Tensor:
    """For ranks or axes that are unknown while the graph is built."""
    if np.isscalar(axes) or getattr(axes, "shape", None) == ():
        axes = arange(rank(a) - axes, rank(a)), arange(axes)
    a_free, a_summed = _split_axes(a, axes[0])
    b_free, b_summed = _split_axes(b, axes[1])
    a, a_sizes, _ = _as_matrix_in_run(a, a_free, a_summed)
    b, _, b_sizes = _as_matrix_in_run(b, b_summed, b_free)
    return reshape(matmul(a, b), concat([a_sizes, b_sizes], 0), name=name)


@export("tensordot", "linalg.tensordot")
def tensordot(a: TensorLike, b: TensorLike, axes: Any, name: str | None = None) -> Tensor:
    """Sums the products of `a` and `b` over `axes`, like `numpy.tensordot`."""
    with name_scope(name, "Tensordot", [a, b]) as scope:
        a, b = convert_to_tensor(a, name="a"), convert_to_tensor(b, name="b")
        known_axes = constant_value(axes) if isinstance(axes, Tensor) else axes
        if known_axes is None or a.shape.rank is None or b.shape.rank is None:
            return _tensordot_in_run(a, b, axes, scope)
        a_axes, b_axes = _summed_axes(known_axes, a.shape.rank, b.shape.rank)
        a, a_sizes, _ = _as_matrix(a, [i for i in range(len(a.shape)) if i not in a_axes], a_axes)
        b, _, b_sizes = _as_matrix(b, b_axes, [i for i in range(len(b.shape)) if i not in b_axes])
        return reshape(matmul(a, b), convert_to_tensor(a_sizes + b_sizes, int32, name="shape"), name=scope)
