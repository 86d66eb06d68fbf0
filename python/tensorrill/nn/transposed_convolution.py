"""The transposes of convolutions: their gradients with respect to the input and to the filter."""

from collections.abc import Callable, Sequence

from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, constant_value, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.nn._windows import (
    Padding,
    Sizes,
    height_axis,
    image_format,
    is_dilated,
    phase_blocks,
    window_attrs,
    with_unit_height,
)
from tensorrill.ops.array_ops import concat, dimensions, expand_dims, squeeze
from tensorrill.ops.block_ops import batch_to_space_nd, space_to_batch_nd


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
    attrs = window_attrs(strides, padding, data_format, dilations)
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


@export("nn.conv1d_transpose")
def conv1d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Sizes,
    padding: str = "SAME",
    data_format: str | None = "NWC",
    dilations: Sizes = None,
    name: str | None = None,
) -> Tensor:
    """The transpose of `conv1d`, with a `[width, out_channels, in_channels]` filter."""
    with name_scope(name, "conv1d_transpose", [input, filters, output_shape]) as scope:
        layout, height = image_format(data_format, 1), height_axis(data_format)
        strides = with_unit_height(strides, layout, "stride")
        rates = with_unit_height(dilations, layout, "dilations")
        images, filters = expand_dims(input, height), expand_dims(filters, 0)
        sizes = convert_to_tensor(output_shape, name="output_shape")
        sizes = concat([sizes[:height], [1], sizes[height:]], 0)
        result = conv2d_backprop_input(sizes, filters, images, strides, padding, True, layout, rates, scope)
        return squeeze(result, [height])


@export("nn.conv3d_transpose")
def conv3d_transpose(
    value: TensorLike,
    filter: TensorLike | None = None,
    output_shape: TensorLike | None = None,
    strides: Sizes = None,
    padding: str = "SAME",
    data_format: str | None = "NDHWC",
    name: str | None = None,
    input: TensorLike | None = None,
    filters: TensorLike | None = None,
    dilations: Sizes = None,
) -> Tensor:
    """The transpose of `conv3d`, with a `[depth, height, width, out_channels, in_channels]` filter."""
    value = either("input", input, "value", value)
    filter = either("filters", filters, "filter", filter)
    with name_scope(name, "conv3d_transpose", [value, filter, output_shape]) as scope:
        attrs = window_attrs(strides, padding, data_format, dilations, 3)
        return apply_op("Conv3DBackpropInputV2", output_shape, filter, value, name=scope, **attrs)


@export("nn.conv_transpose")
def conv_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    strides: Sizes,
    padding: str = "SAME",
    data_format: str | None = None,
    dilations: Sizes = None,
    name: str | None = None,
) -> Tensor:
    """`conv1d_transpose`, `conv2d_transpose` or `conv3d_transpose`, as the length of `output_shape` says."""
    with name_scope(name, "conv_transpose", [input, filters, output_shape]) as scope:
        sizes = convert_to_tensor(output_shape, name="output_shape")
        (rank,) = sizes.shape.with_rank(1).as_list()
        if rank not in (3, 4, 5):
            raise ValueError(f"output_shape must be of length 3, 4 or 5, but has shape {sizes.shape}.")
        function: Callable[..., Tensor] = (conv1d_transpose, conv2d_transpose, conv3d_transpose)[rank - 3]
        return function(input, filters, sizes, strides, padding, data_format, dilations=dilations, name=scope)


@export("nn.atrous_conv2d_transpose")
def atrous_conv2d_transpose(
    value: TensorLike,
    filters: TensorLike,
    output_shape: TensorLike,
    rate: int,
    padding: str,
    name: str | None = None,
) -> Tensor:
    """The transpose of `atrous_conv2d`."""
    with name_scope(name, "atrous_conv2d_transpose", [value, filters, output_shape]):
        value, filters = convert_to_tensor(value, name="value"), convert_to_tensor(filters, name="filters")
        value.shape[3].assert_is_compatible_with(filters.shape[3])
        if not is_dilated(rate, None):
            return conv2d_transpose(value, filters, output_shape, 1, padding)
        output_shape = convert_to_tensor(output_shape, name="output_shape")
        output_shape.shape.assert_is_compatible_with([4])
        y_taps, x_taps, channels, _ = dimensions(filters, 4)
        # The steps of a dilated convolution, each transposed, from last to first.
        blocks, paddings, crops = phase_blocks(value, [y_taps, x_taps], [rate, rate], padding, [1, 2])
        phases = space_to_batch_nd(value, blocks, crops)
        images, height, width, _ = dimensions(phases, 4)
        sizes = [images, height + y_taps - 1, width + x_taps - 1, channels]
        result = batch_to_space_nd(
            conv2d_backprop_input(sizes, filters, phases, 1, "VALID"), blocks, paddings
        )
        result.set_shape(constant_value(output_shape, partial=True))
        return result


@export("nn.conv2d_backprop_filter")
def conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: Sizes,
    padding: Padding,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv2d` with respect to its filter, whose shape is `filter_sizes`."""
    attrs = window_attrs(strides, padding, data_format, dilations)
    attrs.update(use_cudnn_on_gpu=use_cudnn_on_gpu, name=name)
    return apply_op("Conv2DBackpropFilter", input, filter_sizes, out_backprop, **attrs)


@export("nn.conv3d_backprop_filter", "nn.conv3d_backprop_filter_v2")
def conv3d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: Sequence[int],
    padding: str,
    data_format: str | None = "NDHWC",
    dilations: Sizes = (1, 1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of `conv3d` with respect to its filter."""
    attrs = window_attrs(strides, padding, data_format, dilations, 3)
    return apply_op("Conv3DBackpropFilterV2", input, filter_sizes, out_backprop, name=name, **attrs)


@export("nn.depthwise_conv2d_backprop_input", "nn.depthwise_conv2d_native_backprop_input")
def depthwise_conv2d_backprop_input(
    input_sizes: TensorLike,
    filter: TensorLike,
    out_backprop: TensorLike,
    strides: Sequence[int],
    padding: str,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of `depthwise_conv2d_native` with respect to its input."""
    attrs = window_attrs(strides, padding, data_format, dilations)
    return apply_op(
        "DepthwiseConv2dNativeBackpropInput", input_sizes, filter, out_backprop, name=name, **attrs
    )


@export("nn.depthwise_conv2d_backprop_filter", "nn.depthwise_conv2d_native_backprop_filter")
def depthwise_conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: TensorLike,
    out_backprop: TensorLike,
    strides: Sequence[int],
    padding: str,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
) -> Tensor:
    """The gradient of `depthwise_conv2d_native` with respect to its filter."""
    attrs = window_attrs(strides, padding, data_format, dilations)
    return apply_op(
        "DepthwiseConv2dNativeBackpropFilter", input, filter_sizes, out_backprop, name=name, **attrs
    )
