"""Square systems of equations, inverses and determinants."""

from typing import Any, NamedTuple

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.linalg._matrices import (
    adjoint_of,
    as_matrices,
    identity_like,
    lower_part,
    scale_diagonal,
    size_of,
    upper_part,
)
from tensorrill.ops import math_ops
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.diagonal_ops import matrix_diag_part
from tensorrill.ops.gather_ops import one_hot
from tensorrill.ops.matmul_ops import matmul
from tensorrill.ops.reduction_ops import reduce_sum


class Lu(NamedTuple):
    lu: Tensor
    p: Tensor


class LogMatrixDeterminant(NamedTuple):
    sign: Tensor
    log_abs_determinant: Tensor


@export("linalg.adjoint")
def adjoint(matrix: TensorLike, name: str | None = None) -> Tensor:
    """Transposes and conjugates each matrix."""
    with name_scope(name, "adjoint", [matrix]):
        return adjoint_of(convert_to_tensor(matrix, name="matrix"))


@export("matrix_solve", "linalg.solve")
def solve(matrix: TensorLike, rhs: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """Returns `x` such that `matrix @ x == rhs`."""
    return apply_op("MatrixSolve", matrix, rhs, adjoint=adjoint, name=name)


@export("matrix_triangular_solve", "linalg.triangular_solve")
def triangular_solve(
    matrix: TensorLike, rhs: TensorLike, lower: bool = True, adjoint: bool = False, name: str | None = None
) -> Tensor:
    """Like `solve`, for the lower or upper triangle of `matrix`."""
    return apply_op("MatrixTriangularSolve", matrix, rhs, lower=lower, adjoint=adjoint, name=name)


def _outer_product(op: Operation, rhs_grad: Tensor) -> Tensor:
    left, right = (op.outputs[0], -rhs_grad) if op.get_attr("adjoint") else (-rhs_grad, op.outputs[0])
    return matmul(left, right, adjoint_b=True)


@gradient_of("MatrixSolve")
def _solve_grad(op: Operation, grad: Tensor) -> Gradients:
    rhs_grad = solve(op.inputs[0], grad, adjoint=not op.get_attr("adjoint"))
    return _outer_product(op, rhs_grad), rhs_grad


@gradient_of("MatrixTriangularSolve")
def _triangular_solve_grad(op: Operation, grad: Tensor) -> Gradients:
    lower = op.get_attr("lower")
    rhs_grad = triangular_solve(op.inputs[0], grad, lower, adjoint=not op.get_attr("adjoint"))
    return (lower_part if lower else upper_part)(_outer_product(op, rhs_grad)), rhs_grad


@export("matrix_inverse", "linalg.inv")
def inv(input: TensorLike, adjoint: bool = False, name: str | None = None) -> Tensor:
    """Inverts each matrix, or its adjoint."""
    return apply_op("MatrixInverse", input, adjoint=adjoint, name=name)


@gradient_of("MatrixInverse")
def _inv_grad(op: Operation, grad: Tensor) -> Gradients:
    inverse, flipped = op.outputs[0], op.get_attr("adjoint")
    right = matmul(grad, inverse, adjoint_a=flipped, adjoint_b=not flipped)
    return -matmul(inverse, right, adjoint_a=not flipped)


@export("cholesky", "linalg.cholesky")
def cholesky(input: TensorLike, name: str | None = None) -> Tensor:
    """Returns the lower triangular `l` with `l @ adjoint(l) == input`, reading only the lower triangle."""
    return apply_op("Cholesky", input, name=name)


def _mirrored(a: Tensor) -> Tensor:
    """Half of the Hermitian matrix that has the lower triangle of `a`."""
    half = scale_diagonal(lower_part(a), 0.5) * 0.5
    return half + adjoint_of(half)


def _solve_both_sides(factor: Tensor, hermitian: Tensor, adjoint: bool) -> Tensor:
    one_side = triangular_solve(factor, hermitian, adjoint=adjoint)
    return triangular_solve(factor, adjoint_of(one_side), adjoint=adjoint)


@gradient_of("Cholesky")
def _cholesky_grad(op: Operation, grad: Tensor) -> Gradients:
    factor = op.outputs[0]
    return _solve_both_sides(factor, _mirrored(matmul(factor, grad, adjoint_a=True)), adjoint=True)


@gradient_of("CholeskyGrad", beyond_tensorflow=True)
def _cholesky_grad_grad(op: Operation, grad: Tensor) -> Gradients:
    factor, factor_grad = map(lower_part, op.inputs)
    symmetric = grad + adjoint_of(grad)
    inner = scale_diagonal(lower_part(_solve_both_sides(factor, symmetric, adjoint=False)), 0.5) * 0.5
    outer = adjoint_of(triangular_solve(factor, matmul(symmetric, op.outputs[0])))
    return lower_part(matmul(factor_grad, inner, adjoint_b=True) - outer), matmul(factor, inner)


@export("cholesky_solve", "linalg.cholesky_solve")
def cholesky_solve(chol: TensorLike, rhs: TensorLike, name: str | None = None) -> Tensor:
    """Like `solve`, given the Cholesky factor of the matrix."""
    with name_scope(name, "cholesky_solve", [chol, rhs]):
        return triangular_solve(chol, triangular_solve(chol, rhs), adjoint=True)


@export("linalg.lu")
def lu(input: TensorLike, output_idx_type: Any = dtypes.int32, name: str | None = None) -> Lu:
    """Factors the rows `p` of each matrix into two triangles. The lower one's ones are left out of `lu`."""
    return Lu(*apply_op("Lu", input, output_idx_type=output_idx_type, name=name))


@gradient_of("Lu", beyond_tensorflow=True)
def _lu_grad(op: Operation, grad: Tensor, _: None) -> Gradients:
    factors, order = op.outputs
    upper = upper_part(factors)
    lower = factors - upper + identity_like(factors)
    below = matmul(lower, grad, adjoint_a=True)
    inner = below - upper_part(below) + upper_part(matmul(grad, upper, adjoint_b=True))
    inner = triangular_solve(lower, inner, adjoint=True)
    permutation = cast(one_hot(order, size_of(factors, -1)), factors.dtype)
    return matmul(permutation, triangular_solve(upper, adjoint_of(inner), False), True, adjoint_b=True)


@export("matrix_determinant", "linalg.det")
def det(input: TensorLike, name: str | None = None) -> Tensor:
    """The determinant of each matrix."""
    return apply_op("MatrixDeterminant", input, name=name)


@gradient_of("MatrixDeterminant")
def _det_grad(op: Operation, grad: Tensor) -> Gradients:
    return as_matrices(grad * math_ops.conj(op.outputs[0])) * inv(op.inputs[0], adjoint=True)


@export("linalg.slogdet")
def slogdet(input: TensorLike, name: str | None = None) -> LogMatrixDeterminant:
    """The sign of each determinant, and the logarithm of its magnitude."""
    return LogMatrixDeterminant(*apply_op("LogMatrixDeterminant", input, name=name))


@gradient_of("LogMatrixDeterminant")
def _slogdet_grad(op: Operation, sign_grad: Tensor, grad: Tensor) -> Gradients:
    if grad.dtype.is_complex:
        turning = math_ops.imag(sign_grad * math_ops.conj(op.outputs[0]))
        grad = math_ops.complex(math_ops.real(grad), turning)
    return as_matrices(grad) * inv(op.inputs[0], adjoint=True)


@export("linalg.logdet")
def logdet(matrix: TensorLike, name: str | None = None) -> Tensor:
    """The logarithm of the determinant of each positive definite matrix."""
    with name_scope(name, "logdet", [matrix]):
        return 2.0 * reduce_sum(math_ops.log(math_ops.real(matrix_diag_part(cholesky(matrix)))), [-1])
