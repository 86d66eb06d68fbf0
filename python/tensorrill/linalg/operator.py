"""The base of the classes that act as batches of matrices without having to store them."""

import abc
import contextlib
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import numpy as np

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.dtypes import DType, as_dtype
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.framework.tensor_shape import TensorShape
from tensorrill.linalg._matrices import adjoint_of, as_columns, broadcast_batches, greatest, size_of
from tensorrill.linalg.decompositions import svd
from tensorrill.linalg.solvers import cholesky, cholesky_solve, det, logdet, slogdet, solve
from tensorrill.ops import math_ops
from tensorrill.ops.array_ops import size, squeeze
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.diagonal_ops import eye, matrix_diag_part
from tensorrill.ops.reduction_ops import reduce_all, reduce_max, reduce_min, reduce_sum


class LinearOperator(abc.ABC):
    """A subclass defines `_shape`, `_shape_tensor` and `_matmul`. The rest falls back on dense matrices.

    The `is_...` hints are promises, which choose algorithms and are not checked. None means unknown.
    """

    def __init__(
        self,
        dtype: Any,
        graph_parents: Any = None,
        is_non_singular: bool | None = None,
        is_self_adjoint: bool | None = None,
        is_positive_definite: bool | None = None,
        is_square: bool | None = None,
        name: str | None = None,
    ) -> None:
        if is_positive_definite:
            if is_non_singular is False:
                raise ValueError("A positive definite matrix is always non-singular.")
            is_non_singular = True
        if is_non_singular or is_self_adjoint:
            if is_square is False:
                raise ValueError(
                    f"A {'non-singular' if is_non_singular else 'self-adjoint'} matrix is always square."
                )
            is_square = True
        self._dtype = as_dtype(dtype).base_dtype
        self._is_square = is_square
        self._name = name or type(self).__name__
        self.graph_parents = list(graph_parents or [])
        self.is_non_singular = is_non_singular
        self.is_self_adjoint = is_self_adjoint
        self.is_positive_definite = is_positive_definite

    @abc.abstractmethod
    def _shape(self) -> TensorShape: ...

    def _shape_tensor(self) -> Tensor:
        raise NotImplementedError("_shape_tensor is not implemented.")

    @abc.abstractmethod
    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor: ...

    def _to_dense(self) -> Tensor:
        size, batch_shape = self.domain_dimension_tensor(), self.batch_shape_tensor()
        dense = self._matmul(eye(size, batch_shape=batch_shape, dtype=self.dtype))
        dense.set_shape(self.shape)
        return dense

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        rhs = adjoint_of(rhs) if adjoint_arg else rhs
        if self._has_cholesky_factor():
            return cholesky_solve(*broadcast_batches(cholesky(self._to_dense()), rhs))
        return solve(*broadcast_batches(self._to_dense(), rhs), adjoint=adjoint)

    def _determinant(self) -> Tensor:
        return det(self._to_dense())

    def _log_abs_determinant(self) -> Tensor:
        if self._has_cholesky_factor():
            return cast(logdet(self._to_dense()), self.dtype)
        return slogdet(self._to_dense()).log_abs_determinant

    def _diag_part(self) -> Tensor:
        return matrix_diag_part(self._to_dense())

    def _trace(self) -> Tensor:
        return reduce_sum(self._diag_part(), -1)

    def _add_to_tensor(self, x: Tensor) -> Tensor:
        return self._to_dense() + x

    def _has_cholesky_factor(self) -> bool:
        return bool(self.is_self_adjoint and self.is_positive_definite)

    def _hints(self) -> tuple[bool | None, bool | None, bool | None, bool | None]:
        return self.is_non_singular, self.is_self_adjoint, self.is_positive_definite, self.is_square

    @contextlib.contextmanager
    def _name_scope(self, name: str | None = None) -> Iterator[str]:
        with name_scope(
            self.name if name is None else f"{self.name}/{name}", values=self.graph_parents
        ) as scope:
            yield scope

    def _operand(self, value: TensorLike) -> Tensor:
        x = convert_to_tensor(value, preferred_dtype=self.dtype)
        if x.dtype.base_dtype != self.dtype:
            raise TypeError(f"Expected argument to have dtype {self.dtype}.  Found: {x.dtype} in tensor {x}")
        return x

    def _require_square(self, what: str) -> None:
        if self.is_square is False:
            raise NotImplementedError(
                f"{what} not implemented for an operator that is expected to not be square."
            )

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def name(self) -> str:
        return self._name

    @property
    def shape(self) -> TensorShape:
        return self._shape()

    @property
    def batch_shape(self) -> TensorShape:
        return self.shape[:-2]

    @property
    def tensor_rank(self) -> int | None:
        return self.shape.rank

    @property
    def domain_dimension(self) -> Any:
        return self.shape[-1]

    @property
    def range_dimension(self) -> Any:
        return self.shape[-2]

    @property
    def is_square(self) -> bool | None:
        sizes = [None] if self.shape.rank is None else self.shape.as_list()[-2:]
        if None in sizes:
            return self._is_square
        if self._is_square is False and sizes[0] == sizes[1]:
            raise ValueError("User set is_square hint to False, but the operator was square.")
        return sizes[0] == sizes[1]

    def shape_tensor(self, name: str = "shape_tensor") -> Tensor:
        with self._name_scope(name):
            if self.shape.is_fully_defined():
                return convert_to_tensor(self.shape.as_list(), "int32")
            return self._shape_tensor()

    def batch_shape_tensor(self, name: str = "batch_shape_tensor") -> Tensor:
        return self.shape_tensor(name)[:-2]

    def tensor_rank_tensor(self, name: str = "tensor_rank_tensor") -> Tensor:
        return size(self.shape_tensor(name))

    def domain_dimension_tensor(self, name: str = "domain_dimension_tensor") -> Tensor:
        return self.shape_tensor(name)[-1]

    def range_dimension_tensor(self, name: str = "range_dimension_tensor") -> Tensor:
        return self.shape_tensor(name)[-2]

    def _check_inner_size(self, axis: int, x: Any, adjoint_arg: bool) -> None:
        self.shape[axis].assert_is_compatible_with(x.shape[-1 if adjoint_arg else -2])

    def matmul(self, x: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "matmul") -> Any:
        """The product with matrices is a tensor, and that with another operator an operator."""
        if isinstance(x, LinearOperator):
            return _derived("combinations").LinearOperatorComposition(
                [self.H if adjoint else self, x.H if adjoint_arg else x]
            )
        with self._name_scope(name):
            x = self._operand(x)
            self._check_inner_size(-2 if adjoint else -1, x, adjoint_arg)
            return self._matmul(x, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def matvec(self, x: TensorLike, adjoint: bool = False, name: str = "matvec") -> Tensor:
        with self._name_scope(name):
            return squeeze(self.matmul(as_columns(self._operand(x)), adjoint), -1)

    def solve(self, rhs: Any, adjoint: bool = False, adjoint_arg: bool = False, name: str = "solve") -> Any:
        """Like `matmul`, with the inverse."""
        if self.is_non_singular is False:
            raise NotImplementedError(
                "Exact solve not implemented for an operator that is expected to be singular."
            )
        self._require_square("Exact solve")
        if isinstance(rhs, LinearOperator):
            return self.inverse().matmul(rhs, adjoint, adjoint_arg)
        with self._name_scope(name):
            rhs = self._operand(rhs)
            self._check_inner_size(-1 if adjoint else -2, rhs, adjoint_arg)
            return self._solve(rhs, adjoint=adjoint, adjoint_arg=adjoint_arg)

    def solvevec(self, rhs: TensorLike, adjoint: bool = False, name: str = "solve") -> Tensor:
        with self._name_scope(name):
            return squeeze(self.solve(as_columns(self._operand(rhs)), adjoint), -1)

    def determinant(self, name: str = "det") -> Tensor:
        self._require_square("Determinant")
        with self._name_scope(name):
            return self._determinant()

    def log_abs_determinant(self, name: str = "log_abs_det") -> Tensor:
        self._require_square("Determinant")
        with self._name_scope(name):
            return self._log_abs_determinant()

    def to_dense(self, name: str = "to_dense") -> Tensor:
        with self._name_scope(name):
            return self._to_dense()

    def diag_part(self, name: str = "diag_part") -> Tensor:
        with self._name_scope(name):
            return self._diag_part()

    def trace(self, name: str = "trace") -> Tensor:
        with self._name_scope(name):
            return self._trace()

    def add_to_tensor(self, x: TensorLike, name: str = "add_to_tensor") -> Tensor:
        with self._name_scope(name):
            return self._add_to_tensor(self._operand(x))

    def adjoint(self, name: str = "adjoint") -> "LinearOperator":
        return self if self.is_self_adjoint else _derived().LinearOperatorAdjoint(self)

    H = property(adjoint)

    def inverse(self, name: str = "inverse") -> "LinearOperator":
        if self.is_square is False or self.is_non_singular is False:
            raise ValueError(
                "Cannot take the Inverse: This operator represents a singular or non square matrix."
            )
        return _derived().LinearOperatorInversion(self)

    def cholesky(self, name: str = "cholesky") -> "LinearOperator":
        if not self._has_cholesky_factor():
            raise ValueError(
                "Cannot take the Cholesky decomposition: Not a positive definite self adjoint matrix."
            )
        with self._name_scope(name):
            return _derived().LinearOperatorLowerTriangular(cholesky(self._to_dense()), is_non_singular=True)

    def assert_non_singular(self, name: str = "assert_non_singular") -> Operation:
        with self._name_scope(name):
            s = svd(self._to_dense(), compute_uv=False)
            epsilon = float(np.finfo(s.dtype.as_numpy_dtype).eps)
            rounding = cast(greatest(size_of(s, -1), 100), s.dtype) * epsilon
            holds = reduce_min(s, -1) > rounding * reduce_max(s, -1)
            return assert_all(holds, "Singular matrix up to precision epsilon.")

    def assert_positive_definite(self, name: str = "assert_positive_definite") -> Operation:
        with self._name_scope(name):
            dense = self._to_dense()
            pivots = math_ops.real(matrix_diag_part(cholesky((dense + adjoint_of(dense)) / 2)))
            return assert_all(pivots > 0, "Matrix was not positive definite.")

    def assert_self_adjoint(self, name: str = "assert_self_adjoint") -> Operation:
        with self._name_scope(name):
            dense = self._to_dense()
            holds = math_ops.equal(dense, adjoint_of(dense))
            return assert_all(holds, "Matrix was not equal to its adjoint.")


def assert_all(conditions: Tensor, message: str) -> Operation:
    return apply_op("Assert", reduce_all(conditions), [message])


def _derived(module: str = "kinds") -> Any:
    """The subclasses, which cannot be imported before their base exists."""
    return import_module(f"tensorrill.linalg.operator_{module}")
