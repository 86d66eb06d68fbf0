"""Decompositions and Fourier transforms against NumPy and their defining properties, across block sizes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tensorrill as tf

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
SIZES = [1, 5, 17, 70, 270]


def run(build, *arrays, threads=0):
    with tf.Graph().as_default():
        feeds = [tf.placeholder(array.dtype, array.shape) for array in arrays]
        with tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=threads)) as session:
            return session.run(build(*feeds), dict(zip(feeds, arrays)))


def normals(shape, dtype=np.float64, seed=0):
    real, imaginary = np.random.RandomState(seed).standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def assert_close(got, want, slack=300):
    tolerance = slack * np.finfo(got.dtype).eps * np.abs(want).max(initial=0)
    np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, equal_nan=False)


def assert_orthonormal(basis):
    assert_close(adjoint(basis) @ basis, np.eye(basis.shape[-1]))


def check_svd(a, full):
    (s, u, v), alone = run(lambda x: [tf.svd(x, full), tf.svd(x, compute_uv=False)], a)
    assert_close(s, np.linalg.svd(a, compute_uv=False))
    assert_close(alone, s)
    assert_close(u[:, : len(s)] * s @ adjoint(v[:, : len(s)]), a)
    assert_orthonormal(u)
    assert_orthonormal(v)


def check_eigh(a):
    values, vectors = run(tf.linalg.eigh, np.tril(a) + np.triu(np.full_like(a, np.nan), 1))
    assert_close(values, np.linalg.eigvalsh(a))
    assert_close(vectors * values @ adjoint(vectors), a)
    assert_orthonormal(vectors)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", SIZES)
def test_cholesky_and_triangular_solves(n, dtype):
    a = normals((n, n), dtype)
    a = a @ adjoint(a) + n * np.eye(n, dtype=dtype)
    factor = run(tf.cholesky, np.tril(a))
    assert_close(factor, np.linalg.cholesky(a))
    options = [(lower, flipped) for lower in (True, False) for flipped in (True, False)]
    both = factor + np.triu(factor.T, 1)
    for columns in 1, 3, 300:
        b = normals((n, columns), dtype)
        found = run(lambda a, b: [tf.linalg.triangular_solve(a, b, *each) for each in options], both, b)
        for (lower, flipped), x in zip(options, found):
            triangle = factor if lower else factor.T
            assert_close((adjoint(triangle) if flipped else triangle) @ x, b)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("n", SIZES)
def test_elimination(n, dtype):
    a, b = normals((n, n), dtype), normals((n, 2), dtype, seed=1)
    (lu, order), inverse, x, (sign, logarithm) = run(
        lambda a, b: [
            tf.linalg.lu(a, tf.int64),
            tf.linalg.inv(a),
            tf.linalg.solve(a, b, True),
            tf.linalg.slogdet(a),
        ],
        a,
        b,
    )
    slack = 10 * np.linalg.cond(a) + 100
    assert_close((np.tril(lu, -1) + np.eye(n, dtype=dtype)) @ np.triu(lu), a[order])
    assert_close(inverse, np.linalg.inv(a), slack)
    assert_close(x, np.linalg.solve(adjoint(a), b), slack)
    for got, want in zip((sign, logarithm), np.linalg.slogdet(a)):
        assert_close(got, want, slack)


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 4), (70, 70), (90, 67), (40, 130), (150, 35)])
def test_qr_and_svd(shape, full, dtype):
    a = normals(shape, dtype)
    q, r = run(lambda x: tf.qr(x, full), a)
    assert_close(q @ r, a)
    assert_orthonormal(q)
    assert not np.tril(r, -1).any()
    check_svd(a, full)


@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
@pytest.mark.parametrize("n", [1, 2, 33, 100])
def test_eigh(n, dtype):
    a = normals((n, n), dtype)
    check_eigh(a + adjoint(a))


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 999), st.sampled_from([1e-200, 1, 1e200]))
def test_sparse_matrices_with_repeated_and_zero_values(rows, columns, seed, scale):
    a = np.random.RandomState(seed).choice([0, 0, 0, 0, 1, -1], (rows, columns)).astype(float)
    check_svd(a * scale, full=seed % 2 == 0)
    check_eigh(a @ a.T * scale)


@pytest.mark.parametrize("n", [40, 150])
def test_matrices_whose_values_fall_below_rounding(n):
    points = np.linspace(0, 1, n)
    for a in (
        np.exp(-((points - points[:, None]) ** 2)),
        np.ones((n, n)),
        np.outer(*[0.1 ** np.arange(n)] * 2),
    ):
        check_svd(a, full=False)
        check_eigh(a)


@pytest.mark.parametrize("n", [1, 2, 7, 20])
def test_matrix_functions_undo_each_other(n):
    cycle = np.roll(np.eye(n), 1, 0)
    for a in normals((n, n), complex) * 3, 1j * cycle, np.eye(n) + np.eye(n, k=1) + 0j:
        root, restored = run(lambda x: [tf.linalg.sqrtm(x), tf.linalg.expm(tf.linalg.logm(x))], a)
        assert_close(root @ root, a, 1e4)
        assert_close(restored, a, 1e4)
    values, vectors = np.linalg.eigh(cycle + cycle.T)
    assert_close(run(tf.linalg.expm, 9 * (cycle + cycle.T)), vectors * np.exp(9 * values) @ vectors.T, 1e4)


def test_real_root_is_nan_only_if_there_is_none():
    assert np.isnan(run(tf.linalg.sqrtm, -np.eye(1))).all()
    assert_close(run(tf.linalg.sqrtm, np.array([[0.0, -2], [2, 0]])), np.array([[1, -1], [1, 1]]))


@pytest.mark.parametrize("shape", [(60, 20), (20, 60)])
@pytest.mark.parametrize("fast", [True, False])
def test_least_squares(shape, fast):
    a, b = normals(shape, complex), normals((shape[0], 3), complex, seed=1)
    assert_close(run(lambda a, b: tf.linalg.lstsq(a, b, fast=fast), a, b), np.linalg.pinv(a) @ b)


FUNCTIONS = ["cholesky", "det", "slogdet", "inv", "lu", "qr", "svd", "eigh", "expm", "logm", "sqrtm"]


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_element_is_refused_or_shows(name, bad):
    a = (normals((20, 20)) + 20 * np.eye(20)).astype(complex if name == "logm" else float)
    a[7, 3] = bad
    try:
        found = run(lambda x: getattr(tf.linalg, name)(x), a)
    except tf.errors.InvalidArgumentError:
        return
    parts = found if isinstance(found, tuple) else [found]
    # An infinite pivot leaves a finite inverse.
    assert (name, bad) == ("inv", np.inf) or not all(np.isfinite(part).all() for part in parts)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0)])
def test_empty_matrices_and_their_gradients(name, shape):
    def gradient(x):
        outputs = getattr(tf.linalg, name)(x)
        floats = [y for y in (outputs if isinstance(outputs, tuple) else [outputs]) if y.dtype != tf.int32]
        return tf.gradients(floats, x, floats)[0]

    assert run(gradient, np.zeros(shape, complex)).shape == shape


def test_results_do_not_depend_on_threads():
    def build(a):
        gram = tf.matmul(a, a, adjoint_b=True) + tf.eye(260)
        spectrum = tf.signal.rfft2d(a)
        return [tf.cholesky(gram), tf.linalg.inv(a), *tf.qr(a), *tf.svd(a), *tf.linalg.eigh(gram), spectrum]

    a = normals((260, 260), np.float32)
    for one, many in zip(run(build, a, threads=1), run(build, a, threads=3)):
        np.testing.assert_array_equal(one, many)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("n", [1, 2, 3, 8, 30, 49, 61, 67, 128, 134, 400, 1009, 6000, 10007])
def test_fft_of_any_length(n, dtype):
    x = normals((19 if n < 2000 else 2, n), dtype)
    forward, inverse = run(lambda x: [tf.signal.fft(x), tf.signal.ifft(x)], x)
    assert_close(forward, np.fft.fft(x.astype(complex)), 20)
    assert_close(inverse, np.fft.ifft(x.astype(complex)), 20)


@given(st.lists(st.tuples(st.integers(1, 12), st.integers(1, 12)), min_size=1, max_size=3))
def test_real_transforms_of_any_shape(sizes):
    shape, lengths = zip(*sizes)
    axes, suffix = range(-len(shape), 0), ["", "2d", "3d"][len(shape) - 1]
    x = normals((2, *shape), np.complex64)
    forward, inverse = (getattr(tf.signal, name + suffix) for name in ("rfft", "irfft"))
    spectrum, waves = run(lambda x: [forward(tf.real(x), lengths), inverse(x, lengths)], x)
    assert_close(spectrum, np.fft.rfftn(x.real, lengths, axes))
    assert_close(waves, np.fft.irfftn(x, lengths, axes))


def test_transform_of_nothing_is_zero():
    np.testing.assert_array_equal(run(lambda x: tf.signal.rfft(x, [4]), np.zeros(0, np.float32)), np.zeros(3))
    assert run(lambda x: tf.signal.rfft(x, [0]), np.ones(4, np.float32)).shape == (0,)
