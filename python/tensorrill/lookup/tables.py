"""Hash tables that are filled once, from tensors or from a text file."""

import os
from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.graph_keys import GraphKeys
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.sparse_tensor import SparseTensor
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.control_ops import no_op
from tensorrill.ops.gather_ops import where
from tensorrill.ops.math_ops import not_equal


class _Initializer:
    key_dtype: dtypes.DType
    value_dtype: dtypes.DType

    def initialize(self, table: "StaticHashTable") -> Operation:
        """The op that fills the table, which `tf.tables_initializer` runs."""
        if (table.key_dtype, table.value_dtype) != (self.key_dtype, self.value_dtype):
            raise TypeError(f"Invalid dtypes: the table maps {table.key_dtype} to {table.value_dtype}.")
        op = self._fill(table.resource_handle)
        op.graph.add_to_collection(GraphKeys.TABLE_INITIALIZERS, op)
        return op

    def _fill(self, handle: Tensor) -> Operation:
        raise NotImplementedError


@export("lookup.KeyValueTensorInitializer")
class KeyValueTensorInitializer(_Initializer):
    def __init__(
        self,
        keys: TensorLike,
        values: TensorLike,
        key_dtype: Any = None,
        value_dtype: Any = None,
        name: str | None = None,
    ) -> None:
        self._keys = convert_to_tensor(keys, key_dtype, "keys")
        self._values = convert_to_tensor(values, value_dtype, "values")
        self._name = name or "key_value_init"
        self.key_dtype, self.value_dtype = self._keys.dtype.base_dtype, self._values.dtype.base_dtype

    def _fill(self, handle: Tensor) -> Operation:
        with name_scope(self._name, values=[handle]):
            return apply_op("LookupTableImportV2", handle, self._keys, self._values)


@export("lookup.TextFileIndex")
class TextFileIndex:
    WHOLE_LINE = -2
    LINE_NUMBER = -1


@export("lookup.TextFileInitializer")
class TextFileInitializer(_Initializer):
    """Takes a pair from each line. An index is a column's number, or one of `TextFileIndex`."""

    def __init__(
        self,
        filename: Any,
        key_dtype: Any,
        key_index: int,
        value_dtype: Any,
        value_index: int,
        vocab_size: int | None = None,
        delimiter: str = "\t",
        name: str | None = None,
    ) -> None:
        if not isinstance(filename, Tensor) and not filename:
            raise ValueError(f"Filename required for {name}.")
        if vocab_size is not None and vocab_size <= 0:
            raise ValueError(f"Invalid vocab_size {vocab_size}.")
        self.key_dtype, self.value_dtype = dtypes.as_dtype(key_dtype), dtypes.as_dtype(value_dtype)
        for side, index, dtype in (
            ("key", key_index, self.key_dtype),
            ("value", value_index, self.value_dtype),
        ):
            if index < TextFileIndex.WHOLE_LINE:
                raise ValueError(f"Invalid {side} index {index}.")
            if index == TextFileIndex.LINE_NUMBER and dtype != dtypes.int64:
                raise ValueError(
                    f"Signature mismatch. A line's number is an int64, but the {side}s are {dtype.name}."
                )
        self._filename = filename if isinstance(filename, Tensor) else os.fsencode(filename)
        self._name = name
        self._attrs: dict[str, Any] = {
            "key_index": key_index,
            "value_index": value_index,
            "vocab_size": vocab_size,
            "delimiter": delimiter,
        }

    def _fill(self, handle: Tensor) -> Operation:
        path = convert_to_tensor(self._filename, dtypes.string, "asset_path")
        if path is not self._filename:
            path.graph.add_to_collection(GraphKeys.ASSET_FILEPATHS, path)
        with name_scope(self._name, "text_file_init", [handle]):
            return apply_op("InitializeTableFromTextFileV2", handle, path, **self._attrs)


