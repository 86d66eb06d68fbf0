"""Arguments that convolution and pooling share."""

from collections.abc import Callable, Sequence, Sized
from typing import Any

import numpy as np

from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import dimensions
from tensorrill.ops.block_ops import batch_to_space_nd, space_to_batch_nd

Sizes = int | Sequence[int] | None


def channels_first(data_format: str | None) -> bool:
    return data_format is not None and data_format.startswith("NC")


def image_format(data_format: str | None, spatial_rank: int) -> str:
    """Checks `data_format`, and returns the layout of the 2-D op that does the work."""
    if spatial_rank not in (1, 2):
        raise NotImplementedError(f"Windows over {spatial_rank} spatial dimensions are not supported.")
    allowed = ("NHWC", "NCHW") if spatial_rank == 2 else ("NWC", "NCW", "NHWC", "NCHW")
    if data_format is not None and data_format not in allowed:
        raise ValueError(f"data_format must be one of {allowed}, but is {data_format!r}.")
    return "NCHW" if channels_first(data_format) else "NHWC"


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


def dilate(
    x: Tensor,
    window: Sequence[Any],
    rates: Sequence[int],
    padding: str,
    data_format: str | None,
    apply_valid: Callable[[Tensor], Tensor],
) -> Tensor:
    """Applies a dilated window by moving each phase of the image into the batch."""
    if padding not in ("SAME", "VALID"):
        raise ValueError(f"Invalid padding method {padding!r}")
    first = height_axis(data_format)
    blocks, paddings, crops = [1] * (first - 1), [[0, 0]] * (first - 1), [[0, 0]] * (first - 1)
    sizes = dimensions(x, len(rates) + 2)[first : first + len(rates)]
    for size, taps, rate in zip(sizes, window, rates, strict=True):
        margin = (taps - 1) * rate if padding == "SAME" else 0
        filler = -size % rate
        blocks.append(rate)
        paddings.append([margin // 2, margin - margin // 2 + filler])
        crops.append([0, filler])
    return batch_to_space_nd(apply_valid(space_to_batch_nd(x, blocks, paddings)), blocks, crops)
