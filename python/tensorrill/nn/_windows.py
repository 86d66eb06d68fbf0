"""Arguments that convolution and pooling share."""

from collections.abc import Callable, Sequence, Sized
from typing import Any

import numpy as np

from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import shape
from tensorrill.ops.block_ops import batch_to_space_nd, space_to_batch_nd

Sizes = int | Sequence[int] | None
Padding = str | Sequence[Sequence[int]] | None

_LAYOUTS = {1: ("NHWC", "NCHW", "NWC", "NCW"), 2: ("NHWC", "NCHW"), 3: ("NDHWC", "NCDHW")}


def channels_first(data_format: str | None) -> bool:
    return data_format is not None and data_format.startswith("NC")


def image_format(data_format: str | None, spatial_rank: int) -> str:
    """Checks `data_format`, and returns the layout of the op that does the work: a 2-D op serves 1-D too."""
    if spatial_rank not in _LAYOUTS:
        raise ValueError(f"A window must have 1, 2 or 3 spatial dimensions, but has {spatial_rank}.")
    allowed = _LAYOUTS[spatial_rank]
    if data_format is not None and data_format not in allowed:
        raise ValueError(f"data_format must be one of {allowed}, but is {data_format!r}.")
    return allowed[channels_first(data_format)]


def per_axis(sizes: Sizes, spatial_rank: int, data_format: str | None, name: str) -> list[int]:
    """Expands one size, or one for each spatial axis, to one for each axis."""
    values = [1] if sizes is None else list(sizes) if isinstance(sizes, Sized) else [sizes]
    if len(values) == spatial_rank + 2:
        return values
    if len(values) not in (1, spatial_rank):
        raise ValueError(
            f"{name} should be of length 1, {spatial_rank} or {spatial_rank + 2} but was {len(values)}"
        )
    values *= spatial_rank // len(values)
    return [1, 1, *values] if channels_first(data_format) else [1, *values, 1]


def height_axis(data_format: str | None) -> int:
    return 2 if channels_first(data_format) else 1


def with_unit_height(sizes: Sizes, data_format: str | None, name: str) -> list[int]:
    """Turns the sizes of a 1-D window into those of a 2-D window one line high."""
    values = per_axis(sizes, 1, data_format, name)
    values.insert(height_axis(data_format), 1)
    return values


def is_dilated(dilations: Sizes, strides: Sizes) -> bool:
    """Whether any dilation exceeds one, in which case no stride may."""
    rates = np.ravel([] if dilations is None else dilations)
    if np.any(rates < 1):
        raise ValueError("all values of dilation_rate must be positive")
    if np.any(rates > 1) and strides is not None and np.any(np.ravel(strides) > 1):
        raise ValueError("strides > 1 not supported in conjunction with dilation_rate > 1")
    return bool(np.any(rates > 1))


def phase_blocks(
    x: Tensor, window: Sequence[Any], rates: Sequence[int], padding: str, axes: Sequence[int]
) -> tuple[list[int], list[list[Any]], list[list[Any]]]:
    """The block shape, paddings and crops that turn a dilated window along `axes` into a VALID plain one."""
    if padding not in ("SAME", "VALID"):
        raise ValueError(f"Invalid padding method {padding!r}")
    blocks = [1] * axes[-1]
    paddings: list[list[Any]] = [[0, 0]] * axes[-1]
    crops = list(paddings)
    for axis, taps, rate in zip(axes, window, rates, strict=True):
        size = x.shape[axis].value
        margin = (taps - 1) * rate if padding == "SAME" else 0
        filler = -(shape(x)[axis] if size is None else size) % rate
        blocks[axis - 1] = rate
        paddings[axis - 1] = [margin // 2, margin - margin // 2 + filler]
        crops[axis - 1] = [0, filler]
    return blocks, paddings, crops


def dilate(
    x: Tensor,
    window: Sequence[Any],
    rates: Sequence[int],
    padding: str,
    data_format: str | None,
    apply_valid: Callable[[Tensor], Tensor],
    axes: Sequence[int] | None = None,
) -> Tensor:
    """Applies a dilated window by moving each phase of the image into the batch."""
    first = height_axis(data_format)
    blocks, paddings, crops = phase_blocks(
        x, window, rates, padding, axes or range(first, first + len(rates))
    )
    return batch_to_space_nd(apply_valid(space_to_batch_nd(x, blocks, paddings)), blocks, crops)


def window_attrs(
    strides: Sizes, padding: Padding, data_format: str | None, dilations: Sizes, spatial_rank: int = 2
) -> dict[str, Any]:
    """The attributes of a convolution, from the arguments of its function."""
    attrs = {
        "strides": per_axis(strides, spatial_rank, data_format, "strides"),
        "dilations": per_axis(dilations, spatial_rank, data_format, "dilations"),
        "data_format": data_format or _LAYOUTS[spatial_rank][0],
        "padding": padding,
    }
    if padding == "EXPLICIT":
        raise ValueError('"EXPLICIT" is not a valid value for the padding parameter: pass the amounts.')
    if isinstance(padding, list | tuple):
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in padding):
            raise ValueError(f"When padding is a list, it must hold pairs, but it is {padding}")
        attrs.update(padding="EXPLICIT", explicit_paddings=[n for pair in padding for n in pair])
    return attrs
