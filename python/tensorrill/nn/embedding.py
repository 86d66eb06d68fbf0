"""Looking up rows of embedding tables."""

from collections.abc import Sequence
from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.dtypes import bfloat16, float16, float32, int32
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import colocate_with, name_scope
from tensorrill.framework.sparse_tensor import SparseTensor
from tensorrill.framework.tensor import Tensor, TensorHolder
from tensorrill.ops.array_ops import concat, ones, rank, reshape, shape, size, zeros_like
from tensorrill.ops.array_ops import range as range_
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.clip_ops import clip_by_norm
from tensorrill.ops.control_ops import identity
from tensorrill.ops.gather_ops import dynamic_partition, dynamic_stitch, gather, unique, where
from tensorrill.ops.math_ops import add_n, div, maximum, minimum, sqrt, square
from tensorrill.ops.partitioned_variable import PartitionedVariable
from tensorrill.ops.reduction_ops import reduce_prod
from tensorrill.ops.sparse_ops import parts, sparse_fill_empty_rows, sparse_reshape, sparse_retain

_COMBINERS = {"sum": "SparseSegmentSum", "mean": "SparseSegmentMean", "sqrtn": "SparseSegmentSqrtN"}


def _as_shards(params: Any) -> list[Any]:
    if params is None or (isinstance(params, list | tuple) and not params):
        raise ValueError("Need at least one param")
    return list(params) if isinstance(params, list | PartitionedVariable) else [params]


def _clip_rows(rows: Tensor, ids: Tensor, max_norm: Any) -> Tensor:
    if max_norm is None:
        return rows
    if ids.shape.ndims is None or rows.shape.ndims is None:
        return clip_by_norm(rows, max_norm, axes=range_(rank(ids), rank(rows)))
    return clip_by_norm(rows, max_norm, axes=list(range(ids.shape.ndims, rows.shape.ndims)))


