"""Random geometry, on which a GPU and the CPU must agree."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import tensorrill as tf
from gpu.harness import compare_with_cpu
from tensorrill.framework.apply import apply_op

many = settings(max_examples=150)


def check(build, *shapes):
    with tf.Graph().as_default():
        compare_with_cpu(build, shapes, np.float32, tolerance=1e-4, runs=1)


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


def in_layout(planar, first, pair, channels):
    return (first, channels, *pair) if planar else (first, *pair, channels)


@many
@given(
    pairs(1, 8), pairs(1, 4), pairs(1, 4), pairs(1, 2), st.booleans(), st.integers(1, 2),
    st.sampled_from(["SAME", "VALID"]) | st.tuples(pairs(0, 3), pairs(0, 3)),
)  # fmt: skip
def test_convolutions(size, taps, strides, rates, planar, groups, padding):
    margins = [(9, 9)] * 2 if padding == "SAME" else [(0, 0)] * 2 if padding == "VALID" else padding
    assume(all(n + sum(margin) > (k - 1) * r for n, margin, k, r in zip(size, margins, taps, rates)))
    padding = padding if isinstance(padding, str) else list(in_layout(planar, (0, 0), padding, (0, 0)))
    layout = "NCHW" if planar else "NHWC"
    check(
        lambda x, w: tf.nn.conv2d(x, w, list(strides), padding, data_format=layout, dilations=list(rates)),
        in_layout(planar, 2, size, 2 * groups),
        (*taps, 2, 3 * groups),
    )


@many
@given(pairs(1, 8), pairs(1, 4), pairs(1, 4), st.booleans(), st.sampled_from(["SAME", "VALID"]))
def test_windows_within_a_channel(size, taps, strides, planar, padding):
    assume(padding == "SAME" or all(n >= k for n, k in zip(size, taps)))
    ksize, strides = (list(in_layout(planar, 1, pair, 1)) for pair in (taps, strides))
    attrs = {"strides": strides, "padding": padding, "data_format": "NCHW" if planar else "NHWC"}

    def build(x, w):
        pools = [apply_op(op_type, x, ksize=ksize, **attrs) for op_type in ("MaxPool", "AvgPool")]
        return [*pools, apply_op("DepthwiseConv2dNative", x, w, **attrs)]

    check(build, in_layout(planar, 2, size, 3), (*taps, 3, 2))


@many
@given(arrays.array_shapes(min_dims=1, max_dims=4, min_side=0, max_side=12), st.data())
def test_moves_and_reductions(shape, data):
    order = data.draw(st.permutations(range(len(shape))))
    box = tuple(data.draw(st.slices(size)) for size in shape)
    axes = sorted(data.draw(st.sets(st.sampled_from(order))))
    check(lambda x: [tf.transpose(x, order), -x[box], tf.reduce_sum(x, axes), tf.reverse(x, axes)], shape)


@many
@given(arrays.mutually_broadcastable_shapes(num_shapes=3, max_dims=5, max_side=5))
def test_broadcasting(shapes):
    check(lambda x, y, z: tf.where_v2(x > y, x * z, tf.tanh(y) - z), *shapes.input_shapes)


@many
@given(
    arrays.mutually_broadcastable_shapes(signature="(m,k),(k,n)->(m,n)", max_dims=2, min_side=0, max_side=4)
)
def test_products(shapes):
    check(tf.matmul, *shapes.input_shapes)
