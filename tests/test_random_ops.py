"""Seeded random ops give TensorFlow's numbers, run after run."""

import numpy as np
import pytest


def check_runs(oracle, build, rtol=1e-5):
    """Compares three successive draws, which shows that each run advances the stream as far."""

    def draws(tf):
        tf.set_random_seed(7)
        tensor = build(tf)
        with tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=1)) as session:
            return tf.constant(np.stack([session.run(tensor) for _ in range(3)]))

    oracle.check(draws, names=False, rtol=rtol, atol=rtol / 10)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("function", ["random_uniform", "random_normal", "truncated_normal"])
def test_float_streams(oracle, function, dtype):
    rtol = {"float16": 2e-3, "float32": 1e-5, "float64": 1e-12}[dtype]
    check_runs(oracle, lambda tf: getattr(tf, function)([5], 1, 3, dtype, seed=2), rtol)
    check_runs(oracle, lambda tf: getattr(tf, function)([30011], dtype=dtype, seed=2)[::-7001], rtol)


@pytest.mark.parametrize(("dtype", "low", "high"), [("int32", -5, 100), ("int64", -(2**62), 2**62 + 9)])
def test_integer_streams(oracle, dtype, low, high):
    check_runs(oracle, lambda tf: tf.random_uniform([5], low, high, dtype, seed=1))


@pytest.mark.parametrize("rows", [1, 2, 5, 6])
def test_shuffle(oracle, rows):
    check_runs(oracle, lambda tf: tf.random_shuffle(np.arange(2 * rows).reshape(rows, 2), seed=3))
    check_runs(oracle, lambda tf: tf.string_to_number(tf.random_shuffle(list("123456"[:rows]), seed=3)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_multinomial(oracle, dtype):
    logits = np.array([[0, 1, 0.5, -np.inf], [100, 100, 99, 100]], dtype)
    check_runs(oracle, lambda tf: tf.multinomial(logits, 5, seed=4))
    check_runs(oracle, lambda tf: tf.random.categorical(logits, 1, tf.int32, seed=4))


def test_crop(oracle):
    check_runs(oracle, lambda tf: tf.random_crop(np.arange(99).reshape(9, 11), [1, 2], seed=5))


def test_an_op_without_a_seed_takes_one_from_its_place_in_the_graph(oracle):
    def build(tf):
        tf.set_random_seed(1)
        x = tf.random_uniform([2]) * 2 + tf.random_normal([2], stddev=0.1)
        y = tf.reduce_sum(tf.truncated_normal([2]) / 3) + tf.to_float(tf.random_uniform([], 0, 9, tf.int32))
        return [x, y, tf.random_shuffle(tf.range(5)), tf.multinomial([[0.0, 0.0]], 6), tf.random.normal([])]

    oracle.check(build)


@pytest.mark.parametrize("graph_seed", [None, 0, -3, 2**40])
def test_get_seed(oracle, graph_seed):
    def seeds(tf):
        tf.set_random_seed(graph_seed)
        return [tf.get_seed(seed) for seed in (None, 0, 5, 2**31)]

    oracle.same(seeds)


def test_unseeded_ops_differ_between_sessions(tf):
    x = tf.random_uniform([8])
    draws = []
    for _ in range(2):
        with tf.Session() as session:
            draws.append(session.run(x).tolist())
    assert draws[0] != draws[1]


CORNERS = {
    "empty": lambda tf, size: tf.random_normal([0, size]),
    "no_samples": lambda tf, size: tf.multinomial([[1.0]], size * 0),
    "negative_size": lambda tf, size: tf.random_uniform([-size]),
    "scalar_shape": lambda tf, size: tf.random_uniform(size),
    "no_maxval": lambda tf, size: tf.random_uniform([size], dtype=tf.int32),
    "bad_dtype": lambda tf, size: tf.random_uniform([size], dtype=tf.bool),
    "empty_range": lambda tf, size: tf.random_uniform([1], size, size, tf.int32),
    "vector_bound": lambda tf, size: tf.random_uniform([1], 0, [size], tf.int32),
    "no_classes": lambda tf, size: tf.multinomial(tf.zeros([1, 0]), size),
    "negative_samples": lambda tf, size: tf.multinomial([[1.0]], -size),
    "vector_logits": lambda tf, size: tf.multinomial([1.0], size),
    "large_crop": lambda tf, size: tf.random_crop([1, 2], [size]),
}


@pytest.mark.parametrize("corner", sorted(CORNERS))
def test_corners(oracle, corner):
    oracle.check(CORNERS[corner], [np.array(3, "i4")])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_gamma_and_poisson_streams(oracle, dtype):
    parameters = np.array([0.2, 1, 3.5, 12, 400], dtype)
    check_runs(oracle, lambda tf: tf.random_gamma([3], parameters, 2, dtype, seed=2))
    check_runs(oracle, lambda tf: tf.random_poisson(parameters, [3], dtype, seed=2))
    check_runs(oracle, lambda tf: tf.random.poisson([0, 5, 50], [], tf.int32, seed=2))


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_stateless_draws(oracle, dtype):
    def build(tf, seed):
        return [
            tf.random.stateless_uniform([5], seed, 1, 3),
            tf.random.stateless_uniform([3], seed, -4, 90, tf.int64),
            tf.random.stateless_normal([5], seed, 1, 2),
            tf.random.stateless_truncated_normal([3], seed, dtype=tf.float64),
            tf.random.stateless_categorical([[0.0, 1, 2]], 7, seed),
        ]

    oracle.check(build, [np.array([-3, 8], dtype)])
    oracle.check(build, [np.array([1, 2, 3], dtype)], static=False)
