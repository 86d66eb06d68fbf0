"""Small operations on batches of matrices, whose sizes and even rank may be unknown."""

from typing import Any

from tensorrill.framework.tensor import Tensor
from tensorrill.ops import math_ops
from tensorrill.ops.array_ops import (
    broadcast_dynamic_shape,
    broadcast_static_shape,
    broadcast_to,
    concat,
    matrix_transpose,
    ones_like,
    pad,
    rank,
    shape,
    stack,
    zeros,
)
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.diagonal_ops import matrix_band_part, matrix_diag, matrix_diag_part, matrix_set_diag


def known_size(x: Tensor, axis: int) -> int | None:
    return None if x.shape.rank is None else x.shape.as_list()[axis]


def size_of(x: Tensor, axis: int) -> Any:
    """An integer if the size is known, and otherwise a scalar tensor."""
    known = known_size(x, axis)
    return shape(x)[axis] if known is None else known


def least(a: Any, b: Any) -> Any:
    return min(a, b) if isinstance(a, int) and isinstance(b, int) else math_ops.minimum(a, b)


def greatest(a: Any, b: Any) -> Any:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else math_ops.maximum(a, b)


def may_exceed(a: Any, b: Any) -> bool:
    """Whether the size `a` could be greater than the size `b`."""
    return isinstance(a, Tensor) or isinstance(b, Tensor) or a > b


def pad_to(x: Tensor, *sizes: Any) -> Tensor:
    """Appends zeros to each of the last axes that is shorter than its entry in `sizes`."""
    amounts = [greatest(size - size_of(x, axis), 0) for axis, size in enumerate(sizes, -len(sizes))]
    if not any(may_exceed(amount, 0) for amount in amounts):
        return x
    paddings = [[0, amount] for amount in amounts]
    if x.shape.rank is None:
        return pad(x, concat([zeros([rank(x) - len(sizes), 2], "int32"), stack(paddings)], 0))
    return pad(x, [[0, 0]] * (x.shape.rank - len(sizes)) + paddings)


def as_rows(vectors: Tensor) -> Tensor:
    return vectors[..., None, :]


def as_columns(vectors: Tensor) -> Tensor:
    return vectors[..., None]


def as_matrices(scalars: Tensor) -> Tensor:
    return scalars[..., None, None]


def adjoint_of(a: Tensor) -> Tensor:
    return matrix_transpose(a, conjugate=True)


def lower_part(a: Tensor) -> Tensor:
    return matrix_band_part(a, -1, 0)


def upper_part(a: Tensor) -> Tensor:
    return matrix_band_part(a, 0, -1)


def identity_like(a: Tensor) -> Tensor:
    return matrix_diag(ones_like(matrix_diag_part(a)))


def scale_diagonal(a: Tensor, factor: float) -> Tensor:
    return matrix_set_diag(a, factor * matrix_diag_part(a))


def real_part(x: Tensor) -> Tensor:
    """Keeps the dtype."""
    return cast(math_ops.real(x), x.dtype) if x.dtype.is_complex else x


def broadcast_batches(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """Repeats the matrices of each so that both have the same batch shape."""
    if a.shape[:-2].is_fully_defined() and a.shape[:-2] == b.shape[:-2]:
        return a, b
    batch = broadcast_dynamic_shape(shape(a)[:-2], shape(b)[:-2])

    def repeated(x: Tensor) -> Tensor:
        result = broadcast_to(x, concat([batch, shape(x)[-2:]], 0))
        result.set_shape(broadcast_static_shape(a.shape[:-2], b.shape[:-2]).concatenate(x.shape[-2:]))
        return result

    return repeated(a), repeated(b)
