"""Loops over the first axis of tensors."""

from collections.abc import Callable
from typing import Any

from tensorrill.control.loops import while_loop
from tensorrill.control.tensor_array import TensorArray
from tensorrill.framework import nest
from tensorrill.framework.convert import constant, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.sparse_tensor import SparseTensor
from tensorrill.framework.tensor import Tensor
from tensorrill.framework.tensor_shape import TensorShape
from tensorrill.ops.array_ops import shape


class _Rows:
    """A nest of tensors, taken apart along their first axis."""

    def __init__(self, elems: Any) -> None:
        if isinstance(elems, SparseTensor):
            raise TypeError("To loop over a SparseTensor, pass its `values`.")
        self._structure = elems
        tensors = [convert_to_tensor(each, name="elem") for each in nest.flatten(elems)]
        if not tensors or any(tensor.shape.rank == 0 for tensor in tensors):
            raise ValueError("elems must be a 1+ dimensional Tensor, not a scalar")
        self.dtypes = nest.pack_sequence_as(elems, [tensor.dtype.base_dtype for tensor in tensors])
        self.static_count = TensorShape([None])
        for tensor in tensors:
            self.static_count = self.static_count.merge_with(tensor.shape[:1])
        self.count = self.static_count.as_list()[0] or shape(tensors[0])[0]
        arrays = [TensorArray(tensor.dtype, self.count) for tensor in tensors]
        self._arrays = [array.unstack(tensor) for array, tensor in zip(arrays, tensors, strict=True)]

    def read(self, index: Any) -> Any:
        return nest.pack_sequence_as(self._structure, [array.read(index) for array in self._arrays])

    def stack(self, arrays: list[TensorArray], structure: Any) -> Any:
        results = [array.stack() for array in arrays]
        for result in results:
            result.set_shape(self.static_count.concatenate(result.shape[1:]))
        return nest.pack_sequence_as(structure, results)


def _scope(name: str | None, default_name: str, fn: Any, elems: Any) -> name_scope:
    if not callable(fn):
        raise TypeError("fn must be callable.")
    return name_scope(name, default_name, nest.flatten(elems))


def _write(arrays: list[TensorArray], index: Any, values: Any) -> list[TensorArray]:
    return [array.write(index, value) for array, value in zip(arrays, nest.flatten(values), strict=True)]


@export("map_fn")
def map_fn(
    fn: Callable[[Any], Any],
    elems: Any,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    name: str | None = None,
) -> Any:
    """Stacks `fn(row)` for each row of `elems`. `dtype` is needed if the results are of another kind."""
    with _scope(name, "map", fn, elems):
        rows = _Rows(elems)
        dtype = dtype or rows.dtypes
        arrays = [TensorArray(each, rows.count, infer_shape=infer_shape) for each in nest.flatten(dtype)]

        def step(i: Tensor, arrays: list[TensorArray]) -> Any:
            results = fn(rows.read(i))
            nest.assert_same_structure(dtype, results)
            return i + 1, _write(arrays, i, results)

        options: dict[str, Any] = {"parallel_iterations": parallel_iterations or 10, "back_prop": back_prop}
        return rows.stack(while_loop(lambda i, _: i < rows.count, step, [0, arrays], **options)[1], dtype)


def _accumulate(
    fn: Callable[[Any, Any], Any], elems: Any, initializer: Any, reverse: bool, keep: Any, **options: Any
) -> Any:
    """The last accumulator or, if `keep` has TensorArray options, all of them stacked."""
    rows = _Rows(elems)

    def position(step: Any) -> Any:
        return rows.count - 1 - step if reverse else step

    first = rows.read(position(0)) if initializer is None else initializer
    first = nest.map_structure(lambda x: x if isinstance(x, TensorArray) else convert_to_tensor(x), first)
    arrays = []
    if keep is not None:
        for x in nest.flatten(first):
            element_shape = x.shape if keep["infer_shape"] else None
            arrays.append(TensorArray(x.dtype, rows.count, element_shape=element_shape, **keep))
        if initializer is None:
            arrays = _write(arrays, position(0), first)

    def step(done: Tensor, so_far: Any, arrays: list[TensorArray]) -> Any:
        index = position(done)
        following = fn(so_far, rows.read(index))
        nest.assert_same_structure(first, following)
        return done + 1, following, _write(arrays, index, following) if arrays else []

    start = constant(1 if initializer is None else 0)
    _, last, arrays = while_loop(lambda done, *_: done < rows.count, step, [start, first, arrays], **options)
    return last if keep is None else rows.stack(arrays, first)


@export("scan")
def scan(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    infer_shape: bool = True,
    reverse: bool = False,
    name: str | None = None,
) -> Any:
    """Stacks each `accumulator = fn(accumulator, row)`. By default the first row is the first one."""
    options = {"parallel_iterations": parallel_iterations, "back_prop": back_prop}
    with _scope(name, "scan", fn, elems):
        return _accumulate(fn, elems, initializer, reverse, {"infer_shape": infer_shape}, **options)


@export("foldl")
def foldl(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """The last result of `scan`."""
    options = {"parallel_iterations": parallel_iterations, "back_prop": back_prop}
    with _scope(name, "foldl", fn, elems):
        return _accumulate(fn, elems, initializer, False, None, **options)


@export("foldr")
def foldr(
    fn: Callable[[Any, Any], Any],
    elems: Any,
    initializer: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
) -> Any:
    """Like `foldl`, from the last row to the first."""
    options = {"parallel_iterations": parallel_iterations, "back_prop": back_prop}
    with _scope(name, "foldr", fn, elems):
        return _accumulate(fn, elems, initializer, True, None, **options)
