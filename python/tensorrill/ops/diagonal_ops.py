"""Ops on the diagonals of matrices."""

from typing import Any

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, constant_value, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import concat, ones, zeros, zeros_like


def _require_defaults(function: str, **arguments: tuple[Any, int]) -> None:
    for key, (value, default) in arguments.items():
        if np.any(constant_value(value) != default):
            raise NotImplementedError(f"{function} supports only {key}={default}")


@export("diag", "linalg.tensor_diag")
def diag(diagonal: TensorLike, name: str | None = None) -> Tensor:
    """A tensor of twice the rank, which is zero except where both halves of the coordinates agree."""
    return apply_op("Diag", diagonal, name=name)


@export("diag_part", "linalg.tensor_diag_part")
def diag_part(input: TensorLike, name: str | None = None) -> Tensor:
    """Undoes `diag`."""
    return apply_op("DiagPart", input, name=name)


@gradient_of("Diag")
def _diag_grad(op: Operation, grad: Tensor) -> Gradients:
    return diag_part(grad)


@gradient_of("DiagPart")
def _diag_part_grad(op: Operation, grad: Tensor) -> Gradients:
    return diag(grad)


@export("matrix_diag", "linalg.diag")
def matrix_diag(
    diagonal: TensorLike,
    name: str | None = "diag",
    k: Any = 0,
    num_rows: Any = -1,
    num_cols: Any = -1,
    padding_value: Any = 0,
) -> Tensor:
    """Square matrices with the given main diagonals."""
    _require_defaults(
        "matrix_diag",
        k=(k, 0),
        num_rows=(num_rows, -1),
        num_cols=(num_cols, -1),
        padding_value=(padding_value, 0),
    )
    return apply_op("MatrixDiag", diagonal, name=name)


@export("matrix_diag_part", "linalg.diag_part")
def matrix_diag_part(
    input: TensorLike, name: str | None = "diag_part", k: Any = 0, padding_value: Any = 0
) -> Tensor:
    """The main diagonal of each matrix, which needs no padding."""
    _require_defaults("matrix_diag_part", k=(k, 0))
    return apply_op("MatrixDiagPart", input, name=name)


@export("matrix_set_diag", "linalg.set_diag")
def matrix_set_diag(
    input: TensorLike, diagonal: TensorLike, name: str | None = "set_diag", k: Any = 0
) -> Tensor:
    """The matrices with their main diagonals replaced."""
    _require_defaults("matrix_set_diag", k=(k, 0))
    return apply_op("MatrixSetDiag", input, diagonal, name=name)


@gradient_of("MatrixDiag")
def _matrix_diag_grad(op: Operation, grad: Tensor) -> Gradients:
    return matrix_diag_part(grad)


@gradient_of("MatrixDiagPart")
def _matrix_diag_part_grad(op: Operation, grad: Tensor) -> Gradients:
    return matrix_set_diag(zeros_like(op.inputs[0]), grad)


@gradient_of("MatrixSetDiag")
def _matrix_set_diag_grad(op: Operation, grad: Tensor) -> Gradients:
    return matrix_set_diag(grad, zeros_like(op.inputs[1])), matrix_diag_part(grad)


@export("matrix_band_part", "linalg.band_part")
def matrix_band_part(
    input: TensorLike, num_lower: TensorLike, num_upper: TensorLike, name: str | None = None
) -> Tensor:
    """Keeps that many diagonals below and above the main one, or all if negative, and zeroes the rest."""
    return apply_op("MatrixBandPart", input, num_lower, num_upper, name=name)


@gradient_of("MatrixBandPart")
def _matrix_band_part_grad(op: Operation, grad: Tensor) -> Gradients:
    _, num_lower, num_upper = op.inputs
    return matrix_band_part(grad, num_lower, num_upper), None, None


@export("trace", "linalg.trace")
def trace(x: TensorLike, name: str | None = None) -> Tensor:
    """The sum of each matrix's main diagonal."""
    with name_scope(name, "Trace", [x]) as scope:
        return apply_op("Sum", matrix_diag_part(convert_to_tensor(x, name="x")), [-1], name=scope)


@export("eye", "linalg.eye")
def eye(
    num_rows: TensorLike,
    num_columns: TensorLike = None,
    batch_shape: TensorLike = None,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """An identity matrix, or a batch of them."""
    with name_scope(name, "eye", [num_rows, num_columns, batch_shape]):
        if isinstance(num_rows, Tensor):
            num_rows.set_shape([])

        def batched(*sizes: Any) -> Any:
            if batch_shape is None or isinstance(batch_shape, list | tuple):
                return [*(batch_shape or ()), *sizes]
            return concat([convert_to_tensor(batch_shape, dtypes.int32), sizes], 0)

        if num_columns is None:
            return matrix_diag(ones(batched(num_rows), dtype))
        if isinstance(num_rows, Tensor) or isinstance(num_columns, Tensor):
            length = apply_op("Minimum", num_rows, num_columns)
        elif num_rows == num_columns:
            return matrix_diag(ones(batched(num_rows), dtype))
        else:
            length = min(num_rows, num_columns)
        diagonal = ones(batched(length), dtype)
        return matrix_set_diag(zeros(batched(num_rows, num_columns), dtype), diagonal)
