"""Weighs the losses of single elements and reduces them to one."""

from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.dtypes import float32
from tensorrill.framework.exports import export
from tensorrill.framework.graph_keys import GraphKeys
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.losses.collection import add_loss
from tensorrill.ops.array_ops import broadcast_to, shape, size
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.math_ops import div_no_nan, multiply, not_equal
from tensorrill.ops.reduction_ops import reduce_sum
from tensorrill.ops.weights import checked_weights


@export("losses.Reduction")
class Reduction:
    """What the weighted sum is divided by. `NONE` leaves the losses unsummed."""

    NONE = "none"
    SUM = "weighted_sum"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    MEAN = "weighted_mean"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"

    @classmethod
    def all(cls) -> tuple[str, ...]:
        by_nonzero = (cls.SUM_OVER_NONZERO_WEIGHTS, cls.SUM_BY_NONZERO_WEIGHTS)
        return (cls.NONE, cls.SUM, cls.MEAN, cls.SUM_OVER_BATCH_SIZE, *by_nonzero)

    @classmethod
    def validate(cls, key: str) -> None:
        if key not in cls.all():
            raise ValueError(f"Invalid Reduction Key {key}.")


def presence(weights: Tensor) -> Tensor:
    return cast(not_equal(weights, 0.0), float32)


def _divisor(losses: Tensor, weights: Tensor, reduction: str) -> Tensor:
    if reduction == Reduction.SUM_OVER_BATCH_SIZE:
        return cast(size(losses), float32)
    counted = weights if reduction == Reduction.MEAN else presence(weights)
    if counted.shape.rank == 0:
        return counted * cast(size(losses), float32)
    return reduce_sum(broadcast_to(counted, shape(losses)))


@export("losses.compute_weighted_loss")
def compute_weighted_loss(
    losses: TensorLike,
    weights: TensorLike = 1.0,
    scope: str | None = None,
    loss_collection: str | None = GraphKeys.LOSSES,
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> Tensor:
    """Computes in float32, and gives the result in the dtype of `losses`. A zero divisor gives 0."""
    Reduction.validate(reduction)
    with name_scope(scope, "weighted_loss", [losses, weights]):
        given = convert_to_tensor(losses)
        losses = cast(given, float32)
        is_unweighted = isinstance(weights, int | float) and weights == 1
        weights = checked_weights(convert_to_tensor(cast(weights, float32)), losses)
        loss = losses if is_unweighted and reduction != Reduction.NONE else multiply(losses, weights)
        if reduction != Reduction.NONE:
            loss = reduce_sum(loss)
            if reduction != Reduction.SUM:
                loss = div_no_nan(loss, _divisor(losses, weights, reduction), name="value")
        loss = cast(loss, given.dtype)
        add_loss(loss, loss_collection)
        return loss
