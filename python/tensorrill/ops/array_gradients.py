"""The gradients of the ops in array_ops.py. They need the slices and gathers that are built on it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import constant_value, convert_to_tensor
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
    not_differentiable,
    undefined_gradient,
)
from tensorrill.framework.indexed_slices import IndexedSlices
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import (
    as_type,
    concat,
    invert_permutation,
    reshape,
    shape,
    shape_n,
    size,
    squeeze,
    stack,
)
from tensorrill.ops.array_ops import range as arange
from tensorrill.ops.broadcasting import sum_to_shape_of
from tensorrill.ops.gather_ops import gather, where
from tensorrill.ops.reduction_ops import reduce_sum

not_differentiable("Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike", "Range", "LinSpace")
not_differentiable("ConcatOffset", "InvertPermutation")
undefined_gradient("Bitcast", "BroadcastArgs")


def _for_first_input(op: Operation, grad: Any) -> Gradients:
    return [grad] + [None] * (len(op.inputs) - 1)


@gradient_of("Reshape", "ExpandDims", "Squeeze")
def _reshape_grad(op: Operation, grad: Tensor) -> Gradients:
    return _for_first_input(op, reshape(grad, shape(op.inputs[0])))


@gradient_of("EnsureShape", takes_slices=True)
def _ensure_shape_grad(op: Operation, grad: Any) -> Gradients:
    return grad


@gradient_of("BroadcastTo")
def _broadcast_to_grad(op: Operation, grad: Tensor) -> Gradients:
    return sum_to_shape_of(grad, op.inputs[0]), None


@gradient_of("Fill")
def _fill_grad(op: Operation, grad: Tensor) -> Gradients:
    return None, reduce_sum(grad)


@gradient_of("Pack")
def _pack_grad(op: Operation, grad: Tensor) -> Gradients:
    return apply_op("Unpack", grad, num=len(op.inputs), axis=op.get_attr("axis"))


@gradient_of("Unpack")
def _unpack_grad(op: Operation, *grads: Tensor) -> Gradients:
    return apply_op("Pack", grads, axis=op.get_attr("axis"))


def _split_like(whole: Tensor, parts: Sequence[Tensor], axis: Tensor) -> list[Tensor]:
    """Cuts `whole` into pieces that are as long along `axis` as `parts` are."""
    known = constant_value(axis)
    shapes = [part._shape_tuple() for part in parts]
    lengths: Any = [None if known is None or sizes is None else sizes[int(known)] for sizes in shapes]
    if lengths.count(None) > 1:
        lengths = stack(shape_n(parts), 1)[axis if known is None else int(known)]
    else:
        lengths = np.array([-1 if length is None else length for length in lengths], np.int64)
    return apply_op("SplitV", whole, lengths, as_type(axis, dtypes.int32), num_split=len(parts))


def _split_slices_like(whole: IndexedSlices, parts: Sequence[Tensor], axis: Tensor) -> list[IndexedSlices]:
    known, ndims = constant_value(axis), parts[0].shape.rank
    if known is None or (known < 0 and ndims is None):
        raise ValueError("Can only compute IndexedSlices gradient with statically-known concat_dim and rank")
    if known != 0 and -known != ndims:
        pieces = zip(_split_like(whole.values, parts, axis), parts, strict=True)
        return [IndexedSlices(values, whole.indices, shape(part)) for values, part in pieces]
    results = []
    rows = convert_to_tensor(whole.indices)
    for sizes in map(shape, parts):
        length = as_type(sizes[0], rows.dtype)
        inside = squeeze(where((rows >= 0) & (rows < length)), 1)
        results.append(IndexedSlices(gather(whole.values, inside), gather(rows, inside), sizes))
        rows -= length
    return results


@gradient_of("Concat", "ConcatV2", takes_slices=True)
def _concat_grad(op: Operation, grad: Any) -> Gradients:
    parts = op.inputs
    position = 0 if op.type == "Concat" else len(parts) - 1
    axis = parts.pop(position)
    split: Any = _split_slices_like if isinstance(grad, IndexedSlices) else _split_like
    grads = split(grad, parts, axis)
    return [*grads[:position], None, *grads[position:]]


@gradient_of("Split")
def _split_grad(op: Operation, *grads: Tensor) -> Gradients:
    return None, concat(grads, op.inputs[0])


@gradient_of("SplitV")
def _split_v_grad(op: Operation, *grads: Tensor) -> Gradients:
    return concat(grads, op.inputs[2]), None, None


@gradient_of("Transpose", "ConjugateTranspose")
def _transpose_grad(op: Operation, grad: Tensor) -> Gradients:
    order = op.inputs[1]
    known = constant_value(order)
    inverse = invert_permutation(order) if known is None else np.argsort(known).astype(np.int32)
    return apply_op(op.type, grad, inverse), None


@gradient_of("Reverse", "ReverseV2")
def _reverse_grad(op: Operation, grad: Tensor) -> Gradients:
    return apply_op(op.type, grad, op.inputs[1]), None


@gradient_of("ReverseSequence")
def _reverse_sequence_grad(op: Operation, grad: Tensor) -> Gradients:
    axes = {key: op.get_attr(key) for key in ("seq_dim", "batch_dim")}
    return apply_op("ReverseSequence", grad, op.inputs[1], **axes), None


@gradient_of("Roll")
def _roll_grad(op: Operation, grad: Tensor) -> Gradients:
    _, shift, axis = op.inputs
    return apply_op("Roll", grad, -shift, axis), None, None


@gradient_of("Tile", takes_slices=True)
def _tile_grad(op: Operation, grad: Any) -> Gradients:
    """Gives the copies along each axis an axis of their own, and sums over those."""
    x, multiples = op.inputs
    sizes = shape(x, out_type=multiples.dtype.base_dtype)
    if isinstance(grad, IndexedSlices):
        rows = as_type(sizes[0], grad.indices.dtype)
        grad = apply_op("UnsortedSegmentSum", grad.values, grad.indices % rows, rows)
        multiples = concat([[1], multiples[1:]], 0)
    interleaved = reshape(stack([multiples, sizes], 1), [-1])
    return reduce_sum(reshape(grad, interleaved), arange(0, size(interleaved), 2)), None


@gradient_of("Pad", "PadV2")
def _pad_grad(op: Operation, grad: Tensor) -> Gradients:
    """As in TensorFlow, the padding value gets no gradient."""
    x, paddings = op.inputs[:2]
    known = constant_value(paddings)
    before = paddings[:, 0] if known is None else known[:, 0]
    return _for_first_input(op, apply_op("Slice", grad, before, shape(x, out_type=paddings.dtype.base_dtype)))


@gradient_of("MirrorPad", "MirrorPadGrad")
def _mirror_pad_grad(op: Operation, grad: Tensor) -> Gradients:
    adjoint = "MirrorPadGrad" if op.type == "MirrorPad" else "MirrorPad"
    return apply_op(adjoint, grad, op.inputs[1], mode=op.get_attr("mode")), None
