"""Rounding to the levels of a quantized type while staying in float32, for quantization-aware training."""

from collections.abc import Callable
from typing import Any, NamedTuple

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.exports import export_generated
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import ones_like

_ARGS = "FakeQuantWithMinMaxArgs"


class _Backprops(NamedTuple):
    backprops_wrt_input: Tensor
    backprop_wrt_min: Tensor
    backprop_wrt_max: Tensor


def _publish(function: Callable[..., Any], new_name: str = "") -> Any:
    name = new_name or function.__name__
    return export_generated(function, name, f"quantization.{name}")


def _levels(op: Operation) -> dict[str, Any]:
    return {name: op.get_attr(name) for name in ("num_bits", "narrow_range")}


@_publish
def fake_quant_with_min_max_args(
    inputs: TensorLike,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Tensor:
    """Rounds to `2 ** num_bits` even levels that about span [min, max] and include zero."""
    return apply_op(_ARGS, inputs, min=min, max=max, num_bits=num_bits, narrow_range=narrow_range, name=name)


@_publish
def fake_quant_with_min_max_args_gradient(
    gradients: TensorLike,
    inputs: TensorLike,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns `gradients` where `inputs` are within the range, and zero elsewhere."""
    attrs = {"min": min, "max": max, "num_bits": num_bits, "narrow_range": narrow_range}
    return apply_op(_ARGS + "Gradient", gradients, inputs, name=name, **attrs)


@gradient_of(_ARGS)
def _args_grad(op: Operation, grad: Tensor) -> Gradients:
    ends = op.get_attr("min"), op.get_attr("max")
    return fake_quant_with_min_max_args_gradient(grad, op.inputs[-1], *ends, **_levels(op))


gradient_of(_ARGS + "Gradient", beyond_tensorflow=True)(lambda op, grad: (_args_grad(op, grad), None))


def _add_learned_range(op_type: str, function_name: str) -> None:
    def quantize(
        inputs: TensorLike,
        min: TensorLike,
        max: TensorLike,
        num_bits: int = 8,
        narrow_range: bool = False,
        name: str | None = None,
    ) -> Tensor:
        """Like `fake_quant_with_min_max_args`, with a range that can be learned."""
        return apply_op(op_type, inputs, min, max, num_bits=num_bits, narrow_range=narrow_range, name=name)

    def backprop(
        gradients: TensorLike,
        inputs: TensorLike,
        min: TensorLike,
        max: TensorLike,
        num_bits: int = 8,
        narrow_range: bool = False,
        name: str | None = None,
    ) -> _Backprops:
        """Deals `gradients` out to the inputs within the range, and for the others to the nearer end."""
        levels = {"num_bits": num_bits, "narrow_range": narrow_range}
        return _Backprops(*apply_op(op_type + "Gradient", gradients, inputs, min, max, name=name, **levels))

    _publish(quantize, function_name)
    _publish(backprop, function_name + "_gradient")
    gradient_of(op_type)(lambda op, grad: backprop(grad, *op.inputs, **_levels(op)))

    @gradient_of(op_type + "Gradient", beyond_tensorflow=True)
    def second_gradient(op: Operation, within: Tensor, below: Tensor, above: Tensor) -> Gradients:
        _, x, low, high = op.inputs
        is_within = backprop(ones_like(x), x, low, high, **_levels(op))[0] > 0
        outside = apply_op("SelectV2", x < quantize(x, low, high, **_levels(op)), below, above)
        return apply_op("SelectV2", is_within, within, outside), None, None, None


_add_learned_range("FakeQuantWithMinMaxVars", "fake_quant_with_min_max_vars")
_add_learned_range("FakeQuantWithMinMaxVarsPerChannel", "fake_quant_with_min_max_vars_per_channel")
