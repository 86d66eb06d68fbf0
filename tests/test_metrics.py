"""tf.metrics: the variables of each metric, its value at the start, and two batches."""

import numpy as np
import pytest

from stepping import check_runs, describe, started

THRESHOLDS = {"thresholds": [0.6, 0.2, 0.9]}
OUTCOMES = ["true_positives", "false_positives", "true_negatives", "false_negatives", "precision", "recall"]
OF_CLASSES = [(name, {}) for name in ["accuracy", *OUTCOMES]]
OF_SCORES = [
    *((name + "_at_thresholds", THRESHOLDS) for name in OUTCOMES),
    *(
        ("auc", {"curve": curve, "summation_method": method, "num_thresholds": 7})
        for curve in ("ROC", "PR")
        for method in ("trapezoidal", "careful_interpolation", "minoring", "majoring")
    ),
    ("auc", THRESHOLDS),
    ("sensitivity_at_specificity", {"specificity": 0.6, "num_thresholds": 9}),
    ("specificity_at_sensitivity", {"sensitivity": 0.6, "num_thresholds": 9}),
    ("mean_absolute_error", {}),
    ("mean_squared_error", {}),
    ("root_mean_squared_error", {"name": "mine"}),
    ("mean_relative_error", {"normalizer": np.arange(12, dtype=np.float32).reshape(6, 2)}),
    ("mean_cosine_distance", {"dim": 1}),
]


def check_metric(oracle, name, options, static=True, **batches):
    """Each of `batches` is an argument's values, with the batches along the first axis."""

    def run(tf):
        feeds = {
            key: tf.placeholder(batches[key].dtype, batches[key].shape[1:] if static else None)
            for key in sorted(batches)
        }
        arguments = {key: value(tf) if callable(value) else value for key, value in options.items()}
        value, update = getattr(tf.metrics, name)(
            metrics_collections=["values"], updates_collections=["updates"], **feeds, **arguments
        )
        assert tf.get_collection("values") == [value] and tf.get_collection("updates") == [update]
        assert tf.get_collection(tf.GraphKeys.METRIC_VARIABLES) == tf.local_variables()
        session = started(tf)
        seen = [describe(tf.local_variables()), session.run(value)]
        for index in range(2):
            seen.append(session.run(update, {feeds[key]: batches[key][index] for key in feeds}))
        return [*seen, session.run(value)]

    check_runs(oracle, run)


def floats(oracle, *shape):
    return oracle.random.rand(2, *shape).astype(np.float32)


def weighting(oracle, is_weighted, *shape):
    return {"weights": floats(oracle, *shape)} if is_weighted else {}


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("name", "options"), OF_CLASSES + OF_SCORES)
def test_metrics_of_labels_and_predictions(oracle, name, options, is_weighted):
    labels, scores = floats(oracle, 6, 2).round(), floats(oracle, 6, 2)
    predictions = scores.round() if name in dict(OF_CLASSES) else scores
    check_metric(
        oracle, name, options, labels=labels, predictions=predictions, **weighting(oracle, is_weighted, 6, 1)
    )


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(
    ("name", "options"), [("mean", {}), ("mean_tensor", {}), ("percentage_below", {"threshold": 0.4})]
)
def test_metrics_of_values(oracle, name, options, is_weighted):
    check_metric(oracle, name, options, values=floats(oracle, 3, 2), **weighting(oracle, is_weighted, 1, 2))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", ["mean_iou", "mean_per_class_accuracy"])
@pytest.mark.parametrize("classes", [2, 4])
def test_metrics_of_each_class(oracle, name, classes, is_weighted):
    labels, predictions = oracle.random.randint(3, size=(2, 2, 5, 2))
    weights = weighting(oracle, is_weighted, 5, 2)
    check_metric(oracle, name, {"num_classes": classes}, labels=labels, predictions=predictions, **weights)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("weights", [(), (4,), (4, 1), (1,), (3,)], ids=str)
@pytest.mark.parametrize("shapes", [[(4,), (4, 1)], [(4, 1), (4,)], [(4, 2), (4, 2)]], ids=str)
def test_last_axes_of_size_one_are_evened_out(oracle, shapes, weights, static):
    labels, predictions = (floats(oracle, *shape).round() for shape in shapes)
    check_metric(
        oracle,
        "accuracy",
        {},
        static,
        labels=labels,
        predictions=predictions,
        weights=floats(oracle, *weights),
    )


def sparse_labels(tf):
    indices = [[0, 0], [0, 1], [0, 2], [1, 0], [2, 0], [2, 1], [3, 0]]
    return tf.SparseTensor(indices, tf.constant([1, 1, 3, 0, 9, 2, 4], tf.int64), [4, 3])


@pytest.mark.parametrize(
    "labels", [[0, 3, 1, 1], [[1, 1], [0, 4], [2, 7], [-1, 3]], sparse_labels], ids=["one", "many", "sparse"]
)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("precision_at_k", {"k": 2}),
        ("precision_at_k", {"k": 3, "class_id": 1, "name": "mine"}),
        ("recall_at_k", {"k": 2}),
        ("recall_at_k", {"k": 3, "class_id": 1}),
        ("average_precision_at_k", {"k": 3}),
        ("precision_at_top_k", {}),
        ("recall_at_top_k", {"k": 3}),
    ],
)
def test_metrics_of_the_best_classes(oracle, name, options, labels):
    options = {**options, "labels": labels if callable(labels) else lambda tf: tf.constant(labels, tf.int64)}
    given = {"predictions": floats(oracle, 4, 5)}
    if "top" in name:
        given = {"predictions_idx": oracle.random.randint(5, size=(2, 4, 3))}
    check_metric(oracle, name, options, **given)
    check_metric(oracle, name, options, weights=floats(oracle, 4), **given)


def test_scores_must_lie_between_zero_and_one(oracle):
    check_metric(oracle, "auc", {}, labels=floats(oracle, 9).round(), predictions=floats(oracle, 9) + 0.5)


def test_names(oracle):
    def observe(tf):
        x = tf.constant([1.0, 0.0])
        metrics = [getattr(tf.metrics, name)(x, x) for name in ("accuracy", "accuracy", "auc", "precision")]
        return [[tensor.name for pair in metrics for tensor in pair], describe(tf.local_variables())]

    oracle.same(observe)


def test_bad_arguments(oracle):
    x = [1.0, 0.0]
    oracle.same(lambda tf: len(tf.metrics.auc(x, x, curve="S")))
    oracle.same(lambda tf: len(tf.metrics.sensitivity_at_specificity(x, x, 2)))
    oracle.same(lambda tf: len(tf.metrics.accuracy(x, [1.0, 2.0, 3.0])))


def test_a_value_fetched_with_its_update_is_from_before_it(tf, request):
    if request.config.getoption("--record"):
        pytest.skip("TensorFlow races here")
    x = tf.placeholder(tf.float32)
    metric = tf.metrics.mean(x)
    session = started(tf)
    assert [session.run(metric, {x: value}) for value in (2, 4)] == [(0, 2), (2, 3)]
