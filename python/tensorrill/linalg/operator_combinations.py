"""Linear operators that are made of others, and work through those."""

import abc
import functools
import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any

from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.tensor import Tensor
from tensorrill.framework.tensor_shape import TensorShape
from tensorrill.linalg._matrices import adjoint_of, as_rows, broadcast_batches, identity_like, size_of
from tensorrill.linalg.operator import LinearOperator
from tensorrill.linalg.operator_kinds import (
    Hint,
    LinearOperatorDiag,
    LinearOperatorIdentity,
    always,
    tensor_of_rank,
)
from tensorrill.linalg.solvers import det, slogdet, solve
from tensorrill.ops.array_ops import (
    broadcast_dynamic_shape,
    broadcast_static_shape,
    concat,
    matrix_transpose,
    ones,
    reshape,
    shape,
    split,
    stack,
)
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.matmul_ops import matmul

_Method = Callable[[LinearOperator, Tensor], Tensor]


class _Combination(LinearOperator):
    def __init__(
        self,
        operators: Iterable[LinearOperator],
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str | None = None,
    ) -> None:
        self.operators = list(operators)
        if not self.operators:
            raise ValueError("Expected a non-empty list of operators.")
        if len({each.dtype for each in self.operators}) > 1:
            raise TypeError("Expected all operators to have the same dtype.")
        if all(each.is_non_singular for each in self.operators):
            is_non_singular = always(is_non_singular, "non-singular if its parts are")
        hints = self._check_parts(is_self_adjoint, is_positive_definite)
        parents = [parent for each in self.operators for parent in each.graph_parents]
        super().__init__(self.operators[0].dtype, parents, is_non_singular, *hints, is_square, name)

    def _check_parts(self, is_self_adjoint: Hint, is_positive_definite: Hint) -> tuple[Hint, Hint]:
        """Returns the two hints, with what the parts imply."""
        if all(each.is_self_adjoint for each in self.operators):
            is_self_adjoint = always(is_self_adjoint, "self-adjoint if its parts are")
        if all(each.is_positive_definite for each in self.operators):
            is_positive_definite = always(is_positive_definite, "positive-definite if its parts are")
        return is_self_adjoint, is_positive_definite

    @abc.abstractmethod
    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        """From the parts' sizes, which are Dimensions or tensors."""

    def _shape(self) -> TensorShape:
        shapes = [each.shape for each in self.operators]
        batch = functools.reduce(broadcast_static_shape, (sizes[:-2] for sizes in shapes))
        return batch.concatenate(self._sizes([s[-2] for s in shapes], [s[-1] for s in shapes]))

    def _shape_tensor(self) -> Tensor:
        shapes = [each.shape_tensor() for each in self.operators]
        batch = functools.reduce(broadcast_dynamic_shape, (sizes[:-2] for sizes in shapes))
        return concat([batch, self._sizes([s[-2] for s in shapes], [s[-1] for s in shapes])], 0)

    def _with_static_shape(self, result: Tensor, x: Tensor, adjoint: bool) -> Tensor:
        batch = broadcast_static_shape(self.batch_shape, x.shape[:-2])
        result.set_shape(batch.concatenate([self.shape[-1 if adjoint else -2], x.shape[-1]]))
        return result


class LinearOperatorComposition(_Combination):
    """The product of other operators."""

    def _check_parts(self, is_self_adjoint: Hint, is_positive_definite: Hint) -> tuple[Hint, Hint]:
        for left, right in itertools.pairwise(self.operators):
            left.domain_dimension.assert_is_compatible_with(right.range_dimension)
        return is_self_adjoint, is_positive_definite

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [rows[0], columns[-1]]

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = adjoint_of(x) if adjoint_arg else x
        for each in self.operators if adjoint else reversed(self.operators):
            x = each.matmul(x, adjoint)
        return x


class LinearOperatorBlockDiag(_Combination):
    """Square operators along a diagonal."""

    def _check_parts(self, is_self_adjoint: Hint, is_positive_definite: Hint) -> tuple[Hint, Hint]:
        if not all(each.is_square for each in self.operators):
            raise ValueError("Can only represent a block diagonal of square matrices.")
        return super()._check_parts(is_self_adjoint, is_positive_definite)

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [sum(rows), sum(columns)]

    def _by_block(self, method: _Method, x: Tensor) -> Tensor:
        repeated = x * ones(concat([self.batch_shape_tensor(), [1, 1]], 0), self.dtype)
        sizes = stack([each.domain_dimension_tensor() for each in self.operators])
        blocks = split(repeated, sizes, -2, len(self.operators))
        return self._with_static_shape(concat(list(map(method, self.operators, blocks)), -2), x, False)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_block(lambda op, y: op.matmul(y, adjoint), adjoint_of(x) if adjoint_arg else x)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._by_block(lambda op, y: op.solve(y, adjoint), adjoint_of(rhs) if adjoint_arg else rhs)

    def _determinant(self) -> Any:
        return math.prod(each.determinant() for each in self.operators)

    def _log_abs_determinant(self) -> Any:
        return sum(each.log_abs_determinant() for each in self.operators)


