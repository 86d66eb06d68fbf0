"""tf.losses."""

import numpy as np
import pytest

LABELS = np.array([[1, 0, 0], [0, 0, 1]], np.int32)
REDUCTIONS = ["NONE", "SUM", "MEAN", "SUM_OVER_BATCH_SIZE", "SUM_BY_NONZERO_WEIGHTS"]
ELEMENTWISE = {
    "absolute_difference": {},
    "mean_squared_error": {},
    "huber_loss": {"delta": 0.4},
    "hinge_loss": {},
    "log_loss": {"epsilon": 1e-3},
    "sigmoid_cross_entropy": {"label_smoothing": 0.2},
    "cosine_distance": {"axis": 1},
    "mean_pairwise_squared_error": {},
}


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("weights", [2.5, 0.0, [[2], [0]], [[1, 0, 3]], [1, 2, 3], [[1, 2]]], ids=str)
def test_reductions(oracle, weights, static):
    def build(tf, losses, weights):
        kinds = [getattr(tf.losses.Reduction, name) for name in REDUCTIONS]
        return [tf.losses.compute_weighted_loss(losses, weights, reduction=kind) for kind in kinds]

    oracle.check(build, [(2, 3), np.array(weights, np.float32)], static=static)


@pytest.mark.parametrize("name", sorted(ELEMENTWISE))
def test_elementwise_losses(oracle, name):
    def build(tf, labels, x):
        loss, options = getattr(tf.losses, name), ELEMENTWISE[name]
        return [loss(labels, tf.sigmoid(x), weights=each, **options) for each in (1.0, [[0.0], [3.0]])]

    oracle.check(build, [LABELS, (2, 3)], names=name != "mean_pairwise_squared_error")


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_softmax_cross_entropy(oracle, dtype):
    def build(tf, labels, logits):
        logits = tf.cast(logits, dtype)
        return [tf.losses.softmax_cross_entropy(labels, logits, [1, 2], smoothing) for smoothing in (0, 0.3)]

    oracle.check(build, [LABELS, (2, 3)], names=dtype == "float32", rtol=2e-3 if dtype == "float16" else 1e-5)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("weights", [2, [0, 3], [[1], [3]]], ids=str)
@pytest.mark.parametrize("labels", [[2, 0], [[2], [0]], [3, 0]], ids=str)
def test_sparse_softmax_cross_entropy(oracle, labels, weights, static):
    inputs = [np.array(labels, np.int32), (2, 3), np.array(weights, np.float32)]
    oracle.check(lambda tf, *args: tf.losses.sparse_softmax_cross_entropy(*args), inputs, static=static)


def test_an_empty_batch_has_no_loss(oracle):
    oracle.check(lambda tf, x: tf.losses.mean_squared_error(x, x + 1), [(0, 3)])


def test_bad_arguments(oracle):
    oracle.same(lambda tf: tf.losses.mean_squared_error([1.0], [[1.0]]).name)
    oracle.same(lambda tf: tf.losses.hinge_loss(None, [1.0]).name)
    oracle.same(lambda tf: tf.losses.cosine_distance([1.0], [1.0]).name)
    oracle.same(lambda tf: tf.losses.log_loss([1.0], [1.0], reduction="most").name)
    oracle.same(lambda tf: tf.losses.get_total_loss().name)


def test_collections(oracle):
    def build(tf, x):
        nothing = tf.losses.get_regularization_loss()
        tf.get_variable("w", initializer=[1.0, 2.0], regularizer=tf.nn.l2_loss)
        with tf.name_scope("tower"):
            tf.losses.mean_squared_error(x, 2 * x)
        tf.losses.absolute_difference(x, 2 * x, loss_collection=None)
        tf.losses.huber_loss(x, 2 * x, scope="mine", loss_collection="other")
        tf.losses.add_loss(tf.constant(7.0))
        totals = [
            tf.losses.get_total_loss(),
            tf.losses.get_total_loss(False),
            tf.losses.get_total_loss(scope="tower"),
        ]
        return [nothing, totals, tf.losses.get_losses(), tf.losses.get_losses(loss_collection="other")]

    oracle.check(build, [(4,)])


def test_labels_of_another_shape_but_the_same_size_are_refused_in_the_run(oracle):
    def build(tf, labels, logits):
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)

    oracle.check(build, [np.zeros((3, 2), np.int32), (2, 3, 4)], static=False)
