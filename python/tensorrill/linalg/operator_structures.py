"""Linear operators that a vector or a size defines."""

import math
from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.framework.tensor_shape import TensorShape
from tensorrill.linalg._matrices import adjoint_of, as_columns, size_of
from tensorrill.linalg.operator import LinearOperator, assert_all
from tensorrill.linalg.operator_kinds import Hint, LinearOperatorFullMatrix, always, tensor_of_rank
from tensorrill.ops import math_ops
from tensorrill.ops.array_ops import (
    broadcast_static_shape,
    concat,
    expand_dims,
    matrix_transpose,
    ones_like,
    reshape,
    shape,
    zeros,
    zeros_like,
)
from tensorrill.ops.array_ops import range as range_
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.gather_ops import gather
from tensorrill.ops.matmul_ops import matmul
from tensorrill.ops.reduction_ops import reduce_prod, reduce_sum


class LinearOperatorZeros(LinearOperator):
    """Matrices of zeros. Sizes are checked with or without `assert_proper_shapes`."""

    def __init__(
        self,
        num_rows: TensorLike,
        num_columns: TensorLike = None,
        batch_shape: TensorLike = None,
        dtype: Any = None,
        is_non_singular: Hint = False,
        is_self_adjoint: Hint = True,
        is_positive_definite: Hint = False,
        is_square: Hint = True,
        assert_proper_shapes: bool = False,
        name: str = "LinearOperatorZeros",
    ) -> None:
        if is_non_singular or is_positive_definite:
            raise ValueError("A zero operator is always singular.")
        dtype = dtype or dtypes.float32
        batch = convert_to_tensor([] if batch_shape is None else batch_shape, dtypes.int32)
        self._column = zeros(concat([batch, [num_rows, 1]], 0), dtype)
        self._row = zeros(concat([batch, [1, num_rows if num_columns is None else num_columns]], 0), dtype)
        super().__init__(dtype, [self._column], False, is_self_adjoint, False, is_square, name)

    def _shape(self) -> TensorShape:
        return self._column.shape[:-1].concatenate(self._row.shape[-1:])

    def _shape_tensor(self) -> Tensor:
        return concat([shape(self._column)[:-1], shape(self._row)[-1:]], 0)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x = zeros_like(adjoint_of(x) if adjoint_arg else x)
        left, right = (
            (adjoint_of(self._row), adjoint_of(self._column)) if adjoint else (self._column, self._row)
        )
        return matmul(left, matmul(right, x))


