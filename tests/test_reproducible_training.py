"""Seeded training gives the same bits on any number of threads. The models are large enough to use them."""

import numpy as np
import pytest

import tensorrill as tf

BATCH, CLASSES, WORDS = 48, 10, 3000


def weights(*shape):
    return tf.Variable(tf.truncated_normal(shape, stddev=np.prod(shape[:-1]) ** -0.5))


def dense(x, width):
    return tf.matmul(x, weights(int(x.shape[-1]), width)) + tf.Variable(tf.zeros([width]))


def perceptron():
    hidden = tf.nn.relu(dense(tf.random_normal([BATCH, 700]), 600))
    return tf.tanh(dense(hidden, 300)), tf.train.AdamOptimizer()


def convnet():
    x = tf.random_normal([BATCH, 20, 20, 3])
    for taps, width, stride in [(5, 32, 1), (3, 32, 1), (3, 256, 2), (1, 300, 1)]:
        x = tf.nn.conv2d(x, weights(taps, taps, int(x.shape[-1]), width), stride, "SAME")
        x = tf.nn.fused_batch_norm(x, tf.Variable(tf.ones([width])), tf.Variable(tf.zeros([width])))[0]
        x = tf.nn.dropout(tf.nn.relu(x), rate=0.2)
        if taps == 5:
            x = tf.nn.max_pool(x, 3, 2, "SAME")
    return tf.reduce_mean(x, [1, 2]), tf.train.MomentumOptimizer(0.1, 0.9)


def bag_of_words():
    words = tf.random_uniform([BATCH, 200], maxval=WORDS, dtype=tf.int32)
    return tf.reduce_sum(tf.nn.embedding_lookup(weights(WORDS, 96), words), 1), tf.train.AdagradOptimizer(0.1)


@pytest.mark.parametrize("model", [perceptron, convnet, bag_of_words])
def test_training_does_not_depend_on_the_number_of_threads(model):
    tf.set_random_seed(1)
    features, optimizer = model()
    loss = tf.losses.sparse_softmax_cross_entropy(np.arange(BATCH) % CLASSES, dense(features, CLASSES))
    step = optimizer.minimize(loss)

    def train(intra, inter):
        config = tf.ConfigProto(intra_op_parallelism_threads=intra, inter_op_parallelism_threads=inter)
        with tf.Session(config=config) as session:
            session.run(tf.global_variables_initializer())
            losses = [session.run([loss, step])[0] for _ in range(3)]
            assert np.isfinite(losses).all() and len(set(losses)) == 3
            return [value.tobytes() for value in losses + session.run(tf.global_variables())]

    alone = train(1, 1)
    for threads in [(2, 1), (1, 3), (7, 4)]:
        assert train(*threads) == alone
