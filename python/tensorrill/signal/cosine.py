"""Discrete cosine transforms, as Fourier transforms of twice the length."""

import math

from tensorrill.framework import dtypes
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.linalg._matrices import known_size, pad_to, size_of
from tensorrill.ops import math_ops
from tensorrill.ops.array_ops import concat
from tensorrill.ops.array_ops import range as arange
from tensorrill.ops.cast_ops import cast
from tensorrill.signal.fourier import irfft, rfft


def _check_arguments(type: int, n: int | None, axis: int, norm: str | None) -> None:
    if axis != -1:
        raise NotImplementedError(f"axis must be -1. Got: {axis}")
    if n is not None and n < 1:
        raise ValueError("n should be a positive integer or None")
    if type not in (1, 2, 3):
        raise ValueError("Only Types I, II and III (I)DCT are supported.")
    if type == 1 and norm == "ortho":
        raise ValueError("Normalization is not supported for the Type-I DCT.")
    if norm not in (None, "ortho"):
        raise ValueError(f"Unknown normalization. Expected None or 'ortho', got: {norm}")


@export("signal.dct", "spectral.dct")
def dct(
    input: TensorLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The cosine transform of the last axis, cut or padded to `n`. The types and scaling are SciPy's."""
    _check_arguments(type, n, axis, norm)
    with name_scope(name, "dct", [input]):
        x = convert_to_tensor(input, dtypes.float32)
        if n is not None:
            x = pad_to(x[..., :n], n)
        if type == 1:
            if known_size(x, -1) in (0, 1):
                raise ValueError("Type-I DCT requires the dimension to be greater than one.")
            return math_ops.real(rfft(concat([x, x[..., -2:0:-1]], -1)))

        size = size_of(x, -1)
        period = cast(2 * size, x.dtype)
        frequencies = cast(arange(size), x.dtype)
        angles = frequencies * math.pi / period
        is_first = cast(math_ops.equal(frequencies, 0), x.dtype)
        if type == 2:
            scale = 2 * math_ops.rsqrt(period * (1 + is_first)) if norm else 2.0
            shift = math_ops.complex(scale * math_ops.cos(angles), -scale * math_ops.sin(angles))
            return math_ops.real(rfft(x, [2 * size])[..., :size] * shift)
        x *= math_ops.sqrt(period * (1 + is_first)) if norm else period
        shifted = math_ops.complex(x * math_ops.cos(angles), x * math_ops.sin(angles))
        return irfft(shifted, [2 * size])[..., :size]


@export("signal.idct", "spectral.idct")
def idct(
    input: TensorLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Undoes `dct`, up to a factor unless `norm` is "ortho"."""
    return dct(input, {2: 3, 3: 2}.get(type, type), n, axis, norm, name)
