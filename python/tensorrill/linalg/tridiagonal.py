"""Tridiagonal matrices, given in one of three formats.

A "matrix" is dense. A "sequence" lists the diagonals above, on and below the main one, and "compact" stacks
them as rows. There, the last element of the upper diagonal and the first of the lower one mean nothing.
"""

from functools import partial
from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.linalg._matrices import as_columns, as_rows, known_size
from tensorrill.ops.array_ops import concat, matrix_transpose, squeeze, zeros_like
from tensorrill.ops.diagonal_ops import matrix_diag_part
from tensorrill.ops.math_ops import conj
from tensorrill.ops.reduction_ops import reduce_sum

_Rows = tuple[Tensor, Tensor, Tensor]


def _between_zeros(upper: Tensor, main: Tensor, lower: Tensor) -> _Rows:
    """Pads two neighbouring diagonals that hold only the elements that count."""
    zero = zeros_like(main[..., :1])
    return concat([upper, zero], -1), main, concat([zero, lower], -1)


def _split(compact: Tensor) -> _Rows:
    return compact[..., :1, :], compact[..., 1:2, :], compact[..., 2:, :]


def _rows_of(diagonals: Any, diagonals_format: str) -> _Rows:
    """Each diagonal as a matrix of one row."""
    if diagonals_format == "compact":
        return _split(convert_to_tensor(diagonals))
    if diagonals_format == "matrix":
        matrix = convert_to_tensor(diagonals)
        if not matrix.shape[-2].is_compatible_with(matrix.shape[-1]):
            raise ValueError(f"Expected last two dimensions of diagonals to be same, got {matrix.shape}")
        parts = matrix[..., :-1, 1:], matrix, matrix[..., 1:, :-1]
        return _between_zeros(*(as_rows(matrix_diag_part(part)) for part in parts))
    if diagonals_format != "sequence":
        raise ValueError(f"Unrecognized diagonals_format: {diagonals_format}")
    if not isinstance(diagonals, list | tuple) or len(diagonals) != 3:
        raise ValueError("Expected diagonals to be a sequence of length 3.")
    upper, main, lower = (as_rows(convert_to_tensor(diagonal)) for diagonal in diagonals)
    size = known_size(main, -1)
    if size is None:
        return upper, main, lower
    zero = zeros_like(main[..., :1])
    return (
        concat([upper, zero], -1) if known_size(upper, -1) == size - 1 else upper,
        main,
        concat([zero, lower], -1) if known_size(lower, -1) == size - 1 else lower,
    )


def _adjoint_rows(upper: Tensor, main: Tensor, lower: Tensor) -> _Rows:
    return _between_zeros(conj(lower[..., 1:]), conj(main), conj(upper[..., :-1]))


def _rows_of_product(left: Tensor, right: Tensor) -> _Rows:
    """The three diagonals of `left @ adjoint(right)`."""
    right = conj(right)
    products = left[..., :-1, :] * right[..., 1:, :], left * right, left[..., 1:, :] * right[..., :-1, :]
    return _between_zeros(*(as_rows(reduce_sum(product, -1)) for product in products))


@export("linalg.tridiagonal_matmul")
def tridiagonal_matmul(
    diagonals: Any, rhs: TensorLike, diagonals_format: str = "compact", name: str | None = None
) -> Tensor:
    """Multiplies tridiagonal matrices by dense ones."""
    with name_scope(name, "TridiagonalMatMul", [rhs]) as scope:
        return apply_op("TridiagonalMatMul", *_rows_of(diagonals, diagonals_format), rhs, name=scope)


@gradient_of("TridiagonalMatMul")
def _tridiagonal_matmul_grad(op: Operation, grad: Tensor) -> Gradients:
    *rows, rhs = op.inputs
    return *_rows_of_product(grad, rhs), apply_op("TridiagonalMatMul", *_adjoint_rows(*rows), grad)


@export("linalg.tridiagonal_solve")
def tridiagonal_solve(
    diagonals: Any,
    rhs: TensorLike,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
) -> Tensor:
    """Solves tridiagonal systems, whose right-hand sides are matrices or vectors."""
    with name_scope(name, "TridiagonalSolve", [rhs]) as scope:
        if diagonals_format == "compact":
            compact = convert_to_tensor(diagonals)
        else:
            compact = concat(_rows_of(diagonals, diagonals_format), -2)
        rhs = convert_to_tensor(rhs, compact.dtype)
        rhs = conj(rhs) if conjugate_rhs else rhs
        is_vector = rhs.shape.rank is not None and rhs.shape.rank + 1 == compact.shape.rank
        rhs = as_columns(rhs) if is_vector else matrix_transpose(rhs) if transpose_rhs else rhs
        solve = partial(apply_op, "TridiagonalSolve", compact, rhs, partial_pivoting=partial_pivoting)
        if is_vector:
            return squeeze(solve(), -1, name=scope)
        return matrix_transpose(solve(), name=scope) if transpose_rhs else solve(name=scope)


@gradient_of("TridiagonalSolve")
def _tridiagonal_solve_grad(op: Operation, grad: Tensor) -> Gradients:
    rhs_grad = apply_op("TridiagonalSolve", concat(_adjoint_rows(*_split(op.inputs[0])), -2), grad)
    return concat(_rows_of_product(-rhs_grad, op.outputs[0]), -2), rhs_grad
