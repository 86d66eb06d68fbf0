"""tf.linalg against TensorFlow's answers, and the initializer that needs a decomposition."""

import numpy as np
import pytest


@pytest.mark.parametrize("full", [False, True])
@pytest.mark.parametrize("shape", [(4, 4), (5, 2), (2, 5), (2, 3, 2), (1, 1), (0, 3), (0, 2, 2), (3,)])
def test_qr(oracle, shape, full):
    oracle.check(lambda tf, x: tf.qr(x, full), [shape], atol=1e-5)


def test_qr_of_complex_and_singular_matrices(oracle):
    def build(tf, real, imaginary):
        return [tf.qr(tf.complex(real, imaginary)), tf.qr(real * 0), tf.qr(tf.eye(3, dtype=tf.float64))]

    oracle.check(build, [(4, 3), (4, 3)], atol=1e-5)


def test_large_qr_matches_numpy(tf, session):
    matrix = np.random.RandomState(0).standard_normal((300, 170))
    found = session.run(tf.linalg.qr(matrix))
    q, r = np.linalg.qr(matrix)
    np.testing.assert_allclose(found.q, q, atol=1e-10)
    np.testing.assert_allclose(found.r, r, atol=1e-10)


@pytest.mark.parametrize("shape", [[4, 4], [2, 5], [2, 2, 3], [4]], ids=str)
def test_orthogonal_initializer(oracle, shape):
    def build(tf):
        tf.set_random_seed(1)
        variable = tf.get_variable("v", shape, initializer=tf.orthogonal_initializer(2.0, seed=3))
        return [variable, variable.initial_value]

    oracle.check(build, atol=1e-5)


def positive_definite(tf, a):
    return tf.matmul(a, a, adjoint_b=True) + tf.eye(3, dtype=a.dtype)


SQUARE_FUNCTIONS = {
    "cholesky": lambda tf, a: tf.cholesky(a),
    "det": lambda tf, a: tf.matrix_determinant(a),
    "slogdet": lambda tf, a: tf.linalg.slogdet(a),
    "logdet": lambda tf, a: tf.linalg.logdet(a),
    "inv": lambda tf, a: tf.matrix_inverse(a),
    "eigvalsh": lambda tf, a: tf.self_adjoint_eigvals(a),
    "eigh": lambda tf, a: tf.square(tf.self_adjoint_eig(a)[1]),
    "singular_values": lambda tf, a: tf.svd(a, compute_uv=False),
    "sqrtm": lambda tf, a: tf.matrix_square_root(a),
    "expm": lambda tf, a: tf.linalg.expm(-a),
    "pinv": lambda tf, a: tf.linalg.pinv(a),
}


@pytest.mark.parametrize("name", SQUARE_FUNCTIONS)
def test_function_of_a_square_matrix_and_its_gradient(oracle, name):
    """The gradient is that of the matrix itself, where a symmetric and a triangular one would differ."""
    a = oracle.random.standard_normal((2, 3, 3))
    oracle.check(
        SQUARE_FUNCTIONS[name], [a @ a.swapaxes(1, 2) + np.eye(3)], names=name != "expm", gradients=True
    )


def test_gradient_of_an_adjoint_inverse(oracle):
    """TensorFlow's own gradient forgets `adjoint`, so its answer is taken from a transpose."""

    def build(tf, a):
        if tf.__name__ == "tensorflow":
            return tf.matrix_inverse(tf.matrix_transpose(a))
        return tf.matrix_inverse(a, adjoint=True)

    oracle.check(build, [oracle.random.standard_normal((2, 3, 3))], names=False, gradients=True)


@pytest.mark.parametrize("static", [True, False])
def test_solvers_and_their_gradients(oracle, static):
    def build(tf, a, b):
        return [
            tf.matrix_solve(a, b),
            tf.matrix_triangular_solve(a, b),
            tf.matrix_triangular_solve(a, b, lower=False, adjoint=True),
            tf.cholesky_solve(a, b),
        ]

    oracle.check(build, [(2, 3, 3), (2, 3, 2)], static=static, gradients=static, rtol=1e-3)


@pytest.mark.parametrize("shape", [(4, 2), (2, 4)])
def test_rectangular_matrices_and_their_gradients(oracle, shape):
    def build(tf, a, b):
        s, u, v = tf.svd(a)
        return [
            tf.matrix_solve_ls(a, b),
            tf.matrix_solve_ls(a, b, 0.3),
            s,
            u * u,
            v * v,
            tf.norm(a, 2, (1, 0)),
        ]

    inputs = [oracle.random.standard_normal(each) for each in (shape, (shape[0], 1))]
    oracle.check(build, inputs, names=False, gradients=True)