def _locate(ids: Tensor, tables: Sequence[Tensor], strategy: str) -> tuple[Tensor, Tensor]:
    """Returns the table that holds each id, and its row there."""
    count = len(tables)
    if strategy == "mod":
        return ids % count, ids // count
    if strategy != "div":
        raise ValueError(f"Unrecognized partition strategy: {strategy}")
    # Tables hold consecutive ids, and the first `longer` of them have one row more than the rest.
    total = add_n([cast(shape(table)[0], ids.dtype) for table in tables])
    rows, longer = total // count, total % count
    owner = maximum(ids // (rows + 1), (ids - longer) // maximum(rows, 1))
    return owner, ids - owner * rows - minimum(owner, longer)


@export("nn.embedding_lookup")
def embedding_lookup(
    params: Any,
    ids: TensorLike,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> Tensor:
    """Gathers the rows `ids` of a table, or of a list of tables that share the rows between them.

    Indices are always validated. Rows longer than `max_norm` are scaled down to it.
    """
    shards = _as_shards(params)
    with name_scope(name, "embedding_lookup", [*shards, ids]) as scope:
        shards = [x if isinstance(x, TensorHolder) else convert_to_tensor(x, name="params") for x in shards]
        ids = convert_to_tensor(ids, name="ids")
        if len(shards) == 1:
            with colocate_with(shards[0]):
                found = _clip_rows(gather(shards[0], ids, name=scope), ids, max_norm)
            return identity(found)
        flat_ids = reshape(ids, [-1])
        owner, row = _locate(flat_ids, shards, partition_strategy)
        owner = cast(owner, int32)
        places = dynamic_partition(range_(size(flat_ids)), owner, len(shards))
        rows = []
        for shard, wanted in zip(shards, dynamic_partition(row, owner, len(shards)), strict=True):
            with colocate_with(shard):
                rows.append(gather(shard, wanted))
        stitched = dynamic_stitch(places, rows, name=scope)
        result = reshape(stitched, concat([shape(ids), shape(shards[0])[1:]], 0))
        result.set_shape(ids.shape.concatenate(stitched.shape[1:]))
        return _clip_rows(result, ids, max_norm)


def _combine_weighted(rows: Tensor, weights: Tensor, segments: Tensor, combiner: str, name: str) -> Tensor:
    weights = reshape(cast(weights, rows.dtype), concat([[-1], ones([rank(rows) - 1], int32)], 0))
    sums = apply_op("SegmentSum", rows * weights, segments, name=name if combiner == "sum" else None)
    if combiner == "sum":
        return sums
    totals = apply_op("SegmentSum", weights if combiner == "mean" else square(weights), segments)
    return div(sums, totals if combiner == "mean" else sqrt(totals), name=name)


@export("nn.embedding_lookup_sparse")
def embedding_lookup_sparse(
    params: Any,
    sp_ids: SparseTensor,
    sp_weights: SparseTensor | None,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: Any = None,
) -> Tensor:
    """Combines the embeddings of each row of ids into one. The rows must be in order.

    The weighted sum is divided by the sum of the weights for "mean", the default, and by their Euclidean norm
    for "sqrtn". Tables of 16-bit floats give float32.
    """
    combiner = "mean" if combiner is None else combiner
    if combiner not in _COMBINERS:
        raise ValueError("combiner must be one of 'mean', 'sqrtn' or 'sum'")
    if not isinstance(sp_ids, SparseTensor):
        raise TypeError("sp_ids must be SparseTensor")
    if sp_weights is not None:
        if not isinstance(sp_weights, SparseTensor):
            raise TypeError("sp_weights must be either None or SparseTensor")
        for of_ids, of_weights in zip(parts(sp_ids), parts(sp_weights), strict=True):
            of_ids.shape.assert_is_compatible_with(of_weights.shape)
    with name_scope(name, "embedding_lookup_sparse", [sp_ids.values]) as scope:
        segments = cast(sp_ids.indices[:, 0], int32)
        ids, picks = unique(sp_ids.values)
        rows = embedding_lookup(params, ids, partition_strategy, max_norm=max_norm)
        if rows.dtype in (float16, bfloat16):
            rows = cast(rows, float32)
        if sp_weights is None:
            return apply_op(_COMBINERS[combiner], rows, picks, segments, name=scope)
        return _combine_weighted(gather(rows, picks), sp_weights.values, segments, combiner, scope)


@export("nn.safe_embedding_lookup_sparse")
def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: SparseTensor,
    sparse_weights: SparseTensor | None = None,
    combiner: str | None = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: Any = None,
) -> Tensor:
    """`embedding_lookup_sparse` along the last axis of ids of any rank.

    Drops negative ids and, unless the combiner is "sum", ids whose weight is not positive. A row that is left
    empty gets the embedding of `default_id`, or zeros.
    """
    shards = _as_shards(embedding_weights)
    with name_scope(name, "embedding_lookup", [*shards, sparse_ids.values]):
        outer = sparse_ids.dense_shape[:-1]
        ids = sparse_reshape(sparse_ids, [reduce_prod(outer), sparse_ids.dense_shape[-1]])
        is_valid, weights = ids.values >= 0, None
        if sparse_weights is not None:
            if combiner != "sum":
                is_valid &= sparse_weights.values > 0
            weights = SparseTensor(ids.indices, sparse_weights.values, ids.dense_shape)
            weights, _ = sparse_fill_empty_rows(sparse_retain(weights, is_valid), 1)
        ids, was_empty = sparse_fill_empty_rows(sparse_retain(ids, is_valid), default_id or 0)
        rows = embedding_lookup_sparse(shards, ids, weights, partition_strategy, None, combiner, max_norm)
        if default_id is None:
            rows = where(was_empty, zeros_like(rows), rows)
        return reshape(rows, concat([cast(outer, int32), shape(rows)[1:]], 0))
