"""Convolutions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, constant_value, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of, undefined_gradient
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.nn._windows import (
    Padding,
    Sizes,
    dilate,
    height_axis,
    image_format,
    is_dilated,
    per_axis,
    window_attrs,
    with_unit_height,
)
from tensorrill.ops.array_ops import dimensions, expand_dims, shape, squeeze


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
        **window_attrs(strides, padding, data_format, dilations),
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


@export("nn.conv3d")
def conv3d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: Sizes = None,
    padding: str | None = None,
    data_format: str | None = "NDHWC",
    dilations: Sizes = (1, 1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike | None = None,
) -> Tensor:
    """Correlates a batch of volumes with a `[depth, height, width, in_channels, out_channels]` filter."""
    attrs = window_attrs(strides, padding, data_format, dilations, 3)
    return apply_op("Conv3D", input, either("filters", filters, "filter", filter), name=name, **attrs)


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
    """`conv1d`, `conv2d` or `conv3d`, as the rank of `input` says."""
    filter = either("filters", filters, "filter", filter)
    rates = either("dilations", dilations, "dilation_rate", dilation_rate)
    dilated = is_dilated(rates, strides)
    with name_scope(name, "convolution", [input, filter]) as scope:
        input = convert_to_tensor(input, name="input")
        filter = convert_to_tensor(filter, name="filter")
        rank = input.shape.ndims or filter.shape.ndims
        if rank is None:
            raise ValueError("rank of input or filter must be known")
        layout = image_format(data_format, rank - 2)
        function: Callable[..., Tensor] = (conv1d, conv2d, conv3d)[rank - 3]

        def convolve(x: Tensor, padding: str = "VALID") -> Tensor:
            return function(x, filter, strides, padding, data_format=layout, name=scope)

        if not dilated:
            return convolve(input, padding)
        # Exported graphs avoid the ops' own `dilations`, through which TensorFlow cannot train on a CPU.
        first = height_axis(layout)
        all_rates = per_axis(rates, rank - 2, layout, "dilations")
        spatial_rates = all_rates[first : first + rank - 2]
        if math.prod(all_rates) != math.prod(spatial_rates):
            raise ValueError(f"The batch and depth dimensions cannot be dilated, but dilations is {rates}.")
        return dilate(input, dimensions(filter, rank)[:-2], spatial_rates, padding, layout, convolve)


@export("nn.with_space_to_batch")
def with_space_to_batch(
    input: TensorLike,
    dilation_rate: TensorLike,
    padding: str,
    op: Callable[[Tensor, int, str], Tensor],
    filter_shape: TensorLike | None = None,
    spatial_dims: Sequence[int] | None = None,
    data_format: str | None = None,
) -> Tensor:
    """Dilates the window of `op(input, num_spatial_dims, padding)`."""
    input = convert_to_tensor(input, name="input")
    rates = convert_to_tensor(dilation_rate, dtypes.int32, name="dilation_rate")
    if rates.shape.ndims != 1 or not rates.shape.is_fully_defined():
        raise ValueError(f"rate must be a vector of known length, but has shape {rates.shape}")
    count = rates.shape.as_list()[0]
    first = height_axis(data_format)
    axes = [int(axis) for axis in (range(first, first + count) if spatial_dims is None else spatial_dims)]
    if len(axes) != count or axes != sorted(set(axes)) or min(axes, default=0) < 1:
        raise ValueError(f"spatial_dims must be {count} increasing positive integers, but is {spatial_dims}")
    input.shape.with_rank_at_least(axes[-1] + 1)
    known_rates = constant_value(rates)
    if known_rates is not None and not is_dilated(known_rates, None):
        return op(input, count, padding)
    window: list[Any] = [1] * count
    if padding == "SAME":
        if filter_shape is None:
            raise ValueError("filter_shape must be specified for SAME padding")
        window = _elements(convert_to_tensor(filter_shape, dtypes.int32, name="filter_shape"), count)
    return dilate(
        input, window, _elements(rates, count), padding, None, lambda x: op(x, count, "VALID"), axes
    )


def _elements(vector: Tensor, count: int) -> list[Any]:
    """The first elements: integers if they are known, and otherwise scalar tensors."""
    known = constant_value(vector)
    return [vector[i] for i in range(count)] if known is None else known[:count].tolist()


@export("nn.atrous_conv2d")
def atrous_conv2d(
    value: TensorLike, filters: TensorLike, rate: int, padding: str, name: str | None = None
) -> Tensor:
    """`conv2d` with the filter's taps `rate` pixels apart."""
    return convolution(value, filters, padding, dilation_rate=rate, name=name)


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
    attrs = window_attrs(strides, padding, data_format, dilations)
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


def _register_gradients(forward: str, to_input: str, to_filter: str) -> None:
    """A convolution and its two gradients are each linear in two tensors, and differentiate to each other."""
    names = ["strides", "padding", "data_format", "dilations"]
    if forward == "Conv2D":
        names += ["explicit_paddings", "use_cudnn_on_gpu"]

    def like(op: Operation, op_type: str, *inputs: Tensor) -> Tensor:
        return apply_op(op_type, *inputs, **{name: op.get_attr(name) for name in names})

    @gradient_of(forward)
    def forward_grad(op: Operation, grad: Tensor) -> Gradients:
        x, w = op.inputs
        return like(op, to_input, shape(x), w, grad), like(op, to_filter, x, shape(w), grad)

    is_depthwise = forward == "DepthwiseConv2dNative"

    @gradient_of(to_input, beyond_tensorflow=is_depthwise)
    def input_gradient_grad(op: Operation, grad: Tensor) -> Gradients:
        _, w, dy = op.inputs
        return None, like(op, to_filter, grad, shape(w), dy), like(op, forward, grad, w)

    @gradient_of(to_filter, beyond_tensorflow=is_depthwise)
    def filter_gradient_grad(op: Operation, grad: Tensor) -> Gradients:
        x, _, dy = op.inputs
        return like(op, to_input, shape(x), grad, dy), None, like(op, forward, x, grad)


_register_gradients("Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter")
_register_gradients("Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2")
_register_gradients(
    "DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter"
)
# Only graphs from before version 10 hold these.
undefined_gradient("Conv3DBackpropInput", "Conv3DBackpropFilter")
