"""Max and average pooling."""

from collections.abc import Callable, Sequence
from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.nn._windows import (
    Sizes,
    dilate,
    height_axis,
    image_format,
    is_dilated,
    per_axis,
    with_unit_height,
)
from tensorrill.ops.array_ops import expand_dims, squeeze


def _pool2d(
    op_type: str,
    value: Any,
    ksize: Sizes,
    strides: Sizes,
    padding: str,
    data_format: str | None,
    name: str,
) -> Tensor:
    return apply_op(
        op_type,
        value,
        ksize=per_axis(ksize, 2, data_format, "ksize"),
        strides=per_axis(strides, 2, data_format, "strides"),
        padding=padding,
        data_format=data_format or "NHWC",
        name=name,
    )


def _pool1d(
    op_type: str,
    value: Any,
    ksize: Sizes,
    strides: Sizes,
    padding: str,
    data_format: str | None,
    name: str,
) -> Tensor:
    layout, height = image_format(data_format, 1), height_axis(data_format)
    ksize = with_unit_height(ksize, layout, "ksize")
    strides = with_unit_height(strides, layout, "strides")
    pooled = _pool2d(op_type, expand_dims(value, height), ksize, strides, padding, layout, name)
    return squeeze(pooled, [height])


def _image_pool(op_type: str, doc: str) -> Callable[..., Tensor]:
    def pool_images(
        value: TensorLike | None = None,
        ksize: Sizes = None,
        strides: Sizes = None,
        padding: str = "",
        data_format: str | None = "NHWC",
        name: str | None = None,
        input: TensorLike | None = None,
    ) -> Tensor:
        value = either("input", input, "value", value)
        with name_scope(name, op_type, [value]) as scope:
            return _pool2d(op_type, value, ksize, strides, padding, data_format, scope)

    pool_images.__doc__ = doc
    return pool_images


def _sequence_pool(op_type: str, default_name: str, doc: str) -> Callable[..., Tensor]:
    def pool_sequences(
        input: TensorLike,
        ksize: Sizes,
        strides: Sizes,
        padding: str,
        data_format: str | None = "NWC",
        name: str | None = None,
    ) -> Tensor:
        with name_scope(name, default_name, [input]) as scope:
            return _pool1d(op_type, input, ksize, strides, padding, data_format, scope)

    pool_sequences.__doc__ = doc
    return pool_sequences


def _publish(function: Callable[..., Tensor], *names: str) -> Callable[..., Tensor]:
    function.__name__ = function.__qualname__ = names[0]
    return export(*(f"nn.{name}" for name in names))(function)


max_pool = _publish(
    _image_pool("MaxPool", "The largest value in each window. Padding never wins."), "max_pool"
)
_publish(_image_pool("AvgPool", "The mean of each window. Padding is not counted."), "avg_pool", "avg_pool2d")
_publish(_sequence_pool("MaxPool", "MaxPool1d", "`max_pool` for a batch of sequences."), "max_pool1d")
_publish(_sequence_pool("AvgPool", "AvgPool1D", "`avg_pool` for a batch of sequences."), "avg_pool1d")


@export("nn.max_pool2d")
def max_pool2d(
    input: TensorLike,
    ksize: Sizes,
    strides: Sizes,
    padding: str,
    data_format: str | None = "NHWC",
    name: str | None = None,
) -> Tensor:
    """`max_pool` under its newer name."""
    return max_pool(input, ksize, strides, padding, data_format, name or "MaxPool2d")


@export("nn.pool")
def pool(
    input: TensorLike,
    window_shape: Sequence[int],
    pooling_type: str,
    padding: str,
    dilation_rate: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Sequence[int] | None = None,
) -> Tensor:
    """Pools sequences or images; `pooling_type` is "MAX" or "AVG"."""
    rates = either("dilations", dilations, "dilation_rate", dilation_rate)
    op_type = {"MAX": "MaxPool", "AVG": "AvgPool"}.get(pooling_type)
    if op_type is None:
        raise ValueError(f"{len(window_shape)}-D {pooling_type} pooling is not supported.")
    layout = image_format(data_format, len(window_shape))
    with name_scope(name, f"{pooling_type.lower()}_pool", [input]) as scope:

        def pool_windows(x: Tensor) -> Tensor:
            build = _pool1d if len(window_shape) == 1 else _pool2d
            return build(op_type, x, window_shape, strides, padding, layout, scope)

        x = convert_to_tensor(input, name="input")
        if not is_dilated(rates, strides):
            return pool_windows(x)
        if padding == "SAME":
            raise ValueError("pooling with SAME padding is not implemented for dilation_rate > 1")
        return dilate(x, window_shape, rates, padding, layout, pool_windows)
