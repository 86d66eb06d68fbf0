"""Ops on sparse tensors, and lookups of embeddings."""

import numpy as np

from derivatives import case
from tensorrill.framework.apply import apply_op

A, B = [[0, 1], [2, 0], [2, 2], [2, 3]], [[0, 0], [2, 0], [2, 3]]


def sparse(tf, values, indices=A):
    return tf.SparseTensor(indices, values, [3, 4])


def complex_ramp(*shape):
    numbers = np.arange(np.prod(shape)).reshape(shape)
    return np.cos(numbers) + 1j * np.sin(2 * numbers + 1)


def products(tf, values, b):
    a, flipped = sparse(tf, values), tf.transpose(b)
    return [
        tf.sparse.matmul(a, b),
        tf.sparse.matmul(a, flipped, adjoint_b=True),
        tf.sparse.matmul(a, b[:3], adjoint_a=True),
        tf.sparse.matmul(a, flipped[:, :3], adjoint_a=True, adjoint_b=True),
    ]


def scaled(tf, values, dense):
    a = sparse(tf, values)
    added = apply_op("SparseDenseCwiseAdd", a.indices, a.values, a.dense_shape, dense)
    return [(a * dense).values, (a / (dense + 4)).values, added]


def reductions(tf, values):
    a = sparse(tf, values)
    dense = [tf.sparse.reduce_sum(a, -1), tf.sparse.reduce_sum(a), tf.sparse.reduce_max(a, [1], True)]
    return [*dense, tf.sparse.reduce_sum_sparse(a, 0).values, tf.sparse.reduce_max_sparse(a, 1, True).values]


def lookups(tf, first, second, weights):
    ids = sparse(tf, np.int64([3, 0, 3, -1]))
    return [
        tf.nn.embedding_lookup([first, second], [[3, 0], [0, 2]], "div", max_norm=1),
        tf.nn.safe_embedding_lookup_sparse([first, second], ids, sparse(tf, weights), "sqrtn"),
    ]


case(
    "SparseToDense",
    lambda tf, v, x, y: [tf.sparse.to_dense(sparse(tf, v), x), tf.sparse_to_dense([0, 2], [4], y, x)],
    (4,),
    (),
    (),
)
case("SparseReorder", lambda tf, v: tf.sparse.transpose(sparse(tf, v)).values, (4,))
case("SparseSplit", lambda tf, v: [x.values for x in tf.sparse.split(None, sparse(tf, v), 3, 1)[:2]], (4,))
case("SparseSlice SparseSliceGrad", lambda tf, v: tf.sparse.slice(sparse(tf, v), [0, 1], [5, 2]).values, (4,))
case(
    "SparseFillEmptyRows SparseFillEmptyRowsGrad",
    lambda tf, v, x: tf.sparse.fill_empty_rows(sparse(tf, v, A[::-1]), x)[0].values,
    (4,),
    (),
)
case("SparseTensorDenseMatMul", products, (4,), (4, 2))
case("SparseTensorDenseMatMul", products, complex_ramp(4), complex_ramp(4, 1))
case("SparseTensorDenseAdd", lambda tf, v, x: tf.sparse.add(sparse(tf, v), x), (4,), (3, 4))
case(
    "SparseAdd SparseAddGrad",
    lambda tf, v, w: tf.sparse.add(sparse(tf, v), sparse(tf, w, B)).values,
    (4,),
    (3,),
)
case(
    "SparseSparseMaximum SparseSparseMinimum",
    lambda tf, v, w: [
        f(sparse(tf, v), sparse(tf, w, B)).values for f in (tf.sparse.maximum, tf.sparse.minimum)
    ],
    (4,),
    (3,),
)
case("SparseReduceSum SparseReduceMax SparseReduceSumSparse SparseReduceMaxSparse", reductions, (4,))
case("SparseSoftmax", lambda tf, v: tf.sparse.softmax(sparse(tf, v)).values, (4,))
for dense in ((), (3, 1), (4,)):
    case("SparseDenseCwiseAdd SparseDenseCwiseMul SparseDenseCwiseDiv", scaled, (4,), dense)
case("SparseDenseCwiseMul", scaled, complex_ramp(4), complex_ramp(4))
case("DynamicStitch", lookups, (2, 2), (2, 2), np.array([0.5, 2, 1, 3]))
