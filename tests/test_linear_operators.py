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
