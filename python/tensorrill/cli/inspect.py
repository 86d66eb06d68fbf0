"""`tensorrill inspect`."""

import json
import math
from collections import Counter
from typing import Any

from google.protobuf.message import DecodeError

from tensorrill.cli.interface import Interface, interface_of, needed_nodes, signatures_of
from tensorrill.cli.model import Model, open_model
from tensorrill.cli.tables import print_table, printable, shape_text
from tensorrill.framework import errors
from tensorrill.framework.dtypes import BY_NUMBER
from tensorrill.framework.graph import Graph
from tensorrill.framework.messages import message_class
from tensorrill.graph_util.subgraphs import reachable
from tensorrill.io.graph_def import lacking_ops
from tensorrill.io.records import tf_record_iterator
from tensorrill.train.checkpoint_reader import CheckpointReader

Report = dict[str, Any]


def _entry(name: str, dtype: int, shape: Any) -> Report:
    """`shape` is a TensorShapeProto."""
    sizes = None if shape.unknown_rank else [None if dim.size < 0 else dim.size for dim in shape.dim]
    return {
        "name": name,
        "dtype": BY_NUMBER[dtype].base_dtype.name if dtype in BY_NUMBER else None,
        "shape": sizes,
    }


def _tensors(graph: Graph, names: dict[str, str]) -> list[Report]:
    def describe(name: str) -> Report:
        try:
            tensor = graph.get_tensor_by_name(name)
            return _entry(name, tensor.dtype.as_datatype_enum, tensor.shape.as_proto())
        except (KeyError, ValueError):  # Of an op that we lack.
            return {"name": name, "dtype": None, "shape": None}

    return [{"key": key, **describe(name)} for key, name in names.items()]


def _signature(signature: Any) -> Report:
    sides = {
        side: [
            {"key": key, **_entry(info.name, info.dtype, info.tensor_shape)}
            for key, info in sorted(getattr(signature, side).items())
        ]
        for side in ("inputs", "outputs")
    }
    return {"method": signature.method_name, **sides}


def _called(node: Any) -> list[str]:
    return [
        node.op,
        *(function.name for attr in node.attr.values() for function in (attr.func, *attr.list.func)),
    ]


def _missing_ops(graph_def: Any, interface: Interface) -> list[Report]:
    bodies = {function.signature.name: function.node_def for function in graph_def.library.function}
    nodes = [*graph_def.node, *(node for body in bodies.values() for node in body)]
    if not (lacking := lacking_ops(graph_def, nodes)):
        return []
    kept = needed_nodes(graph_def, list(interface.outputs.values()), list(interface.inputs.values()))
    calls = {name: [each for node in body for each in _called(node)] for name, body in bodies.items()}
    needed = reachable(
        calls, [each for node in graph_def.node if node.name in kept for each in _called(node)]
    )
    counts = Counter(node.op for node in nodes)
    return [{"op": op, "nodes": counts[op], "needed_by_outputs": op in needed} for op in sorted(lacking)]


def _graph_report(model: Model) -> Report:
    graph_def, interface, graph = model.graph_def, interface_of(model), Graph()
    graph._import(graph_def.SerializeToString(), "", {}, [])
    variables = [node for node in graph_def.node if node.op in ("Variable", "VariableV2", "VarHandleOp")]
    return {
        "nodes": len(graph_def.node),
        "functions": len(graph_def.library.function),
        "tags": list(model.meta_graph.meta_info_def.tags),
        "tag_sets": model.tag_sets,
        "inputs": _tensors(graph, interface.inputs),
        "outputs": _tensors(graph, interface.outputs),
        "signatures": {key: _signature(each) for key, each in signatures_of(model).items()},
        "variables": [
            _entry(node.name, node.attr["dtype"].type, node.attr["shape"].shape) for node in variables
        ],
        "ops": dict(Counter(node.op for node in graph_def.node).most_common()),
        "missing_ops": _missing_ops(graph_def, interface),
    }


