"""while_loop, and the functions built on it, against TensorFlow."""

import collections

import numpy as np
import pytest

from observations import attempt, nodes, values

State = collections.namedtuple("State", "count total")


def repeat(tf, count, step, *state, **options):
    return tf.while_loop(
        lambda i, *_: i < count, lambda i, *xs: [i + 1, *step(i, *xs)], [0, *state], **options
    )[1:]


def swapping(tf, n, x, w):
    return repeat(tf, n, lambda i, a, b, c: [b, tf.tanh(a * w), c], x, w, x * 2)


def nested(tf, n, x, w):
    return repeat(tf, n, lambda i, y: repeat(tf, i, lambda j, z: [tf.sin(z * w) + y], y), x)


def branching(tf, n, x, w):
    return repeat(tf, n, lambda i, y: [tf.cond(tf.equal(i % 2, 0), lambda: y * w, lambda: tf.sin(y))], x)


def inside_a_branch(tf, n, x, w):
    return tf.cond(n > 1, lambda: repeat(tf, n, lambda i, y: [y * w], x)[0], lambda: x + w)


def until_large(tf, n, x, w):
    return tf.while_loop(lambda y: tf.norm(y * w) < 50, lambda y: y * 2, [x], maximum_iterations=n)


def growing(tf, n, x, w):
    return repeat(
        tf, n, lambda i, y: [tf.concat([y, y[-3:] * w], 0)], x,
        shape_invariants=[tf.TensorShape([]), tf.TensorShape([None])],
    )  # fmt: skip


def structured(tf, n, x, w):
    def body(state, rest):
        return State(state.count + 1, state.total * rest["w"]), {"w": rest["w"] + x}

    return tf.while_loop(lambda state, _: state.count < n, body, (State(0, x), {"w": w}))


def without_back_prop(tf, n, x, w):
    return repeat(tf, n, lambda i, y: [y * w], x, back_prop=False)[0] + x


def scalars(tf, n, x, w):
    def step(i, a, b):
        return [
            tf.cond(a > b, lambda: a / 2 - 1, lambda: tf.exp(b - a) + tf.cast(7 // (i + 1), a.dtype)),
            a * w[0],
        ]

    return repeat(tf, n, step, x[0], x[1])


def gradient_in_the_body(tf, n, x, w):
    return repeat(tf, n, lambda i, y: [y - 0.1 * tf.gradients(tf.sin(y * w), y)[0]], x)


LOOPS = [swapping, nested, branching, inside_a_branch, until_large, growing, structured, without_back_prop]
LOOPS += [scalars, gradient_in_the_body]


@pytest.mark.parametrize("count", [0, 1, 4])
@pytest.mark.parametrize("build", LOOPS)
def test_while_loop(oracle, build, count):
    oracle.check(build, [np.int32(count), (3,), (3,)], gradients=True, rtol=1e-4, atol=1e-5)


def test_while_loop_makes_tensorflows_nodes(oracle):
    def observe(tf):
        x = tf.placeholder(tf.float32, [])
        tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, tf.multiply(y, x)), [0, x])
        return sorted(nodes(tf))

    oracle.same(observe)


def test_what_while_loop_returns(oracle):
    def observe(tf):
        def loop(body, start, **options):
            return attempt(lambda: str(tf.while_loop(lambda i, *_: i < 3, body, start, **options)))

        return [
            loop(lambda i: i + 1, [0]),
            loop(lambda i: (i + 1,), [0]),
            loop(lambda i: i + 1, (0,), return_same_structure=True),
            loop(lambda i: i + 1, [0], maximum_iterations=2),
            loop(lambda i, j: (i + 1, j), [0, 1]),
            loop(lambda i, j: (i + 1, j), (0, 1), maximum_iterations=2),
            loop(State, State(0, 1)),
        ]

    oracle.same(observe)


@pytest.mark.parametrize("use_resource", [False, True])
def test_variables_in_loops(oracle, use_resource):
    def observe(tf):
        v, w = tf.Variable(1.0, use_resource=use_resource), tf.Variable([1.0, 2.0], use_resource=use_resource)

        def add(i):
            with tf.control_dependencies([tf.assign_add(v, tf.cast(i, tf.float32))]):
                return i + 1

        def make_and_use(i, y):
            return [y * tf.get_variable("made", [], initializer=tf.constant_initializer(3.0))]

        adding = tf.while_loop(lambda i: i < 5, add, [0], parallel_iterations=1)
        (power,) = repeat(tf, 3, lambda i, y: [y * w], tf.ones([2]))
        (picked,) = repeat(tf, 3, lambda i, y: [y + tf.gather(w, [i % 2]) ** 2], tf.ones([1]))
        slopes = [tf.convert_to_tensor(tf.gradients(y, w)[0]) for y in (power, picked)]
        train = tf.train.GradientDescentOptimizer(0.125).minimize(power)
        return values(tf, adding, v, slopes, train, w, repeat(tf, 2, make_and_use, 1.0))

    oracle.same(observe)


