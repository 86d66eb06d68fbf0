"""Reductions, scans and norms, against TensorFlow's recorded answers."""

import numpy as np
import pytest

REDUCERS = ["reduce_sum", "reduce_mean", "reduce_prod", "reduce_max", "reduce_min"]


def reducers(*arguments):
    return lambda tf, x: [getattr(tf, name)(x, *arguments) for name in REDUCERS]


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 0, -1, [0, 2], [1, 1], []], ids=str)
def test_axes(oracle, axis, keepdims, static):
    oracle.check(reducers(axis, keepdims), [(2, 3, 2)], static=static)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int8", "int32", "int64"])
@pytest.mark.parametrize("axis", [0, 1])
def test_dtypes(oracle, dtype, axis):
    oracle.check(reducers(axis), [np.array([[1, 2, -8], [3, -5, 4]], dtype)], rtol=2e-3)


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8"])
def test_nothing_to_reduce(oracle, dtype):
    names = [name for name in REDUCERS if dtype == "float32" or name != "reduce_mean"]
    for axis in (0, 1):
        oracle.check(
            lambda tf, x, axis=axis: [getattr(tf, name)(x, axis) for name in names], [np.zeros((0, 2), dtype)]
        )


def test_bools_and_complex(oracle):
    flags = np.array([[True, False], [True, True], [False, False]])
    for x in (flags, flags[:0]):
        oracle.check(
            lambda tf, x: [f(x, a) for f in (tf.reduce_all, tf.reduce_any) for a in (0, 1, None)], [x]
        )
    z = np.array([[1 + 2j, 3], [-1j, 2]], "c8")
    oracle.check(lambda tf, z: [tf.reduce_sum(z, 0), tf.reduce_mean(z), tf.reduce_prod(z, 1)], [z])


def test_axes_known_only_in_the_run(oracle):
    inputs = [(2, 3), np.array(1, "i8")]
    oracle.check(lambda tf, x, a: [tf.reduce_sum(x, a), tf.reduce_max(x, a, True), tf.argmax(x, a)], inputs)


def test_deprecated_arguments(oracle):
    oracle.check(lambda tf, x: tf.reduce_sum(x, reduction_indices=[1], keep_dims=True), [(2, 3)])
    oracle.check(lambda tf, x: [tf.argmax(x, dimension=1), tf.arg_min(x, 0), tf.arg_max(x, 1)], [(2, 3)])
    oracle.check(lambda tf, x: tf.reduce_sum(x, 0, reduction_indices=0), [(2,)])


@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8"])
@pytest.mark.parametrize("axis", [None, 1, -1])
def test_arg_extremes_take_the_first(oracle, dtype, axis):
    x = oracle.random.randint(0, 3, (3, 4, 2)).astype(dtype)
    oracle.check(lambda tf, x: [tf.argmax(x, axis), tf.argmin(x, axis, output_type=tf.int32)], [x])


def test_arg_extremes_skip_nan(oracle):
    x = np.array([[np.nan, 1, 2], [3, np.nan, -np.inf], [np.nan] * 3], "f4")
    oracle.check(lambda tf, x: [tf.argmax(x, 1), tf.argmin(x, 0)], [x])


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("exclusive", [False, True])
def test_scans(oracle, exclusive, reverse):
    def build(tf, x):
        return [f(x, axis, exclusive, reverse) for f in (tf.cumsum, tf.cumprod) for axis in (0, -1)]

    for x in ((3, 2), (1, 2), (0, 2), np.array([[1, 2], [3, 4]], "i8")):
        oracle.check(build, [x])


@pytest.mark.parametrize("keepdims", [False, True])
@pytest.mark.parametrize("axis", [None, 1])
def test_statistics(oracle, axis, keepdims):
    def build(tf, x):
        functions = tf.reduce_logsumexp, tf.math.reduce_variance, tf.math.reduce_std, tf.count_nonzero
        return [f(x, axis, keepdims) for f in functions]

    oracle.check(build, [np.array([[1000, 1001, 0], [0, 0, -1]], "f4")])
    oracle.check(lambda tf, x: tf.reduce_logsumexp(x, axis, keepdims), [np.full((1, 2), -np.inf, "f4")])


def test_count_nonzero_of_strings_and_bools(oracle):
    oracle.check(lambda tf: [tf.count_nonzero(["", "a"]), tf.count_nonzero([True, False], dtype=tf.float32)])


@pytest.mark.parametrize("order", ["euclidean", 1, np.inf, 3, 0, "fro"])
@pytest.mark.parametrize("axis", [None, -1, (0, 2)], ids=str)
def test_norm(oracle, order, axis):
    oracle.check(lambda tf, x: [tf.norm(x, order, axis), tf.norm(x, order, axis, True)], [(2, 1, 3)])


MISTAKES = {
    "axis": (lambda tf, x: tf.reduce_sum(x, 2), [(2, 2)]),
    "negative_axis": (lambda tf, x: tf.reduce_max(x, [0, -3]), [(2, 2)]),
    "axis_of_scalar": (lambda tf, x: tf.reduce_mean(x, 0), [()]),
    "fractional_axis": (lambda tf, x: tf.reduce_sum(x, 0.5), [(2,)]),
    "all_of_floats": (lambda tf, x: tf.reduce_all(x), [(2,)]),
    "argmax_axis": (lambda tf, x: tf.argmax(x, 2), [(2, 2)]),
    "argmax_of_scalar": (lambda tf, x: tf.argmax(x), [()]),
    "argmax_of_nothing": (lambda tf, x: tf.argmax(x, 1), [(2, 0)]),
    "scan_axis": (lambda tf, x: tf.cumsum(x, 1), [(2,)]),
    "scan_axes": (lambda tf, x: tf.cumsum(x, [0]), [(2,)]),
}


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("mistake", sorted(MISTAKES))
def test_mistakes(oracle, mistake, static):
    oracle.check(*MISTAKES[mistake], static=static)
