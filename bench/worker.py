"""Times the workloads of the module that its argument names. Requests and answers are lines of JSON."""

from __future__ import annotations

import functools
import importlib
import json
import sys

import numpy as np
import tensorflow.compat.v1 as tf

from timing import fastest_seconds
from workloads import Call, random

WORKLOADS = importlib.import_module(sys.argv[1]).WORKLOADS


@functools.lru_cache(maxsize=1)
def build(name: str) -> Call:
    random.seed(0)
    with tf.Graph().as_default():
        return WORKLOADS[name]()


def measure(name: str, seconds: float) -> tuple[float, list[float]] | None:
    try:
        call = build(name)
        values = np.ravel(call())
    except (tf.errors.InvalidArgumentError, tf.errors.NotFoundError) as error:
        if "OpKernel" in error.message:
            return None
        raise
    sample = np.real(values[:: max(1, values.size // 1000)]).astype(float)
    return fastest_seconds(call, seconds), sample.tolist()


def main() -> None:
    tf.disable_v2_behavior()
    print(json.dumps(list(WORKLOADS)), flush=True)
    for line in sys.stdin:
        print(json.dumps(measure(*json.loads(line))), flush=True)


if __name__ == "__main__":
    main()
