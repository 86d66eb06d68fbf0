import numpy as np

from derivatives import case

_random = np.random.RandomState(0)


def _real(*shape):
    """Far from singular."""
    return _random.standard_normal(shape) / 2 + 2 * np.eye(*shape[-2:])


def _complex(*shape):
    return _real(*shape) + 0.5j * _random.standard_normal(shape)


def _gram(tf, a):
    return tf.matmul(a, a, adjoint_b=True)


def _projections(tf, vectors):
    """What stays the same whatever the phases of the columns."""
    return vectors[..., None, :] * tf.conj(vectors[..., None, :, :])


def _eigh(tf, a):
    values, vectors = tf.linalg.eigh(a)
    return [values, _projections(tf, vectors), tf.linalg.eigvalsh(a)]


def _svd(tf, a):
    s, u, v = tf.svd(a)
    return [s, u[..., None, :] * tf.conj(v[..., None, :, :]), tf.svd(a, compute_uv=False)]


def _full_svd(tf, a):
    _, u, v = tf.svd(a, full_matrices=True)
    return [_projections(tf, u), _projections(tf, v)]


def _cholesky_grad(tf, factor, grad):
    return factor.graph.create_op(
        "CholeskyGrad", [factor, grad], attrs={"T": factor.op.node_def.attr["dtype"]}
    ).outputs


def _triangular_solves(tf, a, b):
    return [
        tf.linalg.triangular_solve(a, b, lower, adjoint)
        for lower in (True, False)
        for adjoint in (True, False)
    ]


case("Cholesky", lambda tf, a: tf.cholesky(_gram(tf, a)), _real(2, 3, 3))
case("Cholesky", lambda tf, a: tf.cholesky(_gram(tf, a)), _complex(3, 3))
case("CholeskyGrad", _cholesky_grad, _real(3, 3), (3, 3))
case("Lu", lambda tf, a: tf.linalg.lu(a), _complex(3, 3)[[1, 2, 0]])
case("MatrixInverse", lambda tf, a: [tf.linalg.inv(a), tf.linalg.inv(a, True)], _complex(3, 3))
case(
    "MatrixDeterminant LogMatrixDeterminant",
    lambda tf, a: [tf.linalg.det(a), tf.linalg.slogdet(a)],
    _complex(2, 2, 2),
)
case(
    "MatrixSolve",
    lambda tf, a, b: [tf.linalg.solve(a, b), tf.linalg.solve(a, b, True)],
    _complex(2, 2),
    _complex(2, 3),
)
case("MatrixTriangularSolve", _triangular_solves, _complex(2, 2), _complex(2, 1))
for _rows, _cols in (3, 2), (2, 3):
    _a, _b = _complex(_rows, _cols), _complex(_rows, 1)
    case(
        "MatrixSolveLs",
        lambda tf, a, b: [tf.linalg.lstsq(a, b, 0.5), tf.linalg.lstsq(a, b, fast=False)],
        _a,
        _b,
    )
    case("Qr", lambda tf, a: tf.qr(a), _a)
    case("Qr", lambda tf, a: tf.qr(a, full_matrices=True), _real(_rows, _cols))
    case("Svd", _svd, _a)
    case("Svd", _full_svd, (_rows, _cols))
case("SelfAdjointEigV2", _eigh, _complex(3, 3))
case("SelfAdjointEigV2", _eigh, (2, 2, 2))
case("MatrixExponential MatrixSquareRoot", lambda tf, a: [tf.linalg.expm(a), tf.linalg.sqrtm(a)], _real(3, 3))
case(
    "MatrixExponential MatrixSquareRoot MatrixLogarithm",
    lambda tf, a: [tf.linalg.expm(a), tf.linalg.sqrtm(a), tf.linalg.logm(a)],
    _complex(2, 2),
)
case(
    "TridiagonalSolve TridiagonalMatMul",
    lambda tf, a, b: [tf.linalg.tridiagonal_solve(a, b), tf.linalg.tridiagonal_matmul(a, b)],
    _complex(3, 3) + np.array([[0], [4], [0]]),
    _complex(3, 2),
)
case("Cross", lambda tf, a, b: tf.cross(a, b), (2, 3), (2, 3))