def test_gradient_of_qr(oracle):
    oracle.check(lambda tf, a: tf.qr(a), [(4, 3)], gradients=True, rtol=1e-3, atol=1e-4)


def test_rank_deficient_matrices(oracle):
    def build(tf, a, b):
        return [
            tf.linalg.lstsq(a, b, fast=False),
            tf.linalg.pinv(a),
            tf.linalg.matrix_rank(a),
            tf.linalg.pinv(a, 0.9),
        ]

    oracle.check(build, [np.arange(12.0).reshape(4, 3), np.eye(4, 2)], names=False)


def test_complex_matrices(oracle):
    def build(tf, real, imaginary):
        a, linalg = tf.complex(real, imaginary), tf.linalg
        hermitian = positive_definite(tf, a)
        return [
            *(
                f(a)
                for f in (
                    linalg.lu,
                    linalg.slogdet,
                    linalg.logm,
                    linalg.sqrtm,
                    linalg.adjoint,
                    linalg.normalize,
                )
            ),
            *(f(hermitian) for f in (linalg.cholesky, linalg.logdet, linalg.eigvalsh)),
            linalg.svd(a, compute_uv=False),
        ]

    oracle.check(build, [(3, 3), (3, 3)], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["cholesky", "det", "slogdet", "inv", "lu"])
def test_singular_empty_and_misshapen_matrices(oracle, name):
    def build(tf, a):
        return getattr(tf.linalg, name)(a)

    for a in np.ones((2, 2)), (0, 0), (0, 2, 2), (2, 3), (2,), np.eye(2, dtype=np.int32):
        oracle.check(build, [a])
    oracle.check(build, [(2, 3)], static=False)


@pytest.mark.parametrize("name", ["solve", "triangular_solve", "lstsq"])
def test_bad_systems(oracle, name):
    def build(tf, a, b):
        return getattr(tf.linalg, name)(a, b)

    oracle.check(build, [np.zeros((2, 2)), np.ones((2, 1))])
    for static in True, False:
        oracle.check(build, [(2, 2), (3, 1)], static=static)
        oracle.check(build, [(2, 2, 2), (3, 2, 1)], static=static)


@pytest.mark.parametrize("name", ["cholesky", "inv", "eigvalsh"])
def test_matrix_of_nan(oracle, name):
    oracle.check(lambda tf, a: getattr(tf.linalg, name)(a), [np.full((2, 2), np.nan)])


@pytest.mark.parametrize("axis", [(0, 2), (-1, 1)])
def test_spectral_norm_along_any_axes(oracle, axis):
    def build(tf, a):
        norm, (unit, kept) = tf.norm(a, 2, axis), tf.linalg.normalize(a, 2, axis)
        # TensorFlow loses these static sizes.
        norm.set_shape(tf.reduce_sum(a, axis).shape)
        kept.set_shape(tf.reduce_sum(a, axis, keepdims=True).shape)
        return [norm, unit, kept]

    oracle.check(build, [(2, 3, 4)], names=False)


def test_cross(oracle):
    oracle.check(lambda tf, a, b: tf.cross(a, b), [(2, 3), (2, 3)], gradients=True)
    oracle.check(lambda tf, a, b: tf.cross(a, b), [np.int16([1, 2, 3]), np.int16([4, 6, 5])])
    oracle.check(lambda tf, a: tf.cross(a, a), [(4,)])
    oracle.check(lambda tf, a, b: tf.cross(a, b), [(2, 3), (3,)], static=False)


def test_tridiagonal_formats_and_their_gradients(oracle):
    def build(tf, compact, dense, rhs):
        solve, multiply = tf.linalg.tridiagonal_solve, tf.linalg.tridiagonal_matmul
        upper, main, lower = tf.unstack(compact, axis=1)
        return [
            solve(compact, rhs),
            solve(compact, rhs[..., 0], partial_pivoting=False),
            solve(compact, tf.matrix_transpose(rhs), transpose_rhs=True),
            solve((upper[:, 1:], main, lower[:, 1:]), rhs, "sequence"),
            solve(dense, rhs, "matrix"),
            multiply(compact, rhs),
            multiply((upper, main, lower), rhs, "sequence"),
            multiply(dense, rhs, "matrix"),
        ]

    inputs = [oracle.random.standard_normal(shape) for shape in [(2, 3, 4), (2, 4, 4), (2, 4, 2)]]
    oracle.check(build, inputs, names=False, gradients=True)
    oracle.check(lambda tf, a, b: tf.linalg.tridiagonal_solve(a, b), [np.zeros((3, 3)), np.ones(3)])
    oracle.check(lambda tf, a, b: tf.linalg.tridiagonal_solve(a, b), [(3, 3), (4, 1)])
