"""Losses over very many classes, which score the true ones against a few drawn at random."""

from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.dtypes import float32, int64
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.nn.activations import softplus
from tensorrill.nn.candidate_sampling import compute_accidental_hits, log_uniform_candidate_sampler
from tensorrill.nn.embedding import embedding_lookup
from tensorrill.nn.losses import softmax_cross_entropy_with_logits_v2
from tensorrill.ops.array_ops import (
    concat,
    dimensions,
    expand_dims,
    ones_like,
    reshape,
    shape,
    split,
    stack,
    zeros_like,
)
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.control_ops import stop_gradient
from tensorrill.ops.math_ops import log
from tensorrill.ops.matmul_ops import matmul
from tensorrill.ops.reduction_ops import reduce_sum


def _sampled_logits(
    weights: Any,
    biases: Any,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int,
    sampled_values: Any,
    remove_accidental_hits: bool,
    partition_strategy: str,
    seed: int | None = None,
) -> tuple[Tensor, Tensor]:
    """The logits of each row's true classes and of the drawn ones, less the log of their expected counts."""
    inputs = convert_to_tensor(inputs, name="inputs")
    labels = cast(labels, int64)
    if sampled_values is None:
        sampled_values = log_uniform_candidate_sampler(labels, num_true, num_sampled, True, num_classes, seed)
    sampled, true_counts, sampled_counts = (stop_gradient(value) for value in sampled_values)
    sampled, true_ids = cast(sampled, int64), reshape(labels, [-1])
    ids = concat([true_ids, sampled], 0)
    batch, depth = dimensions(inputs, 2)

    def look_up(table: Any) -> list[Tensor]:
        rows = cast(embedding_lookup(table, ids, partition_strategy), inputs.dtype)
        return split(rows, [dimensions(true_ids)[0], dimensions(sampled, 1)[0]], num=2)

    true_weights, sampled_weights = look_up(weights)
    true_biases, sampled_biases = look_up(biases)
    true_logits = reduce_sum(expand_dims(inputs, 1) * reshape(true_weights, [batch, num_true, depth]), 2)
    true_logits += reshape(true_biases, [batch, num_true]) - cast(log(true_counts), inputs.dtype)
    sampled_offsets = sampled_biases - cast(log(sampled_counts), inputs.dtype)
    sampled_logits = matmul(inputs, sampled_weights, transpose_b=True) + sampled_offsets
    if remove_accidental_hits:
        rows, columns, _ = compute_accidental_hits(labels, sampled, num_true)
        hits, lowest = stack([cast(rows, int64), columns], 1), float32.min
        size = shape(sampled_logits, out_type=int64)
        penalties = apply_op("SparseToDense", hits, size, lowest, 0.0, validate_indices=False)
        sampled_logits += cast(penalties, inputs.dtype)
    return true_logits, sampled_logits


@export("nn.nce_loss")
def nce_loss(
    weights: Any,
    biases: Any,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    partition_strategy: str = "mod",
    name: str | None = "nce_loss",
) -> Tensor:
    """For each row of `inputs`, the logistic loss of telling its `labels` from classes drawn as noise.

    `weights` and `biases` have a row for each class. Without `sampled_values`, the draw is log-uniform.
    """
    with name_scope(name, "nce_loss", [inputs, labels]):
        sampling = num_sampled, num_classes, num_true, sampled_values, remove_accidental_hits
        true, noise = _sampled_logits(weights, biases, labels, inputs, *sampling, partition_strategy)
        # The cross-entropies against targets of 1 / num_true and of 0.
        true_losses = softplus(-true) if num_true == 1 else softplus(-true) + (1 - 1 / num_true) * true
        return reduce_sum(true_losses, 1) + reduce_sum(softplus(noise), 1)


@export("nn.sampled_softmax_loss")
def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: TensorLike,
    inputs: TensorLike,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    partition_strategy: str = "mod",
    name: str | None = "sampled_softmax_loss",
    seed: int | None = None,
) -> Tensor:
    """The softmax cross-entropy over each row's `labels` and the drawn classes. See `nce_loss`."""
    with name_scope(name, "sampled_softmax_loss", [inputs, labels]):
        sampling = num_sampled, num_classes, num_true, sampled_values, remove_accidental_hits
        true, drawn = _sampled_logits(weights, biases, labels, inputs, *sampling, partition_strategy, seed)
        targets = stop_gradient(concat([ones_like(true) / num_true, zeros_like(drawn)], 1))
        return softmax_cross_entropy_with_logits_v2(targets, concat([true, drawn], 1))
