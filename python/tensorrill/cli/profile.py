"""`tensorrill profile`."""

import json
import statistics
import time
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from tensorrill.cli.request import Request
from tensorrill.cli.tables import print_table, shape_text
from tensorrill.framework.dtypes import string
from tensorrill.framework.messages import message_class
from tensorrill.framework.tensor import Tensor
from tensorrill.io.files import write_atomically
from tensorrill.summary.timeline import Timeline, op_and_inputs

_NODES_PRINTED = 15


def _made_up(key: str, tensor: Tensor) -> np.ndarray:
    """A batch of one: random floats, or zeros."""
    sizes = None if tensor.shape.rank is None else tensor.shape.as_list()
    if sizes is None or None in sizes[1:] or tensor.dtype == string:
        raise ValueError(f"Give a value with --input for {key} ({tensor.dtype.name}, {shape_text(sizes)}).")
    values = np.random.default_rng(0).random([1 if size is None else size for size in sizes])
    return (values * tensor.dtype.is_floating).astype(tensor.dtype.as_numpy_dtype)


def _milliseconds(request: Request) -> float:
    start = time.perf_counter()
    request.run()
    return (time.perf_counter() - start) * 1000


def _traced(request: Request) -> Any:
    options, metadata = message_class("RunOptions")(trace_level="FULL_TRACE"), message_class("RunMetadata")()
    request.run(options=options, run_metadata=metadata)
    return metadata.step_stats


def _print(report: dict[str, Any]) -> None:
    total = sum(each["ms"] for each in report["ops"]) or 1

    def times(each: dict[str, Any]) -> list[str]:
        return [f"{each['ms']:10.3f} ms", f"{each['ms'] / total:6.1%}"]

    print(f"A run takes {report['run_ms']:.3f} ms (the median of {report['runs']}, not traced).")
    print_table(
        "Made-up inputs", [[key, shape_text(shape)] for key, shape in report["made_up_inputs"].items()]
    )
    print_table(
        "Time by op, with the number of nodes",
        [[*times(each), each["op"], each["nodes"]] for each in report["ops"]],
    )
    print_table(
        "Slowest nodes",
        [[*times(each), each["op"], each["name"]] for each in report["nodes"][:_NODES_PRINTED]],
    )


def profile(options: Any) -> int:
    """Times each op, as a mean over the runs. An input that is not given is made up, if its shape is known.

    Ops that were fused count as one, and those that were folded into constants take no time.
    """
    request = Request(options)
    made_up = {key: (tensor, _made_up(key, tensor)) for key, tensor in request.unfed().items()}
    request.feeds.update(made_up.values())
    request.run()  # The first run plans, and packs weights.
    run_ms = statistics.median(_milliseconds(request) for _ in range(options.runs))
    _traced(request)
    by_node: dict[tuple[str, str], float] = defaultdict(float)
    for _ in range(options.runs):
        trace = _traced(request)
        for step in (step for device in trace.dev_stats for step in device.node_stats):
            by_node[step.node_name, op_and_inputs(step.timeline_label)[0]] += (
                step.all_end_rel_nanos / 1e6 / options.runs
            )
    if options.trace is not None:
        write_atomically(options.trace, Timeline(trace).generate_chrome_trace_format())
    nodes: list[dict[str, Any]] = [{"name": name, "op": op, "ms": ms} for (name, op), ms in by_node.items()]
    ops = [
        {"op": op, "nodes": count, "ms": sum(each["ms"] for each in nodes if each["op"] == op)}
        for op, count in Counter(each["op"] for each in nodes).items()
    ]
    report = {
        "runs": options.runs,
        "run_ms": run_ms,
        "made_up_inputs": {key: value.shape for key, (_, value) in made_up.items()},
        **{
            key: sorted(entries, key=lambda each: -each["ms"])
            for key, entries in (("ops", ops), ("nodes", nodes))
        },
    }
    if options.json:
        print(json.dumps(report, indent=1))
    else:
        _print(report)
    return 0
