"""Undoing a broadcast, as the gradients of element-wise ops must."""

from tensorrill.framework.apply import apply_op
from tensorrill.framework.gradient_registry import not_differentiable
from tensorrill.framework.tensor import Tensor

not_differentiable("BroadcastGradientArgs")


def sum_to_shape_of(grad: Tensor, x: Tensor) -> Tensor:
    """Sums `grad`, which has the shape to which `x` was broadcast, back to the shape of `x`."""
    full, wanted = grad._shape_tuple(), x._shape_tuple()
    if full is not None and wanted is not None and None not in wanted and len(full) >= len(wanted):
        added = len(full) - len(wanted)
        stretched = [i for i, size in enumerate(wanted, added) if size == 1 and full[i] != 1]
        if not added:
            return apply_op("Sum", grad, stretched, keep_dims=True) if stretched else grad
        total = apply_op("Sum", grad, [*range(added), *stretched])
        return apply_op("Reshape", total, wanted) if stretched else total
    shape = apply_op("Shape", x)
    axes, _ = apply_op("BroadcastGradientArgs", shape, apply_op("Shape", grad))
    return apply_op("Reshape", apply_op("Sum", grad, axes), shape)
