"""A large variable that is kept as several smaller ones, split along one axis."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from tensorrill.framework.convert import TensorLike
from tensorrill.framework.dtypes import DType
from tensorrill.framework.graph import Graph
from tensorrill.framework.scopes import init_scope, name_scope
from tensorrill.framework.tensor import Tensor, TensorHolder
from tensorrill.framework.tensor_shape import TensorShape, as_shape
from tensorrill.ops.array_ops import concat, split
from tensorrill.ops.control_ops import identity
from tensorrill.ops.variables import Variable


class PartitionInfo:
    """Tells an initializer where the part that it makes lies in the whole variable."""

    def __init__(self, full_shape: Sequence[int], var_offset: Sequence[int]) -> None:
        self.full_shape, self.var_offset = full_shape, var_offset

    def single_slice_dim(self, shape: Sequence[int]) -> int | None:
        """The axis along which a part of this shape is less than the whole."""
        return next((axis for axis, size in enumerate(shape) if size != self.full_shape[axis]), None)

    def single_offset(self, shape: Sequence[int]) -> int:
        axis = self.single_slice_dim(shape)
        return 0 if axis is None else self.var_offset[axis]


def ask_partitioner(partitioner: Any, shape: TensorShape, dtype: DType) -> list[int]:
    """The number of parts along each axis."""
    if not callable(partitioner):
        raise ValueError(f"Partitioner must be callable, but received: {partitioner}")
    if not shape.is_fully_defined():
        raise ValueError(
            f"Shape of a new partitioned variable must be fully defined, but instead was {shape}."
        )
    if not shape.rank:
        raise ValueError(f"A partitioned Variable must have rank at least 1, shape: {shape}")
    counts = partitioner(shape=shape, dtype=dtype)
    if not isinstance(counts, Sequence):
        raise ValueError(f"Partitioner must return a sequence, but saw: {counts}")
    if len(counts) != shape.rank:
        raise ValueError(
            "Partitioner returned a partition list that does not match the Variable's rank: "
            f"{counts} vs. {shape}"
        )
    if any(count < 1 for count in counts):
        raise ValueError(f"Partitioner returned zero partitions for some axes: {counts}")
    if sum(count > 1 for count in counts) > 1:
        raise ValueError(
            f"Can only slice a variable along one dimension: shape: {shape}, partitioning: {counts}"
        )
    return [int(count) for count in counts]


def _split_axis(partitions: list[int]) -> int:
    return partitions.index(max(partitions))


def offsets_and_shapes(sizes: list[int], partitions: list[int]) -> Iterator[tuple[list[int], list[int]]]:
    """Where each part starts, and its shape. The first parts take what an even split leaves over."""
    axis = _split_axis(partitions)
    least, left_over = divmod(sizes[axis], partitions[axis])
    for index in range(partitions[axis]):
        offset, shape = [0] * len(sizes), list(sizes)
        offset[axis] = index * least + min(index, left_over)
        shape[axis] = least + (index < left_over)
        yield offset, shape


class PartitionedVariable(TensorHolder):
    """Iterates over its parts, and stands for their concatenation in expressions."""

    def __init__(
        self, name: str, shape: Any, dtype: DType, variable_list: Sequence[Variable], partitions: list[int]
    ) -> None:
        self.name, self.shape, self._dtype = name, as_shape(shape), dtype
        self._variable_list, self._partitions = list(variable_list), list(partitions)

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def graph(self) -> Graph:
        return self._variable_list[0].graph

    def get_shape(self) -> TensorShape:
        return self.shape

    def __iter__(self) -> Iterator[Variable]:
        return iter(self._variable_list)

    def __len__(self) -> int:
        return len(self._variable_list)

    def _get_variable_list(self) -> list[Variable]:
        return self._variable_list

    def _get_partitions(self) -> list[int]:
        return self._partitions

    def as_tensor(self) -> Tensor:
        with self.graph.as_default(), init_scope(), name_scope(None):
            if len(self) == 1:
                return identity(self._variable_list[0], name=self.name)
            with name_scope(f"{self.name}/ConcatPartitions/"):
                whole = concat(self._variable_list, _split_axis(self._partitions))
            return identity(whole, name=self.name)

    def _as_tensor(self, as_ref: bool = False) -> Tensor:
        if as_ref:
            raise NotImplementedError("PartitionedVariable doesn't support being used as a reference.")
        return self.as_tensor()

    def _write(
        self, method: str, value: Any, use_locking: bool, name: str | None, read_value: bool
    ) -> list[Any]:
        """`value` is the whole value, or else a list or a partitioned variable with a piece for each part."""
        if not isinstance(value, list | PartitionedVariable):
            axis = _split_axis(self._partitions)
            value = split(value, [int(part.shape[axis]) for part in self], axis)
        return [
            getattr(part, method)(piece, use_locking, name and f"{name}_{index}", read_value)
            for index, (part, piece) in enumerate(zip(self, value, strict=True))
        ]

    def assign(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> list[Any]:
        return self._write("assign", value, use_locking, name, read_value)

    def assign_add(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> list[Any]:
        return self._write("assign_add", value, use_locking, name, read_value)

    def assign_sub(
        self, value: TensorLike, use_locking: bool = False, name: str | None = None, read_value: bool = True
    ) -> list[Any]:
        return self._write("assign_sub", value, use_locking, name, read_value)
