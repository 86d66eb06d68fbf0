"""Some rows of a larger tensor: the form that the gradient of a gather takes."""

from __future__ import annotations

from typing import Any, NamedTuple

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert, convert_to_tensor
from tensorrill.framework.dtypes import DType
from tensorrill.framework.exports import export
from tensorrill.framework.graph import Graph, graph_of
from tensorrill.framework.tensor import Operation, Tensor, TensorHolder


class IndexedSlicesValue(NamedTuple):
    """What fetching an IndexedSlices gives."""

    values: Any
    indices: Any
    dense_shape: Any


@export("IndexedSlices")
class IndexedSlices(TensorHolder):
    """Stands for zeros of `dense_shape`, with `values[i]` added to row `indices[i]`."""

    def __init__(self, values: TensorLike, indices: TensorLike, dense_shape: TensorLike = None) -> None:
        graph_of([values, indices, dense_shape])
        self._values = values
        self._indices = indices
        self._dense_shape = dense_shape

    @property
    def values(self) -> Tensor:
        return self._values

    @property
    def indices(self) -> Tensor:
        return self._indices

    @property
    def dense_shape(self) -> Any:
        return self._dense_shape

    @property
    def name(self) -> str:
        return self._values.name

    @property
    def device(self) -> str:
        return self._values.device

    @property
    def op(self) -> Operation:
        return self._values.op

    @property
    def dtype(self) -> DType:
        return self._values.dtype

    @property
    def graph(self) -> Graph:
        return self._values.graph

    def _components(self) -> tuple[Tensor, ...]:
        return self._values, self._indices, *(() if self._dense_shape is None else [self._dense_shape])

    def _with_values(self, values: Tensor) -> IndexedSlices:
        return IndexedSlices(values, self._indices, self._dense_shape)

    def _as_graph_element(self) -> Tensor:
        return self._values

    def _as_tensor(self, as_ref: bool = False) -> Tensor:
        if self._dense_shape is None:
            raise ValueError(f"Tensor conversion requested for IndexedSlices without dense_shape: {self}")
        with self.graph.as_default():
            rows = convert_to_tensor(self._dense_shape)[0]
            return apply_op("UnsortedSegmentSum", self._values, self._indices, rows)

    def __neg__(self) -> IndexedSlices:  # type: ignore[override]
        return self._with_values(-self._values)

    def __str__(self) -> str:
        shape = "" if self._dense_shape is None else f", dense_shape={self._dense_shape}"
        return f"IndexedSlices(indices={self._indices}, values={self._values}{shape})"


@export("convert_to_tensor_or_indexed_slices")
def convert_to_tensor_or_indexed_slices(value: Any, dtype: Any = None, name: str | None = None) -> Any:
    """Like `convert_to_tensor`, but IndexedSlices and sparse tensors stay as they are."""
    if not hasattr(value, "dense_shape") or not hasattr(value, "graph"):
        return convert(value, dtype, name)
    convert(value.values, dtype, name)  # Checks the dtype.
    return value
