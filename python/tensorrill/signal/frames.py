"""Overlapping frames of a signal, their windows, and the short-time Fourier transform."""

import math
from collections.abc import Callable
from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, constant_value, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.linalg._matrices import greatest, pad_to, size_of
from tensorrill.ops import math_ops
from tensorrill.ops.array_ops import concat, pad, rank, reshape, shape, stack, transpose
from tensorrill.ops.array_ops import range as arange
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.gather_ops import gather
from tensorrill.ops.reduction_ops import reduce_prod, reduce_sum
from tensorrill.signal.fourier import irfft, rfft

_Window = Callable[..., Tensor]


def _scalar(value: TensorLike, name: str, minimum: int | None = None) -> Any:
    """An integer if the value is known, and otherwise a tensor."""
    tensor = convert_to_tensor(value, name=name)
    tensor.shape.assert_has_rank(0)
    if not tensor.dtype.is_integer:
        raise ValueError(f"{name} must be an integer. Got {tensor.dtype}")
    known = constant_value(tensor)
    if known is None:
        return cast(tensor, dtypes.int32)
    if minimum is not None and known < minimum:
        raise ValueError(f"{name} must be at least {minimum}. Got {known}")
    return int(known)


def _ceil_div(a: Any, b: Any) -> Any:
    return (a + b - 1) // b


def _if_known(size: Any) -> int | None:
    return size if isinstance(size, int) else None


def _positions(count: Any, step: Any, length: Any) -> Tensor:
    """Row i holds the positions of frame i."""
    return arange(count)[:, None] * step + arange(length)


