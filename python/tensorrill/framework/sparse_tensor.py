"""A sparse tensor in coordinate form: three dense tensors that travel together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorrill.framework import dtypes
from tensorrill.framework.convert import TensorLike, constant_value, convert_to_tensor
from tensorrill.framework.defaults import get_default_session
from tensorrill.framework.exports import export
from tensorrill.framework.graph import Graph
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.framework.tensor_shape import TensorShape


@export("SparseTensorValue")
class SparseTensorValue(NamedTuple):
    """What a `SparseTensor` is fed with, and what fetching one gives."""

    indices: Any
    values: Any
    dense_shape: Any


@export("SparseTensor", "sparse.SparseTensor")
class SparseTensor:
    """Stands for a tensor of shape `dense_shape` that holds `values[i]` at `indices[i]`."""

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        with name_scope(None, "SparseTensor", [indices, values, dense_shape]):
            self._indices = convert_to_tensor(indices, dtypes.int64, name="indices")
            self._values = convert_to_tensor(values, name="values")
            self._dense_shape = convert_to_tensor(dense_shape, dtypes.int64, name="dense_shape")
        count = self._values.shape.with_rank(1)
        rank = self._dense_shape.shape.with_rank(1)
        self._indices.shape.with_rank(2).merge_with(count.concatenate(rank))

    @classmethod
    def from_value(cls, sparse_tensor_value: SparseTensor | SparseTensorValue) -> SparseTensor:
        value = sparse_tensor_value
        if not isinstance(value, (SparseTensor, SparseTensorValue)):
            raise TypeError(f"Neither a SparseTensor nor SparseTensorValue: {value}.")
        return SparseTensor(value.indices, value.values, value.dense_shape)

    @property
    def indices(self) -> Tensor:
        return self._indices

    @property
    def values(self) -> Tensor:
        return self._values

    @property
    def dense_shape(self) -> Tensor:
        return self._dense_shape

    @property
    def dtype(self) -> dtypes.DType:
        return self._values.dtype

    @property
    def op(self) -> Operation:
        return self._values.op

    @property
    def graph(self) -> Graph:
        return self._indices.graph

    @property
    def shape(self) -> TensorShape:
        return self.get_shape()

    def _components(self) -> tuple[Tensor, ...]:
        return self._indices, self._values, self._dense_shape

    def get_shape(self) -> TensorShape:
        """Returns what is known of `dense_shape` while the graph is built."""
        sizes = constant_value(self._dense_shape)
        if sizes is not None:
            return TensorShape([None if size < 0 else int(size) for size in sizes])
        rank = self._dense_shape.shape.num_elements()
        return TensorShape(None if rank is None else [None] * rank)

    def consumers(self) -> Sequence[Operation]:
        parts = (self._indices, self._values, self._dense_shape)
        return list(dict.fromkeys(op for part in parts for op in part.consumers()))

    def eval(self, feed_dict: Any = None, session: Any = None) -> SparseTensorValue:
        """Evaluates the three parts in one run of `session`, or of the default session."""
        session = session or get_default_session()
        if session is None:
            raise ValueError("Cannot evaluate tensor using `eval()`: No default session is registered.")
        return SparseTensorValue(*session.run([self._indices, self._values, self._dense_shape], feed_dict))

    def __str__(self) -> str:
        return (
            f"SparseTensor(indices={self._indices}, values={self._values}, dense_shape={self._dense_shape})"
        )


@export("convert_to_tensor_or_sparse_tensor")
def convert_to_tensor_or_sparse_tensor(
    value: Any, dtype: Any = None, name: str | None = None
) -> Tensor | SparseTensor:
    """Like `convert_to_tensor`, but sparse values stay sparse."""
    if isinstance(value, SparseTensorValue):
        value = SparseTensor.from_value(value)
    if not isinstance(value, SparseTensor):
        return convert_to_tensor(value, dtype, name)
    if dtype is not None and not dtypes.as_dtype(dtype).is_compatible_with(value.dtype):
        raise RuntimeError(
            f"Sparse dtype: requested = {dtypes.as_dtype(dtype).name}, actual = {value.dtype.name}"
        )
    return value
