"""cond, case and switch_case against TensorFlow."""

import collections

import numpy as np
import pytest

from observations import attempt, nodes, values

Pair = collections.namedtuple("Pair", "first second")
both_ways = pytest.mark.parametrize("flag", [False, True])


def test_cond_makes_tensorflows_nodes(oracle):
    def observe(tf):
        flag, x = tf.placeholder(tf.bool, []), tf.placeholder(tf.float32)
        tf.cond(flag, lambda: x * 2, lambda: tf.cond(x > 0, lambda: -x, lambda: tf.constant(1.0)))
        return sorted(nodes(tf))

    oracle.same(observe)


@both_ways
@pytest.mark.parametrize(
    "branches",
    [
        lambda tf, x, y: (lambda: x * y, lambda: tf.sin(x)),
        lambda tf, x, y: (lambda: x, lambda: y),
        lambda tf, x, y: (lambda: [x, 1.0], lambda: [y[:1], 2.0]),
        lambda tf, x, y: (lambda: {"a": x, "b": Pair(y, x * x)}, lambda: {"a": y, "b": Pair(x, x)}),
        lambda tf, x, y: (lambda: tf.gather(x, [0, 0]), lambda: tf.gather(x * y, [2])),
        lambda tf, x, y: (lambda: tf.gather(x, [1]), lambda: y[:1]),
        lambda tf, x, y: (lambda: tf.cond(x[0] > y[0], lambda: x * x, lambda: x + y), lambda: y * 3),
        lambda tf, x, y: (
            lambda: tf.SparseTensor([[0]], x[:1], [3]),
            lambda: tf.SparseTensor([[1]], y[:1], [4]),
        ),
    ],
    ids=["plain", "outer", "list", "nest", "slices", "one_sparse_side", "nested", "sparse"],
)
def test_cond(oracle, branches, flag):
    def build(tf, flag, x, y):
        result = tf.cond(flag, *branches(tf, x, y))
        return [*tf.nest.flatten(result, expand_composites=True), x + y]

    def with_dense_gradients(tf, flag, x, y):
        outputs = build(tf, flag, x, y)
        grads = tf.gradients([each for each in outputs if each.dtype.is_floating], [x, y])
        return [tf.reshape(each, [3]) for each in grads]

    oracle.check(build, [flag, (3,), (3,)])
    oracle.check(with_dense_gradients, [flag, (3,), (3,)], names=False)


@both_ways
@pytest.mark.parametrize("use_resource", [False, True])
def test_only_the_taken_branch_has_effects(oracle, flag, use_resource):
    def observe(tf):
        a, b = (tf.Variable(1.0, use_resource=use_resource) for _ in range(2))
        taken = tf.placeholder_with_default(flag, [])
        step = tf.cond(taken, lambda: tf.assign_add(a, 2.0), lambda: tf.assign(b, a * 5))
        grouped = tf.cond(taken, lambda: tf.group(tf.assign_add(b, 1.0)), tf.no_op)
        slope = tf.gradients(tf.cond(taken, lambda: a * a, lambda: a * b), [a, b])
        return values(tf, step, step, a, b, grouped, b, slope)

    oracle.same(observe)


def test_an_untaken_branch_raises_nothing(oracle):
    def build(tf, flag, x):
        def broken():
            with tf.control_dependencies([tf.Assert(x[0] > 100, [x])]):
                return tf.gather(x, 9 + tf.size(x)) + tf.cast(tf.size(x) // 0, tf.float32)

        return tf.cond(flag, broken, lambda: x[0])

    for flag in (False, True):
        oracle.check(build, [flag, (2,)], names=False)


def test_mistakes_in_cond(oracle):
    def observe(tf):
        flag, x = tf.placeholder(tf.bool), tf.constant(1.0)
        inner = []
        tf.cond(flag, lambda: inner.append(x + 1) or x, lambda: x)
        actions = [
            lambda: tf.cond(flag, lambda: (x, x), lambda: x),
            lambda: tf.cond(flag, lambda: [x, x], lambda: (x, x)),
            lambda: tf.cond(flag, lambda: {"a": x}, lambda: {"b": x}),
            lambda: tf.cond(flag, lambda: x, lambda: 1),
            lambda: tf.cond(flag, lambda: None, lambda: x),
            lambda: tf.cond(flag, lambda: [x], lambda: x, strict=True),
            lambda: tf.cond(flag, x, lambda: x),
            lambda: tf.cond(flag, lambda: x),
            lambda: tf.cond(True, lambda: x, lambda: x),
            lambda: tf.cond(x, lambda: x, lambda: x),
            lambda: tf.cond(tf.constant([True, False]), lambda: x, lambda: x),
            lambda: tf.cond(flag, lambda: tf.Variable(x * 2), lambda: x),
            lambda: tf.Session().run(inner[0], {flag: True}),
            lambda: tf.Session().run(tf.cond(flag, lambda: x, lambda: -x), {flag: [True, True]}),
        ]
        return [attempt(lambda action=action: str(action())) for action in actions]

    oracle.same(observe)


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("has_default", [False, True])
@pytest.mark.parametrize("x", [-1.0, 0.5, 2.0])
def test_case(oracle, x, has_default, exclusive):
    def build(tf, x):
        pairs = [(x > 1, lambda: x * x), (x > 0, lambda: tf.sin(x))]
        return tf.case(pairs, (lambda: -x) if has_default else None, exclusive)

    oracle.check(build, [np.float32(x)], gradients=True, names=False)


@pytest.mark.parametrize("has_default", [False, True])
@pytest.mark.parametrize("index", [-1, 0, 1, 2, 3])
def test_switch_case(oracle, index, has_default):
    def build(tf, index, x):
        functions = {2: lambda: [x * x, x], 0: lambda: [-x, x], 1: lambda: [tf.exp(x), 2 * x]}
        return tf.switch_case(index, functions, (lambda: [x, x]) if has_default else None)

    oracle.check(build, [np.int32(index), (2,)], gradients=True, names=False)
