"""What all metrics are made of: running totals in local variables."""

from collections.abc import Callable
from typing import Any

from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.graph_keys import GraphKeys, add_to_collections
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import ones_like, rank, zeros
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.state_ops import assign_add
from tensorrill.ops.variable_options import VariableAggregation, VariableSynchronization
from tensorrill.ops.variables import Variable
from tensorrill.ops.weights import (
    broadcast_weights,
    expand_last_if,
    has_more_axes,
    remove_squeezable_dimensions,
    squeeze_last_if,
)

# A value so far, and a tensor that takes in a batch and gives the value after it.
Metric = tuple[Any, Any]

# The label and the prediction of each outcome.
OUTCOMES = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "true_negatives": (False, False),
    "false_positives": (False, True),
}


def outcome(kind: str, labels: Tensor, predictions: Tensor) -> Tensor:
    label, prediction = OUTCOMES[kind]
    return (labels if label else ~labels) & (predictions if prediction else ~predictions)


def metric_variable(shape: Any, dtype: Any, validate_shape: bool = True, name: str | None = None) -> Variable:
    return Variable(
        lambda: zeros(shape, dtype),
        trainable=False,
        collections=[GraphKeys.LOCAL_VARIABLES, GraphKeys.METRIC_VARIABLES],
        validate_shape=validate_shape,
        name=name,
        synchronization=VariableSynchronization.ON_READ,
        aggregation=VariableAggregation.SUM,
    )


def accumulate(name: str, amount: Tensor, shape: Any = ()) -> Metric:
    """A new total, to which each update adds `amount`."""
    total = metric_variable(shape, amount.dtype.base_dtype, name=name)
    return total, assign_add(total, amount)


def combine(function: Callable[..., Tensor], *metrics: Metric, prefix: str = "") -> Metric:
    """Applies `function` to the values, and again to the updates. Its last argument is a name."""
    values, updates = zip(*metrics, strict=True)
    return function(*values, f"{prefix}value"), function(*updates, f"{prefix}update_op")


def collected(metric: Metric, metrics_collections: Any, updates_collections: Any) -> Metric:
    add_to_collections(metrics_collections or (), metric[0])
    add_to_collections(updates_collections or (), metric[1])
    return metric


def align(predictions: TensorLike, labels: TensorLike, weights: TensorLike) -> tuple[Tensor, Any, Any]:
    """Evens out ranks that differ by a last axis of size 1. Labels and weights may be None."""
    predictions = convert_to_tensor(predictions)
    if labels is not None:
        labels, predictions = remove_squeezable_dimensions(labels, predictions)
        predictions.shape.assert_is_compatible_with(labels.shape)
    if weights is not None:
        weights = convert_to_tensor(weights)
        if weights.shape.rank != 0:
            weights = squeeze_last_if(weights, has_more_axes(weights, predictions, 1))
            lacks_axis = has_more_axes(predictions, weights, 1)
            if weights.shape.rank is None:
                lacks_axis &= rank(weights) > 0
            weights = expand_last_if(weights, lacks_axis)
    return predictions, labels, weights


def weights_for(values: Tensor, weights: TensorLike) -> Tensor:
    """A weight for each of `values`. None stands for ones."""
    return ones_like(values) if weights is None else broadcast_weights(cast(weights, values.dtype), values)
