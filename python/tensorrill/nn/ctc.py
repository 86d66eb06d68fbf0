"""Connectionist temporal classification: labelling sequences without knowing where each label lies."""

from typing import Any

from tensorrill.control.functional import map_fn
from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of, not_differentiable
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.sparse_tensor import SparseTensor, SparseTensorValue
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import concat, expand_dims, ones_like, pad, shape, size, stack, transpose
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.gather_ops import gather_nd, scatter_nd, sequence_mask, unique, where
from tensorrill.ops.math_ops import not_equal
from tensorrill.ops.reduction_ops import reduce_max, reduce_sum

not_differentiable("CTCGreedyDecoder", "CTCBeamSearchDecoder", "EditDistance")


@export("nn.ctc_loss")
def ctc_loss(
    labels: SparseTensor,
    inputs: TensorLike = None,
    sequence_length: TensorLike = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: TensorLike = None,
) -> Tensor:
    """Each sequence's negative log probability of its labels. The last class of the logits is the blank."""
    if not isinstance(labels, SparseTensor):
        raise TypeError("Expected labels (first argument) to be a SparseTensor")
    inputs = either("logits", logits, "inputs", inputs)
    return apply_op(
        "CTCLoss",
        inputs if time_major else transpose(inputs, [1, 0, 2]),
        labels.indices,
        labels.values,
        sequence_length,
        preprocess_collapse_repeated=preprocess_collapse_repeated,
        ctc_merge_repeated=ctc_merge_repeated,
        ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
    )[0]


@gradient_of("CTCLoss", skips_unused=True)
def _ctc_loss_grad(op: Operation, grad: Tensor, _: Any) -> Gradients:
    of_logits = apply_op("PreventGradient", op.outputs[1], message="ctc_loss has no second derivative")
    return expand_dims(grad, -1) * of_logits, None, None, None


@export("nn.ctc_loss_v2")
def ctc_loss_v2(
    labels: Any,
    logits: TensorLike,
    label_length: TensorLike,
    logit_length: TensorLike,
    logits_time_major: bool = True,
    unique: Any = None,
    blank_index: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Like `ctc_loss`, for any blank class and for padded labels too. `unique` is not needed."""
    if isinstance(labels, SparseTensor) and blank_index is None:
        raise ValueError("blank_index must be given when using SparseTensor labels.")
    with name_scope(name, "ctc_loss_dense", [labels, logits, label_length, logit_length]):
        logits = convert_to_tensor(logits, name="logits")
        if not isinstance(labels, SparseTensor):
            labels = convert_to_tensor(labels, name="labels")
            places = where(sequence_mask(label_length, shape(labels)[1]))
            labels = SparseTensor(places, gather_nd(labels, places), shape(labels, out_type=dtypes.int64))
        blank: Any = blank_index or 0
        blank = blank + shape(logits)[2] if blank < 0 else blank
        blank_last = concat(
            [logits[:, :, :blank], logits[:, :, blank + 1 :], logits[:, :, blank : blank + 1]], 2
        )
        values = cast(labels.values, dtypes.int32)
        labels = SparseTensor(labels.indices, where(values < blank, values, values - 1), labels.dense_shape)
        return ctc_loss(labels, blank_last, cast(logit_length, dtypes.int32), time_major=logits_time_major)


@export("nn.ctc_greedy_decoder")
def ctc_greedy_decoder(
    inputs: TensorLike, sequence_length: TensorLike, merge_repeated: bool = True
) -> tuple[list[SparseTensor], Tensor]:
    """The likeliest class of each step, without blanks, and the negated sum of their logits."""
    *parts, scores = apply_op("CTCGreedyDecoder", inputs, sequence_length, merge_repeated=merge_repeated)
    return [SparseTensor(*parts)], scores


@export("nn.ctc_beam_search_decoder")
def ctc_beam_search_decoder(
    inputs: TensorLike,
    sequence_length: TensorLike,
    beam_width: int = 100,
    top_paths: int = 1,
    merge_repeated: bool = True,
) -> tuple[list[SparseTensor], Tensor]:
    """The likeliest label sequences, the best first, and their log probabilities."""
    attrs: dict[str, Any] = {
        "beam_width": beam_width,
        "top_paths": top_paths,
        "merge_repeated": merge_repeated,
    }
    *parts, scores = apply_op("CTCBeamSearchDecoder", inputs, sequence_length, **attrs)
    return [SparseTensor(*parts[path::top_paths]) for path in range(top_paths)], scores


@export("nn.ctc_beam_search_decoder_v2")
def ctc_beam_search_decoder_v2(
    inputs: TensorLike, sequence_length: TensorLike, beam_width: int = 100, top_paths: int = 1
) -> tuple[list[SparseTensor], Tensor]:
    """Like `ctc_beam_search_decoder`, but a label may follow itself."""
    return ctc_beam_search_decoder(inputs, sequence_length, beam_width, top_paths, merge_repeated=False)


@export("nn.collapse_repeated")
def collapse_repeated(
    labels: TensorLike, seq_length: TensorLike, name: str | None = None
) -> tuple[Tensor, Tensor]:
    """Each row with its runs of one label shortened to one, padded with zeros, and the new lengths."""
    with name_scope(name, "collapse_repeated_labels", [labels, seq_length]):
        labels, seq_length = convert_to_tensor(labels, name="labels"), convert_to_tensor(seq_length)
        is_new = concat([ones_like(labels[:, :1], dtypes.bool), not_equal(labels[:, 1:], labels[:, :-1])], 1)
        is_kept = is_new & sequence_mask(seq_length, shape(labels)[1])
        lengths = reduce_sum(cast(is_kept, dtypes.int64), 1)
        sizes = stack([size(lengths, out_type=dtypes.int64), reduce_max(lengths)])
        collapsed = scatter_nd(where(sequence_mask(lengths)), gather_nd(labels, where(is_kept)), sizes)
        return collapsed, cast(lengths, seq_length.dtype)


@export("nn.ctc_unique_labels")
def ctc_unique_labels(labels: TensorLike, name: str | None = None) -> list[Tensor]:
    """Each row's distinct labels, padded with zeros, and where each label is among those."""

    def of_row(row: Tensor) -> list[Tensor]:
        distinct, places = unique(row)
        return [cast(pad(distinct, [[0, size(row) - size(distinct)]]), dtypes.int64), places]

    with name_scope(name, "ctc_unique_labels", [labels]):
        return map_fn(of_row, convert_to_tensor(labels, name="labels"), [dtypes.int64, dtypes.int32])


@export("edit_distance")
def edit_distance(
    hypothesis: Any, truth: Any, normalize: bool = True, name: str | None = "edit_distance"
) -> Tensor:
    """The Levenshtein distances along the last axis. `normalize` divides each by the truth's length."""
    if not all(isinstance(each, SparseTensor | SparseTensorValue) for each in (hypothesis, truth)):
        raise TypeError("Hypothesis and truth must be SparseTensors.")
    parts = [part for each in (hypothesis, truth) for part in (each.indices, each.values, each.dense_shape)]
    return apply_op("EditDistance", *parts, name=name, normalize=normalize)
