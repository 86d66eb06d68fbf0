"""The one generic call through which Python adds an op to a graph."""

import functools
import reprlib
from collections.abc import Sequence
from typing import Any

from tensorrill import _core
from tensorrill.framework.convert import convert, plain_number_dtype
from tensorrill.framework.dtypes import BY_NUMBER, as_dtype
from tensorrill.framework.graph import Graph, NameScope, graph_of
from tensorrill.framework.tensor import Tensor, TensorHolder


class _Argument:
    __slots__ = (
        "default_dtype",
        "dtype",
        "is_list",
        "is_ref",
        "is_type_list",
        "name",
        "op_type",
        "type_attr",
    )

    def __init__(self, op_type: str, fields: tuple[Any, ...]) -> None:
        self.op_type = op_type
        self.name, self.dtype, self.type_attr, self.is_list, self.is_type_list = fields[:5]
        self.is_ref, self.default_dtype = fields[5:7]

    def convert(self, value: Any, dtype: int, name: str) -> Tensor:
        """A tensor of the wrong dtype is returned as it is, since the core reports those."""
        if isinstance(value, Tensor | TensorHolder):
            return convert(value, None, name, as_ref=self.is_ref)
        try:
            return convert(value, dtype or None, name, self.default_dtype or None, self.is_ref)
        except TypeError as error:
            if not dtype:
                raise
            raise TypeError(
                f"Expected {BY_NUMBER[dtype].name} passed to parameter '{self.name}' of op '{self.op_type}', "
                f"got {reprlib.repr(value)} of type '{type(value).__name__}' instead. Error: {error}"
            ) from None
        except ValueError as error:
            raise ValueError(
                f"Tried to convert '{self.name}' to a tensor and failed. Error: {error}"
            ) from None

    def convert_list(self, values: Any, dtype: int) -> list[Tensor]:
        if not isinstance(values, list | tuple):
            raise TypeError(f"Expected list for '{self.name}' argument to '{self.op_type}' Op, not {values}.")
        if not dtype and not self.is_type_list:
            dtype = next((value.dtype._base_number for value in values if isinstance(value, Tensor)), 0)
        return [
            value if type(value) is Tensor else self.convert(value, dtype, f"{self.name}_{index}")
            for index, value in enumerate(values)
        ]


@functools.cache
def _signature(op_type: str) -> tuple[list[_Argument], bool, bool]:
    """The op's arguments, whether the first is a reference, and whether its outputs are a single tensor."""
    found = _core.signature(op_type)
    if found is None:
        raise ValueError(f"No op named {op_type} in defined operations.")
    inputs, outputs = ([_Argument(op_type, fields) for fields in side] for side in found[:2])
    takes_ref = bool(inputs) and inputs[0].is_ref and not inputs[0].is_list
    return inputs, takes_ref, len(outputs) == 1 and not (outputs[0].is_list or outputs[0].is_type_list)


def group_by_argument(op_type: str, inputs: list[Tensor]) -> list[Any]:
    """Undoes the flattening of a node's inputs. An op's list arguments all have the same length."""
    is_list = [argument.is_list or argument.is_type_list for argument in _signature(op_type)[0]]
    length = (len(inputs) - is_list.count(False)) // max(is_list.count(True), 1)
    if length < 0 or len(inputs) != is_list.count(False) + length * is_list.count(True):
        raise ValueError(f"Op '{op_type}' cannot take {len(inputs)} inputs.")
    remaining = iter(inputs)
    return [[next(remaining) for _ in range(length)] if each else next(remaining) for each in is_list]


def _convert_inputs(
    graph: Graph, op_name: str, arguments: list[_Argument], inputs: Sequence[Any], attrs: dict[str, Any]
) -> list[Any]:
    """Converts from left to right. The first argument that shares a type attribute sets it for the rest."""
    if len(inputs) != len(arguments):
        raise TypeError(f"Op '{op_name}' takes {len(arguments)} inputs, but got {len(inputs)}")
    converted = []
    known: dict[str, int] = {}
    for argument, value in zip(arguments, inputs):  # noqa: B905
        type_attr = argument.type_attr
        if type(value) is Tensor and not argument.is_list:
            if type_attr not in known:
                known[type_attr] = BY_NUMBER[value._dtype_number]._base_number
            converted.append(value)
            continue
        dtype = argument.dtype or known.get(type_attr, 0)
        if not dtype and attrs.get(type_attr) is not None and not argument.is_type_list:
            dtype = as_dtype(attrs[type_attr])._base_number
        if argument.is_list or argument.is_type_list:
            with NameScope(graph, op_name + "/", makes_default=True):
                value = argument.convert_list(value, dtype)
            dtype = value[0].dtype._base_number if value else 0
        elif number := plain_number_dtype(value, dtype or argument.default_dtype):
            value = graph._constant(graph._unique_name(f"{op_name}/{argument.name}"), number, value)
            dtype = number
        else:
            with NameScope(graph, op_name + "/", makes_default=True):
                value = argument.convert(value, dtype, argument.name)
            dtype = value.dtype._base_number
        known[type_attr] = dtype
        converted.append(value)
    return converted


def apply_op(op_type: str, /, *inputs: Any, name: str | None = None, **attrs: Any) -> Any:
    """Adds an op to the graph of its inputs, with one positional value for each of its arguments.

    Returns its Tensor, a list if it has a list output or several outputs, or the Operation if it has none.
    """
    arguments, takes_ref, has_one_output = _signature(op_type)
    graph = graph_of(inputs)
    name = graph._claim_name(name or op_type)
    tensors: Sequence[Any] = inputs
    for value in inputs:
        if type(value) is not Tensor:
            tensors = _convert_inputs(graph, name, arguments, inputs, attrs)
            break
    if takes_ref:
        with graph.colocate_with(tensors[0]):
            op = graph._add(op_type, name, tensors, attrs)
    else:
        op = graph._add(op_type, name, tensors, attrs)
    if has_one_output:
        return op._outputs[0]
    return list(op._outputs) or op