def test_sparse_loop_variables(oracle):
    def build(tf, x):
        def step(i, sparse, slices):
            longer = tf.sparse.concat(0, [sparse, sparse])
            return [longer, tf.IndexedSlices(slices.values * 2, slices.indices, slices.dense_shape)]

        sparse = tf.SparseTensor([[1]], x[:1], [2])
        sparse, slices = repeat(
            tf, 2, step, sparse, tf.IndexedSlices(x, tf.constant([0, 2]), tf.constant([4]))
        )
        return [tf.reshape(tf.sparse.to_dense(sparse), [8]), tf.reshape(slices, [4])]

    oracle.check(build, [(2,)], names=False)


def test_mistakes_in_loops(oracle):
    def observe(tf):
        x, inner = tf.zeros([2]), []
        outer = repeat(tf, 2, lambda i, y: inner.append(y + 1) or inner, x)
        vague = tf.placeholder(tf.float32)
        actions = [
            lambda: repeat(tf, 2, lambda i, y: [tf.concat([y, y], 0)], x),
            lambda: repeat(tf, 2, lambda i, y: [vague], x),
            lambda: repeat(tf, 2, lambda i, y: [y, y], x),
            lambda: repeat(
                tf, 2, lambda i, y: [y], x, shape_invariants=[tf.TensorShape([]), tf.TensorShape([3])]
            ),
            lambda: repeat(tf, 2, lambda i, y: [y], x, parallel_iterations=0),
            lambda: repeat(tf, 2, lambda i, y: [y], x, maximum_iterations=[1, 2]),
            lambda: repeat(tf, 2, lambda i, y: [y + tf.Variable(y)], x),
            lambda: repeat(tf, 2, lambda i, y: [y + inner[0]], x),
            lambda: tf.while_loop(lambda: True, lambda: [], []),
            lambda: tf.while_loop(lambda y: y > 0, lambda y: y, [x]),
            lambda: tf.while_loop(True, lambda y: y, [x]),
            lambda: inner[0] + 1,
            lambda: tf.Session().run(inner[0]),
            lambda: tf.Session().run(outer, {inner[0]: [1, 2]}),
        ]
        return [attempt(lambda action=action: str(action())) for action in actions]

    oracle.same(observe)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize(
    "build",
    [
        lambda tf, x, w: tf.map_fn(lambda row: tf.sin(row) * w, x),
        lambda tf, x, w: tf.map_fn(lambda pair: pair[0] * pair[1], (x, x * w), dtype=tf.float32),
        lambda tf, x, w: tf.map_fn(lambda row: (row, tf.argmax(row)), x, dtype=(tf.float32, tf.int64)),
        lambda tf, x, w: tf.map_fn(lambda row: tf.map_fn(lambda e: e * e, row), x),
        lambda tf, x, w: tf.scan(lambda a, row: tf.tanh(a * w + row), x),
        lambda tf, x, w: tf.scan(lambda a, row: a * row, x, w, reverse=True),
        lambda tf, x, w: tf.scan(lambda a, row: (a[1], a[0] + row), x, (w, w * 2)),
        lambda tf, x, w: tf.foldl(lambda a, row: a * 2 + row * w, x),
        lambda tf, x, w: tf.foldr(lambda a, row: a * row + 1, x, w),
    ],
    ids=["map", "map_pair", "map_dtypes", "map_map", "scan", "scan_back", "scan_pair", "foldl", "foldr"],
)
def test_functions_over_rows(oracle, build, static):
    oracle.check(build, [(4, 2), (2,)], static=static, gradients=True, names=False, rtol=1e-4, atol=1e-5)


def test_mapping_no_rows_and_strings(oracle):
    oracle.check(lambda tf, x: tf.map_fn(tf.sin, x), [(0, 2)], names=False)
    oracle.check(lambda tf, x: tf.map_fn(tf.sin, x), [(0, 2)], names=False, static=False)
    oracle.check(lambda tf, x: tf.map_fn(tf.sin, x), [()], names=False)
    oracle.check(lambda tf: tf.scan(lambda a, b: a + b, tf.constant(["a", "b", "c"])), names=False)
