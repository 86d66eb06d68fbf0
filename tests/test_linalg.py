"""Matrix decompositions, and the initializer that needs one."""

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
