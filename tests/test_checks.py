"""Assertions, printing and py_func against TensorFlow."""

import sys

import numpy as np
import pytest

from observations import attempt


def after(tf, check, x):
    with tf.control_dependencies([check]):
        return tf.identity(x, name="result")


@pytest.mark.parametrize(
    "name", ["equal", "none_equal", "less", "less_equal", "greater", "greater_equal", "near"]
)
def test_comparisons(oracle, name):
    for other in ([1.0, 2.0], [1.0, 3.0], [2.0, 3.0], 0.0, [1.0, 2.000001]):
        oracle.check(
            lambda tf, x, y: after(tf, getattr(tf, "assert_" + name)(x, y), x),
            [np.float32([1, 2]), np.float32(other)],
        )
        oracle.same(lambda tf, other=other: bool(getattr(tf, "assert_" + name)([1.0, 2.0], other)))


@pytest.mark.parametrize(
    "name", ["positive", "negative", "non_positive", "non_negative", "integer", "scalar"]
)
def test_checks_of_one_tensor(oracle, name):
    for value in ([1, 2], [0, 1], [-1, 0], -3, 1.5, []):
        oracle.check(lambda tf, x: after(tf, getattr(tf, "assert_" + name)(x), x), [np.array(value)])


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("shape", [(), (2,), (2, 1), (1, 1, 1)])
def test_checks_of_shapes(oracle, shape, static):
    for check in (
        lambda tf, x: tf.assert_rank(x, 1),
        lambda tf, x: tf.assert_rank_at_least(x, 2),
        lambda tf, x: tf.assert_rank_in(x, [0, 2]),
        lambda tf, x: tf.debugging.assert_shapes([(x, ("N", 1)), (tf.zeros([2, 5]), ("N", None))]),
    ):
        oracle.check(lambda tf, x, check=check: after(tf, check(tf, x), x), [shape], static=static)


def test_monotony(oracle):
    for value in ([], [1], [1, 1, 2], [[1, 2], [3, 4]], [2, 1]):
        oracle.check(
            lambda tf, x: [tf.is_non_decreasing(x), tf.is_strictly_increasing(x)],
            [np.int32(value)],
            names=False,
        )


def test_a_failed_assertion_shows_its_data(oracle):
    def observe(tf):
        check = tf.Assert(
            tf.placeholder_with_default(False, []), ["why", tf.range(9), [[0.5, 2.0]]], summarize=4
        )
        with pytest.raises(tf.errors.InvalidArgumentError) as caught:
            tf.Session().run(check)
        return caught.value.message.splitlines()[0]

    oracle.same(observe)


def test_numerics_and_initialization(oracle):
    def observe(tf):
        v = tf.Variable([1.0, 0.0])
        tf.log(v)
        numerics, ready, session = (
            tf.add_check_numerics_ops(),
            tf.assert_variables_initialized(),
            tf.Session(),
        )
        outcomes = [attempt(lambda: session.run(ready) is None)]
        session.run(v.initializer)
        return outcomes + [attempt(lambda op=op: session.run(op) is None) for op in (ready, numerics)]

    oracle.same(observe)


def test_printing(oracle, capfd):
    def observe(tf):
        x = tf.reshape(tf.range(24.0) / 4, [2, 3, 4])
        printers = [
            tf.Print(x, [x, "text", [True, False], 3], "note: ", first_n=1, summarize=7).op,
            tf.print("x:", x, {"k": tf.range(9)}, [tf.constant("s"), 1.5, None]),
            tf.print(
                tf.range(9), tf.constant("bare"), summarize=-1, sep="|", end="!\n", output_stream=sys.stdout
            ),
            tf.print(tf.constant("alone")),
            tf.print(tf.strings.format("{} and {}", [x[0], tf.constant(["a", "b"])], summarize=1)),
        ]
        session = tf.Session()
        capfd.readouterr()
        for printer in printers + printers[:1]:
            session.run(printer)
        return list(capfd.readouterr())

    oracle.same(observe)


def raising(error):
    def function(x):
        raise error

    return function


@pytest.mark.parametrize(
    ("function", "types"),
    [
        (lambda x: np.sinh(x), "float32"),
        (lambda x: (x.sum(), np.argsort(x)), ["float32", "int64"]),
        (lambda x: [b"a\0", "text"], ["string", "string"]),
        (lambda x: np.array(["ab", "c"]), "string"),
        (lambda x: 3, "int64"),
        (lambda x: x[::-1], ["float32"]),
        (lambda x: 1.5, "float32"),
        (lambda x: (x, x), "float32"),
        (lambda x: None, "float32"),
        (lambda x: {"a": 1}, "string"),
        (raising(ValueError()), "float32"),
        (raising(StopIteration()), "float32"),
        (raising(KeyError()), "float32"),
        (raising(NotImplementedError()), "float32"),
    ],
    ids=range(14),
)
def test_py_func(oracle, function, types):
    def build(tf, x):
        Tout = [tf.as_dtype(each) for each in types] if isinstance(types, list) else tf.as_dtype(types)
        return tf.py_func(function, [x], Tout)

    oracle.check(build, [(3,)])


def test_py_func_in_a_loop_and_without_values(oracle):
    def observe(tf):
        seen = []

        def body(i):
            with tf.control_dependencies([tf.py_func(lambda *xs: seen.append(repr(xs[1:])), [i, "s"], [])]):
                return i + tf.reshape(tf.numpy_function(lambda: np.int32(1), [], tf.int32), [])

        return [int(tf.Session().run(tf.while_loop(lambda i: i < 3, body, [0]))), seen]

    oracle.same(observe)


def test_an_exception_in_py_func_brings_its_traceback(tf, session):
    def doomed_function():
        return 1 // 0

    with pytest.raises(tf.errors.UnknownError, match=r"(?s)ZeroDivisionError.*in doomed_function"):
        session.run(tf.py_func(doomed_function, [], tf.int64))


def test_py_func_may_run_the_session_and_keep_its_arguments(tf, session):
    x, kept = tf.placeholder(tf.float32, [2]), []
    double = x * 2
    outer = tf.py_func(
        lambda value: kept.append(value) or session.run(double, {x: value}), [x + 1], tf.float32
    )
    assert [session.run(outer, {x: [n, 0]}).tolist() for n in (1, 2)] == [[4, 2], [6, 2]]
    assert [each.tolist() for each in kept] == [[2, 1], [3, 1]]
