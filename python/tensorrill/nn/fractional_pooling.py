"""Pools that shrink images by any ratio, through cuts made at random."""

from collections.abc import Sequence
from typing import NamedTuple

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.dtypes import int64
from tensorrill.framework.exports import export_generated
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import concat, expand_dims, reshape, shape, transpose
from tensorrill.ops.array_ops import range as range_
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.gather_ops import gather, one_hot
from tensorrill.ops.math_ops import minimum
from tensorrill.ops.reduction_ops import argmax, reduce_max, reduce_sum


class FractionalPool(NamedTuple):
    output: Tensor
    row_pooling_sequence: Tensor
    col_pooling_sequence: Tensor


def _export_pool(function: str, op_type: str, doc: str) -> None:
    def pool(
        value: TensorLike,
        pooling_ratio: Sequence[float],
        pseudo_random: bool = False,
        overlapping: bool = False,
        deterministic: bool = False,
        seed: int = 0,
        seed2: int = 0,
        name: str | None = None,
    ) -> FractionalPool:
        cuts = {"pseudo_random": pseudo_random, "overlapping": overlapping, "deterministic": deterministic}
        return FractionalPool(
            *apply_op(op_type, value, pooling_ratio=pooling_ratio, seed=seed, seed2=seed2, name=name, **cuts)
        )

    export_generated(pool, f"nn.{function}", doc=doc)


_export_pool(
    "fractional_max_pool", "FractionalMaxPool", "The largest value of each cell, and the cells' edges."
)
_export_pool("fractional_avg_pool", "FractionalAvgPool", "The mean of each cell, and the cells' edges.")


@gradient_of("FractionalMaxPool", "FractionalAvgPool")
def _fractional_pool_grad(op: Operation, grad: Tensor, *_: None) -> Gradients:
    x, (y, *edges) = op.inputs[0], op.outputs
    forward = [x, y] if op.type == "FractionalMaxPool" else [shape(x, out_type=int64)]
    return apply_op(op.type + "Grad", *forward, grad, *edges, overlapping=op.get_attr("overlapping"))


def _cell_pixels(op: Operation, images: Tensor, axis: int) -> tuple[Tensor, Tensor]:
    """The pixels of each cell along axis 1 or 2, padded by repeating the last, and which are no padding."""
    edges = op.inputs[axis - 3]
    last = minimum(edges[1:] + int(op.get_attr("overlapping")), shape(images, out_type=int64)[axis]) - 1
    pixels = expand_dims(edges[:-1], 1) + range_(reduce_max(last - edges[:-1]) + 1)
    return minimum(pixels, expand_dims(last, 1)), pixels <= expand_dims(last, 1)


@gradient_of("FractionalAvgPoolGrad", beyond_tensorflow=True)
def _fractional_avg_pool_grad_grad(op: Operation, grad: Tensor) -> Gradients:
    """No op pools between given edges, so this gathers the cells."""
    for axis in (1, 2):
        pixels, is_real = _cell_pixels(op, grad, axis)
        weights = cast(is_real, grad.dtype)
        weights /= reduce_sum(weights, 1, keepdims=True)
        cells = gather(grad, pixels, axis=axis) * weights[(..., *[None] * (3 - axis))]
        grad = reduce_sum(cells, axis + 1)
    return None, grad, None, None


@gradient_of("FractionalMaxPoolGrad", beyond_tensorflow=True)
def _fractional_max_pool_grad_grad(op: Operation, grad: Tensor) -> Gradients:
    rows, columns = (_cell_pixels(op, grad, axis)[0] for axis in (1, 2))
    taps = shape(rows)[1] * shape(columns)[1]

    def cells(images: Tensor) -> Tensor:
        gathered = transpose(gather(gather(images, columns, axis=2), rows, axis=1), [0, 1, 3, 5, 2, 4])
        return reshape(gathered, concat([shape(op.inputs[2]), [taps]], 0))

    is_largest = one_hot(argmax(cells(op.inputs[0]), 4), taps, dtype=grad.dtype)
    return None, None, reduce_sum(cells(grad) * is_largest, 4), None, None
