"""Counts of values by bin."""

from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import ones_like, reshape, stack
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.clip_ops import clip_by_value
from tensorrill.ops.control_ops import checked
from tensorrill.ops.gather_ops import scatter_nd
from tensorrill.ops.math_ops import floor, maximum, minimum
from tensorrill.ops.reduction_ops import reduce_all, reduce_max
from tensorrill.ops.weights import remove_squeezable_dimensions


def _count(bins: Tensor, amounts: Tensor, size: TensorLike, name: str | None = None) -> Tensor:
    return scatter_nd(reshape(bins, [-1, 1]), reshape(amounts, [-1]), [size], name)


@export("bincount", "math.bincount")
def bincount(
    arr: TensorLike,
    weights: TensorLike = None,
    minlength: TensorLike = None,
    maxlength: TensorLike = None,
    dtype: Any = dtypes.int32,
) -> Tensor:
    """How often each of 0, 1, 2... occurs in `arr`, or the sum of its `weights`."""
    with name_scope("bincount", values=[arr, weights]):
        arr = convert_to_tensor(arr, dtypes.int32, name="arr")
        size = maximum(reduce_max(arr), -1) + 1
        if minlength is not None:
            size = maximum(size, minlength)
        if maxlength is not None:
            size = minimum(size, maxlength)
        if weights is not None:
            return apply_op("UnsortedSegmentSum", weights, arr, size)
        # Values beyond `maxlength` go to a spare bin.
        return _count(minimum(arr, size), ones_like(arr, dtype), size + 1)[:-1]


@export("histogram_fixed_width_bins")
def histogram_fixed_width_bins(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """The bin of each value, always as int32. Values outside `value_range` go to the first or the last."""
    with name_scope(name, "histogram_fixed_width_bins", [values, value_range, nbins]):
        values = convert_to_tensor(values, name="values")
        ends = convert_to_tensor(value_range, name="value_range")
        fractions = (values - ends[0]) / (ends[1] - ends[0])
        count = cast(nbins, fractions.dtype)
        return cast(clip_by_value(floor(count * fractions), 0, count - 1), dtypes.int32)


@export("histogram_fixed_width")
def histogram_fixed_width(
    values: TensorLike,
    value_range: TensorLike,
    nbins: TensorLike = 100,
    dtype: Any = dtypes.int32,
    name: str | None = None,
) -> Tensor:
    """Counts the values in each of `nbins` equal parts of `value_range`."""
    with name_scope(name, "histogram_fixed_width", [values, value_range, nbins]) as scope:
        values = convert_to_tensor(values, name="values")
        ends = cast(convert_to_tensor(value_range, values.dtype.base_dtype), dtypes.float64)
        ends = checked(ends, ends[0] < ends[1], "value_range should satisfy value_range[0] < value_range[1]")
        bins = histogram_fixed_width_bins(cast(values, dtypes.float64), ends, nbins)
        return _count(bins, ones_like(bins, dtype), nbins, scope)


def _classes(ids: Tensor, count: Tensor, what: str) -> Tensor:
    ids = checked(ids, reduce_all(ids >= 0), f"`{what}` contains negative values")
    return checked(ids, reduce_all(ids < count), f"`{what}` out of bound")


@export("confusion_matrix", "math.confusion_matrix")
def confusion_matrix(
    labels: TensorLike,
    predictions: TensorLike,
    num_classes: TensorLike = None,
    dtype: Any = dtypes.int32,
    name: str | None = None,
    weights: TensorLike = None,
) -> Tensor:
    """Counts each pair of a label, which picks the row, and a prediction, which picks the column."""
    with name_scope(name, "confusion_matrix", [predictions, labels, num_classes, weights]):
        labels, predictions = cast(labels, dtypes.int64), cast(predictions, dtypes.int64)
        labels, predictions = remove_squeezable_dimensions(labels, predictions)
        if num_classes is None:
            num_classes = maximum(reduce_max(predictions), reduce_max(labels)) + 1
        size = cast(num_classes, dtypes.int64)
        labels, predictions = _classes(labels, size, "labels"), _classes(predictions, size, "predictions")
        amounts = ones_like(predictions, dtype) if weights is None else cast(weights, dtype)
        return scatter_nd(stack([labels, predictions], 1), amounts, [size, size])
