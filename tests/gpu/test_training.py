"""Whole training steps: their values, how they reach the GPU, and what a failure leaves behind."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorrill as tf
from gpu.harness import assert_close, cpu_session

CLASSES = 5


def weights(*shape):
    return tf.Variable(tf.truncated_normal(shape, stddev=np.prod(shape[:-1]) ** -0.5))


def dense(x, width):
    return tf.tensordot(x, weights(int(x.shape[-1]), width), 1) + tf.Variable(tf.zeros([width]))


def perceptron():
    x = tf.placeholder(tf.float32, [None, 12])
    return x, tf.nn.dropout(tf.nn.relu(dense(x, 16)), rate=0.25), tf.train.AdamOptimizer(0.01, epsilon=1e-4)


def convnet():
    x = tf.placeholder(tf.float32, [None, 8, 8, 3])
    y = tf.nn.conv2d(x, weights(3, 3, 3, 4), 2, "SAME")
    y = tf.nn.relu(tf.nn.fused_batch_norm(y, tf.Variable(tf.ones([4])), tf.Variable(tf.zeros([4])))[0])
    y += tf.nn.separable_conv2d(y, weights(3, 3, 4, 1), weights(1, 1, 4, 4), [1] * 4, "SAME")
    return x, tf.reduce_mean(tf.nn.max_pool(y, 2, 2, "SAME"), [1, 2]), tf.train.MomentumOptimizer(0.1, 0.9)


def transformer():
    words = tf.placeholder(tf.int32, [None, 6])
    x = tf.gather(weights(30, 8), words) + weights(6, 8)
    q, k, v = (
        tf.transpose(tf.reshape(part, [-1, 6, 2, 4]), [0, 2, 1, 3]) for part in tf.split(dense(x, 24), 3, 2)
    )
    attended = tf.matmul(tf.nn.softmax(tf.matmul(q, k, transpose_b=True) / 2), v)
    x += tf.reshape(tf.transpose(attended, [0, 2, 1, 3]), [-1, 6, 8])
    mean, variance = tf.nn.moments(x, [2], keep_dims=True)
    x = dense((x - mean) * tf.rsqrt(variance + 1e-5), 8)
    return words, (x * (1 + tf.erf(x)))[:, 0], tf.train.GradientDescentOptimizer(0.1)


MODELS = [perceptron, convnet, transformer]


class Training:
    def __init__(self, model):
        tf.set_random_seed(1)
        self.x, features, optimizer = model()
        self.labels = tf.placeholder(tf.int64, [None])
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(
            labels=self.labels, logits=dense(features, CLASSES)
        )
        self.loss = tf.reduce_mean(losses)
        self.update = optimizer.minimize(self.loss, tf.train.get_or_create_global_step())

    def start(self, session, steps=0):
        session.run(tf.global_variables_initializer())
        for seed in range(steps):
            self.step(session, seed)
        return session

    def step(self, session, seed, batch=4, labels=None):
        random = np.random.RandomState(seed)
        shape = [batch, *self.x.shape.as_list()[1:]]
        x = random.randint(30, size=shape) if self.x.dtype.is_integer else random.standard_normal(shape)
        labels = random.randint(CLASSES, size=batch) if labels is None else labels
        return session.run([self.loss, self.update], {self.x: x, self.labels: labels})[0]


@pytest.mark.parametrize("model", MODELS)
def test_training_matches_the_cpu_and_repeats_exactly(model):
    training = Training(model)

    def train(session):
        training.start(session)
        losses = [
            training.step(session, seed, batch) for seed, batch in enumerate([4, 4, 4, 4, 3, 4, 3, 3, 3])
        ]
        return losses + session.run(tf.global_variables())

    first, second = train(tf.Session()), train(tf.Session())
    for got, again, want in zip(first, second, train(cpu_session())):
        assert_close(got, want, 2e-4)
        assert_close(got, again, 0)


@pytest.mark.parametrize("model", MODELS)
def test_a_repeated_step_is_one_graph_launch(emulator, session, model):
    training = Training(model)
    training.start(session, steps=5)
    calls = "cudaGraphLaunch cudaStreamSynchronize launch cudaMemcpyAsync cudaMalloc cudaHostAlloc".split()
    with emulator.counting(*calls) as counts:
        for seed in range(3):
            training.step(session, seed)
    assert counts == [3, 3, 0, 0, 0, 0]


@pytest.mark.parametrize("call", ["cudaStreamEndCapture", "cudaGraphInstantiate"])
def test_a_step_that_cannot_be_captured_is_launched(emulator, session, call):
    training = Training(perceptron)
    emulator.fail_next(call)
    with emulator.counting(call) as attempts:
        training.start(session, steps=5)
    assert attempts[0] >= 1
    assert_close(training.step(session, 9), training.step(training.start(cpu_session(), steps=5), 9), 1e-4)


@pytest.mark.parametrize(
    ("call", "op_type"),
    [("cudaLaunchKernelEx", r"\w+"), ("cublasGemmEx", "Conv2D"), ("cudnnConvolution", "Conv2D")],
)
def test_a_failed_launch_names_its_op_and_changes_nothing(emulator, session, call, op_type):
    training = Training(convnet)
    training.start(session)
    before = session.run(tf.trainable_variables())
    emulator.fail_next(call)
    with pytest.raises(
        tf.errors.InternalError, match=rf"{call}\w* failed.* when launching .*\(op: '{op_type}'\)"
    ):
        training.step(session, 0)
    for got, want in zip(session.run(tf.trainable_variables()), before):
        assert_close(got, want, 0)
    assert_close(training.step(session, 0), training.step(training.start(cpu_session()), 0), 1e-4)


def test_what_cudnn_does_not_support_runs_all_the_same(emulator, session):
    x = tf.placeholder(tf.float32)
    y = tf.nn.conv2d(x, tf.ones([2, 2, 1, 1]), 1, "VALID", data_format="NCHW")
    emulator.fail_next("cudnnGetConvolutionAlgorithm")
    with emulator.counting("cudnnConvolution") as convolutions:
        assert session.run(y, {x: np.ones((1, 1, 2, 3))}).tolist() == [[[[4, 4]]]]
    assert convolutions == [0]


def test_a_bad_label_changes_nothing(session):
    training = Training(perceptron)
    training.start(session, steps=4)
    before = session.run(tf.global_variables())
    with pytest.raises(tf.errors.InvalidArgumentError, match="Received a label value of 5"):
        training.step(session, 0, labels=[0, 1, CLASSES, 2])
    for got, want in zip(session.run(tf.global_variables()), before):
        assert_close(got, want, 0)
    assert np.isfinite(training.step(session, 0))


@pytest.mark.parametrize("index", [-1, 3, 2**40])
def test_a_bad_index_is_refused_before_anything_is_written(session, index):
    v = tf.Variable(tf.ones([3, 2]))
    rows = tf.placeholder(tf.int64, [2])
    sparse_step = tf.train.AdagradOptimizer(0.1).apply_gradients(
        [(tf.IndexedSlices(tf.ones([2, 2]), rows), v)]
    )
    session.run(tf.global_variables_initializer())
    reads = [tf.gather(v, rows), tf.gather_nd(v, rows[:, None]), tf.scatter_nd(rows[:, None], v[:2], [3, 2])]
    for op in [
        *reads,
        tf.scatter_add(v, rows, v[:2]),
        tf.scatter_nd_update(v, rows[:, None], v[:2] + 1),
        sparse_step,
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=str(index)):
            session.run(op, {rows: [0, index]})
    assert (session.run(v) == 1).all()


def test_threads_share_a_gpu(session):
    x = tf.placeholder(tf.float32, [None, 8])
    total = tf.Variable(0.0)
    y = tf.nn.softmax(tf.matmul(x, tf.eye(8)) * 0) + x
    count = tf.assign_add(total, 1.0).op
    session.run(total.initializer)

    def work(number):
        for _ in range(30):
            assert (
                session.run([y, count], {x: np.full((1 + number % 2, 8), number)})[0] == number + 0.125
            ).all()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert session.run(total) == 120


def test_a_fetched_result_is_the_callers_own(session):
    x = tf.placeholder(tf.float32)
    y = tf.negative(x)
    results = [session.run(y, {x: np.full(100, number)}) for number in range(5)]
    assert [result[0] for result in results] == [0, -1, -2, -3, -4]
