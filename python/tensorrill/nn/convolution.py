"""Convolutions."""

from collections.abc import Sequence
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
from tensorrill.ops.array_ops import dimensions, expand_dims, squeeze

Padding = str | Sequence[Sequence[int]] | None


def _window_attrs(
    strides: Sizes, padding: Padding, data_format: str | None, dilations: Sizes
) -> dict[str, Any]:
    attrs = {
        "strides": per_axis(strides, 2, data_format, "strides"),
        "dilations": per_axis(dilations, 2, data_format, "dilations"),
        "data_format": data_format or "NHWC",
        "padding": padding,
    }
    if padding == "EXPLICIT":
        raise ValueError('"EXPLICIT" is not a valid value for the padding parameter: pass the amounts.')
    if isinstance(padding, list | tuple):
        if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in padding):
            raise ValueError(f"When padding is a list, it must hold pairs, but it is {padding}")
        attrs.update(padding="EXPLICIT", explicit_paddings=[n for pair in padding for n in pair])
    return attrs


@export("nn.conv2d")
def conv2d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: Sizes = None,
    padding: Padding = None,
    use_cudnn_on_gpu: bool | None = True,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike | None = None,
) -> Tensor:
    """Correlates a batch of images with a `[height, width, in_channels, out_channels]` filter."""
    return apply_op(
        "Conv2D",
        input,
        either("filters", filters, "filter", filter),
        use_cudnn_on_gpu=use_cudnn_on_gpu is not False,
        name=name,
        **_window_attrs(strides, padding, data_format, dilations),
    )


@export("nn.conv1d")
def conv1d(
    value: TensorLike | None = None,
    filters: TensorLike | None = None,
    stride: Sizes = None,
    padding: str | None = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    input: TensorLike | None = None,
    dilations: Sizes = None,
) -> Tensor:
    """Correlates a batch of sequences with a `[width, in_channels, out_channels]` filter."""
    value = either("input", input, "value", value)
    with name_scope(name, "conv1d", [value, filters]) as scope:
        layout, height = image_format(data_format, 1), height_axis(data_format)
        strides = with_unit_height(stride, layout, "stride")
        rates = with_unit_height(dilations, layout, "dilations")
        images, filters = expand_dims(value, height), expand_dims(filters, 0)
        result = conv2d(images, filters, strides, padding, use_cudnn_on_gpu, layout, rates, scope)
        return squeeze(result, [height])


@export("nn.convolution")
def convolution(
    input: TensorLike,
    filter: TensorLike,
    padding: str,
    strides: Sizes = None,
    dilation_rate: Sizes = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: TensorLike | None = None,
    dilations: Sizes = None,
) -> Tensor:
    """`conv1d` or `conv2d`, as the rank of `input` says."""
    filter = either("filters", filters, "filter", filter)
    rates = either("dilations", dilations, "dilation_rate", dilation_rate)
    is_dilated(rates, strides)
    with name_scope(name, "convolution", [input, filter]) as scope:
        input = convert_to_tensor(input, name="input")
        filter = convert_to_tensor(filter, name="filter")
        rank = input.shape.ndims or filter.shape.ndims
        if rank is None:
            raise ValueError("rank of input or filter must be known")
        layout = image_format(data_format, rank - 2)
        if rank == 3:
            return conv1d(input, filter, strides, padding, None, layout, scope, dilations=rates)
        return conv2d(input, filter, strides, padding, True, layout, rates, scope)


@export("nn.atrous_conv2d")
def atrous_conv2d(
    value: TensorLike, filters: TensorLike, rate: int, padding: str, name: str | None = None
) -> Tensor:
    """`conv2d` with the filter's taps `rate` pixels apart."""
    return convolution(value, filters, padding, dilation_rate=rate, name=name)


@export("nn.conv2d_backprop_input")
def conv2d_backprop_input(
    input_sizes: TensorLike,
    filter: TensorLike | None = None,
    out_backprop: TensorLike | None = None,
    strides: Sizes = None,
    padding: Padding = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike | None = None,
) -> Tensor:
    """The gradient of `conv2d` with respect to its input, whose shape is `input_sizes`."""
    filter = either("filters", filters, "filter", filter)
    attrs = _window_attrs(strides, padding, data_format, dilations)
    attrs.update(use_cudnn_on_gpu=use_cudnn_on_gpu, name=name)
    return apply_op("Conv2DBackpropInput", input_sizes, filter, out_backprop, **attrs)


@export("nn.conv2d_transpose")
def conv2d_transpose(
    value: TensorLike | None = None,
    filter: TensorLike | None = None,
    output_shape: TensorLike | None = None,
    strides: Sizes = None,
    padding: Padding = "SAME",
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
    filters: TensorLike | None = None,
    dilations: Sizes = None,
) -> Tensor:
    """The transpose of `conv2d`, with a `[height, width, out_channels, in_channels]` filter."""
    value = either("input", input, "value", value)
    filter = either("filters", filters, "filter", filter)
    with name_scope(name, "conv2d_transpose", [value, filter, output_shape]) as scope:
        return conv2d_backprop_input(
            output_shape, filter, value, strides, padding, True, data_format, dilations, scope
        )


@export("nn.depthwise_conv2d_native")
def depthwise_conv2d_native(
    input: TensorLike,
    filter: TensorLike,
    strides: Sequence[int],
    padding: str,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """Correlates each channel with its part of a `[height, width, channels, multiplier]` filter."""
    attrs = _window_attrs(strides, padding, data_format, dilations)
    return apply_op("DepthwiseConv2dNative", input, filter, name=name, **attrs)


@export("nn.depthwise_conv2d")
def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: Sequence[int],
    padding: str,
    rate: Sequence[int] | None = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Sequence[int] | None = None,
) -> Tensor:
    """`depthwise_conv2d_native` with the filter's taps `rate` pixels apart."""
    rates = either("dilations", dilations, "rate", rate)
    with name_scope(name, "depthwise", [input, filter]) as scope:
        images = convert_to_tensor(input, name="tensor_in")
        weights = convert_to_tensor(filter, name="filter_in")

        def convolve(x: Tensor, padding: str = "VALID") -> Tensor:
            return depthwise_conv2d_native(x, weights, strides, padding, data_format, name=scope)

        if not is_dilated(rates, None):
            return convolve(images, padding)
        # TensorFlow 1.15 ignores the op's own `dilations`, so an exported graph must not rely on it.
        return dilate(images, dimensions(weights, 4)[:2], rates, padding, data_format, convolve)


@export("nn.separable_conv2d")
def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: Sequence[int],
    padding: str,
    rate: Sequence[int] | None = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Sequence[int] | None = None,
) -> Tensor:
    """A depthwise convolution, then a 1x1 convolution that mixes the channels."""
    with name_scope(name, "separable_conv2d", [input, depthwise_filter, pointwise_filter]) as scope:
        pointwise = convert_to_tensor(pointwise_filter, name="pointwise_filter")
        pointwise.shape.assert_is_compatible_with([1, 1, None, None])
        filtered = depthwise_conv2d(
            input, depthwise_filter, strides, padding, rate, "depthwise", data_format, dilations
        )
        return conv2d(filtered, pointwise, 1, "VALID", data_format=data_format, name=scope)
