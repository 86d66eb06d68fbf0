"""Reductions over groups of rows."""

from collections.abc import Callable

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export, export_value
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import concat, ones, rank, reshape, shape


def _publish(function: Callable[..., Tensor], namespace: str, name: str, short_name: str = "") -> None:
    function.__name__ = function.__qualname__ = name
    export_value(function, name, f"{namespace}.{short_name or name}")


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
