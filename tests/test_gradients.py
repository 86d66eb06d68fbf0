"""`tf.gradients` and its options, against TensorFlow's answers."""

import numpy as np
import pytest


@pytest.mark.parametrize("method", [None, 1, 2])
@pytest.mark.parametrize("gate", [False, True])
def test_terms_from_many_consumers_add_up(oracle, method, gate):
    def build(tf, x, y):
        total = tf.sin(x) * y + x * x + tf.reduce_sum(x, 0) / y
        return tf.gradients(total, [x, y], gate_gradients=gate, aggregation_method=method)

    oracle.check(build, [(2, 3), (3,)], names=False)
    oracle.check(build, [(2, 3), (1, 1)], names=False, static=False)


def test_grad_ys_and_stop_gradients(oracle):
    def build(tf, a, weights):
        b = 2 * a
        c = a + b * b
        return [
            tf.gradients([c, b], [a, b], [weights, None]),
            tf.gradients(c, [a, b], stop_gradients=[b]),
            tf.gradients(c, [a, b], stop_gradients=[a, b]),
            tf.gradients([a, a], [a, a]),
        ]

    oracle.check(build, [(3,), (3,)], names=False)


@pytest.mark.parametrize("use_resource", [False, True])
def test_gradients_of_variables(oracle, use_resource):
    def build(tf):
        table, unused = (tf.Variable([[1.0, 2], [3, 4], [5, 6]], use_resource=use_resource) for _ in range(2))
        rows = tf.gather(table, [2, 0]) ** 2, tf.gather(tf.identity(table), np.array([2], np.int64))
        (sparse,) = tf.gradients(rows, table)
        (mixed,) = tf.gradients([rows[0], table * table.read_value()], table)
        (second,) = tf.gradients(sparse.values, table)
        assert isinstance(sparse, tf.IndexedSlices)
        assert isinstance(mixed, tf.Tensor)
        zeros = tf.gradients(rows, unused, unconnected_gradients="zero")
        return [tf.convert_to_tensor(sparse), mixed, tf.convert_to_tensor(second), zeros]

    oracle.check(build, names=False)


@pytest.mark.parametrize(
    "observe",
    [
        lambda tf, x: tf.gradients(x, x, [x, x]),
        lambda tf, x: tf.gradients(x, x, unconnected_gradients="ones"),
        lambda tf, x: tf.gradients(tf.complex(x, x), x),
        lambda tf, x: tf.gradients(x * 2, x, tf.complex(x, x)),
        lambda tf, x: tf.gradients(x * 2, x, tf.ones([3])),
        lambda tf, x: tf.gradients(x * 2, x, aggregation_method=7),
        lambda tf, x: tf.gradients(tf.scatter_update(tf.Variable([0.0, 0]), [0, 1], x), x),
        lambda tf, x: tf.gradients(tf.assign(tf.Variable([0.0, 0]), x), x),
        lambda tf, x: tf.gradients(tf.cast(tf.cast(x, tf.int32), tf.float32), x),
        lambda tf, x: tf.RegisterGradient("Relu")(print),
        lambda tf, x: tf.RegisterGradient(1),
        lambda tf, x: tf.get_default_graph().gradient_override_map({"Relu": 1}).__enter__(),
        lambda tf, x: tf.convert_to_tensor(tf.IndexedSlices(x, [0, 1])),
    ],
)
def test_mistakes_and_dead_ends(oracle, observe):
    oracle.same(lambda tf: [str(grad) for grad in observe(tf, tf.constant([1.0, 2.0]))])


def test_an_op_without_a_gradient_is_named_with_its_line(tf):
    x = tf.constant([1.0])
    y = tf.scatter_update(tf.Variable([0.0]), [0], x, name="culprit")
    with pytest.raises(LookupError, match=r"'culprit' \(op type: ScatterUpdate\) .*test_gradients.py:\d+"):
        tf.gradients(y, x)


def test_gradients_follow_their_ops_only_on_request(oracle):
    def observe(tf):
        x = tf.placeholder(tf.float32, [2])
        with tf.device("/cpu:1"):
            y = tf.sin(x)
        return [tf.gradients(y, x, colocate_gradients_with_ops=each)[0].device for each in (False, True)]

    oracle.same(observe)


def test_hessians(oracle):
    oracle.check(lambda tf, x, y: tf.hessians(tf.sin(x * y) * x[0], [x, y]), [(2, 2), (2,)], names=False)


def test_overridden_gradients(oracle):
    def build(tf, x):
        @tf.RegisterGradient("GuidedRelu")
        def guided(op, grad):
            return tf.where(grad > 0, grad * tf.cast(op.outputs[0] > 0, grad.dtype), tf.zeros_like(grad))

        graph = tf.get_default_graph()
        with graph.gradient_override_map({"Relu": "GuidedRelu", "Sign": "Identity"}):
            y = tf.nn.relu(x) + tf.sign(x)
        copy = tf.import_graph_def(graph.as_graph_def(), {x.name: x}, [y.name])
        return [tf.gradients(each, x, [[1.0, -1, 1, -1]]) for each in (y, copy, tf.nn.relu(x))]

    oracle.check(build, [np.float32([1, 2, -1, -2])], names=False)


def test_custom_gradients(oracle):
    def build(tf, x, y):
        @tf.custom_gradient
        def scaled(a, b):
            w = tf.get_variable("w", initializer=[2.0, 3.0])

            def backward(first, second, variables=None):
                return (first * a * 10, second - 1), [first + second + variables[0]]

            return (a * w, b + a), backward

        @tf.custom_gradient
        def clipped(a):
            return tf.identity(a), lambda grad: tf.clip_by_value(grad, -0.5, 0.5)

        tf.get_variable_scope().set_use_resource(True)
        first, second = scaled(clipped(x), y)
        grads = tf.gradients(first * second, [x, y, *tf.trainable_variables()])
        return [first, second, grads, tf.gradients(tf.grad_pass_through(tf.round)(x) * y, x)]

    oracle.check(build, [(2,), (2,)], names=False)


def test_indexed_slices_are_fetched_and_fed(oracle):
    def observe(tf):
        x = tf.constant([[1.0], [2.0], [3.0]])
        (grad,) = tf.gradients(tf.gather(x, [2, 2]), x)
        slices = tf.IndexedSlices(tf.placeholder(tf.float32), tf.placeholder(tf.int32))
        with tf.Session() as session:
            value = session.run(grad)
            fed = session.run(-slices, {slices: type(value)(value.values, value.indices, None)})
        return [type(value).__name__, [np.asarray(part).tolist() for part in (*value, *fed)]]

    oracle.same(observe)


def test_a_long_chain_needs_no_recursion(tf, session):
    y = x = tf.constant(1.0)
    for _ in range(3000):
        y = -y
    assert session.run(tf.gradients(y, x)) == [1]
