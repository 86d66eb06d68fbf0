"""Systems of equations that need not be square or of full rank."""

from typing import Any

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.linalg._matrices import adjoint_of, as_rows, greatest, identity_like, pad_to, size_of
from tensorrill.linalg.decompositions import svd
from tensorrill.linalg.solvers import cholesky, cholesky_solve
from tensorrill.ops.array_ops import expand_dims
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.matmul_ops import matmul
from tensorrill.ops.reduction_ops import reduce_max, reduce_sum


@export("matrix_solve_ls", "linalg.lstsq")
def lstsq(
    matrix: TensorLike,
    rhs: TensorLike,
    l2_regularizer: TensorLike = 0.0,
    fast: bool = True,
    name: str | None = None,
) -> Tensor:
    """Minimizes `norm(matrix @ x - rhs) ** 2 + l2_regularizer * norm(x) ** 2`, and then `norm(x)`.

    The `fast` method needs a full rank or a regularizer. The other one takes any rank and no regularizer.
    """
    with name_scope(name, "MatrixSolveLs", [matrix, rhs, l2_regularizer]) as scope:
        regularizer = cast(convert_to_tensor(l2_regularizer, preferred_dtype=dtypes.float64), dtypes.float64)
        return apply_op("MatrixSolveLs", matrix, rhs, regularizer, fast=fast, name=scope)


def _solve_gram(gram: Tensor, regularizer: Tensor, rhs: Tensor) -> Tensor:
    return cholesky_solve(cholesky(gram + regularizer * identity_like(gram)), rhs)


def _tall_grads(a: Tensor, b: Tensor, x: Tensor, grad: Tensor, regularizer: Tensor) -> tuple[Tensor, Tensor]:
    z = _solve_gram(matmul(a, a, adjoint_a=True), regularizer, grad)
    b_grad = matmul(a, z)
    return matmul(b - matmul(a, x), z, adjoint_b=True) - matmul(b_grad, x, adjoint_b=True), b_grad


def _wide_grads(a: Tensor, b: Tensor, x: Tensor, grad: Tensor, regularizer: Tensor) -> tuple[Tensor, Tensor]:
    gram = matmul(a, a, adjoint_b=True)
    b_grad, y = (_solve_gram(gram, regularizer, rhs) for rhs in (matmul(a, grad), b))
    unexplained = grad - matmul(a, b_grad, adjoint_a=True)
    return matmul(y, unexplained, adjoint_b=True) - matmul(b_grad, x, adjoint_b=True), b_grad


def _pseudoinverse_grads(a: Tensor, b: Tensor, x: Tensor, grad: Tensor) -> tuple[Tensor, Tensor]:
    """Right as long as the rank stays the same."""
    b_grad, y = (lstsq(adjoint_of(a), rhs, fast=False) for rhs in (grad, x))
    a_grad = matmul(b - matmul(a, x), lstsq(a, b_grad, fast=False), adjoint_b=True)
    a_grad += matmul(y, grad - matmul(a, b_grad, adjoint_a=True), adjoint_b=True)
    return a_grad - matmul(b_grad, x, adjoint_b=True), b_grad


@gradient_of("MatrixSolveLs")
def _lstsq_grad(op: Operation, grad: Tensor) -> Gradients:
    (a, b, regularizer), (x,) = op.inputs, op.outputs
    if not op.get_attr("fast"):
        return *_pseudoinverse_grads(a, b, x, grad), None
    regularizer = cast(regularizer, a.dtype)
    rows, cols = size_of(a, -2), size_of(a, -1)
    if isinstance(rows, int) and isinstance(cols, int):
        return *(_tall_grads if rows >= cols else _wide_grads)(a, b, x, grad, regularizer), None

    def only_if(applies: Tensor, formula: Any) -> tuple[Tensor, Tensor]:
        """The formula that does not apply is given empty matrices, and so yields zeros for free."""
        m, n = (size * cast(applies, dtypes.int32) for size in (rows, cols))
        a_grad, b_grad = formula(a[..., :m, :n], b[..., :m, :], x[..., :n, :], grad[..., :n, :], regularizer)
        return pad_to(a_grad, rows, cols), pad_to(b_grad, rows, size_of(b, -1))

    tall, wide = only_if(rows >= cols, _tall_grads), only_if(rows < cols, _wide_grads)
    return tall[0] + wide[0], tall[1] + wide[1], None


def _real_matrices(a: TensorLike) -> Tensor:
    a = convert_to_tensor(a, name="a")
    if not a.dtype.is_floating:
        raise TypeError(f"Input `a` must have `float`-like `dtype` (saw {a.dtype.name}).")
    a.shape.with_rank_at_least(2)
    return a


def _rounding_error(a: Tensor) -> Tensor:
    """Relative to the largest singular value."""
    size = cast(greatest(size_of(a, -2), size_of(a, -1)), a.dtype)
    return size * float(np.finfo(a.dtype.as_numpy_dtype).eps)


@export("linalg.matrix_rank")
def matrix_rank(
    a: TensorLike, tol: TensorLike = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """Counts the singular values above `tol`. The input is checked with or without `validate_args`."""
    with name_scope(name, "matrix_rank", [a, tol]):
        a = _real_matrices(a)
        s = svd(a, compute_uv=False)
        if tol is None:
            tol = _rounding_error(a) * reduce_max(s, -1, keepdims=True)
        return reduce_sum(cast(s > tol, dtypes.int32), -1)


@export("linalg.pinv")
def pinv(
    a: TensorLike, rcond: TensorLike = None, validate_args: bool = False, name: str | None = None
) -> Tensor:
    """The pseudoinverse. Singular values up to `rcond` times the largest count as zero.

    The input is checked with or without `validate_args`.
    """
    with name_scope(name, "pinv", [a, rcond]):
        a = _real_matrices(a)
        rcond = 10 * _rounding_error(a) if rcond is None else convert_to_tensor(rcond, a.dtype, "rcond")
        s, u, v = svd(a)
        kept = cast(s > expand_dims(rcond * reduce_max(s, -1), -1), a.dtype)
        return matmul(v * as_rows(kept / (s + (1 - kept))), u, adjoint_b=True)
