"""Array ops against NumPy on random shapes, and on hostile arguments."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import tensorrill as tf

DTYPES = [np.uint8, np.float16, np.float32, np.int64, np.complex128, object]
SHAPES = st.lists(st.sampled_from([0, 1, 1, 2, 3, 3, 5, 9, 17]), min_size=1, max_size=4)


def numbered(shape, dtype=np.float32):
    values = np.arange(np.prod(shape, dtype=int)).reshape(shape) % 2039
    return values.astype("S").astype(object) if dtype is object else values.astype(dtype)


ARRAYS = st.builds(numbered, SHAPES, st.sampled_from(DTYPES))


def run(build, *arrays):
    with tf.Graph().as_default(), tf.Session() as session:
        feeds = [tf.placeholder(tf.as_dtype(array.dtype)) for array in arrays]
        return session.run(build(*feeds), dict(zip(feeds, arrays)))


def assert_same(got, want):
    np.testing.assert_array_equal(np.asarray(got, want.dtype), want, strict=True)


@given(ARRAYS, st.data())
def test_transpose(x, data):
    order = data.draw(st.permutations(range(x.ndim)))
    assert_same(run(lambda t: tf.transpose(t, order), x), x.transpose(order))


@given(ARRAYS, st.data())
def test_indexing(x, data):
    key = data.draw(hnp.basic_indices(x.shape, allow_newaxis=True))
    assert_same(run(lambda t: t[key], x), np.asarray(x[key], x.dtype))


@given(ARRAYS, st.data())
def test_split_then_concat_in_reverse(x, data):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    cuts = sorted(data.draw(st.lists(st.integers(0, x.shape[axis]), min_size=1, max_size=3)))
    sizes = np.diff([0, *cuts, x.shape[axis]])
    want = np.concatenate(np.split(x, cuts, axis)[::-1], axis)
    assert_same(run(lambda t: tf.concat(tf.split(t, sizes, axis)[::-1], axis), x), want)


@given(ARRAYS, st.data())
def test_tile(x, data):
    multiples = [data.draw(st.integers(0, 3)) for _ in x.shape]
    assert_same(run(lambda t: tf.tile(t, multiples), x), np.tile(x, multiples))


@given(SHAPES, st.sampled_from(["constant", "reflect", "symmetric"]), st.data())
def test_pad(shape, mode, data):
    x = numbered(shape)
    paddings = [[data.draw(st.integers(0, max(size - 1, 0))) for _ in range(2)] for size in shape]
    assert_same(run(lambda t: tf.pad(t, paddings, mode), x), np.pad(x, paddings, mode))


@given(ARRAYS.filter(np.size), st.data())
def test_gather(x, data):
    axis = data.draw(st.integers(0, x.ndim - 1))
    indices = data.draw(hnp.arrays(np.int32, (2, 3), elements=st.integers(0, x.shape[axis] - 1)))
    assert_same(run(lambda t, i: tf.gather(t, i, axis=axis), x, indices), np.take(x, indices, axis))


@given(st.tuples(*[st.integers(1, 6)] * 4), st.integers(1, 4), st.integers(0, 5))
def test_space_to_batch_and_back(shape, block, before):
    x = numbered(shape)
    paddings = [[before, -(size + before) % block] for size in shape[1:3]]
    padded = np.pad(x, [[0, 0], *paddings, [0, 0]])
    want = np.concatenate([padded[:, i::block, j::block] for i, j in np.ndindex(block, block)])
    assert_same(run(lambda t: tf.space_to_batch_nd(t, [block, block], paddings), x), want)
    assert_same(run(lambda t: tf.batch_to_space_nd(t, [block, block], paddings), want), x)


@pytest.mark.parametrize("dtype", DTYPES[:4])
@pytest.mark.parametrize("shape", [(2, 261, 515), (300, 301, 3), (3, 2, 40001)])
def test_large_copies_are_split_into_tiles(shape, dtype):
    x = numbered(shape, dtype)
    paddings = [[0, 1], [2, 0], [1, 1]]
    got = run(
        lambda t: [
            tf.transpose(t, [2, 0, 1]),
            tf.concat([t, t[..., :1]], 2),
            tf.pad(t, paddings),
            t[:, ::-2],
        ],
        x,
    )
    want = [x.transpose(2, 0, 1), np.concatenate([x, x[..., :1]], 2), np.pad(x, paddings), x[:, ::-2]]
    for pair in zip(got, want):
        assert_same(*pair)


def test_channels_first_blocks_agree_with_channels_last():
    x = numbered((2, 4, 6, 8))
    for move in (tf.depth_to_space, tf.space_to_depth):
        first = run(lambda t, move=move: move(t, 2, data_format="NCHW"), x.transpose(0, 3, 1, 2))
        assert_same(first.transpose(0, 2, 3, 1), run(lambda t, move=move: move(t, 2), x))


@pytest.mark.parametrize(
    "equation",
    [
        "ij,jk",
        "abc,cd->abd",
        "bij,bkj->bik",
        "i,j->ji",
        "ii",
        "iji->j",
        "ab,ab->a",
        "ab,bc,cd->da",
        "abcd,cde->abe",
        "i,i",
    ],
)
def test_einsum(equation):
    sizes = dict(zip("abcdeijk", [2, 3, 4, 5, 2, 3, 4, 2]))
    arrays = [numbered([sizes[label] for label in term]) for term in equation.split("->")[0].split(",")]
    assert_same(run(lambda *tensors: tf.einsum(equation, *tensors), *arrays), np.einsum(equation, *arrays))


def test_integer_sort_handles_the_extremes():
    x = np.array([0, 2**31 - 1, -(2**31), 5], np.int32)
    assert_same(run(tf.sort, x), np.sort(x))


def test_diagonal_offsets_are_refused_by_name():
    with pytest.raises(NotImplementedError, match="k=0"):
        tf.matrix_diag([1.0], k=1)


def _sparse(x, a, b):
    return tf.SparseTensor(a, x, b)


HOSTILE = {
    "reshape": lambda x, a, b: tf.reshape(x, a),
    "fill": lambda x, a, b: tf.fill(a, x),
    "range": lambda x, a, b: tf.range(a, b, a),
    "one_hot": lambda x, a, b: tf.one_hot(a, tf.cast(b, tf.int32)),
    "concat": lambda x, a, b: tf.concat([a, b], a),
    "split": lambda x, a, b: tf.split(x, a, tf.cast(b, tf.int32), num=2),
    "slice": lambda x, a, b: tf.slice(x, a, b),
    "strided_slice": lambda x, a, b: tf.strided_slice(x, a, b, b, end_mask=1, shrink_axis_mask=2),
    "transpose": lambda x, a, b: tf.transpose(x, a),
    "reverse": lambda x, a, b: tf.reverse(x, a),
    "reverse_sequence": lambda x, a, b: tf.reverse_sequence(x, a, 1),
    "roll": lambda x, a, b: tf.roll(x, a, b),
    "tile": lambda x, a, b: tf.tile(x, a),
    "broadcast_to": lambda x, a, b: tf.broadcast_to(x, a),
    "pad": lambda x, a, b: tf.pad(x, a),
    "mirror": lambda x, a, b: tf.pad(x, a, "SYMMETRIC"),
    "gather": lambda x, a, b: tf.gather(x, a, axis=b, batch_dims=1),
    "gather_nd": lambda x, a, b: tf.gather_nd(x, a),
    "scatter_nd": lambda x, a, b: tf.scatter_nd(a, x, b),
    "space_to_batch": lambda x, a, b: tf.space_to_batch_nd(x, tf.reshape(a, [1]), b),
    "batch_to_space": lambda x, a, b: tf.batch_to_space_nd(x, tf.reshape(a, [1]), b),
    "band_part": lambda x, a, b: tf.matrix_band_part(x, a, b),
    "segment_mean": lambda x, a, b: tf.segment_mean(x, a),
    "unsorted_segment_sum": lambda x, a, b: tf.unsorted_segment_sum(x, a, b),
    "to_dense": lambda x, a, b: tf.sparse_to_dense(a, b, x, 0.0, validate_indices=False),
    "sparse_matmul": lambda x, a, b: tf.sparse.matmul(_sparse(x, a, b), tf.ones([2, 2])),
    "sparse_reshape": lambda x, a, b: tf.sparse_reshape(_sparse(x, a, b), [-1, 2]),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_hostile_arguments_fail_cleanly_and_leave_the_session_usable(session, case, runs=200):
    random = np.random.default_rng(0)
    numbers = np.array([0, 1, 2] * 6 + [3, -1, -1, -2, 2**50, 2**62, 2**63 - 1, -(2**63)])
    shapes = [(), (), (0,), (1,), (2,), (2,), (2,), (1, 2), (2, 2), (2, 2), (2, 0), (2, 1, 2)]
    x, a, b = (tf.placeholder(dtype) for dtype in (tf.float32, tf.int64, tf.int64))
    result = HOSTILE[case](x, a, b)
    failures = []
    for _ in range(runs):
        first, second, third = (shapes[i] for i in random.integers(len(shapes), size=3))
        try:
            session.run(
                result,
                {x: np.ones(first), a: random.choice(numbers, second), b: random.choice(numbers, third)},
            )
        except (
            tf.errors.InvalidArgumentError,
            tf.errors.ResourceExhaustedError,
            tf.errors.UnimplementedError,
        ) as error:
            failures.append(error)
    assert failures
    assert session.run(x, {x: 1.0}) == 1.0


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64", "int8", "uint16", "uint32", "complex64"])
def test_every_kind_of_number_can_be_made_and_summed(session, dtype):
    x = tf.cast([1, 0, 2], dtype)
    matrix = tf.SparseTensor([[0, 0], [0, 1], [1, 1]], x, [2, 2])
    results = [
        tf.ones_like(x, optimize=False),
        tf.one_hot(1, 3, dtype=dtype),
        tf.scatter_nd([[2], [0], [2]], x, [3]),
        tf.unsorted_segment_sum(x, [1, 1, 1], 3),
        tf.sparse.matmul(matrix, tf.ones([2, 3], dtype))[1],
    ]
    got = session.run([tf.cast(result, tf.int32) for result in results])
    np.testing.assert_array_equal(got, [[1, 1, 1], [0, 1, 0], [0, 0, 3], [0, 3, 0], [2, 2, 2]])


def test_a_fed_index_may_change_from_run_to_run(session):
    x = numbered((5, 3))
    index = tf.placeholder(tf.int32, [])
    rows = [tf.constant(x)[index] + 1, tf.constant(x)[:index]]
    for i in (0, 4, 2, 2, -1):
        row, head = session.run(rows, {index: i})
        assert_same(row, x[i] + 1)
        assert_same(head, x[:i])