def _checkpoint_report(prefix: str) -> Report:
    reader = CheckpointReader(prefix)
    dtypes, shapes = reader.get_variable_to_dtype_map(), sorted(reader.get_variable_to_shape_map().items())
    return {
        "checkpoint": prefix,
        "variables": [{"name": name, "dtype": dtypes[name].name, "shape": shape} for name, shape in shapes],
    }


def _contents(record: bytes, is_event: bool) -> list[tuple[str, str | None]]:
    """The names and kinds of an Event's summaries, or of an Example's features."""
    try:
        if is_event:
            return [
                (value.tag, value.WhichOneof("value"))
                for value in message_class("Event").FromString(record).summary.value
            ]
        example = message_class("SequenceExample").FromString(record)
    except DecodeError:
        return []
    features = [(key, each.WhichOneof("kind")) for key, each in example.context.feature.items()]
    return features + [(key, "feature_list") for key in example.feature_lists.feature_list]


def _records_report(model: Model) -> Report:
    report: Report = {"records": 0, "compression": model.compression or None, "damage": None}
    counts: Counter[tuple[str, str | None]] = Counter()
    try:
        for record in tf_record_iterator(model.path, model.compression):
            report["records"] += 1
            counts.update(_contents(record, model.format == "events"))
    except errors.DataLossError as error:
        report["damage"] = error.message
    entries = [
        {"name": name, "kind": kind, "count": count}
        for (name, kind), count in sorted(counts.items(), key=str)
    ]
    return {**report, "summaries" if model.format == "events" else "features": entries}


def _rows(entries: list[Report]) -> list[list[str]]:
    def label(entry: Report) -> str:
        name, key = entry["name"], entry.get("key")
        return name if key is None or name == f"{key}:0" else f"{key} ({name or 'sparse'})"

    return [[label(entry), entry["dtype"] or "?", shape_text(entry["shape"])] for entry in entries]


def _print(report: Report) -> None:
    counts = [f"{report[key]} {key}" for key in ("nodes", "functions", "records") if report.get(key)]
    print(printable(f"{report['path']}: {', '.join([report['format'], *counts])}"))
    print_table(
        "Tags",
        [[",".join(tags), "(shown)" * (tags == report["tags"])] for tags in report.get("tag_sets", ())],
    )
    for key, signature in report.get("signatures", {}).items():
        print_table(
            f"Signature {key}",
            [[side[:-1], *row] for side in ("inputs", "outputs") for row in _rows(signature[side])],
        )
    if not report.get("signatures"):
        print_table("Inputs", _rows(report.get("inputs", [])))
        print_table("Likely outputs", _rows(report.get("outputs", [])))
    variables = report.get("variables", [])
    values = sum(math.prod(size or 0 for size in each["shape"] or ()) for each in variables)
    print_table(
        f"Variables ({values:,} values)",
        _rows(variables),
    )
    for key in ("features", "summaries"):
        print_table(key.title(), [list(entry.values()) for entry in report.get(key, ())])
    print_table("Ops", report.get("ops", {}).items())
    print_table(
        "Ops that tensorrill lacks",
        [
            [
                each["op"],
                each["nodes"],
                "the outputs need it" if each["needed_by_outputs"] else "the outputs do not need it",
            ]
            for each in report.get("missing_ops", ())
        ],
    )
    if report.get("damage"):
        print_table("Damage", [[report["damage"]]])


def inspect(options: Any) -> int:
    """Lists what a file holds, and any op that tensorrill lacks. Exits with 3 if the outputs need one."""
    model = open_model(options)
    report: Report = {"path": model.path, "format": model.format}
    if model.meta_graph is not None:
        report |= _graph_report(model)
    if model.checkpoint is not None:
        report |= _checkpoint_report(model.checkpoint)
    if model.format in ("TFRecord", "events"):
        report |= _records_report(model)
    if options.json:
        print(json.dumps(report, indent=1))
    else:
        _print(report)
    if report.get("damage"):
        return 1
    return 3 if any(each["needed_by_outputs"] for each in report.get("missing_ops", ())) else 0
