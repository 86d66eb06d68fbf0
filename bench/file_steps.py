"""One step of `files.py`, inside one runtime. This also runs on Python 3.7."""

from __future__ import annotations

import json
import resource
import sys
import time

import numpy as np
import tensorflow.compat.v1 as tf

FLOATS = 2**28  # A gigabyte.


def checkpoint_step(step: str, prefix: str, count: str) -> dict[str, float]:
    """`restore` fills a new session, and `restore_again` one whose variables have values."""
    variables = [tf.Variable(tf.fill([FLOATS // int(count)], float(i + 1))) for i in range(int(count))]
    saver, session = tf.train.Saver(), tf.Session()
    for variable in variables if step != "restore" else ():
        session.run(variable.initializer)
    if step == "save":
        tf.train.remove_checkpoint(prefix)
    start = time.perf_counter()
    (saver.save if step == "save" else saver.restore)(session, prefix)
    return {"seconds": time.perf_counter() - start, "check": float(session.run(variables[-1][-1]))}


def first_prediction(path: str, input_name: str, output_name: str) -> dict[str, float]:
    with open(path, "rb") as file:
        graph_def = tf.GraphDef.FromString(file.read())
    x, y = tf.import_graph_def(graph_def, return_elements=[input_name, output_name])
    value = np.full([size or 1 for size in x.shape.as_list()], 0.5)
    return {"check": float(tf.Session().run(y, {x: value}).max())}


if __name__ == "__main__":
    tf.disable_v2_behavior()
    report = (
        first_prediction(*sys.argv[2:])
        if sys.argv[1] == "first_prediction"
        else checkpoint_step(*sys.argv[1:])
    )
    print(json.dumps({**report, "peak_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024}))
