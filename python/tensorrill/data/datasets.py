"""Datasets of records, which Python reads for the graph."""

import itertools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, constant, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import control_dependencies, name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.framework.tensor_shape import TensorShape
from tensorrill.io.records import tf_record_iterator
from tensorrill.ops.control_ops import identity
from tensorrill.ops.script_ops import py_func


class Dataset:
    """Tensors of strings, which `read` yields given the values of `inputs`."""

    output_types = dtypes.string

    def __init__(self, inputs: list[Tensor], read: Callable[..., Iterator[Any]], shape: TensorShape) -> None:
        self._inputs, self._read, self.output_shapes = inputs, read, shape

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"tensorrill does not provide tf.data.Dataset.{name}")

    def batch(self, batch_size: int, drop_remainder: bool = False) -> "Dataset":
        if batch_size <= 0:
            raise ValueError("Batch size must be greater than zero.")

        def read(*values: Any) -> Iterator[Any]:
            elements = self._read(*values)
            while (batch := list(itertools.islice(elements, batch_size))) and (
                len(batch) == batch_size or not drop_remainder
            ):
                yield np.array(batch, object)

        return Dataset(
            self._inputs,
            read,
            TensorShape([batch_size if drop_remainder else None]).concatenate(self.output_shapes),
        )

    def make_one_shot_iterator(self) -> "OneShotIterator":
        return OneShotIterator(self)


@export("data.TFRecordDataset")
class TFRecordDataset(Dataset):
    """The records of each file in turn. `buffer_size` does not change them."""

    def __init__(
        self,
        filenames: TensorLike,
        compression_type: TensorLike = None,
        buffer_size: Any = None,
        num_parallel_reads: Any = None,
    ) -> None:
        if num_parallel_reads not in (None, 1):
            raise NotImplementedError("tensorrill does not support `num_parallel_reads`.")

        def read(paths: Any, kind: bytes) -> Iterator[bytes]:
            for path in np.ravel(np.array(paths, object)):
                yield from tf_record_iterator(os.fsdecode(path), kind.decode())

        inputs = [filenames, "" if compression_type is None else compression_type]
        super().__init__([convert_to_tensor(each, dtypes.string) for each in inputs], read, TensorShape([]))


class OneShotIterator:
    """Goes through a dataset once in each session."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, self._lock = dataset, threading.Lock()
        self._passes: list[Iterator[Any]] = []
        # A table is state of the session, so it can remember which of the passes is that session's.
        self._memory = apply_op(
            "MutableHashTableV2", key_dtype=dtypes.int64, value_dtype=dtypes.int64, name="OneShotIterator"
        )

    def _start(self, number: int, *values: Any) -> Any:
        with self._lock:
            if number < 0:
                self._passes.append(self._dataset._read(*values))
            return np.int64(len(self._passes) - 1 if number < 0 else number)

    def _next(self, number: int) -> Any:
        with self._lock:
            return next(self._passes[number])

    def get_next(self, name: str | None = None) -> Tensor:
        """Each run gives the next element, and after the last raises OutOfRangeError."""
        with name_scope(name, "IteratorGetNext", [self._memory]) as scope:
            key, none = constant(0, dtypes.int64), constant(-1, dtypes.int64)
            remembered = apply_op("LookupTableFindV2", self._memory, key, none)
            number = py_func(self._start, [remembered, *self._dataset._inputs], dtypes.int64)
            with control_dependencies([apply_op("LookupTableInsertV2", self._memory, key, number)]):
                element = identity(py_func(self._next, [number], dtypes.string), scope)
        element.set_shape(self._dataset.output_shapes)
        return element


@export("data.make_one_shot_iterator")
def make_one_shot_iterator(dataset: Dataset) -> OneShotIterator:
    return OneShotIterator(dataset)
