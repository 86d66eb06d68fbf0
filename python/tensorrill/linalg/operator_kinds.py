"""The basic kinds of linear operator."""

from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.tensor import Tensor
from tensorrill.framework.tensor_shape import TensorShape
from tensorrill.linalg._matrices import adjoint_of, as_columns, broadcast_batches, lower_part
from tensorrill.linalg.operator import LinearOperator
from tensorrill.linalg.solvers import triangular_solve
from tensorrill.ops import math_ops
from tensorrill.ops.array_ops import concat, ones, shape
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.diagonal_ops import matrix_diag
from tensorrill.ops.matmul_ops import matmul
from tensorrill.ops.reduction_ops import reduce_prod, reduce_sum

Hint = bool | None


def tensor_of_rank(value: TensorLike, minimum: int, name: str) -> Tensor:
    tensor = convert_to_tensor(value, name=name)
    if tensor.shape.rank is not None and tensor.shape.rank < minimum:
        raise ValueError(f"Argument {name} must have at least {minimum} dimensions.  Found: {tensor}")
    return tensor


def always(hint: Hint, what: str) -> bool:
    if hint is False:
        raise ValueError(f"This kind of operator is always {what}.")
    return True


def _inherited_hints(operator: LinearOperator, *given: Hint) -> list[Hint]:
    pairs = list(zip(given, operator._hints(), strict=True))
    if any({ours, theirs} == {True, False} for ours, theirs in pairs):
        raise ValueError("The hints contradict those of the operator.")
    return [theirs if ours is None else ours for ours, theirs in pairs]


class LinearOperatorFullMatrix(LinearOperator):
    """Wraps dense matrices."""

    def __init__(
        self,
        matrix: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorFullMatrix",
    ) -> None:
        self._matrix = tensor_of_rank(matrix, 2, "matrix")
        dtype = self._matrix.dtype
        if not (dtype.is_floating or dtype.is_complex):
            raise TypeError(f"Argument matrix must have a floating or complex dtype.  Found: {dtype}")
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(dtype, [self._matrix], *hints, name)

    def _shape(self) -> TensorShape:
        return self._matrix.shape

    def _shape_tensor(self) -> Tensor:
        return shape(self._matrix)

    def _to_dense(self) -> Tensor:
        return self._matrix

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return matmul(self._to_dense(), x, adjoint_a=adjoint, adjoint_b=adjoint_arg)


class _Triangular(LinearOperator):
    def _determinant(self) -> Tensor:
        return reduce_prod(self._diag_part(), -1)

    def _log_abs_determinant(self) -> Tensor:
        return cast(reduce_sum(math_ops.log(math_ops.abs(self._diag_part())), -1), self.dtype)


class LinearOperatorLowerTriangular(LinearOperatorFullMatrix, _Triangular):
    """The lower triangles of dense matrices."""

    def __init__(
        self,
        tril: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowerTriangular",
    ) -> None:
        hints = is_non_singular, is_self_adjoint, is_positive_definite, always(is_square, "square")
        super().__init__(tril, *hints, name)

    def _to_dense(self) -> Tensor:
        return lower_part(self._matrix)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        rhs = adjoint_of(rhs) if adjoint_arg else rhs
        return triangular_solve(*broadcast_batches(self._matrix, rhs), adjoint=adjoint)


class LinearOperatorDiag(_Triangular):
    """Diagonal matrices."""

    def __init__(
        self,
        diag: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorDiag",
    ) -> None:
        self.diag = tensor_of_rank(diag, 1, "diag")
        if not self.diag.dtype.is_complex:
            is_self_adjoint = always(is_self_adjoint, "self-adjoint if it is real")
        hints = is_non_singular, is_self_adjoint, is_positive_definite, always(is_square, "square")
        super().__init__(self.diag.dtype, [self.diag], *hints, name)

    def _shape(self) -> TensorShape:
        return self.diag.shape.concatenate(self.diag.shape[-1:])

    def _shape_tensor(self) -> Tensor:
        return concat([shape(self.diag), shape(self.diag)[-1:]], 0)

    def _to_dense(self) -> Tensor:
        return matrix_diag(self.diag)

    def _diag_part(self) -> Tensor:
        return self.diag

    def _row_factors(self, adjoint: bool) -> Tensor:
        return as_columns(math_ops.conj(self.diag) if adjoint else self.diag)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return (adjoint_of(x) if adjoint_arg else x) * self._row_factors(adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return (adjoint_of(rhs) if adjoint_arg else rhs) / self._row_factors(adjoint)


class LinearOperatorScaledIdentity(LinearOperatorDiag):
    """Multiples of an identity matrix. Sizes are checked with or without `assert_proper_shapes`."""

    def __init__(
        self,
        num_rows: TensorLike,
        multiplier: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorScaledIdentity",
    ) -> None:
        self.multiplier = convert_to_tensor(multiplier, name="multiplier")
        diag = as_columns(self.multiplier) * ones([num_rows], self.multiplier.dtype)
        super().__init__(diag, is_non_singular, is_self_adjoint, is_positive_definite, is_square, name)


class LinearOperatorIdentity(LinearOperatorScaledIdentity):
    """Identity matrices."""

    def __init__(
        self,
        num_rows: TensorLike,
        batch_shape: TensorLike = None,
        dtype: Any = None,
        is_non_singular: Hint = True,
        is_self_adjoint: Hint = True,
        is_positive_definite: Hint = True,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorIdentity",
    ) -> None:
        super().__init__(
            num_rows,
            ones([] if batch_shape is None else batch_shape, dtype or dtypes.float32),
            always(is_non_singular, "non-singular"),
            always(is_self_adjoint, "self-adjoint"),
            always(is_positive_definite, "positive-definite"),
            is_square,
            name=name,
        )


class _Wrapper(LinearOperator):
    """Has the hints of the operator that it wraps, and its shape transposed."""

    def __init__(
        self,
        operator: LinearOperator,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operator = operator
        hints = _inherited_hints(operator, is_non_singular, is_self_adjoint, is_positive_definite, is_square)
        super().__init__(operator.dtype, operator.graph_parents, hints[0], hints[1], hints[2], hints[3], name)

    def _shape(self) -> TensorShape:
        return self.operator.batch_shape.concatenate([self.operator.shape[-1], self.operator.shape[-2]])

    def _shape_tensor(self) -> Tensor:
        sizes = self.operator.shape_tensor()
        return concat([sizes[:-2], [sizes[-1], sizes[-2]]], 0)


class LinearOperatorAdjoint(_Wrapper):
    """The adjoint of another operator."""

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.matmul(x, not adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.solve(rhs, not adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return math_ops.conj(self.operator.determinant())

    def _log_abs_determinant(self) -> Tensor:
        return self.operator.log_abs_determinant()


class LinearOperatorInversion(_Wrapper):
    """The inverse of another operator."""

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.solve(x, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self.operator.matmul(rhs, adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return 1 / self.operator.determinant()

    def _log_abs_determinant(self) -> Tensor:
        return -self.operator.log_abs_determinant()
