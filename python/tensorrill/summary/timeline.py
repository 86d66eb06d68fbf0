"""A traced run in the format of Chrome's trace viewer and of Perfetto."""

import json
from typing import Any


def op_and_inputs(label: str) -> tuple[str, list[str]]:
    """From a step's label, "name = Op(input, input)"."""
    op, _, inputs = label.partition(" = ")[2].partition("(")
    return op or "unknown", [name for name in inputs.removesuffix(")").split(", ") if name]


def _slices(device: Any, process: int) -> list[dict[str, Any]]:
    """Each step goes on the first line on which it overlaps no other."""
    events, line_ends = [], list[float]()
    for step in sorted(device.node_stats, key=lambda step: (step.all_start_micros, step.all_start_nanos)):
        start = step.all_start_nanos / 1000 or step.all_start_micros
        duration = step.all_end_rel_nanos / 1000 or step.all_end_rel_micros
        line = next((i for i, end in enumerate(line_ends) if end <= start), len(line_ends))
        line_ends[line : line + 1] = [start + duration]
        op, inputs = op_and_inputs(step.timeline_label)
        details = {"name": step.node_name, "op": op, **{f"input{i}": name for i, name in enumerate(inputs)}}
        events.append(
            {
                "ph": "X",
                "cat": "Op",
                "name": op,
                "pid": process,
                "tid": line,
                "ts": start,
                "dur": duration,
                "args": details,
            }
        )
    return events


def _arrows(slices: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each value that passes from one line to another."""
    arrows: list[dict[str, Any]] = []
    latest: dict[str, dict[str, Any]] = {}
    for reader in sorted(slices, key=lambda event: event["ts"]):
        for key, name in reader["args"].items():
            writer = latest.get(name) if key.startswith("input") else None
            if writer is not None and (writer["pid"], writer["tid"]) != (reader["pid"], reader["tid"]):
                arrow = {"cat": "DataFlow", "name": name, "id": len(arrows)}
                for phase, end in (("s", writer), ("t", reader)):
                    arrows.append(
                        {**arrow, "ph": phase, "pid": end["pid"], "tid": end["tid"], "ts": end["ts"]}
                    )
        latest[reader["args"]["name"]] = reader
    return arrows


class Timeline:
    """Takes the `step_stats` of a RunMetadata. `graph` is not needed."""

    def __init__(self, step_stats: Any, graph: Any = None) -> None:
        self._step_stats = step_stats

    def generate_chrome_trace_format(self, show_dataflow: bool = True, show_memory: bool = False) -> str:
        """The trace as JSON. Our runs record no allocations, so `show_memory` has nothing to add."""
        devices = list(enumerate(self._step_stats.dev_stats))
        names = [
            {"ph": "M", "name": "process_name", "pid": process, "args": {"name": f"{device.device} Compute"}}
            for process, device in devices
        ]
        slices = [event for process, device in devices for event in _slices(device, process)]
        return json.dumps(
            {"traceEvents": names + slices + (_arrows(slices) if show_dataflow else [])}, indent=1
        )
