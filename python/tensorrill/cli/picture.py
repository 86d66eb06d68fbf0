"""Boxes and arrows, as SVG or in the language of Graphviz."""

import itertools
from html import escape
from typing import NamedTuple

from tensorrill.cli.layout import Point, lay_out
from tensorrill.cli.tables import printable

_DEVICE_FILLS = ("#cfe3f7", "#fde0b8", "#cdeccd", "#e6d5f2", "#f9d3d8", "#f5f0b0", "#c9efee", "#e5d8c8")
_INK, _FAINT, _PRUNED_FILL, _CROSSING = "#222222", "#a8a8a8", "#f6f6f6", "#d1342f"
_LETTER, _HEIGHT, _ROW, _LINE, _MARGIN = 7.3, 36, 76, 18, 16  # In pixels.
_LONGEST_LABEL = 36


class Box(NamedTuple):
    name: str
    kind: str
    device: str
    is_needed: bool
    mark: str  # Such as "fetched".

    @property
    def lines(self) -> tuple[str, str]:
        name, kind = (
            text if len(text) <= _LONGEST_LABEL else "…" + text[1 - _LONGEST_LABEL :]
            for text in map(printable, self[:2])
        )
        return name, f"{kind} ({self.mark})" if self.mark else kind

    @property
    def ink(self) -> str:
        return _INK if self.is_needed else _FAINT


class Arrow(NamedTuple):
    source: int
    target: int
    carries_data: bool


def _fills(boxes: list[Box]) -> dict[str, str]:
    return dict(zip(sorted({box.device for box in boxes}), itertools.cycle(_DEVICE_FILLS)))


def _color(arrow: Arrow, boxes: list[Box]) -> str:
    source, target = boxes[arrow.source], boxes[arrow.target]
    if not (source.is_needed and target.is_needed) or target.mark == "fed":
        return _FAINT
    return _INK if source.device == target.device else _CROSSING


def _legend(boxes: list[Box]) -> list[tuple[str, str]]:
    """Each colour and its meaning."""
    fills = _fills(boxes)
    entries = [(fill, printable(device or "no device asked for")) for device, fill in fills.items()]
    entries += [(_CROSSING, "sent from one device to another")] * (len(fills) > 1)
    return entries + [(_PRUNED_FILL, "pruned away")] * (not all(box.is_needed for box in boxes))


def _path(route: list[Point]) -> str:
    """Leaves a box by its lower edge and enters by the upper one. On the way up, it is the opposite."""
    half = _HEIGHT / 2 if route[-1][1] > route[0][1] else -_HEIGHT / 2
    commands = [f"M{route[0][0]:.0f} {route[0][1] * _ROW + half:.0f}"]
    for (from_x, from_row), (x, row) in itertools.pairwise(route):
        middle, y = (from_row + row) * _ROW / 2, row * _ROW
        commands.append(f"C{from_x:.0f} {middle:.0f} {x:.0f} {middle:.0f} {x:.0f} {y - half:.0f}")
        if row != route[-1][1]:
            commands.append(f"v{2 * half:.0f}")
    return "".join(commands)


def _svg_box(box: Box, center: Point, width: float, fill: str) -> str:
    name, kind = map(escape, box.lines)
    return (
        f'<g transform="translate({center[0]:.0f} {center[1] * _ROW})" fill="{box.ink}" text-anchor="middle">'
        f"<title>{escape(printable(f'{box.name} {box.device}'.strip()))}</title>"
        f'<rect x="{-width / 2:.0f}" y="{-_HEIGHT // 2}" width="{width:.0f}" height="{_HEIGHT}" rx="5" '
        f'fill="{fill if box.is_needed else _PRUNED_FILL}" stroke="{box.ink}" '
        f'stroke-width="{3 if box.mark else 1}"/>'
        f'<text y="-3">{name}</text><text y="12" font-style="italic">{kind}</text></g>'
    )


def as_svg(boxes: list[Box], arrows: list[Arrow], caption: str) -> str:
    widths = [max(map(len, box.lines)) * _LETTER + _MARGIN for box in boxes]
    centers, routes = lay_out(widths, [arrow[:2] for arrow in arrows])
    fills, legend = _fills(boxes), _legend(boxes)
    top = _MARGIN + (len(legend) + 1) * _LINE + _HEIGHT
    right_edges = [x + width / 2 for (x, _), width in zip(centers, widths, strict=True)] + [
        x for route in routes for x, _ in route
    ]
    right_edges += [(len(text) + 3) * _LETTER for _, text in [*legend, ("", caption)]]
    width, height = max(right_edges) + 2 * _MARGIN, top + max(row for _, row in centers) * _ROW + _HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height}" '
        'font-family="monospace" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        *(
            f'<marker id="tip{color[1:]}" markerWidth="7" markerHeight="6" refX="7" refY="3" '
            f'orient="auto"><path d="M0 0L7 3L0 6z" fill="{color}"/></marker>'
            for color in (_INK, _FAINT, _CROSSING)
        ),
        f'<text x="{_MARGIN}" y="{_MARGIN + 6}" font-weight="bold">{caption}</text>',
    ]
    for line, (color, text) in enumerate(legend, 1):
        y = _MARGIN + line * _LINE
        parts.append(
            f'<rect x="{_MARGIN}" y="{y - 4}" width="12" height="12" fill="{color}" stroke="{_FAINT}"/>'
        )
        parts.append(f'<text x="{_MARGIN + _LINE}" y="{y + 6}">{escape(text)}</text>')
    parts.append(f'<g transform="translate({_MARGIN} {top})">')
    for arrow, route in zip(arrows, routes, strict=True):
        color, dashes = _color(arrow, boxes), "none" if arrow.carries_data else "3"
        parts.append(
            f'<path d="{_path(route)}" fill="none" stroke="{color}" stroke-dasharray="{dashes}" '
            f'marker-end="url(#tip{color[1:]})"/>'
        )
    parts += map(_svg_box, boxes, centers, widths, (fills[box.device] for box in boxes))
    return "\n".join([*parts, "</g></svg>\n"])


def _quoted(*lines: str) -> str:
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'


def as_dot(boxes: list[Box], arrows: list[Arrow], caption: str) -> str:
    fills = _fills(boxes)
    lines = [
        "digraph {",
        f"label={_quoted(caption)}",
        'node [shape=box style="rounded,filled" fontname=monospace]',
    ]
    for number, box in enumerate(boxes):
        label = _quoted(*box.lines, *[printable(box.device)] * bool(box.device))
        fill = fills[box.device] if box.is_needed else _PRUNED_FILL
        lines.append(
            f'{number} [label={label} fillcolor="{fill}" color="{box.ink}" fontcolor="{box.ink}" '
            f"penwidth={3 if box.mark else 1}]"
        )
    for arrow in arrows:
        style = "solid" if arrow.carries_data else "dashed"
        lines.append(f'{arrow.source} -> {arrow.target} [color="{_color(arrow, boxes)}" style={style}]')
    return "\n".join([*lines, "}\n"])
