"""Fourier transforms over the last one, two or three axes."""

import math
from collections.abc import Callable
from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, constant_value, convert_to_tensor
from tensorrill.framework.exports import export, export_generated
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.linalg._matrices import greatest, pad_to, size_of
from tensorrill.ops import math_ops
from tensorrill.ops.array_ops import range as arange
from tensorrill.ops.array_ops import rank, roll, shape, stack
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.gather_ops import gather

_Function = Callable[..., Tensor]
_SUFFIXES = {1: "", 2: "2D", 3: "3D"}


def _publish(function: _Function, op_type: str, prefixes: list[str], summary: str) -> _Function:
    return export_generated(function, *(prefix + op_type.lower() for prefix in prefixes), doc=summary)


def _last_sizes(x: Tensor, axes: int) -> list[Any]:
    return [size_of(x, axis) for axis in range(-axes, 0)]


def _count(sizes: list[Any], dtype: dtypes.DType) -> Tensor:
    """The number of elements, but never zero."""
    return cast(cast(greatest(math.prod(sizes), 1), dtype.real_dtype), dtype)


def _complex_transform(axes: int, inverse: bool) -> _Function:
    op_type, opposite = (
        prefix + _SUFFIXES[axes] for prefix in (("IFFT", "FFT") if inverse else ("FFT", "IFFT"))
    )

    def transform(input: TensorLike, name: str | None = None) -> Tensor:
        return apply_op(op_type, input, name=name)

    @gradient_of(op_type)
    def transform_grad(op: Operation, grad: Tensor) -> Gradients:
        count = _count(_last_sizes(grad, axes), grad.dtype)
        return apply_op(opposite, grad) * (1 / count if inverse else count)

    summary = f"The {'inverse ' * inverse}Fourier transform of complex numbers, in {axes}-D."
    return _publish(transform, op_type, ["", "signal.", "spectral."], summary)


def _lengths(fft_length: Tensor, axes: int) -> list[Any]:
    fft_length.shape.assert_is_compatible_with([axes])
    known = constant_value(fft_length, partial=True)
    return [fft_length[i] if known is None or known[i] is None else int(known[i]) for i in range(axes)]


def _rfft_grad(op: Operation, grad: Tensor, axes: int) -> Gradients:
    x, lengths = op.inputs[0], _lengths(op.inputs[1], axes)
    waves = math_ops.real(apply_op("IFFT" + _SUFFIXES[axes], pad_to(grad, lengths[-1])))
    return _fit_to(waves * _count(lengths, x.dtype), x, axes), None


def _irfft_grad(op: Operation, grad: Tensor, axes: int) -> Gradients:
    x, lengths = op.inputs[0], _lengths(op.inputs[1], axes)
    spectrum = apply_op("RFFT" + _SUFFIXES[axes], grad, op.inputs[1])
    # A frequency that is not its own mirror image stands for that too.
    doubled = 2 * arange(size_of(spectrum, -1))
    weights = 1 + cast((doubled > 0) & (doubled < lengths[-1]), grad.dtype)
    return _fit_to(spectrum * cast(weights / _count(lengths, grad.dtype), x.dtype), x, axes), None


def _fit_to(grad: Tensor, x: Tensor, axes: int) -> Tensor:
    """Gives zeros to the elements of `x` that the transform cut off."""
    grad = pad_to(grad, *_last_sizes(x, axes))
    grad.set_shape(x.shape)
    return grad


def _real_transform(axes: int, inverse: bool) -> _Function:
    op_type = ("IRFFT" if inverse else "RFFT") + _SUFFIXES[axes]

    def transform(input_tensor: TensorLike, fft_length: TensorLike = None, name: str | None = None) -> Tensor:
        with name_scope(name, op_type.lower(), [input_tensor, fft_length]) as scope:
            x = convert_to_tensor(input_tensor, dtypes.complex64 if inverse else dtypes.float32)
            x.shape.with_rank_at_least(axes)
            if fft_length is None:
                *outer, last = _last_sizes(x, axes)
                return apply_op(
                    op_type, x, [*outer, greatest(2 * (last - 1), 0) if inverse else last], name=scope
                )
            fft_length = convert_to_tensor(fft_length, dtypes.int32)
            *outer, last = _lengths(fft_length, axes)
            return apply_op(
                op_type, pad_to(x, *outer, last // 2 + 1 if inverse else last), fft_length, name=scope
            )

    gradient = _irfft_grad if inverse else _rfft_grad
    gradient_of(op_type, beyond_tensorflow=axes == 3)(lambda op, grad: gradient(op, grad, axes))
    summary = (
        f"The {'inverse ' * inverse}Fourier transform of real numbers, in {axes}-D. A spectrum holds half of "
        "its last axis.\n\nThe input is cut, or padded with zeros, to fit `fft_length`."
    )
    return _publish(transform, op_type, ["signal.", "spectral."], summary)


fft, fft2d, fft3d = (_complex_transform(axes, inverse=False) for axes in _SUFFIXES)
ifft, ifft2d, ifft3d = (_complex_transform(axes, inverse=True) for axes in _SUFFIXES)
rfft, rfft2d, rfft3d = (_real_transform(axes, inverse=False) for axes in _SUFFIXES)
irfft, irfft2d, irfft3d = (_real_transform(axes, inverse=True) for axes in _SUFFIXES)


def _roll_by_half(x: TensorLike, axes: Any, direction: int, scope: str) -> Tensor:
    x = convert_to_tensor(x)
    axes = arange(rank(x)) if axes is None else stack(axes)
    return roll(x, direction * (gather(shape(x), axes % rank(x)) // 2), axes, name=scope)


@export("signal.fftshift")
def fftshift(x: TensorLike, axes: Any = None, name: str | None = None) -> Tensor:
    """Moves the zero frequency to the middle of the given axes, or of all."""
    with name_scope(name, "fftshift", [x]) as scope:
        return _roll_by_half(x, axes, 1, scope)


@export("signal.ifftshift")
def ifftshift(x: TensorLike, axes: Any = None, name: str | None = None) -> Tensor:
    """Undoes `fftshift`."""
    with name_scope(name, "ifftshift", [x]) as scope:
        return _roll_by_half(x, axes, -1, scope)