@export("signal.frame")
def frame(
    signal: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    pad_end: bool = False,
    pad_value: TensorLike = 0,
    axis: Any = -1,
    name: str | None = None,
) -> Tensor:
    """Replaces `axis` by two: frames that start every `frame_step` elements, and their elements."""
    with name_scope(name, "frame", [signal, frame_length, frame_step, pad_value]):
        x = convert_to_tensor(signal, name="signal")
        static = x.shape.with_rank_at_least(1)
        length, step = _scalar(frame_length, "frame_length", 0), _scalar(frame_step, "frame_step", 1)
        axis, ndims = _scalar(axis, "axis"), static.rank or rank(x)
        is_static = isinstance(axis, int) and isinstance(ndims, int)
        size = size_of(x, axis) if is_static else shape(x)[axis]
        axis %= ndims
        outer, inner = shape(x)[:axis], shape(x)[axis + 1 :]

        count = _ceil_div(size, step) if pad_end else greatest(1 + (size - length) // step, 0)
        # Whole blocks are gathered faster than single elements.
        block = math.gcd(length, step) if isinstance(length, int) and isinstance(step, int) else 1
        used = greatest((count - 1) * step + length, 0)
        x = reshape(x, [reduce_prod(outer), size, reduce_prod(inner)])
        if pad_end:
            x = pad(x, [[0, 0], [0, greatest(used - size, 0)], [0, 0]], constant_values=pad_value)
        x = x[:, : used if pad_end else size // block * block]
        blocks = reshape(x, [size_of(x, 0), size_of(x, 1) // block, block * size_of(x, 2)])
        frames = gather(blocks, _positions(count, step // block, length // block), axis=1)
        frames = reshape(frames, concat([outer, [count, length], inner], 0))
        if is_static:
            sizes = static.as_list()
            frames.set_shape([*sizes[:axis], _if_known(count), _if_known(length), *sizes[axis + 1 :]])
        return frames


@export("signal.overlap_and_add")
def overlap_and_add(signal: TensorLike, frame_step: TensorLike, name: str | None = None) -> Tensor:
    """Adds up the frames in the last two axes, each starting `frame_step` elements after the one before."""
    with name_scope(name, "overlap_and_add", [signal, frame_step]):
        x = convert_to_tensor(signal, name="signal")
        static = x.shape.with_rank_at_least(2)
        step = _scalar(frame_step, "frame_step", 1)
        outer, count, length = shape(x)[:-2], size_of(x, -2), size_of(x, -1)
        signals, per_frame = reduce_prod(outer), _ceil_div(length, step)
        total = greatest(count - 1 + per_frame, 0)
        blocks = reshape(pad_to(x, per_frame * step), [signals, count, per_frame, step])
        sums = apply_op(
            "UnsortedSegmentSum", transpose(blocks, [1, 2, 0, 3]), _positions(count, 1, per_frame), total
        )
        size = greatest((count - 1) * step + length, 0)
        result = reshape(transpose(sums, [1, 0, 2]), concat([outer, [total * step]], 0))[..., :size]
        result.set_shape(static[:-2].concatenate([_if_known(size)]))
        return result


def _raised_cosine(window_length: TensorLike, periodic: Any, dtype: Any, mean: float) -> Tensor:
    dtype = dtypes.as_dtype(dtype)
    if not dtype.is_floating:
        raise ValueError(f"dtype must be a floating point type. Found {dtype}")
    length = _scalar(window_length, "window_length", 0)
    # TensorFlow's windows of odd length are symmetric even when `periodic`.
    period = length - 1 + cast(cast(periodic, dtypes.bool), dtypes.int32) * (1 - length % 2)
    is_single = cast(math_ops.equal(length, 1), dtype)
    angles = 2 * math.pi * cast(arange(length), dtype) / (cast(period, dtype) + is_single)
    return mean - (1 - mean) * (1 - 2 * is_single) * math_ops.cos(angles)


@export("signal.hann_window")
def hann_window(
    window_length: TensorLike, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """One period of a cosine that rises from 0 to 1."""
    with name_scope(name, "hann_window", [window_length, periodic]):
        return _raised_cosine(window_length, periodic, dtype, 0.5)


@export("signal.hamming_window")
def hamming_window(
    window_length: TensorLike, periodic: Any = True, dtype: Any = dtypes.float32, name: str | None = None
) -> Tensor:
    """One period of a cosine that rises from 0.08 to 1."""
    with name_scope(name, "hamming_window", [window_length, periodic]):
        return _raised_cosine(window_length, periodic, dtype, 0.54)


def _fft_length(fft_length: TensorLike, frame_length: Any) -> Any:
    """By default, the smallest power of two that holds a frame."""
    if fft_length is not None:
        return _scalar(fft_length, "fft_length", 0)
    if isinstance(frame_length, int):
        return 1 << (frame_length - 1).bit_length()
    powers = stack([1 << bit for bit in range(30)])
    return 1 + reduce_sum(powers * cast(powers < frame_length, dtypes.int32))


@export("signal.stft")
def stft(
    signals: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike = None,
    window_fn: _Window | None = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> Tensor:
    """The spectrum of each windowed frame of the last axis."""
    with name_scope(name, "stft", [signals, frame_length, frame_step]):
        length = _scalar(frame_length, "frame_length", 0)
        frames = frame(signals, length, frame_step, pad_end)
        if window_fn is not None:
            frames *= window_fn(convert_to_tensor(length), dtype=frames.dtype)
        return rfft(frames, [_fft_length(fft_length, length)])


@export("signal.inverse_stft")
def inverse_stft(
    stfts: TensorLike,
    frame_length: TensorLike,
    frame_step: TensorLike,
    fft_length: TensorLike = None,
    window_fn: _Window | None = hann_window,
    name: str | None = None,
) -> Tensor:
    """Adds up the windowed frames that have these spectra. See `inverse_stft_window_fn`."""
    with name_scope(name, "inverse_stft", [stfts]):
        length = _scalar(frame_length, "frame_length", 0)
        frames = pad_to(irfft(stfts, [_fft_length(fft_length, length)])[..., :length], length)
        if window_fn is not None:
            frames *= window_fn(convert_to_tensor(length), dtype=frames.dtype)
        return overlap_and_add(frames, frame_step)


@export("signal.inverse_stft_window_fn")
def inverse_stft_window_fn(
    frame_step: TensorLike, forward_window_fn: _Window = hann_window, name: str | None = None
) -> _Window:
    """Returns the `window_fn` with which `inverse_stft` undoes `stft`, wherever frames overlap fully."""

    def window_fn(frame_length: TensorLike, dtype: Any) -> Tensor:
        with name_scope(name, "inverse_stft_window_fn", [frame_length, frame_step]):
            length, step = _scalar(frame_length, "frame_length", 0), _scalar(frame_step, "frame_step", 1)
            window = forward_window_fn(convert_to_tensor(length), dtype=dtype)
            phases = arange(length) % step
            return window / gather(apply_op("UnsortedSegmentSum", window * window, phases, step), phases)

    return window_fn
