"""Sparse kernels, Unique and the mirror gradient against NumPy, on random problems."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorrill as tf

seeds = st.integers(0, 2**32 - 1)


def run(build, threads=1):
    config = tf.ConfigProto(intra_op_parallelism_threads=threads)
    with tf.Graph().as_default(), tf.Session(config=config) as session:
        return session.run(build())


@given(
    seeds,
    st.tuples(st.integers(0, 9), st.integers(0, 30), st.sampled_from([0, 1, 3, 16, 37, 255])),
    st.tuples(st.booleans(), st.booleans()),
    st.sampled_from(["float32", "float64", "int32", "complex64", "float16"]),
)
def test_products(seed, sizes, adjoints, dtype):
    """Entries come in any order and may repeat. Small integers make every dtype exact."""
    random = np.random.RandomState(seed)
    rows, inner, cols = sizes
    count = random.choice([2, 40]) if rows * inner else 0
    indices = (random.uniform(size=(count, 2)) * [rows, inner]).astype(np.int64)
    indices = indices[np.argsort(indices[:, 0])] if seed % 2 else indices
    unit = 1 + 2j if dtype == "complex64" else 1
    values, b = ((random.randint(-3, 4, shape) * unit).astype(dtype) for shape in (count, (inner, cols)))
    a = np.zeros((rows, inner), dtype)
    np.add.at(a, tuple(indices.T), values)
    given_a = (indices[:, ::-1], values.conj(), a.T.shape) if adjoints[0] else (indices, values, a.shape)
    got = run(
        lambda: tf.sparse.matmul(tf.SparseTensor(*given_a), b.conj().T if adjoints[1] else b, *adjoints)
    )
    np.testing.assert_array_equal(got, a @ b)


def test_a_product_does_not_depend_on_the_thread_count():
    random = np.random.RandomState(0)
    a = tf.SparseTensorValue(random.randint(0, 500, (20000, 2)), np.float32(random.randn(20000)), [500, 500])
    b = np.float32(random.randn(500, 70))
    np.testing.assert_array_equal(*(run(lambda: tf.sparse.matmul(a, b), threads) for threads in (1, 3)))


@given(seeds, st.integers(0, 300), st.sampled_from(["int32", "int64", "uint8", "float32", "float16", "S"]))
def test_unique_and_difference(seed, count, dtype):
    random = np.random.RandomState(seed)
    x, y = (random.randint(-40, 40, size).astype(dtype) for size in (count, 20))
    x, y = (z << 40 if dtype == "int64" else z for z in (x, y))
    (distinct, numbers, counts), (rest, places) = run(lambda: [tf.unique_with_counts(x), tf.setdiff1d(x, y)])
    assert distinct.tolist() == list(dict.fromkeys(x.tolist()))
    assert distinct[numbers].tolist() == x.tolist()
    assert counts.tolist() == np.bincount(numbers).tolist()
    assert places.tolist() == np.flatnonzero(~np.isin(x, y)).tolist()
    assert rest.tolist() == x[places].tolist()


def test_zeros_are_equal_and_nans_are_not():
    assert run(lambda: tf.unique([0.0, np.nan, -0.0, np.nan]).idx).tolist() == [0, 1, 0, 2]


@given(seeds, st.lists(st.integers(1, 4), min_size=1, max_size=4), st.sampled_from(["reflect", "symmetric"]))
def test_mirror_gradient(seed, shape, mode):
    random = np.random.RandomState(seed)
    paddings = [random.randint(0, size + (mode == "symmetric"), 2) for size in shape]
    sources = np.pad(np.arange(np.prod(shape)).reshape(shape), paddings, mode)
    dy = random.standard_normal(sources.shape)

    def build():
        x = tf.zeros(shape, tf.float64)
        return tf.gradients(tf.pad(x, np.array(paddings), mode), x, dy)[0]

    np.testing.assert_allclose(run(build).ravel(), np.bincount(sources.ravel(), dy.ravel()), atol=1e-12)


USES = {
    "concat": lambda a, n: tf.sparse.concat(1, [a, a]).values,
    "split": lambda a, n: tf.sparse.split(sp_input=a, num_split=2, axis=n[0])[1].values,
    "slice": lambda a, n: tf.sparse.slice(a, n, n[::-1]).values,
    "fill": lambda a, n: tf.sparse.fill_empty_rows(a, 1.0)[0].values,
    "add": lambda a, n: tf.sparse.add(a, tf.SparseTensor(a.indices[::-1], a.values, a.dense_shape)).values,
    "maximum": lambda a, n: (
        tf.sparse.maximum(a, tf.SparseTensor(a.indices + 1, a.values, a.dense_shape)).values
    ),
    "reduce": lambda a, n: tf.sparse.reduce_max(a, tf.cast(n, tf.int32)),
    "reduce_sparse": lambda a, n: tf.sparse.reduce_sum_sparse(a, tf.cast(n[0], tf.int32)).values,
    "matmul": lambda a, n: tf.sparse.matmul(a, tf.ones([3, 3]), adjoint_b=True),
}


@pytest.mark.parametrize("name", USES)
def test_malformed_tensors_give_a_result_or_an_error(session, name):
    indices, sizes, numbers = (tf.placeholder(tf.int64) for _ in range(3))
    values = tf.placeholder(tf.float32)
    result = USES[name](tf.SparseTensor(indices, values, sizes), numbers)
    fetches = [result, *(grad for grad in tf.gradients(result, values) if grad is not None)]
    random = np.random.RandomState(0)
    choices, odds = [0, 1, 2, 3, -1, -(2**63), 2**62], [0.3, 0.3, 0.2, 0.05, 0.05, 0.05, 0.05]
    results = 0
    for _ in range(200):
        count, ranks = random.randint(3), random.choice(4, 3, p=[0.05, 0.05, 0.85, 0.05])
        feed = {
            indices: random.choice(choices, (count, ranks[0]), p=odds),
            values: np.ones(count + (random.uniform() < 0.1)),
            sizes: random.choice([3, 0, -1, 2**62], ranks[1], p=[0.85, 0.05, 0.05, 0.05]),
            numbers: random.choice(choices, ranks[2], p=odds),
        }
        with contextlib.suppress(tf.errors.InvalidArgumentError, tf.errors.ResourceExhaustedError):
            session.run(fetches, feed)
            results += 1
    assert 0 < results < 200
