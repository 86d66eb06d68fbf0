"""Runs loops that TensorFlow built, with their gradient stacks, and refuses malformed frames."""

import base64
import zlib

import numpy as np
import pytest
from numpy.testing import assert_allclose

import test_loops

FEED = {"n:0": 3, "x:0": [0.5, -1.0, 0.25], "w:0": [0.9, 0.3, -0.7]}


def recurrent(tf, n, x, w):
    cell = lambda state, row: tf.tanh(state * w + row)  # noqa: E731
    return tf.scan(cell, tf.map_fn(tf.sin, tf.tile(x[None], [n, 1])))


def build(tf, loop):
    n, x, w = (tf.placeholder(np.asarray(v).dtype, np.shape(v), name[0]) for name, v in FEED.items())
    outputs = [
        each for each in tf.nest.flatten(loop(tf, tf.cast(n, tf.int32), x, w)) if each.dtype.is_floating
    ]
    y = tf.add_n([tf.reduce_sum(tf.sin(each)) for each in outputs], "y")
    tf.identity(tf.gradients(y, [x, w], unconnected_gradients="zero"), "slopes")


@pytest.mark.parametrize("loop", [*test_loops.LOOPS[:6], recurrent])
def test_tensorflows_loops_run_and_can_be_differentiated(tf, oracle, session, loop):
    def make(tf):
        build(tf, loop)
        wire = zlib.compress(tf.get_default_graph().as_graph_def().SerializeToString())
        answers = tf.Session().run(["y:0", "slopes:0"], FEED)
        return [base64.b64encode(wire).decode(), *(answer.tolist() for answer in answers)]

    wire, y, slopes = oracle.from_tensorflow(make)
    tf.import_graph_def(tf.GraphDef.FromString(zlib.decompress(base64.b64decode(wire))), name="")
    assert_allclose(session.run("y:0", FEED), y)
    assert_allclose(session.run("slopes:0", FEED), slopes, atol=1e-12)
    if tf.__name__ == "tensorrill":  # TensorFlow needs a MetaGraph for this.
        tensor = session.graph.get_tensor_by_name
        own = tf.gradients(tensor("y:0"), [tensor("x:0"), tensor("w:0")], unconnected_gradients="zero")
        assert_allclose(session.run(own, FEED), slopes, atol=1e-12)
