"""Folding, fusion, memory sharing and scheduling change no result: random graphs against reference mode."""

import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tensorrill as tf
from tensorrill import _core
from tensorrill.framework.apply import apply_op


class RandomGraph:
    """Grows a graph whose values all have the shape [batch, side, side, channels]."""

    def __init__(self, seed):
        self.choose = random.Random(seed).choice
        self.numbers = np.random.RandomState(seed)
        self.side, self.channels = self.choose([1, 4, 24]), self.choose([1, 3, 16, 40])
        self.x = tf.placeholder(tf.float32, [None, self.side, self.side, self.channels])
        self.taken = tf.placeholder(tf.bool, [])
        self.state = tf.Variable(self.normal(self.channels), use_resource=self.choose([False, True]))
        self.values = [self.x]
        for _ in range(self.choose([3, 10, 40])):
            with tf.device(self.choose(["", "", "", "/cpu:1"])):
                self.values.append(self.choose(self.steps())(self.value()))
        self.fetches = [self.values[-1], *(self.choose(self.values) for _ in range(self.choose([0, 1, 4])))]

    def normal(self, *shape):
        return self.numbers.standard_normal(shape).astype(np.float32)

    def value(self):
        return self.choose(self.values[-self.choose([1, 1, 2, 50]) :])

    def weights(self, *shape, scale=1.0, positive=False):
        values = self.normal(*shape) * np.float32(scale)
        return self.choose([tf.constant, tf.Variable])(abs(values) + 1 if positive else values)

    def steps(self):
        c = self.channels
        return [
            tf.tanh,
            tf.identity,
            tf.nn.softmax,
            lambda x: self.choose([tf.add, tf.subtract, tf.maximum])(x, self.value()),
            lambda x: tf.add_n([x, self.value(), x]) * 0.3,
            lambda x: x * tf.sigmoid(self.value()),
            lambda x: x - tf.reduce_mean(self.value(), self.choose([1, 3, [1, 2]]), keepdims=True),
            lambda x: tf.transpose(x, [0, 2, 1, 3]) + x,
            lambda x: tf.concat(tf.split(x, self.side, 1)[::-1], 1),
            lambda x: tf.reshape(tf.reshape(x, [-1]) + 1, tf.shape(self.value())),
            lambda x: tf.gather(x, tf.where(tf.reduce_max(x, [1, 2, 3]) < 1e30)[:, 0]) * 0.5,
            lambda x: self.tail(tf.nn.conv2d(x, self.weights(3, 3, c, c, scale=0.3 / c**0.5), 1, "SAME")),
            lambda x: self.tail(
                tf.nn.depthwise_conv2d(self.pad(x), self.weights(3, 3, c, 1, scale=0.3), [1] * 4, "VALID")
            ),
            lambda x: self.tail(tf.matmul(x, self.weights(c, c, scale=1 / c**0.5))),
            lambda x: x + self.state,
            self.write,
            self.branch,
            self.after_another,
        ]

    def pad(self, x):
        return tf.pad(x, [[0, 0], self.choose([[1, 1], [0, 2]]), [2, 0], [0, 0]])

    def tail(self, x):
        c = self.channels
        tails = [
            lambda x: tf.nn.bias_add(x, self.weights(c)),
            lambda x: self.weights(*self.choose([(), (c,), (1, c)])) * x,
            lambda x: x + self.value(),
            lambda x: tf.nn.fused_batch_norm(
                x, *(self.weights(c, positive=True) for _ in range(4)), is_training=False
            )[0],
            lambda x: self.choose([tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu])(x),
        ]
        for _ in range(self.choose(range(5))):
            self.values.append(x)
            x = self.choose(tails)(x)
        return x

    def branch(self, x):
        predicate = self.choose([self.taken, ~self.taken, tf.constant(True), tf.reduce_sum(self.x) > 0])
        otherwise, then = apply_op("Switch", x, predicate)
        with tf.control_dependencies([tf.identity(then)]):
            then = self.choose([tf.negative, self.branch, self.write, lambda x: x * 0.5])(then)
        merged, index = apply_op("Merge", [tf.tanh(otherwise) + self.value(), then])
        return self.choose([merged, merged + tf.cast(index, tf.float32)])

    def write(self, x):
        return x + tf.assign_add(self.state, tf.tanh(tf.reduce_mean(x, [0, 1, 2])))

    def after_another(self, x):
        with tf.control_dependencies([self.value()]):
            return tf.abs(x)

    def run(self, **settings):
        config = _core.ConfigProto()
        config.device_count = {"CPU": 2}
        for name, value in settings.items():
            setattr(config, name, value)
        inputs = np.random.RandomState(0)
        with tf.Session(config=config) as session:
            session.run(tf.global_variables_initializer())
            return [
                result
                for batch, taken in ((2, True), (2, False), (5, True), (2, True))
                for result in session.run(
                    self.fetches, {self.x: inputs.randn(batch, *self.x.shape[1:]), self.taken: taken}
                )
            ]


