"""The best few of many scores."""

from typing import NamedTuple

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor


class TopKV2(NamedTuple):
    values: Tensor
    indices: Tensor


@export("nn.top_k", "math.top_k")
def top_k(input: TensorLike, k: TensorLike = 1, sorted: bool = True, name: str | None = None) -> TopKV2:
    """The `k` largest entries along the last axis, and their indices. Ties go to the lower index."""
    return TopKV2(*apply_op("TopKV2", input, k, sorted=sorted, name=name))


@export("nn.in_top_k", "math.in_top_k")
def in_top_k(predictions: TensorLike, targets: TensorLike, k: TensorLike, name: str | None = None) -> Tensor:
    """For each row, whether fewer than `k` predictions beat that of its target class."""
    with name_scope(name, "in_top_k", [predictions, targets]):
        return apply_op("InTopKV2", predictions, targets, k, name=name)
