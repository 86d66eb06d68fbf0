"""Freezing: a graph with its variables' values as constants."""

from collections.abc import Collection, Sequence
from typing import Any

from tensorrill.framework.exports import export
from tensorrill.framework.messages import message_class
from tensorrill.framework.tensor_proto import make_tensor_proto
from tensorrill.graph_util.subgraphs import extract_sub_graph, node_name

_VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
# These hand a variable on, into a branch or a loop.
_CARRIERS = ("Identity", "Switch", "Enter", "RefIdentity", "RefSwitch", "RefEnter")


def _constant(name: str, value: Any, dtype: int | None = None) -> Any:
    node = message_class("NodeDef")(name=name, op="Const")
    node.attr["value"].tensor.CopyFrom(make_tensor_proto(value, dtype))
    node.attr["dtype"].type = node.attr["value"].tensor.dtype
    return node


def _readable(sess: Any, variable: Any) -> str:
    """The name of a tensor that gives the variable's value."""
    if variable.op != "VarHandleOp":
        return f"{variable.name}:0"
    reads = [
        op
        for op in sess.graph.get_tensor_by_name(f"{variable.name}:0").consumers()
        if op.type == "ReadVariableOp"
    ]
    if not (plain := [op for op in reads if not op.control_inputs and op._context is None]):
        raise ValueError(f"Cannot freeze variable {variable.name}: the graph has no plain read of it")
    return plain[0].outputs[0].name


def _retype(node: Any, op: str, **types: int) -> None:
    node.op = op
    for name in ("dtype", "validate_indices", "_output_shapes", "_class"):
        node.attr.pop(name, None)
    for name, dtype in types.items():
        node.attr[name].type = dtype


def _read_constant(node: Any, dtype: int) -> list[Any]:
    """Changes a node whose first input was a variable. Returns the nodes that it then needs too."""
    if node.op in _CARRIERS:
        _retype(node, node.op.removeprefix("Ref"), T=dtype)
    elif node.op == "ReadVariableOp":
        _retype(node, "Identity", T=dtype)
    elif node.op == "ResourceGather":
        axis = _constant(f"{node.name}/axis", node.attr["batch_dims"].i)
        _retype(node, "GatherV2", Tparams=dtype, Taxis=axis.attr["dtype"].type)
        node.input.insert(2, axis.name)
        axis.input.append("^" + node_name(node.input[0]))  # So that it is in the same loop.
        return [axis]
    return []


@export("graph_util.convert_variables_to_constants")
def convert_variables_to_constants(
    sess: Any,
    input_graph_def: Any,
    output_node_names: Sequence[str],
    variable_names_whitelist: Collection[str] | None = None,
    variable_names_blacklist: Collection[str] | None = None,
) -> Any:
    """The part of a GraphDef that the outputs need, with each variable's value in `sess` in its place."""
    graph_def = extract_sub_graph(input_graph_def, output_node_names)
    variables = [
        node
        for node in graph_def.node
        if node.op in _VARIABLES
        and (variable_names_whitelist is None or node.name in variable_names_whitelist)
        and node.name not in (variable_names_blacklist or ())
    ]
    values = sess.run({node.name: _readable(sess, node) for node in variables})
    readers: dict[str, list[Any]] = {}
    for node in graph_def.node:
        if node.input and not node.input[0].startswith("^"):
            readers.setdefault(node_name(node.input[0]), []).append(node)

    added = []
    for variable in variables:
        dtype, is_resource = variable.attr["dtype"].type, variable.op == "VarHandleOp"
        variable.CopyFrom(_constant(variable.name, values.pop(variable.name), dtype))
        pending = list(readers.pop(variable.name, ()))
        while pending:
            node = pending.pop()
            if is_resource or node.op.startswith("Ref"):
                pending += readers.pop(node.name, ()) if node.op in _CARRIERS else ()
                added += _read_constant(node, dtype)
    graph_def.node.extend(added)
    return graph_def
