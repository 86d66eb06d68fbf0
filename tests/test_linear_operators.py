"""Linear operators against TensorFlow's answers."""

import numpy as np
import pytest

KINDS = {
    "full": lambda la, a: la.LinearOperatorFullMatrix(a),
    "positive": lambda la, a: la.LinearOperatorFullMatrix(la.matmul(a, a, adjoint_b=True), None, True, True),
    "lower": lambda la, a: la.LinearOperatorLowerTriangular(a),
    "diag": lambda la, a: la.LinearOperatorDiag(a[:, 0]),
    "identity": lambda la, a: la.LinearOperatorIdentity(2, [2], a.dtype),
    "scaled": lambda la, a: la.LinearOperatorScaledIdentity(2, a[:, 0, 0]),
    "adjoint": lambda la, a: la.LinearOperatorLowerTriangular(a).H,
    "inverse": lambda la, a: la.LinearOperatorFullMatrix(a).inverse(),
    "product": lambda la, a: la.LinearOperatorFullMatrix(a).matmul(
        la.LinearOperatorLowerTriangular(a[0]), True
    ),
    "factor": lambda la, a: KINDS["positive"](la, a).cholesky(),
    "blocks": lambda la, a: la.LinearOperatorBlockDiag(
        [la.LinearOperatorFullMatrix(a[:, :1, :1]), la.LinearOperatorDiag(a[0, 1, 1:])]
    ),
    "update": lambda la, a: la.LinearOperatorLowRankUpdate(
        KINDS["diag"](la, a), a[0, :, :1], a[:, 1, 1:], a[1, :, 1:]
    ),
    "plain_update": lambda la, a: la.LinearOperatorLowRankUpdate(KINDS["positive"](la, a), a[0]),
    "reflection": lambda la, a: la.LinearOperatorHouseholder(a[:, 0]),
    "toeplitz": lambda la, a: la.LinearOperatorToeplitz(a[:, 0], a[:, 1]),
    "circulant": lambda la, a: la.LinearOperatorCirculant(a[:, 0], a.dtype),
}


@pytest.mark.parametrize("kind", KINDS)
def test_methods(oracle, kind):
    def build(tf, a, x):
        op = KINDS[kind](tf.linalg, a)
        return [
            [op.to_dense(), op.diag_part(), op.trace(), op.determinant(), op.log_abs_determinant()],
            [op.matmul(x, True, True), op.solve(x, True, True), op.matvec(x[0]), op.solvevec(x[0])],
            [op.add_to_tensor(a), op.shape_tensor(), op.batch_shape_tensor(), op.tensor_rank_tensor()],
        ]

    oracle.check(build, [(2, 2, 2), (1, 2)], names=False, rtol=1e-3)


LARGER_KINDS = {
    "kronecker": lambda la, a: la.LinearOperatorKronecker(
        [la.LinearOperatorFullMatrix(a[:, :2, :2]), la.LinearOperatorFullMatrix(a[0])]
    ),
    "blocks": lambda la, a: la.LinearOperatorBlockDiag(
        [
            la.LinearOperatorFullMatrix(a[0, :2, :2]),
            la.LinearOperatorDiag(a[:, 0, :1]),
            KINDS["full"](la, a[1]),
        ]
    ),
    "update": lambda la, a: la.LinearOperatorLowRankUpdate(
        la.LinearOperatorDiag(a[:, 0, :1] * np.arange(1, 7)), np.eye(6, 2, -1, np.complex64) * 2j
    ),
    "circulant_2d": lambda la, a: la.LinearOperatorCirculant2D(a[:, :2]),
    "circulant_3d": lambda la, a: la.LinearOperatorCirculant3D(a[:, :, None, :2]),
}


@pytest.mark.parametrize("kind", LARGER_KINDS)
def test_complex_operators_of_several_parts(oracle, kind):
    def build(tf, a, b, x):
        op, x = LARGER_KINDS[kind](tf.linalg, tf.complex(a, b)), tf.complex(x, x * x)
        products = [method(x, adjoint, True) for method in (op.matmul, op.solve) for adjoint in (False, True)]
        return [op.to_dense(), op.trace(), op.determinant(), op.log_abs_determinant(), products]

    oracle.check(build, [(2, 3, 3), (2, 3, 3), (2, 2, 6)], names=False, rtol=2e-3, atol=1e-4)


def test_operators_that_are_not_square(oracle):
    def build(tf, a, x):
        parts = [tf.linalg.LinearOperatorFullMatrix(part) for part in (a, a[:1])]
        zeros = tf.linalg.LinearOperatorZeros(2, 9, [2], is_self_adjoint=False, is_square=False)
        ops = [tf.linalg.LinearOperatorKronecker(parts), zeros]
        return [[op.to_dense(), op.matmul(x), op.matmul(op.matmul(x), adjoint=True)] for op in ops]

    oracle.check(build, [(2, 3), (9, 2)], names=False, rtol=1e-4)


@pytest.mark.parametrize("check", ["non_singular", "positive_definite", "self_adjoint"])
@pytest.mark.parametrize("matrix", [[[2, 1], [1, 2]], [[1, 2], [2, 4]], [[-1, 1], [0, 1]]], ids=str)
def test_assertions(oracle, check, matrix):
    def build(tf, a):
        op = tf.linalg.LinearOperatorFullMatrix(a, is_self_adjoint=check == "positive_definite" or None)
        with tf.control_dependencies([getattr(op, "assert_" + check)()]):
            return tf.identity(a)

    oracle.check(build, [np.float32(matrix)], names=False)


def test_hints_and_mistakes(oracle):
    wide = np.ones((2, 3), np.float32)
    for observe in [
        lambda la: la.LinearOperatorFullMatrix(wide).is_square,
        lambda la: la.LinearOperatorDiag([1.0], is_positive_definite=True).is_non_singular,
        lambda la: la.LinearOperatorDiag([1.0], is_self_adjoint=False),
        lambda la: la.LinearOperatorFullMatrix([1.0]),
        lambda la: la.LinearOperatorFullMatrix(wide).determinant(),
        lambda la: la.LinearOperatorFullMatrix(wide).matmul(wide),
        lambda la: la.LinearOperatorFullMatrix(wide).cholesky(),
        lambda la: la.LinearOperatorIdentity(2).matmul(la.eye(2, dtype="float64")),
    ]:
        oracle.same(lambda tf, observe=observe: observe(tf.linalg))


def test_a_subclass_needs_only_a_shape_and_a_product(oracle):
    def build(tf, x):
        class Reversal(tf.linalg.LinearOperator):
            def _shape(self):
                return tf.TensorShape([3, 3])

            def _shape_tensor(self):
                return tf.constant([3, 3])

            def _matmul(self, x, adjoint=False, adjoint_arg=False):
                return 2 * x[::-1]

        op = Reversal(tf.float32)
        return [op.to_dense(), op.solve(x), op.determinant()]

    oracle.check(build, [(3, 1)], names=False)