class LinearOperatorHouseholder(LinearOperator):
    """Reflections in the plane that is orthogonal to `reflection_axis`."""

    def __init__(
        self,
        reflection_axis: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorHouseholder",
    ) -> None:
        if is_positive_definite:
            raise ValueError("A Householder operator is always non-positive definite.")
        axis = self.reflection_axis = tensor_of_rank(reflection_axis, 1, "reflection_axis")
        hints = is_non_singular, always(is_self_adjoint, "self-adjoint"), False, always(is_square, "square")
        super().__init__(axis.dtype, [axis], *hints, name)

    def _shape(self) -> TensorShape:
        return self.reflection_axis.shape.concatenate(self.reflection_axis.shape[-1:])

    def _shape_tensor(self) -> Tensor:
        return concat([shape(self.reflection_axis), shape(self.reflection_axis)[-1:]], 0)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        x, axis = adjoint_of(x) if adjoint_arg else x, as_columns(self.reflection_axis)
        return x - 2 * axis * (matmul(axis, x, adjoint_a=True) / matmul(axis, axis, adjoint_a=True))

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._matmul(rhs, adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return -ones_like(self.reflection_axis[..., 0])

    def _log_abs_determinant(self) -> Tensor:
        return zeros_like(self.reflection_axis[..., 0])


class LinearOperatorToeplitz(LinearOperatorFullMatrix):
    """Matrices with constant diagonals, from their first column and row. They are stored densely."""

    def __init__(
        self,
        col: TensorLike,
        row: TensorLike,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = None,
        name: str = "LinearOperatorToeplitz",
    ) -> None:
        self.col, self.row = tensor_of_rank(col, 1, "col"), tensor_of_rank(row, 1, "row")
        self.col.shape[-1].assert_is_compatible_with(self.row.shape[-1])
        both = zeros_like(self.col) + zeros_like(self.row)
        diagonals = concat([(self.row + both)[..., :0:-1], self.col + both], -1)
        positions = range_(size_of(both, -1))
        matrix = gather(diagonals, as_columns(positions) + positions[::-1], axis=-1)
        hints = is_non_singular, is_self_adjoint, is_positive_definite, always(is_square, "square")
        super().__init__(matrix, *hints, name)


class LinearOperatorCirculant(LinearOperator):
    """Circular convolutions, given by their Fourier transform."""

    block_depth = 1

    def __init__(
        self,
        spectrum: TensorLike,
        input_output_dtype: Any = dtypes.complex64,
        is_non_singular: Hint = None,
        is_self_adjoint: Hint = None,
        is_positive_definite: Hint = None,
        is_square: Hint = True,
        name: str | None = None,
    ) -> None:
        self.spectrum = tensor_of_rank(spectrum, self.block_depth, "spectrum")
        if not self.spectrum.dtype.is_complex:
            is_self_adjoint = always(is_self_adjoint, "self-adjoint if its spectrum is real")
        is_double = self.spectrum.dtype.real_dtype.base_dtype == dtypes.float64
        self._eigenvalues = cast(self.spectrum, dtypes.complex128 if is_double else dtypes.complex64)
        self._axes = list(range(-self.block_depth, 0))
        hints = is_non_singular, is_self_adjoint, is_positive_definite, always(is_square, "square")
        super().__init__(input_output_dtype, [self.spectrum], *hints, name)

    @property
    def block_shape(self) -> TensorShape:
        return self.spectrum.shape[-self.block_depth :]

    def block_shape_tensor(self) -> Tensor:
        return shape(self.spectrum)[-self.block_depth :]

    def convolution_kernel(self, name: str = "convolution_kernel") -> Tensor:
        with self._name_scope(name):
            return cast(self._transform("IFFT", self._eigenvalues), self.dtype)

    def assert_hermitian_spectrum(self, name: str = "assert_hermitian_spectrum") -> Operation:
        with self._name_scope(name):
            rounding = 2.0**-52 if self._eigenvalues.dtype == dtypes.complex128 else 2.0**-23
            imaginary = math_ops.abs(math_ops.imag(self._transform("IFFT", self._eigenvalues)))
            holds = imaginary < rounding * cast(self.domain_dimension_tensor(), imaginary.dtype)
            return assert_all(holds, "Spectrum was not Hermitian")

    def _transform(self, op_type: str, x: Tensor) -> Tensor:
        return apply_op(op_type if self.block_depth == 1 else f"{op_type}{self.block_depth}D", x)

    def _shape(self) -> TensorShape:
        size = math.prod(self.spectrum.shape[axis] for axis in self._axes)
        return self.spectrum.shape[: -self.block_depth].concatenate([size, size])

    def _shape_tensor(self) -> Tensor:
        size = reduce_prod(self.block_shape_tensor())
        return concat([shape(self.spectrum)[: -self.block_depth], [size, size]], 0)

    def _convolve(self, eigenvalues: Tensor, x: Tensor, adjoint: bool, adjoint_arg: bool) -> Tensor:
        columns = cast(math_ops.conj(x) if adjoint_arg else matrix_transpose(x), eigenvalues.dtype)
        blocks = reshape(columns, concat([shape(columns)[:-1], self.block_shape_tensor()], 0))
        factors = expand_dims(math_ops.conj(eigenvalues) if adjoint else eigenvalues, -self.block_depth - 1)
        blocks = self._transform("IFFT", self._transform("FFT", blocks) * factors)
        result = reshape(blocks, concat([shape(blocks)[: -self.block_depth], shape(columns)[-1:]], 0))
        batch = broadcast_static_shape(self.batch_shape, columns.shape[:-2])
        result.set_shape(batch.concatenate(columns.shape[-2:]))
        return cast(matrix_transpose(result), self.dtype)

    def _matmul(self, x: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._convolve(self._eigenvalues, x, adjoint, adjoint_arg)

    def _solve(self, rhs: Tensor, adjoint: bool = False, adjoint_arg: bool = False) -> Tensor:
        return self._convolve(1 / self._eigenvalues, rhs, adjoint, adjoint_arg)

    def _determinant(self) -> Tensor:
        return cast(reduce_prod(self.spectrum, self._axes), self.dtype)

    def _log_abs_determinant(self) -> Tensor:
        return cast(reduce_sum(math_ops.log(math_ops.abs(self.spectrum)), self._axes), self.dtype)

    def _trace(self) -> Tensor:
        return cast(reduce_sum(self.spectrum, self._axes), self.dtype)


class LinearOperatorCirculant2D(LinearOperatorCirculant):
    """Circular convolutions of flattened images."""

    block_depth = 2


class LinearOperatorCirculant3D(LinearOperatorCirculant):
    """Circular convolutions of flattened volumes."""

    block_depth = 3
