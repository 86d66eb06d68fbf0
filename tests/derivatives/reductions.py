import itertools

import numpy as np

from derivatives import case
from tensorrill.framework.apply import apply_op

FLAGS = list(itertools.product([False, True], repeat=2))
COMPLEX = np.array([[0.3 + 0.8j, -0.6 + 0.2j], [1.1 - 0.4j, -0.2 - 0.7j]])


def along_many_axes(op_type):
    choices = [(0, False), (-1, False), ([2, 0], False), ([1], True), ([0, 1, 2], False)]
    return lambda tf, x: [apply_op(op_type, x, axes, keep_dims=keep) for axes, keep in choices]


def in_all_directions(op_type):
    return lambda tf, x: [apply_op(op_type, x, 1, exclusive=e, reverse=r) for e, r in FLAGS]


for name in ("Sum", "Mean", "Prod", "Max", "Min"):
    case(name, along_many_axes(name), (2, 2, 2))
    case(name, lambda tf, x, axes, name=name: apply_op(name, x, axes), (2, 3, 2), np.array([-1, 1]))
for name in ("Sum", "Mean", "Prod"):
    case(name, lambda tf, x, name=name: apply_op(name, x, 1), COMPLEX)
    case(name, lambda tf, x, name=name: apply_op(name, x, 1), (0, 2))
for name in ("Cumsum", "Cumprod", "CumulativeLogsumexp"):
    case(name, lambda tf, x, name=name: [tf.exp(y) for y in in_all_directions(name)(tf, x)], (2, 3))
case("Cumprod", in_all_directions("Cumprod"), COMPLEX)

SORTED, UNSORTED, ROWS = [0, 0, 2, 2], [[1, -1], [0, 1]], [1, 0, 1, 2]


def segments(op_type, shape, *arguments, emits=""):
    case(f"{op_type} {emits}", lambda tf, x: apply_op(op_type, x, *arguments), shape)


for name in ("Sum", "Prod", "Min", "Max", "Mean"):
    segments(f"Segment{name}", (4, 2), SORTED)
for name in ("Sum", "Prod", "Min", "Max"):
    segments(f"UnsortedSegment{name}", (2, 2, 2), UNSORTED, 2)
for name in ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"):
    segments(name, (4, 2), ROWS, SORTED, emits="" if name.endswith("Sum") else name + "Grad")
    segments(name + "WithNumSegments", (4, 2), ROWS, SORTED, 4)

case("ScatterNd", lambda tf, x: tf.scatter_nd([[2], [0], [2]], x, [3, 2]), (3, 2))
for name in ("TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub"):
    case(name, lambda tf, x, y, name=name: apply_op(name, x, [[1, 0], [0, 1]], y), (2, 2), (2,))


def products(tf, a, b):
    return [tf.matmul(a, b, adjoint_a=i, adjoint_b=j) + tf.matmul(a, b, i, j) for i, j in FLAGS]


case("MatMul", products, COMPLEX, COMPLEX.T * 1j)
case("MatMul", lambda tf, a, b: tf.matmul(a, b, True, True), (2, 3), (1, 2))
case("MatMul", lambda tf, a, b: tf.matmul(a, b), (0, 3), (3, 2))
case("BatchMatMulV2", products, np.stack([COMPLEX, COMPLEX**2]), COMPLEX.T * 1j)
case("BatchMatMulV2", lambda tf, a, b: tf.matmul(a, b), (2, 1, 1, 2), (3, 2, 1))
case("BatchMatMulV2", lambda tf, a, b: tf.matmul(a, b, transpose_b=True), (2, 1, 2), (3, 2))
case("BatchMatMul", lambda tf, a, b: apply_op("BatchMatMul", a, b, adj_y=True), (2, 1, 3), (2, 2, 3))
case("BatchMatMulV2", lambda tf, a, b: tf.einsum("bij,jbk->kib", a, b), (2, 1, 3), (3, 2, 2))
case("Mul", lambda tf, a, b: tf.einsum("ii,j->ji", a, b), (2, 2), (3,))
case("MatMul", lambda tf, a, b: tf.tensordot(a, b, [[0, 2], [1, 0]]), (2, 1, 3), (3, 2))
