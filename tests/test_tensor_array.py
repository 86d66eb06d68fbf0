"""TensorArray against TensorFlow."""

import numpy as np
import pytest


def array(tf, size=3, **options):
    return tf.TensorArray(tf.float32, size, **options)


def read_twice(rows):
    return [rows.read(0), rows.read(0) * 2]


def filled_in_a_loop(tf, x):
    def body(i, rows):
        return i + 1, tf.cond(i < 2, lambda: rows.write(i, x[i] * x[0]), lambda: rows.write(i, -x[i]))

    _, rows = tf.while_loop(lambda i, _: i < 3, body, [0, array(tf, 0, dynamic_size=True)])
    return [rows.gather([0, 2]), rows.size()]


USES = {
    "stack": lambda tf, x: array(tf).unstack(x).stack(),
    "write": lambda tf, x: array(tf, 2).write(1, x).write(0, x * x).stack(),
    "read": lambda tf, x: array(tf).unstack(x).read(1),
    "read_twice": lambda tf, x: read_twice(array(tf, clear_after_read=False).unstack(x)),
    "gather": lambda tf, x: array(tf).scatter([2, 0, 1], x).gather([1, 2]),
    "concat": lambda tf, x: array(tf, 2, infer_shape=False).write(0, x).write(1, x[1:]).concat(),
    "split": lambda tf, x: array(tf, 2, infer_shape=False).split(x, [1, 2]).read(1),
    "grow": lambda tf, x: array(tf, 0, dynamic_size=True).write(4, x).size(),
    "zeros_for_a_gap": lambda tf, x: array(tf, element_shape=[3, 2]).write(1, x).stack(),
    "empty": lambda tf, x: array(tf, 0, element_shape=[2]).stack(),
    "identity": lambda tf, x: array(tf).unstack(x).identity().read(2),
    "loop": filled_in_a_loop,
}
MISTAKES = {
    "never_written": lambda tf, x: array(tf).read(0) + x,
    "cleared": lambda tf, x: read_twice(array(tf).unstack(x)),
    "written_twice": lambda tf, x: array(tf).write(0, x).write(0, x).flow,
    "past_the_end": lambda tf, x: array(tf).write(3, x).flow,
    "negative_index": lambda tf, x: array(tf).unstack(x).read(-1),
    "read_past_the_end": lambda tf, x: array(tf).unstack(x).read(3),
    "other_shape": lambda tf, x: array(tf).write(0, x).write(1, x[0]).flow,
    "ragged_stack": lambda tf, x: array(tf, 2, infer_shape=False).write(0, x).write(1, x[1:]).stack(),
    "other_dtype": lambda tf, x: array(tf).write(0, tf.cast(x, tf.int32)).flow,
    "wrong_lengths": lambda tf, x: array(tf, 2, infer_shape=False).split(x, [2, 2]).flow,
    "empty_without_shape": lambda tf, x: array(tf, 0).stack(),
    "scalar_concat": lambda tf, x: array(tf, 1, infer_shape=False).write(0, x[0, 0]).concat(),
    "no_size": lambda tf, x: tf.TensorArray(tf.float32).flow,
}


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("name", USES)
def test_uses(oracle, name, static):
    oracle.check(USES[name], [(3, 2)], static=static, gradients=True, names=False)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes(oracle, name, static):
    oracle.check(MISTAKES[name], [(3, 2)], static=static, names=False)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16", "complex128", "O"])
def test_dtypes(oracle, dtype):
    rows = np.array([[b"a"], [b""]], object) if dtype == "O" else np.array([[1], [0]], dtype)
    oracle.check(lambda tf, x: tf.TensorArray(x.dtype, 2).unstack(x).gather([1, 0]), [rows], names=False)
