import numpy as np
import pytest

both_phases = pytest.mark.parametrize("static", [True, False])


@pytest.mark.parametrize("flip_a", [False, True])
@pytest.mark.parametrize("flip_b", [False, True])
@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize("kind", ["transpose", "adjoint"])
def test_complex_products_conjugate_only_adjoints(oracle, flip_a, flip_b, batch, kind):
    a, b = (oracle.random.randn(*batch, 2, 2, 2).dot([1, 1j]).astype(np.complex64) for _ in "ab")
    flags = {kind + "_a": flip_a, kind + "_b": flip_b}
    oracle.check(lambda tf, a, b: tf.matmul(a, b, **flags), [a, b])


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "int64", "complex128"])
def test_dtypes(oracle, dtype):
    a, b = (oracle.random.randint(-9, 9, shape).astype(dtype) for shape in [(2, 3), (4, 3)])
    oracle.check(lambda tf, a, b: tf.matmul(a, b, transpose_b=True), [a, b])


@both_phases
@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 1, 2, 3), (3, 3, 2)],
        [(2, 2, 3), (3, 2)],
        [(2, 3), (2, 3, 1)],
        [(2, 0), (0, 3)],
        [(0, 2, 3), (3, 2)],
        [(2, 3), (2, 3)],
        [(3,), (3, 3)],
        [(2, 2, 3), (3, 3, 2)],
    ],
)
def test_shapes(oracle, shapes, static):
    oracle.check(lambda tf, a, b: tf.matmul(a, b), shapes, static=static)


def test_matvec_and_operator(oracle):
    oracle.check(lambda tf, a, v: [tf.linalg.matvec(a, v), a @ a], [(2, 3, 3), (2, 3)])


def test_transpose_with_adjoint_is_refused(oracle):
    oracle.check(lambda tf, a: tf.matmul(a, a, transpose_a=True, adjoint_a=True), [(2, 2)])


@pytest.mark.parametrize("axes", [0, 1, 4, [0, 1], [[0, -1], [1, 0]], [[0], [0, 1]], [[0], [0]]])
def test_tensordot(oracle, axes):
    oracle.check(lambda tf, a, b: tf.tensordot(a, b, axes), [(2, 1, 3), (3, 2)])


def test_tensordot_keeps_unknown_dimensions(oracle):
    def build(tf, a, b):
        a.set_shape([None, None, 3])
        b.set_shape([3, 2])
        return tf.tensordot(a, b, 1)

    oracle.check(build, [(2, 2, 3), (3, 2)], static=False, names=False)


@pytest.mark.parametrize("axes", [0, 1, [0, 1], [[0, -1], [1, 0]], [[0], [0]], [[5], [0]]], ids=str)
def test_tensordot_of_unknown_ranks(oracle, axes):
    oracle.check(lambda tf, a, b: tf.tensordot(a, b, axes), [(2, 1, 3), (3, 2)], static=False)


def test_tensordot_with_fed_axes(oracle):
    oracle.check(lambda tf, *inputs: tf.tensordot(*inputs), [(2, 1, 3), (3, 2), np.int32([[-1], [0]])])
