"""Looking up rows of embedding tables."""

from collections.abc import Sequence
from typing import Any

from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.dtypes import int32
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import concat, rank, reshape, shape, size
from tensorrill.ops.array_ops import range as range_
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.clip_ops import clip_by_norm
from tensorrill.ops.control_ops import identity
from tensorrill.ops.gather_ops import dynamic_partition, dynamic_stitch, gather
from tensorrill.ops.math_ops import add_n, maximum, minimum
from tensorrill.ops.partitioned_variable import PartitionedVariable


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
    shards = list(params) if isinstance(params, list | tuple | PartitionedVariable) else [params]
    if params is None or not shards:
        raise ValueError("Need at least one param")
    with name_scope(name, "embedding_lookup", [*shards, ids]) as scope:
        ids = convert_to_tensor(ids, name="ids")
        if len(shards) == 1:
            return identity(_clip_rows(gather(shards[0], ids, name=scope), ids, max_norm))
        tables = [convert_to_tensor(shard, name="params") for shard in shards]
        flat_ids = reshape(ids, [-1])
        owner, row = _locate(flat_ids, tables, partition_strategy)
        owner = cast(owner, int32)
        rows = dynamic_partition(row, owner, len(tables))
        places = dynamic_partition(range_(size(flat_ids)), owner, len(tables))
        found = [gather(table, wanted) for table, wanted in zip(tables, rows, strict=True)]
        stitched = dynamic_stitch(places, found, name=scope)
        result = reshape(stitched, concat([shape(ids), shape(tables[0])[1:]], 0))
        result.set_shape(ids.shape.concatenate(tables[0].shape[1:]))
        return _clip_rows(result, ids, max_norm)
