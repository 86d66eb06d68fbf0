"""Sparse tensors and the lookups that take them, against TensorFlow's answers."""

import numpy as np
import pytest

A, B = [[0, 1], [2, 0], [2, 2], [2, 3]], [[0, 0], [2, 0], [2, 3]]
TEXT = np.array([b"a", b"b" * 20, b"", b"c"], object)
NO_INDICES = np.zeros([0, 2], np.int64)


def sparse(tf, values, indices=A, sizes=(3, 4)):
    return tf.SparseTensor(indices, values, sizes)


def fed(tf, values):
    """One whose dense shape only the run knows."""
    return sparse(tf, values, sizes=tf.placeholder_with_default(np.int64([3, 4]), [2]))


def ids(tf, *values):
    return sparse(tf, np.int64(values))


# These only move entries, so they run on strings too.
LAYOUT = {
    "concat": lambda tf, v: [tf.sparse.concat(axis, [sparse(tf, v), fed(tf, v)]) for axis in (0, -1)],
    "concat_expands": lambda tf, v: tf.sparse.concat(
        1, [sparse(tf, v), sparse(tf, v, A, [5, 4])], None, True
    ),
    "concat_mismatch": lambda tf, v: tf.sparse.concat(1, [fed(tf, v), sparse(tf, v, A, [5, 4])]),
    "split": lambda tf, v: tf.sparse.split(sp_input=sparse(tf, v), num_split=3, axis=1),
    "split_too_finely": lambda tf, v: tf.sparse.split(sp_input=sparse(tf, v), num_split=4, axis=0),
    "split_by_position": lambda tf, v: tf.sparse.split(sparse(tf, v), 2, 0),
    "slice": lambda tf, v: [tf.sparse.slice(sparse(tf, v), at, [9, 2]) for at in ([1, 2], [3, 0])],
    "fill_empty_rows": lambda tf, v: tf.sparse.fill_empty_rows(sparse(tf, v, A[::-1], [5, 4]), v[0]),
    "fill_no_entries": lambda tf, v: tf.sparse.fill_empty_rows(sparse(tf, v[:0], NO_INDICES), v[0]),
    "fill_bad_row": lambda tf, v: tf.sparse.fill_empty_rows(sparse(tf, v, A, [2, 4]), v[0]),
    "reset_shape": lambda tf, v: [tf.sparse.reset_shape(fed(tf, v), new) for new in (None, [3, 9])],
    "reset_shape_empty": lambda tf, v: tf.sparse.reset_shape(sparse(tf, v[:0], NO_INDICES)),
    "reset_shape_smaller": lambda tf, v: tf.sparse.reset_shape(sparse(tf, v), [3, 3]),
    "reset_fed_shape_smaller": lambda tf, v: tf.sparse.reset_shape(fed(tf, v), [3, 3]),
    "merge": lambda tf, v: tf.sparse.merge(ids(tf, 5, 4, 0, 2), sparse(tf, v), 6),
    "merge_lists": lambda tf, v: tf.sparse.merge(
        [ids(tf, 1, 1, 0, 1), ids(tf, 0, 2, 1, 0)], sparse(tf, v), [2, 3]
    ),
    "expand_dims": lambda tf, v: [
        tf.sparse.to_dense(tf.sparse.expand_dims(sparse(tf, v), a)) for a in (None, 0, -2)
    ],
}

DIFFERENTIABLE = {
    "to_dense": (lambda tf, v, x: tf.sparse.to_dense(sparse(tf, v), x), ()),
    "reorder": (lambda tf, v: tf.sparse.reorder(sparse(tf, v, A[::-1])),),
    "slice": (lambda tf, v: tf.sparse.slice(sparse(tf, v), [1, 2], [2, 2]),),
    "fill_empty_rows": (lambda tf, v, x: tf.sparse.fill_empty_rows(sparse(tf, v), x), ()),
    "concat": (lambda tf, v: tf.sparse.concat(0, [sparse(tf, v)] * 2),),
    "matmul": (lambda tf, v, b: tf.sparse.matmul(sparse(tf, v), b, True, True), (2, 3)),
    "add": (lambda tf, v, w: tf.sparse.add(sparse(tf, v), sparse(tf, w, B)), (3,)),
    "add_cancels": (lambda tf, v, w: tf.sparse.add(sparse(tf, v), sparse(tf, w, B), 100), (3,)),
    "reduce_sum": (lambda tf, v: [tf.sparse.reduce_sum(sparse(tf, v), a) for a in (None, 0, [-1])],),
    "softmax": (lambda tf, v: tf.sparse.softmax(sparse(tf, v)),),
    "scale": (lambda tf, v, x: [sparse(tf, v) * x, sparse(tf, v) / x], (3, 1)),
}

