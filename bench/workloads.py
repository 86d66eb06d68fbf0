"""The benchmark's programs, in plain TensorFlow 1.x. They also run on Python 3.7, for TensorFlow 1.15.

Each workload builds its graph and returns the call to time. That call returns an array on which all
runtimes must agree.
"""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import tensorflow.compat.v1 as tf

Call = Callable[[], Any]
WORKLOADS: dict[str, Callable[[], Call]] = {}
random = np.random.RandomState()


def workload(build: Callable[[], Call]) -> Callable[[], Call]:
    WORKLOADS[build.__name__] = build
    return build


def normal(*shape: int, scale: float = 1.0) -> np.ndarray:
    return np.asarray(scale * random.standard_normal(shape), np.float32)


def weights(*shape: int) -> np.ndarray:
    return normal(*shape, scale=np.prod(shape[:-1]) ** -0.5)


def serve(model: Callable[[Any], Any], value: np.ndarray) -> Call:
    x = tf.placeholder(tf.float32, value.shape)
    y, session = model(x), tf.Session()
    session.run(tf.global_variables_initializer())
    return lambda: session.run(y, {x: value})


def dense(x: Any, width: int) -> Any:
    return tf.matmul(x, tf.Variable(weights(int(x.shape[-1]), width))) + tf.Variable(normal(width, scale=0.1))


def batch_norm(x: Any) -> Any:
    scale, offset, mean, variance = (normal(int(x.shape[-1]), scale=0.05) for _ in range(4))
    return tf.nn.fused_batch_norm(x, 1 + scale, offset, mean, 1 + variance, is_training=False)[0]


def conv(x: Any, size: int, width: int, stride: int = 1) -> Any:
    kernel = weights(size, size, int(x.shape[-1]), width)
    return batch_norm(tf.nn.conv2d(x, kernel, [1, stride, stride, 1], "SAME"))


@workload
def one_op() -> Call:
    """The cost of `Session.run` itself."""
    return serve(lambda x: x + 1.0, normal())


@workload
def build_and_run() -> Call:
    """Builds 4,000 nodes and runs them once."""
    value = normal(4)

    def call() -> Any:
        with tf.Graph().as_default(), tf.Session() as session:
            x = tf.placeholder(tf.float32, [4])
            terms = [tf.sin(x * float(k)) / (k + 1.0) for k in range(800)]
            return session.run(tf.add_n(terms), {x: value})

    return call


@workload
def small_mlp() -> Call:
    """Three dense layers of width 128, at batch 4."""
    return serve(
        lambda x: tf.nn.softmax(dense(tf.tanh(dense(tf.tanh(dense(x, 128)), 128)), 10)), normal(4, 32)
    )


@workload
def activation() -> Call:
    """Eight element-wise ops over two million values."""
    return serve(lambda x: x * tf.sigmoid(1.702 * x) + tf.sqrt(tf.abs(x) + 1.0) * 0.1, normal(2000, 1000))


@workload
def large_matmul() -> Call:
    """A 768 x 1536 by 1536 x 768 product."""
    return serve(lambda x: dense(x, 768), normal(768, 1536))


@workload
def unrolled_lstm() -> Call:
    """32 steps of width 128, at batch 8."""

    def model(steps: Any) -> Any:
        kernel, bias = tf.Variable(weights(64 + 128, 512)), tf.Variable(normal(512, scale=0.1))
        cell = output = tf.zeros([8, 128])
        for x in tf.unstack(steps):
            i, j, f, o = tf.split(tf.nn.bias_add(tf.matmul(tf.concat([x, output], 1), kernel), bias), 4, 1)
            cell = cell * tf.sigmoid(f + 1.0) + tf.sigmoid(i) * tf.tanh(j)
            output = tf.tanh(cell) * tf.sigmoid(o)
        return output

    return serve(model, normal(32, 8, 64))


@workload
def inverted_residuals() -> Call:
    """Ten blocks in the style of MobileNetV2, on one 160 x 160 image."""

    def model(x: Any) -> Any:
        x = tf.nn.relu6(conv(x, 3, 16, stride=2))
        for width in (24, 24, 32, 32, 32, 64, 64, 64, 96, 96):
            is_residual = width == int(x.shape[-1])
            stride = 1 if is_residual else 2
            y = tf.nn.relu6(conv(x, 1, 6 * int(x.shape[-1])))
            kernel = normal(3, 3, int(y.shape[-1]), 1, scale=0.4)
            y = tf.nn.relu6(batch_norm(tf.nn.depthwise_conv2d(y, kernel, [1, stride, stride, 1], "SAME")))
            x = conv(y, 1, width) + x if is_residual else conv(y, 1, width)
        return dense(tf.reduce_mean(x, [1, 2]), 100)

    return serve(model, normal(1, 160, 160, 3))


@workload
def plain_convnet() -> Call:
    """Six 3 x 3 convolutions of up to 256 channels, on eight 32 x 32 images."""

    def model(x: Any) -> Any:
        for width in (64, 128, 256):
            x = tf.nn.relu(conv(tf.nn.relu(conv(x, 3, width)), 3, width))
            x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
        return dense(tf.reshape(x, [8, -1]), 10)

    return serve(model, normal(8, 32, 32, 3))


@workload
def attention() -> Call:
    """Two encoder blocks of width 384 with six heads, on two sequences of 96."""

    def heads(x: Any) -> Any:
        return tf.transpose(tf.reshape(dense(x, 384), [2, 96, 6, 64]), [0, 2, 1, 3])

    def normalized(x: Any) -> Any:
        mean, variance = tf.nn.moments(x, [1], keep_dims=True)
        return (x - mean) * tf.rsqrt(variance + 1e-6)

    def model(x: Any) -> Any:
        for _ in range(2):
            scores = tf.nn.softmax(tf.matmul(heads(x), heads(x), transpose_b=True) / 8.0)
            mixed = tf.reshape(tf.transpose(tf.matmul(scores, heads(x)), [0, 2, 1, 3]), [192, 384])
            x = normalized(x + dense(mixed, 384))
            x = normalized(x + dense(tf.nn.relu(dense(x, 1536)), 384))
        return x

    return serve(model, normal(192, 384))
