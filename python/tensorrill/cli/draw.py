"""`tensorrill draw`."""

import sys
from collections import Counter
from typing import Any

from tensorrill.cli.interface import interface_of, needed_nodes
from tensorrill.cli.model import open_model
from tensorrill.cli.picture import Arrow, Box, as_dot, as_svg
from tensorrill.framework.device_spec import DeviceSpec
from tensorrill.graph_util.subgraphs import colocation_leaders, node_name
from tensorrill.io.files import write_atomically

_COMFORTABLE_BOXES = 250
_MOST_BOXES = 3000  # In an SVG. Graphviz lays out a .dot file, so that has no limit.
_DEEPEST = 12

_Group = tuple[str, str, bool]  # A scope or a node's name, a device, and whether the run needs it.


def _devices(nodes: Any) -> dict[str, str]:
    """What each node asks for, or else the node that it is colocated with."""
    asked = {node.name: DeviceSpec.from_string(node.device).to_string() for node in nodes}
    return {
        node.name: next(filter(None, map(asked.get, [node.name, *colocation_leaders(node)])), "")
        for node in nodes
    }


def _groups(devices: dict[str, str], needed: set[str], depth: int) -> dict[str, _Group]:
    return {
        name: ("/".join(name.split("/")[:depth]), device, name in needed) for name, device in devices.items()
    }


def _fitting_depth(devices: dict[str, str], needed: set[str]) -> int:
    """The deepest that is comfortable to read. If that shows next to nothing, one more."""
    shown = 0
    for depth in range(1, _DEEPEST):
        count = len(set(_groups(devices, needed, depth).values()))
        if count > (_COMFORTABLE_BOXES if shown > 10 else _MOST_BOXES):
            return max(depth - 1, 1)
        shown = count
    return _DEEPEST


def _picture(nodes: Any, groups: dict[str, _Group], marks: dict[str, str]) -> tuple[list[Box], list[Arrow]]:
    sizes = Counter(groups.values())
    numbers = {group: number for number, group in enumerate(sizes)}
    last = {groups[node.name]: node for node in nodes}
    marked = {groups[name]: mark for name, mark in marks.items()}
    boxes = []
    for group, size in sizes.items():
        scope, device, is_needed = group
        name, kind = (last[group].name, last[group].op) if size == 1 else (f"{scope}/", f"{size} nodes")
        boxes.append(Box(name, kind, device, is_needed, marked.get(group, "")))
    carries_data: dict[tuple[int, int], bool] = {}
    for node in nodes:
        for name in node.input:
            if node_name(name) not in groups:
                raise ValueError(f"Node {node.name!r}: Unknown input node {name!r}")
            ends = numbers[groups[node_name(name)]], numbers[groups[node.name]]
            carries_data[ends] = carries_data.get(ends, False) or not name.startswith("^")
    return boxes, [Arrow(*ends, has_data) for ends, has_data in carries_data.items() if ends[0] != ends[1]]


def draw(options: Any) -> int:
    """Draws a graph, with a colour for each device. What --fetch or --signature prunes away is grey."""
    path = options.output
    if path is not None and not path.endswith((".svg", ".dot")):
        raise ValueError(f"The output file must end with .svg or .dot: {path}")
    model = open_model(options)
    nodes, interface = model.graph_def.node, interface_of(model, options.signature)
    keys = options.fetch or (interface.outputs if options.signature or options.feed else ())
    fetches = [interface.outputs.get(key, key) for key in keys]
    feeds = [interface.inputs.get(key, key) for key in options.feed]
    devices = _devices(nodes)
    needed = needed_nodes(model.graph_def, fetches, feeds) if fetches else set(devices)
    marks = {
        node_name(name): mark for mark, names in (("fed", feeds), ("fetched", fetches)) for name in names
    }
    boxes, arrows = _picture(
        nodes, _groups(devices, needed, options.depth or _fitting_depth(devices, needed)), marks
    )
    caption = f"{len(devices)} nodes" + (f", of which the run needs {len(needed)}" if fetches else "")
    if path is not None and path.endswith(".dot"):
        write_atomically(path, as_dot(boxes, arrows, caption))
    elif len(boxes) > _MOST_BOXES:
        raise ValueError(
            f"An SVG holds at most {_MOST_BOXES} boxes, and this has {len(boxes)}. "
            "Lower --depth, or write a .dot file."
        )
    elif path is not None:
        write_atomically(path, as_svg(boxes, arrows, caption))
    else:
        sys.stdout.buffer.write(as_svg(boxes, arrows, caption).encode())
    return 0
