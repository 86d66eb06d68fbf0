"""Times workloads inside one runtime. It reads a workload's name per line, and answers in a line of JSON."""

from __future__ import annotations

import functools
import json
import sys

import numpy as np
import tensorflow.compat.v1 as tf

import workloads
from timing import fastest_seconds


@functools.lru_cache(maxsize=1)
def build(name: str) -> workloads.Call:
    workloads.random.seed(0)
    with tf.Graph().as_default():
        return workloads.WORKLOADS[name]()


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
