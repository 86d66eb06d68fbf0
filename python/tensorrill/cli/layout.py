"""Lays a directed graph out in rows, so that arrows lead down and few of them cross."""

import itertools
import statistics

Point = tuple[float, int]  # The middle's x, and the row.
Edge = tuple[int, int]

_GAP = 14
_SWEEPS = 6
_MOST_BENDS = 30_000  # Beyond these, the longest arrows run straight across whatever is in their way.


def _order(count: int, edges: list[Edge]) -> list[int]:
    """Each node after those that it reads, as far as cycles allow."""
    targets: list[list[int]] = [[] for _ in range(count)]
    for source, target in edges:
        targets[source].append(target)
    finished, seen, read = [], set[int](), {target for _, target in edges}
    stack = [(-1, iter(sorted(range(count), key=read.__contains__)))]
    while stack:
        node = next((each for each in stack[-1][1] if each not in seen), None)
        if node is None:
            finished.append(stack.pop()[0])
        else:
            seen.add(node)
            stack.append((node, iter(targets[node])))
    return finished[-2::-1]


def _rows(count: int, edges: list[Edge]) -> list[int]:
    order = _order(count, edges)
    position = {node: index for index, node in enumerate(order)}
    above: list[list[int]] = [[] for _ in range(count)]
    below: list[list[int]] = [[] for _ in range(count)]
    for upper, lower in (sorted(edge, key=position.__getitem__) for edge in edges):
        above[lower].append(upper)
        below[upper].append(lower)
    rows = [0] * count
    for node in order:
        rows[node] = max((rows[each] + 1 for each in above[node]), default=0)
    for node in reversed(order):  # Weights sink to where they are read.
        if below[node] and len(below[node]) >= len(above[node]):
            rows[node] = min(rows[each] for each in below[node]) - 1
    return rows


def _spread(wanted: list[float], widths: list[float]) -> list[float]:
    """The nearest positions, in the same order, at which nothing overlaps."""
    offsets = list(
        itertools.accumulate(((a + b) / 2 + _GAP for a, b in itertools.pairwise(widths)), initial=0.0)
    )
    runs: list[tuple[float, int]] = []  # Neighbours that touch: the sum of their wishes, and their number.
    for wish, offset in zip(wanted, offsets, strict=True):
        total, count = wish - offset, 1
        while runs and runs[-1][0] / runs[-1][1] > total / count:
            earlier = runs.pop()
            total, count = total + earlier[0], count + earlier[1]
        runs.append((total, count))
    starts = (total / count for total, count in runs for _ in range(count))
    return [start + offset for start, offset in zip(starts, offsets, strict=True)]


def _positions(rows: list[int], widths: list[float], chains: list[list[int]]) -> list[float]:
    """Going down and then up again, moves each node towards the middle of its neighbours."""
    neighbours: list[list[int]] = [[] for _ in rows]
    for a, b in (pair for chain in chains for pair in itertools.pairwise(chain)):
        neighbours[a].append(b)
        neighbours[b].append(a)
    members = [
        list(row)
        for _, row in itertools.groupby(sorted(range(len(rows)), key=rows.__getitem__), rows.__getitem__)
    ]
    xs = [0.0] * len(rows)
    for direction in (1, -1) * _SWEEPS:
        for row in members[::direction]:
            wishes = {}
            for node in row:
                passed = [each for each in neighbours[node] if (rows[node] - rows[each]) * direction > 0]
                wishes[node] = statistics.fmean(xs[each] for each in passed or neighbours[node] or [node])
            row.sort(key=wishes.__getitem__)
            for node, x in zip(
                row, _spread([wishes[node] for node in row], [widths[node] for node in row]), strict=True
            ):
                xs[node] = x
    left = min(x - width / 2 for x, width in zip(xs, widths, strict=True))
    return [x - left for x in xs]


def lay_out(widths: list[float], edges: list[Edge]) -> tuple[list[Point], list[list[Point]]]:
    """Where each node goes, and the points that each edge passes, its two ends included."""
    count, rows = len(widths), _rows(len(widths), edges)
    chains = [list(edge) for edge in edges]
    for chain in sorted(chains, key=lambda ends: abs(rows[ends[0]] - rows[ends[1]])):
        first, last = rows[chain[0]], rows[chain[1]]
        between = range(first, last, 1 if last > first else -1)[1:]
        if len(rows) + len(between) <= count + _MOST_BENDS:
            chain[1:1] = range(len(rows), len(rows) + len(between))
            rows += between
    points = list(zip(_positions(rows, widths + [0.0] * (len(rows) - count), chains), rows, strict=True))
    return points[:count], [[points[each] for each in chain] for chain in chains]