def check_against_reference_mode(kind, seed, floor):
    with tf.Graph().as_default():
        graph = kind(seed)
        expected = graph.run(reference_mode=True)
        alone = graph.run(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
        together = graph.run(intra_op_parallelism_threads=3, inter_op_parallelism_threads=4)
    for want, one, many in zip(expected, alone, together):
        assert_allclose(one, want, atol=1e-3 * max(floor, abs(want).max()))
        assert_array_equal(many, one)


@settings(max_examples=120)
@given(st.integers(0, 2**31))
def test_random_graphs_match_reference_mode_on_any_number_of_threads(seed):
    check_against_reference_mode(RandomGraph, seed, floor=1)


class RandomTraining(RandomGraph):
    """Also fetches the gradients of a loss, and takes an optimizer's step in each run."""

    def __init__(self, seed):
        super().__init__(seed)
        loss = tf.add_n([tf.reduce_mean(tf.sin(x + self.state)) for x in self.fetches])
        gradients = tf.gradients(loss, [self.x, *tf.trainable_variables()])
        optimizer = self.choose(
            [
                tf.train.GradientDescentOptimizer(0.02),
                tf.train.MomentumOptimizer(0.02, 0.9),
                tf.train.AdagradOptimizer(0.02),
                # A large epsilon, or a gradient that is only rounding error would make a whole step.
                tf.train.AdamOptimizer(0.02, epsilon=0.01),
            ]
        )
        pairs = [pair for pair in zip(gradients[1:], tf.trainable_variables()) if pair[0] is not None]
        with tf.control_dependencies([optimizer.apply_gradients(pairs)]):
            updated = [variable.read_value() for variable in tf.global_variables()]
        self.fetches = [loss, *(tf.convert_to_tensor(g) for g in gradients if g is not None), *updated]

    def steps(self):
        c = self.channels
        return [
            *(step for step in super().steps() if step not in (self.write, self.branch)),
            lambda x: tf.nn.fused_batch_norm(x, self.weights(c), self.weights(c), epsilon=0.1)[0],
            lambda x: tf.nn.avg_pool(x, 3, 1, "SAME"),
            lambda x: x + tf.gather(self.weights(5, c), self.numbers.randint(5, size=self.side)),
        ]


@settings(max_examples=40)
@given(st.integers(0, 2**31))
def test_random_training_matches_reference_mode_on_any_number_of_threads(seed):
    check_against_reference_mode(RandomTraining, seed, floor=0.01)


def traced_ops(session, fetch, feed):
    metadata = tf.RunMetadata()
    session.run(fetch, feed, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), metadata)
    labels = [step.timeline_label for step in metadata.step_stats.dev_stats[0].node_stats]
    return [label.split(" = ")[1].split("(")[0] for label in labels]


def residual_block(x):
    ones = np.ones(8, np.float32)
    y = tf.nn.conv2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), np.ones((3, 3, 8, 8), "f4"), 1, "VALID")
    y = tf.nn.fused_batch_norm(tf.nn.bias_add(y, ones), ones, ones, ones, ones, is_training=False)[0]
    return tf.nn.relu(tf.identity(y) + x)


@pytest.mark.parametrize(
    ("build", "steps"),
    [
        (residual_block, ["Conv2D"]),
        (lambda x: tf.tanh(x * 0.7 + tf.sqrt(2.0)) * tf.exp(-x) + x, ["_Fused"]),
        (lambda x: tf.exp(tf.reshape(tf.nn.softmax(x), [tf.shape(x)[0], -1])), ["Softmax", "Exp"]),
    ],
)
def test_steps_that_remain_after_rewriting(session, build, steps):
    x = tf.placeholder(tf.float32, [None, 5, 5, 8])
    assert traced_ops(session, build(x), {x: np.ones((2, 5, 5, 8))}) == steps


def test_a_branch_on_a_constant_or_fed_flag_does_not_hinder_fusion(session):
    x, is_training = tf.placeholder(tf.float32, [3, 3]), tf.placeholder_with_default(False, [])
    serving, training = apply_op("Switch", tf.matmul(x, x), is_training)
    with tf.control_dependencies([tf.identity(apply_op("Switch", is_training, is_training)[0])]):
        served = serving * 2
    y = tf.nn.relu(apply_op("Merge", [served, tf.nn.softmax(training)])[0])
    assert traced_ops(session, y, {x: np.eye(3)}) == ["MatMul"]
    assert traced_ops(session, y, {x: np.eye(3), is_training: False}) == ["MatMul"]
    assert traced_ops(session, y, {x: np.eye(3), is_training: True}) == ["MatMul", "Softmax", "Relu"]


def test_disabling_both_optimizers_keeps_every_op():
    config = tf.ConfigProto()
    config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    x = tf.placeholder(tf.float32)
    assert traced_ops(tf.Session(config=config), tf.exp(x * tf.sqrt(2.0)), {x: 1}) == ["Sqrt", "Mul", "Exp"]