class LinearOperatorKronecker(_Combination):
    """The Kronecker product of other operators."""

    def _sizes(self, rows: list[Any], columns: list[Any]) -> list[Any]:
        return [math.prod(rows), math.prod(columns)]

    def _by_factor(self, method: _Method, x: Tensor, adjoint: bool) -> Tensor:
        """Each factor works on the leading axis of the rows, which then moves to the end."""

        def with_rows(y: Tensor, rows: Any) -> Tensor:
            return reshape(y, concat([shape(y)[:-2], [rows, -1]], 0))

        y = x
        for each in self.operators:
            y = matrix_transpose(method(each, with_rows(y, each.shape_tensor()[-2 if adjoint else -1])))
        return self._with_static_shape(matrix_transpose(with_rows(y, size_of(x, -1))), x, adjoint)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = adjoint_of(x) if adjoint_arg else x
        return self._by_factor(lambda op, y: op.matmul(y, adjoint), x, adjoint)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        rhs = adjoint_of(rhs) if adjoint_arg else rhs
        return self._by_factor(lambda op, y: op.solve(y, adjoint), rhs, adjoint)

    def _repeats(self, factor: LinearOperator) -> Tensor:
        return cast(self.domain_dimension_tensor() // factor.domain_dimension_tensor(), self.dtype)

    def _determinant(self) -> Any:
        return math.prod(each.determinant() ** self._repeats(each) for each in self.operators)

    def _log_abs_determinant(self) -> Any:
        return sum(each.log_abs_determinant() * self._repeats(each) for each in self.operators)


class LinearOperatorLowRankUpdate(LinearOperator):
    """`base_operator + u @ diag(diag_update) @ adjoint(v)`, solved by Woodbury's identity."""

    def __init__(
        self,
        base_operator: LinearOperator,
        u: TensorLike,
        diag_update: TensorLike = None,
        v: TensorLike = None,
        is_diag_update_positive: Hint = None,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorLowRankUpdate",
    ) -> None:
        dtype = base_operator.dtype
        self.base_operator, self.u = base_operator, tensor_of_rank(u, 2, "u")
        self.v = self.u if v is None else tensor_of_rank(v, 2, "v")
        self.diag_update = None if diag_update is None else convert_to_tensor(diag_update, dtype)
        self.diag_operator: LinearOperator
        if self.diag_update is None:
            is_diag_update_positive = always(is_diag_update_positive, "updated by a positive diagonal")
            self.diag_operator = LinearOperatorIdentity(size_of(self.u, -1), dtype=dtype)
        else:
            self.diag_operator = LinearOperatorDiag(self.diag_update, None, None, is_diag_update_positive)
        self.is_diag_update_positive = is_diag_update_positive
        base_operator.range_dimension.assert_is_compatible_with(self.u.shape[-2])
        base_operator.domain_dimension.assert_is_compatible_with(self.v.shape[-2])
        if base_operator.is_self_adjoint and v is None and not dtype.is_complex:
            is_self_adjoint = always(is_self_adjoint, "self-adjoint if its base is and v is u")
        if base_operator._has_cholesky_factor() and is_diag_update_positive and v is None:
            is_self_adjoint = always(is_self_adjoint, "self-adjoint if both its terms are")
            is_positive_definite = always(is_positive_definite, "positive-definite if both its terms are")
        self._scaled_u = self.u * as_rows(self.diag_operator.diag_part())
        hints = is_non_singular, is_self_adjoint, is_positive_definite, is_square
        super().__init__(dtype, [*base_operator.graph_parents, self._scaled_u, self.v], *hints, name)

    def _shape(self) -> TensorShape:
        shapes = self.base_operator.shape, self._scaled_u.shape, self.v.shape
        return functools.reduce(broadcast_static_shape, (s[:-2] for s in shapes)).concatenate(shapes[0][-2:])

    def _shape_tensor(self) -> Tensor:
        shapes = self.base_operator.shape_tensor(), shape(self._scaled_u), shape(self.v)
        return concat(
            [functools.reduce(broadcast_dynamic_shape, (s[:-2] for s in shapes)), shapes[0][-2:]], 0
        )

    def _sides(self, adjoint: bool) -> tuple[Tensor, Tensor]:
        return (self.v, self._scaled_u) if adjoint else (self._scaled_u, self.v)

    def _capacitance(self, adjoint: bool = False) -> Tensor:
        left, right = self._sides(adjoint)
        small = matmul(right, self.base_operator.solve(left, adjoint), adjoint_a=True)
        return identity_like(small) + small

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        left, right = self._sides(adjoint)
        update = matmul(left, matmul(right, x, adjoint_a=True, adjoint_b=adjoint_arg))
        return self.base_operator.matmul(x, adjoint, adjoint_arg) + update

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        left, right = self._sides(adjoint)
        plain = self.base_operator.solve(rhs, adjoint, adjoint_arg)
        weights = solve(*broadcast_batches(self._capacitance(adjoint), matmul(right, plain, adjoint_a=True)))
        return plain - self.base_operator.solve(matmul(left, weights), adjoint)

    def _determinant(self) -> Tensor:
        return self.base_operator.determinant() * det(self._capacitance())

    def _log_abs_determinant(self) -> Tensor:
        return self.base_operator.log_abs_determinant() + slogdet(self._capacitance()).log_abs_determinant
