"""MetaGraphs: a graph with its collections and its saver."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tensorrill import __version__, _core
from tensorrill.compat.behavior import TENSORFLOW_VERSION
from tensorrill.framework.dtypes import float32
from tensorrill.framework.exports import export
from tensorrill.framework.graph import Graph, get_default_graph
from tensorrill.framework.graph_keys import GraphKeys
from tensorrill.framework.messages import message_class
from tensorrill.framework.op_def import op_def
from tensorrill.framework.scopes import strip_scope
from tensorrill.io.files import local_path
from tensorrill.io.graph_def import import_graph_def
from tensorrill.io.message_files import read_message, write_message
from tensorrill.train.collection_defs import export_collections, import_collections

# What an exported scope reads from outside it is renamed so, and listed in this collection.
_UNBOUND_PREFIX, _UNBOUND_KEY = "$unbound_inputs_", "unbound_inputs"


def _keep_nodes(graph_def: Any, keeps: Callable[[str], bool]) -> None:
    kept = [node for node in graph_def.node if keeps(node.name)]
    del graph_def.node[:]
    graph_def.node.extend(kept)


def _cut_out_scope(meta_graph: Any, scope: str) -> None:
    prefix, unbound = scope.rstrip("/") + "/", dict[str, str]()

    def rename(text: str) -> str:
        mark, name = "^" * text.startswith("^"), text.removeprefix("^")
        if name.startswith(prefix):
            return mark + name.removeprefix(prefix)
        return unbound.setdefault(text, mark + _UNBOUND_PREFIX + name)

    _keep_nodes(meta_graph.graph_def, lambda name: name.startswith(prefix))
    for node in meta_graph.graph_def.node:
        node.name, node.input[:] = rename(node.name), list(map(rename, node.input))
        if "_class" in node.attr:
            groups, own = node.attr["_class"].list.s, f"loc:@{prefix}".encode()
            groups[:] = [b"loc:@" + group.removeprefix(own) for group in groups if group.startswith(own)]
        if "frame_name" in node.attr:
            node.attr["frame_name"].s = node.attr["frame_name"].s.removeprefix(prefix.encode())
    if unbound:
        meta_graph.collection_def[_UNBOUND_KEY].bytes_list.value.extend(
            name.encode() for name in unbound.values()
        )


def _drop_other_savers(meta_graph: Any, graph: Graph) -> None:
    def scope_of(saver_def: Any) -> str:
        return saver_def.restore_op_name.rpartition("/")[0] + "/"

    scopes = {
        scope_of(saver.saver_def) for saver in graph.get_collection(GraphKeys.SAVERS) if saver.saver_def
    }
    others = tuple(scopes - {scope_of(meta_graph.saver_def)})
    _keep_nodes(meta_graph.graph_def, lambda name: not name.startswith(others))
    meta_graph.collection_def[GraphKeys.SAVERS].bytes_list.value.append(
        meta_graph.saver_def.SerializeToString()
    )


def _describe_ops(meta_graph: Any, strip_default_attrs: bool) -> None:
    graph_def, info = meta_graph.graph_def, meta_graph.meta_info_def
    used = sorted({node.op for node in graph_def.node}.intersection(_core.op_types()))
    declared = {op_type: op_def(op_type) for op_type in used}
    if not info.stripped_op_list.op:
        info.stripped_op_list.op.extend(declared.values())
    info.stripped_default_attrs = strip_default_attrs
    for node in graph_def.node if strip_default_attrs else ():
        for attr in declared[node.op].attr if node.op in declared else ():
            if attr.HasField("default_value") and node.attr.get(attr.name) == attr.default_value:
                del node.attr[attr.name]


def _clear_devices(graph_def: Any) -> None:
    for node in graph_def.node:
        node.ClearField("device")


def _copy_into(field: Any, message: Any, name: str) -> None:
    kind = field.DESCRIPTOR.name
    if getattr(getattr(message, "DESCRIPTOR", None), "name", None) != kind:
        raise TypeError(f"{name} must be of type {kind}, not {type(message)}")
    field.MergeFromString(message.SerializeToString())


@export("train.export_meta_graph")
def export_meta_graph(
    filename: Any = None,
    meta_info_def: Any = None,
    graph_def: Any = None,
    saver_def: Any = None,
    collection_list: Sequence[str] | None = None,
    as_text: bool = False,
    graph: Graph | None = None,
    export_scope: str | None = None,
    clear_devices: bool = False,
    clear_extraneous_savers: bool = False,
    strip_default_attrs: bool = False,
    save_debug_info: bool = False,
) -> Any:
    """The MetaGraphDef of a graph, or of the part under `export_scope`. Writes it too, if given a file."""
    if save_debug_info:
        raise NotImplementedError("tensorrill does not support `save_debug_info`.")
    graph = graph or get_default_graph()
    meta_graph = message_class("MetaGraphDef")()
    if graph_def is None:
        meta_graph.graph_def.MergeFromString(graph._export(True))
    given = {"graph_def": graph_def, "meta_info_def": meta_info_def, "saver_def": saver_def}
    for name, message in given.items():
        if message is not None:
            _copy_into(getattr(meta_graph, name), message, name)
    meta_graph.meta_info_def.tensorflow_version = TENSORFLOW_VERSION
    meta_graph.meta_info_def.tensorflow_git_version = f"tensorrill-{__version__}"
    if clear_extraneous_savers and saver_def is not None:
        _drop_other_savers(meta_graph, graph)
    if export_scope:
        _cut_out_scope(meta_graph, export_scope)
        for field, value in meta_graph.saver_def.ListFields():
            if isinstance(value, str):
                setattr(meta_graph.saver_def, field.name, strip_scope(value, export_scope))
    if clear_devices:
        _clear_devices(meta_graph.graph_def)
    _describe_ops(meta_graph, strip_default_attrs)
    export_collections(graph, meta_graph, collection_list, export_scope)
    if filename:
        write_message(local_path(filename), meta_graph, as_text)
    return meta_graph


def read_meta_graph_file(filename: Any) -> Any:
    path = local_path(filename)
    if not os.path.exists(path):
        raise OSError(f"File {path} does not exist.")
    meta_graph = read_message(path, "MetaGraphDef")
    if not meta_graph.HasField("graph_def"):
        raise OSError(f"Cannot parse file {path} as a MetaGraphDef: it holds no graph.")
    return meta_graph


def _bind(graph_def: Any, unbound: list[str], input_map: dict[str, Any]) -> None:
    """Adds placeholders for the inputs from outside an exported scope, for `input_map` to replace."""
    if missing := [name for name in unbound if name not in input_map]:
        raise ValueError(
            f"Graph contains unbound inputs: {','.join(missing)}. Must provide these through input_map."
        )
    names = {}
    for number, name in enumerate(unbound):
        node = graph_def.node.add(name=f"{_UNBOUND_KEY}/{number}", op="Placeholder")
        node.attr["dtype"].type = float32.as_datatype_enum
        names[name] = "^" * name.startswith("^") + node.name
        input_map[names[name]] = input_map.pop(name)
    for node in graph_def.node:
        node.input[:] = [names.get(name, name) for name in node.input]


def import_scoped_meta_graph(
    meta_graph: Any,
    clear_devices: bool = False,
    import_scope: str | None = None,
    input_map: Mapping[str, Any] | None = None,
) -> None:
    """Adds its nodes and collections to the default graph."""
    graph, graph_def, input_map = get_default_graph(), meta_graph.graph_def, dict(input_map or {})
    collections = dict(meta_graph.collection_def)
    unbound = collections.pop(_UNBOUND_KEY, None)
    if unbound is not None or (clear_devices and any(node.device for node in graph_def.node)):
        graph_def = type(graph_def).FromString(graph_def.SerializeToString())
        if clear_devices:
            _clear_devices(graph_def)
        if unbound is not None:
            _bind(graph_def, [name.decode() for name in unbound.bytes_list.value], input_map)
    scope = graph.unique_name(import_scope or "", mark_as_used=False)
    import_graph_def(graph_def, input_map, name=import_scope or scope)
    import_collections(graph, collections, scope)
