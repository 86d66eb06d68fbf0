"""The best few of many scores."""

from typing import NamedTuple

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
    undefined_gradient,
)
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import concat, expand_dims, reshape, shape, size
from tensorrill.ops.array_ops import range as range_
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.gather_ops import scatter_nd
from tensorrill.ops.math_ops import equal
from tensorrill.ops.reduction_ops import reduce_prod, reduce_sum

undefined_gradient("InTopK", "InTopKV2")


class TopKV2(NamedTuple):
    values: Tensor
    indices: Tensor


@export("nn.top_k", "math.top_k")
def top_k(input: TensorLike, k: TensorLike = 1, sorted: bool = True, name: str | None = None) -> TopKV2:
    """The `k` largest entries along the last axis, and their indices. Ties go to the lower index."""
    return TopKV2(*apply_op("TopKV2", input, k, sorted=sorted, name=name))


@gradient_of("TopK", "TopKV2")
def _top_k_grad(op: Operation, grad: Tensor, _: None) -> Gradients:
    x = op.inputs[0]
    sizes = shape(x)
    row_starts = reshape(range_(reduce_prod(sizes[:-1])) * sizes[-1], concat([sizes[:-1], [1]], 0))
    flat = scatter_nd(reshape(op.outputs[1] + row_starts, [-1, 1]), reshape(grad, [-1]), [size(x)])
    return [reshape(flat, sizes), None][: len(op.inputs)]


@export("nn.in_top_k", "math.in_top_k")
def in_top_k(predictions: TensorLike, targets: TensorLike, k: TensorLike, name: str | None = None) -> Tensor:
    """For each row, whether fewer than `k` predictions beat that of its target class."""
    with name_scope(name, "in_top_k", [predictions, targets]):
        return apply_op("InTopKV2", predictions, targets, k, name=name)


@gradient_of("NthElement")
def _nth_element_grad(op: Operation, grad: Tensor) -> Gradients:
    """Equal elements share the gradient."""
    chosen = cast(equal(op.inputs[0], expand_dims(op.outputs[0], -1)), grad.dtype)
    return chosen * expand_dims(grad / reduce_sum(chosen, -1), -1), None
