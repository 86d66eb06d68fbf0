"""Array, sparse and string ops against TensorFlow's answers, with static and with unknown shapes."""

import numpy as np
import pytest


def ints(*values):
    return np.array(values, np.int32)


def counted(*shape):
    return np.arange(np.prod(shape), dtype=np.int32).reshape(shape)


def words(*values):
    return np.array(values, object)


def batch_unknown(tf, x, *sizes):
    return tf.placeholder_with_default(x, [None, *sizes])


def sparse(tf, values):
    return tf.SparseTensor([[0, 1], [1, 0], [1, 2]], values, [2, 3])


M, CUBE, IMAGE = counted(2, 3), counted(2, 3, 2), counted(1, 4, 4, 1)
TEXT = words([b"a", b"b" * 20], [b"", b"c"])
NONE = np.zeros((0, 3), np.int32)

# The outputs' names and op types are TensorFlow's too.
OPS = {
    "shape": (lambda tf, x: [tf.shape(x), tf.size(x, out_type=tf.int64), tf.rank(x), tf.shape_n([x, x])], M),
    "reshape": (lambda tf, x, s: [tf.reshape(x, [-1, 2]), tf.reshape(x, s)], M, ints(3, -1)),
    "reshape_empty": (lambda tf, x: [tf.reshape(x, [5, -1]), tf.reshape(x, [0, -1])], NONE),
    "reshape_partial": (lambda tf, x: tf.reshape(x, [tf.shape(batch_unknown(tf, x, 3, 2))[0], 6]), CUBE),
    "shape_concat": (lambda tf, x: tf.zeros(tf.concat([tf.shape(batch_unknown(tf, x, 3))[:1], [2]], 0)), M),
    "size_arithmetic": (
        lambda tf, x: [
            tf.zeros([tf.size(x) // 2 - 1, tf.rank(x) * 2]),
            tf.reshape(x, [tf.reduce_prod(tf.shape(x))]),
        ],
        M,
    ),
    "square_blocks": (
        lambda tf, x: [tf.space_to_batch(x, [[1, 1], [0, 0]], 2), tf.where_v2(x > 3, x, 0)],
        IMAGE,
    ),
    "like_narrow": (
        lambda tf, x: [
            tf.ones_like(x, optimize=False),
            tf.zeros_like(x, optimize=False),
            tf.scatter_nd([[0], [0]], x, [1, 3]),
        ],
        M.astype(np.float16),
    ),
    "squeeze": (lambda tf, x: [tf.squeeze(x), tf.squeeze(x, -1), tf.expand_dims(x, -2)], IMAGE),
    "ensure_shape": (lambda tf, x: tf.ensure_shape(x, [None, 3]), M),
    "bitcast": (lambda tf, x: [tf.bitcast(x, tf.int16), tf.bitcast(x, tf.int64)], counted(1, 2)),
    "broadcast": (
        lambda tf, x: [tf.broadcast_to(x, [2, 2]), tf.broadcast_dynamic_shape(x, [2, 1, 1])],
        ints(3, 1),
    ),
    "fill": (
        lambda tf, s: [tf.fill(s, "a"), tf.zeros(s), tf.ones(s, tf.bool), tf.zeros(2), tf.ones([])],
        ints(2, 1),
    ),
    "like": (lambda tf, x: [tf.zeros_like(x), tf.ones_like(x), tf.zeros_like(x, tf.string)], M),
    "range": (
        lambda tf, n: [tf.range(n), tf.range(9, n, -2), tf.range(0, 1, 0.3), tf.linspace(1.0, 2.0, n)],
        np.int32(4),
    ),
    "one_hot": (lambda tf, i: [tf.one_hot(i, 3), tf.one_hot(i, 2, "y", "n", axis=0)], ints(2, -1, 0)),
    "eye": (lambda tf, n: [tf.eye(2), tf.eye(2, 3, [1]), tf.eye(n, dtype=tf.int32)], np.int32(2)),
    "stack": (lambda tf, x: [tf.stack([x, x]), tf.stack([x, x], -1), tf.unstack(x, 3, 1)], M),
    "concat": (lambda tf, x, e: [tf.concat([x, e, x], 0), tf.concat([x, x], -1), tf.concat([x], 0)], M, NONE),
    "split": (lambda tf, x: [tf.split(x, 2), tf.split(x, [1, -1, 0], 1)], M),
    "slice": (lambda tf, x, b: [tf.slice(x, [0, 1], [-1, 2]), tf.slice(x, b, [1, 1])], M, ints(1, 2)),
    "index": (lambda tf, x: [x[1], x[..., ::-1], x[:, None, -2:9], x[1:0], x[::-2, 2:0:-1, -1]], CUBE),
    "default_strides": (lambda tf, x: tf.strided_slice(x, [0, 0], [2, -1]), M),
    "index_tensor": (lambda tf, x, i: [x[i], x[:, i:], x[:, ::i]], M, np.int32(1)),
    "transpose": (lambda tf, x, p: [tf.transpose(x), tf.transpose(x, p)], CUBE, ints(1, 0, 2)),
    "conjugate": (lambda tf, x: tf.transpose(x, [1, 0], conjugate=True), M * (1 + 2j)),
    "invert_permutation": (lambda tf, p: tf.invert_permutation(p), ints(2, 0, 1)),
    "reverse": (lambda tf, x: [tf.reverse(x, [0, -1]), tf.reverse_sequence(x, [3, 2], 1)], CUBE),
    "roll": (lambda tf, x: [tf.roll(x, 1, 1), tf.roll(x, [-1, 5], [0, 1])], M),
    "tile": (lambda tf, x, m: [tf.tile(x, [2, 1]), tf.tile(x, m)], M, ints(0, 2)),
    "pad": (lambda tf, x: [tf.pad(x, [[1, 0], [0, 2]]), tf.pad(x, [[0, 1], [1, 0]], constant_values=7)], M),
    "pad_partly_known": (lambda tf, x, n: tf.pad(x, [[0, n], [1, 0]]), M, np.int32(1)),
    "mirror": (lambda tf, x: [tf.pad(x, [[1, 0], [2, 2]], mode) for mode in ("REFLECT", "symmetric")], M),
    "strings_move": (
        lambda tf, x: [tf.transpose(x, [1, 0]), tf.tile(x, [1, 2]), x[1], tf.gather(x, [1, 0])],
        TEXT,
    ),
    "gather": (
        lambda tf, x, i: [tf.gather(x, i), tf.gather(x, [[2], [0]], axis=1), tf.gather(x, 1, axis=-1)],
        M,
        ints(1, 1),
    ),
    "gather_nd": (lambda tf, x: [tf.gather_nd(x, [[1, 2]]), tf.gather_nd(x, [[[1]], [[0]]])], M),
    "scatter_nd": (lambda tf, u: tf.scatter_nd([[2], [2]], u, [3, 3]), M),
    "tensor_scatter": (
        lambda tf, x: [f(x, [[1, 2]], [9]) for f in (tf.tensor_scatter_update, tf.tensor_scatter_sub)],
        M,
    ),
    "where": (lambda tf, x: [tf.where(x > 3), tf.where(x), tf.where(x > 3, x, -x)], M),
    "unique": (
        lambda tf, x: [tf.unique_with_counts(x), tf.setdiff1d(x, [0.0])],
        np.float32([1, -0.0, np.nan, 0, 1]),
    ),
    "unique_strings": (lambda tf, x: tf.unique(x, tf.int64), words(b"b", b"a", b"b")),
    "partition": (lambda tf, x: tf.dynamic_partition(x, [2, 0], 3), M),
    "stitch": (lambda tf, x: tf.dynamic_stitch([[1, 0], [2, 1]], [x, -x]), M),
    "depth": (lambda tf, x: [tf.space_to_depth(x, 2), tf.depth_to_space(x, 2)], counted(1, 2, 2, 8)),
    "space_to_batch": (lambda tf, x: tf.space_to_batch_nd(x, [2, 3], [[0, 0], [1, 1]]), IMAGE),
    "batch_to_space": (lambda tf, x: tf.batch_to_space(x, [[1, 0], [0, 1]], 2), counted(4, 2, 2, 1)),
    "patches": (
        lambda tf, x: [
            tf.extract_image_patches(x, [1, 2, 2, 1], [1, 2, 3, 1], [1, 2, 1, 1], p)
            for p in ("SAME", "VALID")
        ],
        IMAGE,
    ),
    "diag": (lambda tf, x: [tf.diag(x), tf.diag_part(tf.diag(x)), tf.matrix_diag(x)], counted(2, 2)),
    "matrix_diag": (lambda tf, x: [tf.matrix_diag_part(x), tf.matrix_set_diag(x, [7, 8]), tf.trace(x)], M),
    "band_part": (lambda tf, x: [tf.matrix_band_part(x, 0, -1), tf.matrix_band_part(x, 1, 0)], CUBE),
    "segments": (
        lambda tf, x: [
            f(x, [1, 1]) for f in (tf.segment_sum, tf.segment_mean, tf.segment_max, tf.segment_prod)
        ],
        M,
    ),
    "unsorted": (
        lambda tf, x: [f(x, [2, -1], 3) for f in (tf.unsorted_segment_sum, tf.unsorted_segment_max)],
        M.astype(np.int8),
    ),
    "sparse_segments": (
        lambda tf, x: [f(x, [1, 0, 1], [0, 0, 2]) for f in (tf.sparse_segment_sum, tf.sparse_segment_sqrt_n)],
        (2, 2),
    ),
    "to_dense": (
        lambda tf, v: [tf.sparse.to_dense(sparse(tf, v)), tf.sparse_to_dense([0, 2], [3], 5, 1)],
        (3,),
    ),
    "sparse_matmul": (
        lambda tf, v, b: [tf.sparse.matmul(sparse(tf, v), b, a, not a) for a in (False, True)],
        (3,),
        (2, 3),
    ),
    "as_string": (
        lambda tf, x: [
            tf.as_string(x),
            tf.as_string(x, 2, True),
            tf.as_string(x > 0),
            tf.as_string([7], width=3, fill="0"),
        ],
        (2,),
    ),
    "to_number": (
        lambda tf, x: [tf.string_to_number(x), tf.string_to_number(x, tf.int64)],
        words(b" 12 ", b"-3"),
    ),
    "string_join": (lambda tf, x: tf.string_join([x, "-", x], "_"), TEXT),
    "decode_raw": (
        lambda tf, x: [tf.decode_raw(x, tf.uint8), tf.decode_raw(x, tf.int16, False)],
        words(b"abcd", b"efgh"),
    ),
    "string_split": (
        lambda tf, x: [tf.string_split(x), tf.string_split(x, ", ", False), tf.string_split(x, "")],
        words(b" a,b  c", b""),
    ),
    "bad_reshape": (lambda tf, x: tf.reshape(x, [4, -1]), M),
    "bad_reshape_size": (lambda tf, x: tf.reshape(x, [7]), M),
    "bad_reshape_partial": (lambda tf, x: tf.reshape(batch_unknown(tf, x, 3), [7]), M),
    "bad_stack_dtypes": (lambda tf, x, y: tf.stack([x, y]), M, (2, 3)),
    "bad_squeeze": (lambda tf, x: tf.squeeze(x, 0), M),
    "bad_expand_dims": (lambda tf, x: tf.expand_dims(x, 3), M),
    "bad_ensure_shape": (lambda tf, x: tf.ensure_shape(x, [3, None]), M),
    "bad_fill": (lambda tf, s: tf.fill(s, 1), ints(2, -2)),
    "bad_range": (lambda tf, step: tf.range(0, 3, step), np.int32(0)),
    "bad_stack": (lambda tf, x, y: tf.stack([x, y]), M, CUBE),
    "bad_unstack": (lambda tf, x: tf.unstack(x, 3), M),
    "bad_concat": (lambda tf, x, y: tf.concat([x, y], 1), M, NONE),
    "bad_split": (lambda tf, x: tf.split(x, 2, 1), M),
    "bad_split_sizes": (lambda tf, x: tf.split(x, [2, 2], 1), M),
    "bad_slice": (lambda tf, x: tf.slice(x, [1, 1], [1, 3]), M),
    "bad_index": (lambda tf, x: x[2], M),
    "bad_index_count": (lambda tf, x: x[0, 0, 0], M),
    "bad_index_type": (lambda tf, x: x[0.5], M),
    "bad_stride": (lambda tf, x: x[::0], M),
    "bad_transpose": (lambda tf, x: tf.transpose(x, [0, 0]), M),
    "bad_tile": (lambda tf, x, m: tf.tile(x, m), M, ints(-2, 1)),
    "bad_broadcast": (lambda tf, x: tf.broadcast_to(x, [2, 4]), M),
    "bad_pad": (lambda tf, x: tf.pad(x, [[0, -1], [0, 0]]), M),
    "bad_mirror": (lambda tf, x: tf.pad(x, [[2, 0], [0, 0]], "REFLECT"), M),
    "bad_gather": (lambda tf, x: tf.gather(x, [0, 2]), M),
    "bad_gather_nd": (lambda tf, x: tf.gather_nd(x, [[0, 3]]), M),
    "bad_scatter_nd": (lambda tf, u: tf.scatter_nd([[0], [3]], u, [3, 3]), M),
    "bad_partition": (lambda tf, x: tf.dynamic_partition(x, [0, 2], 2), M),
    "bad_depth": (lambda tf, x: tf.depth_to_space(x, 2), IMAGE),
    "bad_segments": (lambda tf, x: tf.segment_sum(x, [1, 0]), M),
    "bad_sparse_order": (lambda tf, i: tf.sparse_to_dense(i, [3], 1), ints(2, 0)),
    "bad_sparse_index": (lambda tf, i: tf.sparse_to_dense(i, [3], 1), ints(0, 3)),
    "bad_number": (lambda tf, x: tf.string_to_number(x), words(b"1x")),
    "bad_decode_raw": (lambda tf, x: tf.decode_raw(x, tf.uint8), words(b"ab", b"c")),
}

# Functions that are built from other ops than in TensorFlow.
COMPOSITES = {
    "boolean_mask": (
        lambda tf, x: [
            tf.boolean_mask(x, [False, True]),
            x[x > 3],
            tf.boolean_mask(x, [True, False, True], axis=1),
        ],
        M,
    ),
    "sequence_mask": (lambda tf, n: [tf.sequence_mask(n), tf.sequence_mask(n, 3, tf.float32)], ints(0, 2)),
    "meshgrid": (
        lambda tf, x, y: [tf.meshgrid(x, y), tf.meshgrid(x, y, indexing="ij")],
        ints(1, 2),
        ints(3, 4, 5),
    ),
    "repeat": (lambda tf, x: [tf.repeat(x, [2, 0, 1], 1), tf.repeat(x, 2)], M),
    "matrix_transpose": (lambda tf, x: tf.matrix_transpose(x), CUBE),
    "batch_gather": (
        lambda tf, x: [tf.batch_gather(x, [[2], [0]]), tf.gather(x, [[1], [0]], axis=2, batch_dims=1)],
        CUBE,
    ),
    "batch_gather_nd": (lambda tf, x: tf.gather_nd(x, [[2], [0]], batch_dims=1), CUBE),
    "sort": (lambda tf, x: [tf.sort(x), tf.argsort(x, 0), tf.sort(x, 0, "DESCENDING")], (3, 2)),
    "required_paddings": (
        lambda tf, s: [
            tf.required_space_to_batch_paddings(each, [2, 3], [[1, 1], [0, 0]]) for each in (s, [5, 7])
        ],
        ints(5, 7),
    ),
    "unsorted_mean": (lambda tf, x: tf.unsorted_segment_mean(x, [1, 1, 0], 3), (3, 2)),
    "einsum": (
        lambda tf, x, y: [tf.einsum("bij,bkj->bki", x, y), tf.einsum("bij,bkj", x, y)],
        (2, 3, 2),
        (2, 1, 2),
    ),
    "sparse_retain": (lambda tf, v: tf.sparse_retain(sparse(tf, v), [True, False, True]), (3,)),
    "sparse_layout": (
        lambda tf, v: [tf.sparse_reshape(sparse(tf, v), [-1, 2]), tf.sparse_transpose(sparse(tf, v))],
        (3,),
    ),
    "sparse_add": (
        lambda tf, v, x: [
            tf.sparse_add(x, sparse(tf, v)),
            tf.sparse_add(sparse(tf, v), tf.SparseTensor([[0, 0], [1, 0]], [1.0, 2.0], [2, 3])),
        ],
        (3,),
        (2, 3),
    ),
    "sparse_softmax": (lambda tf, v: tf.sparse_softmax(sparse(tf, v)), (3,)),
    "split": (lambda tf, x: [tf.strings.split(x), tf.strings.split(x, ",", 1)], words(b" a,b,  c", b"")),
}


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("case", OPS)
def test_op_matches_tensorflow(oracle, case, static):
    build, *inputs = OPS[case]
    oracle.check(build, inputs, static=static)


@pytest.mark.parametrize("case", COMPOSITES)
def test_composite_matches_tensorflow(oracle, case):
    build, *inputs = COMPOSITES[case]
    oracle.check(build, inputs, names=False)
