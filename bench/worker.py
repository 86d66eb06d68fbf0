"""Times workloads inside one runtime. It reads a workload's name per line, and answers in a line of JSON."""

from __future__ import annotations

import functools
import json
import sys
import time

import numpy as np
import tensorflow.compat.v1 as tf

import workloads

SAMPLE_SECONDS = 0.2
BATCH_SECONDS = 0.002


@functools.lru_cache(maxsize=1)
def build(name: str) -> workloads.Call:
    workloads.random.seed(0)
    with tf.Graph().as_default():
        return workloads.WORKLOADS[name]()


def fastest_seconds(call: workloads.Call) -> float:
    """The least time per call, over batches long enough for the clock."""
    best, calls = float("inf"), 1
    end = time.perf_counter() + SAMPLE_SECONDS
    while time.perf_counter() < end:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        elapsed = time.perf_counter() - start
        best = min(best, elapsed / calls)
        calls *= 2 if elapsed < BATCH_SECONDS else 1
    return best


def main() -> None:
    tf.disable_v2_behavior()
    print(json.dumps(list(workloads.WORKLOADS)), flush=True)
    for line in sys.stdin:
        call = build(line.strip())
        values = np.ravel(call())
        sample = values[:: max(1, values.size // 1000)].tolist()
        print(json.dumps({"seconds": fastest_seconds(call), "values": sample}), flush=True)


if __name__ == "__main__":
    main()
