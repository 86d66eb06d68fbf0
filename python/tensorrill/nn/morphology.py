"""Grayscale dilation and erosion."""

from collections.abc import Sequence
from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import concat, ones_like, reshape, reverse, shape
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.gather_ops import one_hot, where
from tensorrill.ops.math_ops import negative
from tensorrill.ops.reduction_ops import argmax, reduce_sum


@export("nn.dilation2d")
def dilation2d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: Sequence[int] | None = None,
    rates: Sequence[int] | None = None,
    padding: str | None = None,
    name: str | None = None,
    filters: TensorLike | None = None,
    dilations: Sequence[int] | None = None,
) -> Tensor:
    """The largest sum of a pixel and its tap of `filter` in each window, channel by channel."""
    taps, rates = either("filters", filters, "filter", filter), either("dilations", dilations, "rates", rates)
    return apply_op("Dilation2D", input, taps, strides=strides, rates=rates, padding=padding, name=name)


@export("nn.erosion2d")
def erosion2d(
    value: TensorLike,
    kernel: TensorLike,
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    name: str | None = None,
) -> Tensor:
    """The least difference of a pixel and its tap of the mirrored `kernel` in each window."""
    with name_scope(name, "erosion2d", [value, kernel]) as scope:
        return negative(dilation2d(negative(value), reverse(kernel, [0, 1]), strides, rates, padding, scope))


def _window(op: Operation) -> dict[str, Any]:
    return {name: op.get_attr(name) for name in ("strides", "rates", "padding")}


@gradient_of("Dilation2D")
def _dilation_grad(op: Operation, grad: Tensor) -> Gradients:
    return [
        apply_op(f"Dilation2DBackprop{of}", *op.inputs, grad, **_window(op)) for of in ("Input", "Filter")
    ]


@gradient_of("Dilation2DBackpropInput", "Dilation2DBackpropFilter", beyond_tensorflow=True)
def _dilation_grad_grad(op: Operation, grad: Tensor) -> Gradients:
    """Reads `grad` at the pixel or the tap that won each window."""
    x, filter, dy = op.inputs
    height, width, _ = filter.shape.with_rank(3).as_list()
    if height is None or width is None:
        raise ValueError(f"The second derivative of {op.name} needs the height and width of the filter.")
    taps = [height * width, shape(filter)[2]]

    def windows(images: Tensor) -> Tensor:
        patches = apply_op("ExtractImagePatches", images, ksizes=[1, height, width, 1], **_window(op))
        return reshape(patches, concat([shape(dy)[:3], taps], 0))

    is_inside = windows(ones_like(x)) > 0
    sums = where(is_inside, windows(x) + reshape(filter, taps), ones_like(windows(x)) * x.dtype.min)
    has_won = one_hot(argmax(sums, 3), taps[0], axis=3, dtype=grad.dtype) * cast(is_inside, grad.dtype)
    values = windows(grad) if op.type.endswith("Input") else reshape(grad, taps)
    return None, None, reduce_sum(has_won * values, 3)
