"""GraphDef messages into a graph, and into files."""

import functools
import os
from collections.abc import Iterable, Mapping
from typing import Any

from tensorrill import _core
from tensorrill.compat.text import as_text
from tensorrill.control.imported import recover_loops
from tensorrill.framework import errors
from tensorrill.framework.convert import convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.graph import Graph, get_default_graph
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.io.files import read_bytes
from tensorrill.io.message_files import write_message


def _is_text(value: Any) -> bool:
    return isinstance(value, str | bytes)


@functools.cache
def _tensorflow_ops() -> frozenset[str]:
    """The ops of TensorFlow 1.15, its contrib and TensorFlow 2.22."""
    return frozenset(
        read_bytes(os.path.join(os.path.dirname(__file__), "tensorflow_ops.txt")).decode().split()
    )


def lacking_ops(graph_def: Any, nodes: Iterable[Any]) -> set[str]:
    """Those ops of `nodes` that are neither ours nor functions of `graph_def`."""
    lacking = {node.op for node in nodes}.difference(_core.op_types())
    return lacking.difference(function.signature.name for function in graph_def.library.function)


def _refuse_unheard_of_ops(graph_def: Any) -> None:
    """An op of TensorFlow's that we lack fails only if a run needs it. Any other fails now."""
    for op_type in sorted(lacking_ops(graph_def, graph_def.node)):
        if op_type and op_type not in _tensorflow_ops():
            name = next(node.name for node in graph_def.node if node.op == op_type)
            raise errors.NotFoundError(
                None, None, f"Op type not registered '{op_type}', which node '{name}' has"
            )


def _mapped_tensors(graph: Graph, input_map: Mapping[Any, Any], prefix: str) -> dict[str, Tensor]:
    if not all(isinstance(value, Tensor) for value in input_map.values()):
        if not prefix:
            raise ValueError(
                "tf.import_graph_def() requires a non-empty `name` if `input_map` contains non-Tensor values."
            )
        with name_scope("_inputs"):
            input_map = {key: convert_to_tensor(value) for key, value in input_map.items()}
    return {as_text(key): graph.as_graph_element(value) for key, value in input_map.items()}


def _apply_scopes(graph: Graph, ops: list[Operation]) -> None:
    scopes = graph._scopes
    in_loops = recover_loops(ops, scopes.context)
    for op in ops if scopes.affects_ops else ():
        if op in in_loops:
            scopes.place(op)  # Edges from outside reach it through its loop's Enter nodes.
        else:
            own = op._context
            scopes.apply_to(op)
            op._context = own or op._context


@export("import_graph_def", "graph_util.import_graph_def")
def import_graph_def(
    graph_def: Any,
    input_map: Mapping[Any, Any] | None = None,
    return_elements: Any = None,
    name: str | None = None,
    op_dict: Any = None,
    producer_op_list: Any = None,
) -> list[Any] | None:
    """Adds the nodes of a GraphDef to the default graph, under the name scope `name` or "import".

    `input_map` replaces tensors of the GraphDef, by name, with tensors of the graph. Returns the tensors and
    operations that `return_elements` names. `op_dict` and `producer_op_list` are not needed.
    """
    if getattr(getattr(graph_def, "DESCRIPTOR", None), "full_name", "") != "tensorflow.GraphDef":
        raise TypeError("graph_def must be a GraphDef proto.")
    input_map = {} if input_map is None else input_map
    if not (isinstance(input_map, Mapping) and all(map(_is_text, input_map))):
        raise TypeError("input_map must be a dictionary mapping strings to Tensor objects.")
    wanted = [] if return_elements is None else list(return_elements)
    if _is_text(return_elements) or not all(map(_is_text, wanted)):
        raise TypeError("return_elements must be a list of strings.")

    _refuse_unheard_of_ops(graph_def)
    graph = get_default_graph()
    graph._check_not_finalized()
    with name_scope(name, "import") as prefix:
        tensors = _mapped_tensors(graph, input_map, prefix)
    first = len(graph._operations)
    found = graph._import(graph_def.SerializeToString(), prefix, tensors, [as_text(each) for each in wanted])
    _apply_scopes(graph, graph._operations[first:])
    return None if return_elements is None else found


@export("io.write_graph", "train.write_graph")
def write_graph(graph_or_graph_def: Any, logdir: Any, name: str, as_text: bool = True) -> str:
    """Writes a GraphDef to `logdir/name`, and returns that path."""
    is_graph = isinstance(graph_or_graph_def, Graph)
    graph_def = graph_or_graph_def.as_graph_def() if is_graph else graph_or_graph_def
    path = os.path.join(logdir, name)
    write_message(path, graph_def, as_text)
    return path
