"""Reductions over groups of rows."""

from collections.abc import Callable

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export, export_generated
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
)
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import concat, expand_dims, ones, rank, reshape, shape
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.math_ops import conj, equal, maximum


def _publish(function: Callable[..., Tensor], namespace: str, name: str, short_name: str = "") -> None:
    export_generated(function, name, f"{namespace}.{short_name or name}")


def _add_sorted(reduction: str) -> None:
    def reduce(data: TensorLike, segment_ids: TensorLike, name: str | None = None) -> Tensor:
        """Row i of the result reduces the rows of `data` whose id is i. The ids must be sorted."""
        return apply_op(f"Segment{reduction}", data, segment_ids, name=name)

    _publish(reduce, "math", f"segment_{reduction.lower()}")


def _add_unsorted(reduction: str) -> None:
    def reduce(
        data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
    ) -> Tensor:
        """Row i of the result reduces the slices of `data` whose id is i. Negative ids are dropped."""
        return apply_op(f"UnsortedSegment{reduction}", data, segment_ids, num_segments, name=name)

    _publish(reduce, "math", f"unsorted_segment_{reduction.lower()}")


def _add_sparse(reduction: str, suffix: str) -> None:
    def reduce(
        data: TensorLike,
        indices: TensorLike,
        segment_ids: TensorLike,
        name: str | None = None,
        num_segments: TensorLike = None,
    ) -> Tensor:
        """Reduces the rows `indices` of `data` by their sorted segment ids."""
        if num_segments is None:
            return apply_op(f"SparseSegment{reduction}", data, indices, segment_ids, name=name)
        return apply_op(
            f"SparseSegment{reduction}WithNumSegments", data, indices, segment_ids, num_segments, name=name
        )

    _publish(reduce, "sparse", f"sparse_segment_{suffix}", f"segment_{suffix}")


for _reduction in ("Sum", "Prod", "Min", "Max"):
    _add_sorted(_reduction)
    _add_unsorted(_reduction)
_add_sorted("Mean")
_add_sparse("Sum", "sum")
_add_sparse("Mean", "mean")
_add_sparse("SqrtN", "sqrt_n")


def _sums_and_counts(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike
) -> tuple[Tensor, Tensor]:
    """The counts are at least one, and broadcast against the sums."""
    data, segment_ids = convert_to_tensor(data), convert_to_tensor(segment_ids)
    sums = apply_op("UnsortedSegmentSum", data, segment_ids, num_segments)
    counts = apply_op("UnsortedSegmentSum", ones(shape(segment_ids), data.dtype), segment_ids, num_segments)
    column = concat([shape(counts), ones([rank(sums) - 1], "int32")], 0)
    return sums, apply_op("Maximum", reshape(counts, column), 1)


@export("unsorted_segment_mean", "math.unsorted_segment_mean")
def unsorted_segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """The mean of each segment, or zero for an empty one."""
    with name_scope(name, "UnsortedSegmentMean", [data, segment_ids]):
        sums, counts = _sums_and_counts(data, segment_ids, num_segments)
        return sums / counts


@export("unsorted_segment_sqrt_n", "math.unsorted_segment_sqrt_n")
def unsorted_segment_sqrt_n(
    data: TensorLike, segment_ids: TensorLike, num_segments: TensorLike, name: str | None = None
) -> Tensor:
    """The sum of each segment, divided by the square root of its size."""
    with name_scope(name, "UnsortedSegmentSqrtN", [data, segment_ids]):
        sums, counts = _sums_and_counts(data, segment_ids, num_segments)
        return sums / apply_op("Sqrt", counts)


def _gather(rows: Tensor, ids: Tensor) -> Tensor:
    return apply_op("GatherV2", rows, ids, 0)


def _as_column(values: Tensor, data: Tensor) -> Tensor:
    """Appends axes of length 1 until `values` has the rank of `data`."""
    if values.shape.rank is None or data.shape.rank is None:
        return reshape(values, concat([shape(values), ones([rank(data) - rank(values)], "int32")], 0))
    for _ in range(data.shape.rank - values.shape.rank):
        values = expand_dims(values, -1)
    return values


