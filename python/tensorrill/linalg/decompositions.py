"""Decompositions into orthonormal bases.

A full basis of a matrix that is not square has spare columns, which could be any basis of the remaining
space. Gradients assume that the loss does not depend on which.
"""

from typing import Any, NamedTuple

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.linalg._matrices import (
    adjoint_of,
    as_columns,
    as_rows,
    identity_like,
    least,
    lower_part,
    may_exceed,
    real_part,
    scale_diagonal,
    size_of,
    upper_part,
)
from tensorrill.linalg.solvers import triangular_solve
from tensorrill.ops import math_ops
from tensorrill.ops.array_ops import concat, zeros_like
from tensorrill.ops.diagonal_ops import matrix_diag, matrix_diag_part
from tensorrill.ops.matmul_ops import matmul


class Qr(NamedTuple):
    q: Tensor
    r: Tensor


def _without_spare_columns(basis: Tensor, grad: Tensor, count: Any) -> tuple[Tensor, Tensor]:
    """The first `count` columns and their gradient. The others turn just enough to stay orthogonal."""
    if not may_exceed(size_of(basis, -1), count):
        return basis, grad
    kept, spare = basis[..., :count], basis[..., count:]
    return kept, grad[..., :count] - matmul(spare, matmul(grad[..., count:], kept, adjoint_a=True))


def _inverse_gaps(values: Tensor) -> Tensor:
    """1 / (values[j] - values[i]) in row i and column j, and zeros on the diagonal."""
    gaps = as_rows(values) - as_columns(values)
    identity = identity_like(gaps)
    return math_ops.reciprocal(gaps + identity) - identity


def _shaped_like(grad: Tensor, x: Tensor) -> Tensor:
    grad.set_shape(x.shape)
    return grad


@export("qr", "linalg.qr")
def qr(input: TensorLike, full_matrices: bool = False, name: str | None = None) -> Qr:
    """Factors each matrix into `q`, with orthonormal columns, and an upper triangular `r`."""
    return Qr(*apply_op("Qr", input, full_matrices=full_matrices, name=name))


def _tall_qr_grad(q: Tensor, r: Tensor, q_grad: Tensor, r_grad: Tensor) -> Tensor:
    inner = matmul(r_grad, r, adjoint_b=True) - matmul(q, q_grad, adjoint_a=True)
    inner = scale_diagonal(upper_part(inner), 0.5)
    outer = q_grad + matmul(q, inner + adjoint_of(inner))
    return adjoint_of(triangular_solve(r, adjoint_of(outer), lower=False))


@gradient_of("Qr")
def _qr_grad(op: Operation, q_grad: Tensor, r_grad: Tensor) -> Gradients:
    (a,), (q, r) = op.inputs, op.outputs
    count = least(size_of(a, -2), size_of(a, -1))
    if op.get_attr("full_matrices"):
        q, q_grad = _without_spare_columns(q, q_grad, count)
        r, r_grad = r[..., :count, :], r_grad[..., :count, :]
    if not may_exceed(size_of(a, -1), count):
        return _tall_qr_grad(q, r, q_grad, r_grad)
    # The leading square decides `q`. The rest of `r` is just `adjoint(q)` times the rest of `a`.
    rest_grad = r_grad[..., count:]
    q_grad += matmul(a[..., count:], rest_grad, adjoint_b=True)
    square_grad = _tall_qr_grad(q, r[..., :count], q_grad, r_grad[..., :count])
    return _shaped_like(concat([square_grad, matmul(q, rest_grad)], -1), a)


@export("self_adjoint_eig", "linalg.eigh")
def eigh(tensor: TensorLike, name: str | None = None) -> tuple[Tensor, Tensor]:
    """Returns ascending eigenvalues, and eigenvectors as columns. Reads only the lower triangle."""
    values, vectors = apply_op("SelfAdjointEigV2", tensor, compute_v=True, name=name)
    return values, vectors


@export("self_adjoint_eigvals", "linalg.eigvalsh")
def eigvalsh(tensor: TensorLike, name: str | None = None) -> Tensor:
    """The eigenvalues of `eigh`."""
    return apply_op("SelfAdjointEigV2", tensor, compute_v=False, name=name)[0]


@gradient_of("SelfAdjointEigV2", skips_unused=True)
def _eigh_grad(op: Operation, values_grad: Tensor | None, vectors_grad: Tensor | None) -> Gradients:
    values, vectors = op.outputs
    if not op.get_attr("compute_v"):
        vectors, vectors_grad = eigh(op.inputs[0])[1], None
    if values_grad is None:
        values_grad = zeros_like(values)
    moved = vectors * as_rows(values_grad)
    if vectors_grad is not None:
        moved += matmul(vectors, _inverse_gaps(values) * matmul(vectors, vectors_grad, adjoint_a=True))
    grad = matmul(moved, vectors, adjoint_b=True)
    return scale_diagonal(lower_part(grad + adjoint_of(grad)), 0.5)


@export("svd", "linalg.svd")
def svd(
    tensor: TensorLike, full_matrices: bool = False, compute_uv: bool = True, name: str | None = None
) -> Any:
    """Returns descending `s`, `u` and `v` with `u @ diag(s) @ adjoint(v) == tensor`, or `s` alone."""
    s, u, v = apply_op("Svd", tensor, compute_uv=compute_uv, full_matrices=full_matrices, name=name)
    return (math_ops.real(s), u, v) if compute_uv else math_ops.real(s)


def _singular_vectors_grad(s: Tensor, basis: Tensor, grad: Tensor, other: Tensor) -> Tensor:
    """The gradient of `basis @ diag(s) @ adjoint(other)` that comes from the gradient of `basis`."""
    count = size_of(s, -1)
    basis, grad = _without_spare_columns(basis, grad, count)
    along = matmul(basis, grad, adjoint_a=True)
    turning = along - adjoint_of(along)
    inner = _inverse_gaps(s * s) * turning * as_rows(s)
    if s.dtype.is_complex:
        # A change of phase is shared equally between the two bases.
        inner += matrix_diag(matrix_diag_part(turning) / (4 * s))
    moved = matmul(basis, inner)
    if may_exceed(size_of(basis, -2), count):
        moved += (grad - matmul(basis, along)) / as_rows(s)
    return matmul(moved, other, adjoint_b=True)


@gradient_of("Svd", skips_unused=True)
def _svd_grad(
    op: Operation, s_grad: Tensor | None, u_grad: Tensor | None, v_grad: Tensor | None
) -> Gradients:
    (a,), (s, u, v) = op.inputs, op.outputs
    if not op.get_attr("compute_uv"):
        (_, u, v), u_grad, v_grad = svd(a), None, None
    thin_u, thin_v = (
        (basis[..., : size_of(s, -1)] for basis in (u, v)) if op.get_attr("full_matrices") else (u, v)
    )
    terms = []
    if s_grad is not None:
        terms.append(matmul(thin_u * as_rows(real_part(s_grad)), thin_v, adjoint_b=True))
    if u_grad is not None:
        terms.append(_singular_vectors_grad(s, u, u_grad, thin_v))
    if v_grad is not None:
        terms.append(adjoint_of(_singular_vectors_grad(s, v, v_grad, thin_u)))
    return _shaped_like(math_ops.add_n(terms), a) if terms else None