class _Table:
    name: str
    key_dtype: dtypes.DType
    initializer: Operation

    @property
    def init(self) -> Operation:
        return self.initializer

    def lookup(self, keys: Any, name: str | None = None) -> Any:
        """The value of each key, in a tensor or SparseTensor of the same shape."""
        is_sparse = isinstance(keys, SparseTensor)
        dense = convert_to_tensor(keys.values if is_sparse else keys, preferred_dtype=self.key_dtype)
        if dense.dtype.base_dtype != self.key_dtype:
            raise TypeError(f"Signature mismatch. Keys must be dtype {self.key_dtype}, got {dense.dtype}.")
        with name_scope(name, f"{self.name}_Lookup", [dense]):
            values = self._find(dense)
        return SparseTensor(keys.indices, values, keys.dense_shape) if is_sparse else values

    def _find(self, keys: Tensor) -> Tensor:
        raise NotImplementedError


@export("lookup.StaticHashTable")
class StaticHashTable(_Table):
    """Gives `default_value` for a key that it lacks."""

    def __init__(self, initializer: Any, default_value: TensorLike, name: str | None = None) -> None:
        self.key_dtype, self.value_dtype = initializer.key_dtype, initializer.value_dtype
        self.default_value = convert_to_tensor(default_value, self.value_dtype)
        self.default_value.shape.assert_is_compatible_with([])
        self.resource_handle = apply_op(
            "HashTableV2", key_dtype=self.key_dtype, value_dtype=self.value_dtype, name=name or "hash_table"
        )
        self.name = self.resource_handle.op.name.rpartition("/")[2]
        self.initializer = initializer.initialize(self)

    def _find(self, keys: Tensor) -> Tensor:
        return apply_op("LookupTableFindV2", self.resource_handle, keys, self.default_value)

    def size(self, name: str | None = None) -> Tensor:
        with name_scope(name, f"{self.name}_Size", [self.resource_handle]):
            return apply_op("LookupTableSizeV2", self.resource_handle)

    def export(self, name: str | None = None) -> tuple[Tensor, Tensor]:
        """All keys and their values, in no particular order."""
        with name_scope(name, f"{self.name}_Export", [self.resource_handle]):
            keys, values = apply_op(
                "LookupTableExportV2", self.resource_handle, Tkeys=self.key_dtype, Tvalues=self.value_dtype
            )
        return keys, values


@export("lookup.StaticVocabularyTable")
class StaticVocabularyTable(_Table):
    """Gives ids. A key outside the vocabulary is hashed to one of `num_oov_buckets` further ones."""

    value_dtype = dtypes.int64

    def __init__(
        self, initializer: Any, num_oov_buckets: int, lookup_key_dtype: Any = None, name: str | None = None
    ) -> None:
        if num_oov_buckets <= 0:
            raise ValueError("oov_buckets must be > 0.")
        self.key_dtype = dtypes.as_dtype(lookup_key_dtype or getattr(initializer, "key_dtype", dtypes.string))
        if initializer is not None and (
            initializer.key_dtype.is_integer != self.key_dtype.is_integer
            or initializer.value_dtype != dtypes.int64
        ):
            raise TypeError(
                f"Invalid dtypes: the initializer must map keys like {self.key_dtype.name} to int64."
            )
        self._buckets = num_oov_buckets
        self._known = initializer and StaticHashTable(initializer, -1)
        self.name = (name or "").rstrip("/").rpartition("/")[2] or getattr(self._known, "name", "hash_bucket")
        self.resource_handle = self._known and self._known.resource_handle
        self.initializer = self._known.initializer if self._known else no_op("init")

    def _find(self, keys: Tensor) -> Tensor:
        text = apply_op("AsString", keys) if keys.dtype.is_integer else keys
        buckets = apply_op("StringToHashBucketFast", text, num_buckets=self._buckets, name="hash_bucket")
        if not self._known:
            return buckets
        ids = self._known.lookup(cast(keys, self._known.key_dtype))
        return where(not_equal(ids, -1), ids, buckets + self._known.size())

    def size(self, name: str | None = None) -> Tensor:
        with name_scope(name, f"{self.name}_Size"):
            return (self._known.size() if self._known else convert_to_tensor(0, dtypes.int64)) + self._buckets