class _Segments:
    """Goes between the rows of a sorted or unsorted reduction's data and those of its result."""

    def __init__(self, op: Operation) -> None:
        self.data, self.ids, *self._count = op.inputs

    def reduce(self, reduction: str, rows: Tensor) -> Tensor:
        return apply_op(f"{'Unsorted' * len(self._count)}Segment{reduction}", rows, self.ids, *self._count)

    def spread(self, results: Tensor) -> Tensor:
        """Each row's own segment of `results`, or zeros if the row was dropped."""
        if not self._count:
            return _gather(results, self.ids)
        rows = _gather(results, maximum(self.ids, 0))
        return apply_op("SelectV2", _as_column(self.ids >= 0, self.data), rows, 0)

    def gradients(self, data_grad: Tensor) -> Gradients:
        return data_grad, None, *[None] * len(self._count)


@gradient_of("SegmentSum", "UnsortedSegmentSum")
def _segment_sum_grad(op: Operation, grad: Tensor) -> Gradients:
    segments = _Segments(op)
    return segments.gradients(segments.spread(grad))


@gradient_of("SegmentMean")
def _segment_mean_grad(op: Operation, grad: Tensor) -> Gradients:
    segments = _Segments(op)
    lengths = maximum(segments.reduce("Sum", ones(shape(segments.ids), grad.dtype)), 1)
    return segments.gradients(segments.spread(grad / _as_column(lengths, segments.data)))


@gradient_of("SegmentMin", "SegmentMax", "UnsortedSegmentMin", "UnsortedSegmentMax")
def _segment_extreme_grad(op: Operation, grad: Tensor) -> Gradients:
    """Elements that tie share the gradient equally."""
    segments = _Segments(op)
    is_extreme = equal(segments.data, segments.spread(op.outputs[0]))
    ties = maximum(segments.reduce("Sum", cast(is_extreme, grad.dtype)), 1)
    return segments.gradients(apply_op("SelectV2", is_extreme, segments.spread(grad / ties), 0))


def _segment_prod_grad(op: Operation, grad: Tensor) -> Gradients:
    segments = _Segments(op)
    is_zero = equal(segments.data, 0)
    factors = apply_op("SelectV2", is_zero, 1, segments.data, T=grad.dtype.base_dtype)
    zeros = cast(is_zero, "int32")
    has_no_other_zero = equal(segments.spread(segments.reduce("Sum", zeros)), zeros)
    scaled = segments.spread(grad * conj(segments.reduce("Prod", factors))) / conj(factors)
    return segments.gradients(apply_op("SelectV2", has_no_other_zero, scaled, 0))


gradient_of("UnsortedSegmentProd")(_segment_prod_grad)
gradient_of("SegmentProd", beyond_tensorflow=True)(_segment_prod_grad)


@gradient_of("SparseSegmentSum", "SparseSegmentSumWithNumSegments")
def _sparse_segment_sum_grad(op: Operation, grad: Tensor) -> Gradients:
    data, indices, ids, *count = op.inputs
    data_grad = apply_op("UnsortedSegmentSum", _gather(grad, ids), indices, shape(data)[0])
    return data_grad, None, None, *[None] * len(count)


def _scaled_sparse_gradient(op_type: str) -> None:
    @gradient_of(op_type, op_type + "WithNumSegments")
    def gradient(op: Operation, grad: Tensor) -> Gradients:
        data, indices, ids, *count = op.inputs
        return (
            apply_op(op_type + "Grad", grad, indices, ids, shape(data)[0]),
            None,
            None,
            *[None] * len(count),
        )

    @gradient_of(op_type + "Grad", beyond_tensorflow=True)
    def second_gradient(op: Operation, grad: Tensor) -> Gradients:
        dy, indices, ids, _ = op.inputs
        return apply_op(op_type + "WithNumSegments", grad, indices, ids, shape(dy)[0]), None, None, None


_scaled_sparse_gradient("SparseSegmentMean")
_scaled_sparse_gradient("SparseSegmentSqrtN")
