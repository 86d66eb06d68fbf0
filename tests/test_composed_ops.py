"""Functions that are composed from other ops, so that only their values are TensorFlow's."""

import numpy as np
import pytest

from oracle import flatten

IDS = np.array([[1, 0, 4], [4, 4, 2]], np.int32)
NONE = np.zeros(0, np.int32)
SORTED = np.array([[0, 3, 3, 9], [1, 2, 4, 4]], np.float32)
SOUGHT = np.array([[3, -1, 10], [4, 2.5, 1]], np.float32)

CASES = {
    "bincount": (lambda tf, x: [tf.bincount(x), tf.bincount(x, dtype=tf.float32)], [IDS]),
    "bincount_lengths": (lambda tf, x: [tf.bincount(x, minlength=8), tf.bincount(x, maxlength=3)], [IDS]),
    "bincount_weights": (lambda tf, x, w: tf.bincount(x, w), [IDS, (2, 3)]),
    "bincount_empty": (lambda tf, x: [tf.bincount(x), tf.bincount(x, minlength=2)], [NONE]),
    "bincount_negative": (lambda tf, x: tf.bincount(x), [IDS - 1]),
    "histogram": (lambda tf, x: tf.histogram_fixed_width(x, [-1.0, 1.0], 5), [(7, 9)]),
    "histogram_integers": (lambda tf, x: tf.histogram_fixed_width(x, [0, 4], 4, tf.int64), [IDS]),
    "histogram_reversed": (lambda tf, x, ends: tf.histogram_fixed_width(x, ends, 5), [IDS, np.int32([1, 0])]),
    "histogram_bins": (lambda tf, x: tf.histogram_fixed_width_bins(x, [-1.0, 1.0], 5), [(2, 9)]),
    "confusion": (lambda tf, x: tf.confusion_matrix(x[0], x[1]), [IDS]),
    "confusion_column": (lambda tf, x: tf.confusion_matrix(x[0], x[1, :, None], 5), [IDS]),
    "confusion_weights": (
        lambda tf, x, w: tf.confusion_matrix(x[0], x[1], 6, tf.float32, weights=w),
        [IDS, (3,)],
    ),
    "confusion_negative_class": (lambda tf, x: tf.confusion_matrix(x[0] - 9, x[1], 6), [IDS]),
    "confusion_too_few_classes": (lambda tf, x: tf.confusion_matrix(x[0], x[1], 4), [IDS]),
    "search": (
        lambda tf, a, v: [tf.searchsorted(a, v), tf.searchsorted(a, v, "right", tf.int64)],
        [SORTED, SOUGHT],
    ),
    "search_vector": (lambda tf, a, v: tf.searchsorted(a, v), [np.int64([1, 5, 7]), np.int64([5, 8])]),
    "search_bad_side": (lambda tf, a, v: tf.searchsorted(a, v, "middle"), [SORTED, SOUGHT]),
    "increasing": (
        lambda tf, x: [
            f(row)
            for f in (tf.is_non_decreasing, tf.is_strictly_increasing)
            for row in (x, x[0], x[1, :3], x[0, :1])
        ],
        [SORTED],
    ),
    "unravel": (lambda tf, x: [tf.unravel_index(x[0], [3, 2]), tf.unravel_index(x[0, 2], [2, 1, 3])], [IDS]),
    "euclidean_norm": (
        lambda tf, x, i: [tf.math.reduce_euclidean_norm(v, 1, True) for v in (x, i, tf.complex(x, x))],
        [(2, 3), IDS],
    ),
    "average_norm": (lambda tf, x: [tf.clip_by_average_norm(x, limit) for limit in (0.1, 9.0)], [(2, 3)]),
    "pass_through": (lambda tf, x: tf.parallel_stack([x, tf.guarantee_const(x)]), [(3,)]),
}


@pytest.mark.parametrize("case", CASES)
def test_values_match_tensorflow(oracle, case):
    build, inputs = CASES[case]

    def without_static_shapes(tf, *feeds):
        return [tf.placeholder_with_default(output, None) for output in flatten(build(tf, *feeds))]

    oracle.check(without_static_shapes, inputs, names=False)


def test_search_refuses_rows_that_differ(tf, session):
    a, v = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    with pytest.raises(tf.errors.InvalidArgumentError):
        session.run(tf.searchsorted(a, v), {a: SORTED, v: SOUGHT[:1]})
