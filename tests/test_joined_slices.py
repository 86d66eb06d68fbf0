"""The gradients of many slices of one tensor are concatenated rather than padded and added."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import tensorrill as tf
from tensorrill.framework.apply import apply_op

SHAPE = (3, 6, 2)
bounds = st.integers(0, 6)
along_one_axis = st.builds(slice, bounds, bounds, st.sampled_from([1, 1, 1, 2, -1])) | st.integers(-2, 1)
keys = st.builds(
    lambda axis, key: (slice(None),) * axis + (key,), st.sampled_from([0, 1, 1, 1, 2]), along_one_axis
)


def ops_run(session, fetches, feed):
    metadata = tf.RunMetadata()
    session.run(fetches, feed, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), metadata)
    labels = [node.timeline_label for device in metadata.step_stats.dev_stats for node in device.node_stats]
    return {label.split(" = ")[1].split("(")[0] for label in labels}


@given(st.lists(keys | st.tuples(along_one_axis, along_one_axis), min_size=2, max_size=12), st.booleans())
def test_any_slices(chosen, taken):
    """They are in a branch that only the run chooses."""
    random = np.random.RandomState(0)
    want = np.zeros(SHAPE, np.float32)
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, [None, *SHAPE[1:]])
        feed = {x: want + taken}
        other, source = apply_op("Switch", x, tf.reduce_sum(x) > 0)
        total = 0
        for key in chosen:
            weights = np.float32(random.randint(1, 9, want[key].shape))
            want[key] += weights * taken
            total += tf.reduce_sum(source[key] * weights)
        y = apply_op("Merge", [0 * tf.reduce_sum(other), total])[0]
        np.testing.assert_array_equal(session.run(tf.gradients(y, x)[0], feed), want)


def test_an_unrolled_loop_pads_nothing(session):
    x = tf.placeholder(tf.float32, [None, 9, 2])
    noisy = x + tf.random_uniform([], 0, 0)
    steps = [noisy[:, t] for t in range(1, 5)] + [tf.slice(noisy, [0, t, 0], [-1, 1, -1]) for t in (6, 7)]
    (grad,) = tf.gradients([tf.square(step) for step in steps], x)
    feed = {x: np.ones([3, 9, 2])}
    assert session.run(grad, feed)[0, :, 0].tolist() == [0, 2, 2, 2, 2, 0, 2, 2, 0]
    ran = ops_run(session, grad, feed)
    assert "ConcatV2" in ran and not ran & {"StridedSliceGrad", "Pad", "AddN"}


def test_shape_arithmetic_is_not_left_for_the_run(session):
    x = tf.placeholder(tf.float32)
    y = tf.gather(tf.tile(tf.concat([x, x * x], -1), [2, 1]), [3, 0, 3], axis=1)
    grad = tf.gradients(tf.square(tf.pad(tf.transpose(y), [[1, 0], [0, 1]])), x)
    arithmetic = {
        "Shape",
        "ShapeN",
        "Size",
        "Rank",
        "Range",
        "Prod",
        "Pack",
        "StridedSlice",
        "InvertPermutation",
    }
    assert not ops_run(session, grad, {x: np.ones([2, 3])}) & arithmetic