OTHERS = {
    "reduce": lambda tf, v: [
        reduce(fed(tf, v), axis, keepdims)
        for reduce in (tf.sparse.reduce_sum, tf.sparse.reduce_max)
        for axis, keepdims in ((0, True), ([1, -1], False), (None, True))
    ],
    "reduce_to_sparse": lambda tf, v: [
        reduce(sparse(tf, v), axis, keepdims)
        for reduce in (tf.sparse.reduce_sum_sparse, tf.sparse.reduce_max_sparse)
        for axis, keepdims in ((0, False), (1, True), (None, True))
    ],
    "reduce_bad_axis": lambda tf, v: tf.sparse.reduce_sum(sparse(tf, v), 2),
    "extremes": lambda tf, v: [
        f(sparse(tf, v), sparse(tf, v[1:], B)) for f in (tf.sparse.maximum, tf.sparse.minimum)
    ],
    "extremes_mismatch": lambda tf, v: tf.sparse.maximum(sparse(tf, v), sparse(tf, v, A, [3, 5])),
    "from_dense": lambda tf, v: tf.sparse.from_dense(tf.stack([v, 0 * v])),
    "eye": lambda tf, v: [
        tf.sparse.to_dense(tf.sparse.eye(*sizes, dtype=v.dtype)) for sizes in ([2], [3, 2])
    ],
    "indicator": lambda tf, v: tf.sparse.to_indicator(ids(tf, 4, 1, 0, 1), 5),
    "mask": lambda tf, v: tf.sparse.mask(
        tf.IndexedSlices(v, tf.constant([7, 2, 5, 2]), tf.constant([9])), [2, 8]
    ),
}


@pytest.mark.parametrize("values", [(4,), TEXT], ids=["float", "string"])
@pytest.mark.parametrize("name", LAYOUT)
def test_layout(oracle, name, values):
    oracle.check(LAYOUT[name], [values], names=False)


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_values_and_gradients(oracle, name):
    build, *more = DIFFERENTIABLE[name]
    oracle.check(build, [(4,), *more], names=False, gradients=True)


@pytest.mark.parametrize("dtype", ["float32", "int16"])
@pytest.mark.parametrize("name", OTHERS)
def test_arithmetic(oracle, name, dtype):
    oracle.check(OTHERS[name], [np.array([-3, 2, 0, -7], dtype)], names=False)


@pytest.mark.parametrize("strategy", ["mod", "div"])
def test_sharded_lookup_gradients(oracle, strategy):
    def build(tf, wanted, *shards):
        return tf.nn.embedding_lookup(list(shards), wanted, strategy, max_norm=1.0)

    oracle.check(build, [[[4, 0], [1, 4]], (3, 2), (2, 2)], names=False, gradients=True)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("combiner", [None, "sum", "sqrtn", "max"])
def test_sparse_lookup(oracle, combiner, weighted):
    def build(tf, table, wanted, weights):
        rows = [[0, 1], [1, 0], [1, 2], [1, 3]]
        sp_weights = sparse(tf, weights, rows) if weighted else None
        return tf.nn.embedding_lookup_sparse(table, sparse(tf, wanted, rows), sp_weights, combiner=combiner)

    oracle.check(build, [(4, 2), np.int32([3, 1, 3, 0]), np.float32([1, 2, 3, 0.5])], gradients=True)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("combiner, default_id", [("mean", None), ("sum", 2)])
def test_safe_sparse_lookup(oracle, combiner, default_id, weighted):
    def build(tf, table, wanted, weights):
        layout = [[0, 0, 0], [0, 0, 1], [1, 0, 0], [1, 1, 1]], [2, 2, 2]
        sp_weights = sparse(tf, 2 * weights, *layout) if weighted else None
        sp_ids = sparse(tf, wanted, *layout)
        return tf.nn.safe_embedding_lookup_sparse(
            table, sp_ids, sp_weights, combiner, default_id, max_norm=1.0
        )

    oracle.check(build, [(4, 2), [3, 1, -1, 0], np.float32([1, 2, 3, -1])], names=False, gradients=True)


def test_a_partitioned_variable_is_a_list_of_shards(oracle):
    def build(tf, wanted):
        numbers = tf.constant(np.arange(10.0).reshape(5, 2))
        table = tf.get_variable("table", initializer=numbers, partitioner=tf.fixed_size_partitioner(2))
        rows = [tf.nn.embedding_lookup(table, wanted, strategy) for strategy in ("mod", "div")]
        return rows, tf.gradients(rows, list(table))

    oracle.check(build, [[4, 1, 2]], names=False)
