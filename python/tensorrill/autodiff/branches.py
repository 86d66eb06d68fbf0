"""The gradients of Switch and Merge. A gradient is dead wherever its tensor is."""

from typing import Any

from tensorrill.autodiff.sums import value_of_source
from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.indexed_slices import IndexedSlices
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops import array_ops


def _parts(gradient: Any) -> list[Tensor]:
    """Any gradient as the values, indices and shape of an IndexedSlices."""
    if isinstance(gradient, Tensor):
        sizes = apply_op("Shape", gradient)
        gradient = IndexedSlices(gradient, array_ops.range(sizes[0]), sizes)
    return [gradient.values, *(array_ops.as_type(x, dtypes.int64) for x in gradient._components()[1:])]


@gradient_of("Switch", "RefSwitch", takes_slices=True, skips_unused=True)
def _switch_grad(op: Operation, *grads: Any) -> Gradients:
    def merge(sides: Any) -> Tensor:
        return apply_op("Merge", [apply_op("Switch", x, op.inputs[1])[i] for i, x in enumerate(sides)])[0]

    sides = [
        apply_op("ZerosLike", value_of_source(output)) if grad is None else grad
        for output, grad in zip(op.outputs, grads, strict=True)
    ]
    if all(isinstance(side, Tensor) for side in sides):
        return merge(sides), None
    return IndexedSlices(*map(merge, zip(*map(_parts, sides), strict=False))), None


@gradient_of("Merge", "RefMerge")
def _merge_grad(op: Operation, grad: Tensor, _: None) -> Gradients:
    return [apply_op("Switch", grad, apply_op("Equal", op.outputs[1], i))[1] for i in range(len(op.inputs))]
