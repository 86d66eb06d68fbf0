"""The tuned products and windows against NumPy, on sizes around the edges of their tiles and blocks."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tensorrill as tf

widths = st.sampled_from([1, 2, 3, 4, 5, 8, 12, 16, 17, 32, 33, 48, 63, 64, 65, 130])
dtypes = st.sampled_from([np.float32, np.float64])
layouts = st.sampled_from(["NHWC", "NCHW"])
paddings = st.sampled_from(["SAME", "VALID"])


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


def small_integers(shape, dtype=np.float32):
    """Sums of their products are exact in any order."""
    real, imaginary = np.random.default_rng(shape).integers(-3, 4, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def run(build, *arrays, constant=(), threads=0):
    with tf.Graph().as_default():
        inputs = [
            tf.constant(a) if i in constant else tf.placeholder(a.dtype, a.shape)
            for i, a in enumerate(arrays)
        ]
        feeds = {inputs[i]: a for i, a in enumerate(arrays) if i not in constant}
        with tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=threads)) as session:
            return session.run(build(*inputs), feeds)


def run_in_layout(layout, build, images, *others, **options):
    if layout == "NHWC":
        return run(build, images, *others, **options)
    return run(build, images.transpose(0, 3, 1, 2), *others, **options).transpose(0, 2, 3, 1)


def patches(x, taps, strides, padding, rates=(1, 1), fill=0):
    """Returns [image, y, x, channel, y_tap, x_tap]."""
    extents = [(count - 1) * rate + 1 for count, rate in zip(taps, rates)]
    if padding == "SAME":
        totals = [max((n - 1) // s * s + e - n, 0) for n, s, e in zip(x.shape[1:3], strides, extents)]
        padding = [(0, 0), *[(total // 2, total - total // 2) for total in totals], (0, 0)]
    if padding != "VALID":
        x = np.pad(x, padding, constant_values=fill)
    windows = np.lib.stride_tricks.sliding_window_view(x, extents, (1, 2))
    return windows[:, :: strides[0], :: strides[1], :, :: rates[0], :: rates[1]]


def convolve(x, w, *window):
    return np.tensordot(patches(x, w.shape[:2], *window), w, [(4, 5, 3), (0, 1, 2)])


@given(
    st.integers(1, 30) | st.just(203),
    widths | st.just(1100),
    widths,
    st.booleans(),
    st.booleans(),
    st.booleans(),
    dtypes,
)
@example(5, 20000, 3, False, False, True, np.float32)
@example(2, 0, 3, False, True, False, np.int32)
@example(9, 600, 64, False, False, False, np.float32)
def test_matmul(rows, depth, columns, flip_a, flip_b, constant, dtype):
    a, b = small_integers((rows, depth), dtype), small_integers((depth, columns), dtype)
    stored = a.T if flip_a else a, b.T if flip_b else b
    got = run(lambda a, b: tf.matmul(a, b, flip_a, flip_b), *stored, constant=[1] * constant)
    np.testing.assert_array_equal(got, a @ b)


@given(
    st.lists(st.sampled_from([(1, 1), (1, 2), (3, 1), (2, 2)]), max_size=3),
    widths,
    widths,
    st.booleans(),
    st.booleans(),
    st.sampled_from([np.float32, np.int32, np.int64, np.complex64, np.complex128]),
)
def test_batches_broadcast(batches, depth, columns, flip_a, flip_b, dtype):
    a = small_integers((*[size for size, _ in batches], 7, depth), dtype)
    b = small_integers((*[size for _, size in batches], depth, columns), dtype)
    stored = a.swapaxes(-1, -2) if flip_a else a, b.swapaxes(-1, -2) if flip_b else b
    np.testing.assert_array_equal(run(lambda a, b: tf.matmul(a, b, flip_a, flip_b), *stored), a @ b)


explicit_paddings = st.tuples(st.just((0, 0)), pairs(0, 4), pairs(0, 4), st.just((0, 0)))


@given(
    pairs(7, 12), widths, widths, pairs(1, 4), pairs(1, 3), paddings | explicit_paddings, pairs(1, 2), dtypes
)
def test_conv2d(size, depth, channels, taps, strides, padding, rates, dtype):
    x, w = small_integers((2, *size, depth), dtype), small_integers((*taps, depth, channels), dtype)
    got = run(lambda x, w: tf.nn.conv2d(x, w, strides, padding, dilations=rates), x, w)
    np.testing.assert_array_equal(got, convolve(x, w, strides, padding, rates))


@given(pairs(9, 24), st.sampled_from([32, 37, 70]), st.sampled_from([33, 64, 150]), paddings, layouts)
def test_winograd(size, depth, channels, padding, layout):
    x, w = small_integers((2, *size, depth)), small_integers((3, 3, depth, channels))
    got = run_in_layout(
        layout, lambda x, w: tf.nn.conv2d(x, w, 1, padding, data_format=layout), x, w, constant=[1]
    )
    np.testing.assert_array_equal(got, convolve(x, w, (1, 1), padding))


@given(st.integers(2, 3), widths, widths)
def test_grouped_conv2d(groups, depth, channels):
    x, w = small_integers((1, 4, 5, groups * depth)), small_integers((2, 3, depth, groups * channels))
    parts = [convolve(*part, (1, 1), "SAME") for part in zip(np.split(x, groups, 3), np.split(w, groups, 3))]
    np.testing.assert_array_equal(
        run(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"), x, w), np.concatenate(parts, 3)
    )


@given(
    pairs(7, 22),
    widths,
    st.integers(1, 2),
    pairs(1, 4) | st.just((3, 3)),
    pairs(1, 3),
    paddings,
    pairs(1, 2),
    layouts,
    dtypes,
)
def test_depthwise(size, depth, multiplier, taps, strides, padding, rates, layout, dtype):
    x, w = small_integers((2, *size, depth), dtype), small_integers((*taps, depth, multiplier), dtype)
    got = run_in_layout(
        layout, lambda x, w: tf.nn.depthwise_conv2d_native(x, w, strides, padding, layout, rates), x, w
    )
    want = np.einsum("nyxcij,ijcm->nyxcm", patches(x, taps, strides, padding, rates), w)
    np.testing.assert_array_equal(got, want.reshape(*want.shape[:3], -1))


@given(pairs(7, 20), widths, widths, pairs(1, 4), pairs(1, 3), paddings, pairs(1, 2))
def test_conv2d_transpose_is_the_adjoint_of_conv2d(size, depth, channels, taps, strides, padding, rates):
    x, w = small_integers((2, *size, depth), float), small_integers((*taps, depth, channels), float)
    forward = convolve(x, w, strides, padding, rates)
    y = small_integers(forward.shape, float)
    back = run(lambda y, w: tf.nn.conv2d_transpose(y, w, x.shape, strides, padding, dilations=rates), y, w)
    assert np.vdot(back, x) == np.vdot(y, forward)


@given(pairs(4, 14), widths, pairs(1, 4), pairs(1, 3), paddings, layouts, dtypes)
def test_pools(size, depth, taps, strides, padding, layout, dtype):
    x = small_integers((2, *size, depth), dtype)
    windows = patches(x, taps, strides, padding, fill=np.nan)
    for pool, reduce in [(tf.nn.max_pool, np.nanmax), (tf.nn.avg_pool, np.nanmean)]:
        got = run_in_layout(layout, lambda x, pool=pool: pool(x, taps, strides, padding, layout), x)
        np.testing.assert_allclose(got, reduce(windows, (4, 5)), rtol=1e-6)


@pytest.mark.parametrize("activation", [tf.nn.relu6, lambda x: tf.nn.leaky_relu(x, 0.5), tf.identity])
@pytest.mark.parametrize(
    ("product", "image", "weights"),
    [
        (tf.matmul, (13, 1100), (1100, 70)),
        (tf.matmul, (13, 200), (200, 2)),
        (tf.matmul, (3, 0), (0, 2)),
        (tf.matmul, (2, 7, 5), (2, 5, 20)),
        (lambda x, w: tf.nn.conv2d(x, w, 2, "SAME"), (2, 5, 5, 3), (3, 3, 3, 19)),
        (lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"), (1, 9, 7, 32), (3, 3, 32, 70)),
        (lambda x, w: tf.nn.depthwise_conv2d(x, w, [1] * 4, "SAME"), (1, 5, 9, 19), (3, 3, 19, 1)),
    ],
)
def test_fused_epilogue_equals_separate_steps(product, image, weights, activation):
    x, w = small_integers(image), small_integers(weights)
    plain = run(product, x, w)
    scale, bias, residual = *small_integers((2, plain.shape[-1])), small_integers(plain.shape)
    residual.flat[1] = np.nan
    got = run(lambda x, w, r: activation(product(x, w) * scale + bias + r), x, w, residual, constant=[1])
    np.testing.assert_array_equal(got, run(activation, plain * scale + bias + residual))


def test_results_do_not_depend_on_the_number_of_threads():
    def build(x, w):
        rows = tf.reshape(x, [-1, 1280])
        return [
            tf.nn.conv2d(x, w, 1, "SAME"),
            tf.nn.conv2d(x, w, 2, "SAME"),
            tf.matmul(rows, rows, transpose_b=True),
            tf.nn.l2_loss(x),
            *tf.nn.fused_batch_norm(x, x[0, 0, 0], x[0, 0, 1]),
        ]

    arrays = [
        np.random.default_rng(0).standard_normal(shape, np.float32)
        for shape in [(2, 20, 20, 64), (3, 3, 64, 80)]
    ]
    for alone, shared in zip(run(build, *arrays, threads=1), run(build, *arrays, threads=3)):
        np.testing.assert_array_equal(alone, shared)


def test_packed_weights_follow_their_variable(session):
    x, w = small_integers((20, 30)), small_integers((30, 70))
    weights, rows = tf.Variable(w), tf.placeholder(tf.float32, [None, 30])
    product, double = tf.matmul(rows, weights), weights.assign_add(weights)
    session.run(weights.initializer)
    for count, factor in [(20, 1), (1, 2), (20, 4)]:
        np.testing.assert_array_equal(session.run(product, {rows: x[:count]}), x[:count] @ w * factor)
        session.run(double.op)


def test_batch_norm_with_channels_first():
    x, (scale, offset) = small_integers((3, 4, 5, 2)), small_integers((2, 2))
    got = run_in_layout("NCHW", lambda x: tf.nn.fused_batch_norm(x, scale, offset, data_format="NCHW")[0], x)
    want = (x - x.mean((0, 1, 2))) / np.sqrt(x.var((0, 1, 2)) + 0.001) * scale + offset
    np.testing.assert_allclose(got, want, atol=1e-5)


@given(st.integers(1, 300), st.integers(1, 40))
def test_top_k_is_a_stable_sort(extra, k):
    x = small_integers((3, k + extra)) * small_integers((k + extra,))
    np.testing.assert_array_equal(
        run(lambda x: tf.nn.top_k(x, k).indices, x), np.argsort(-x, kind="stable")[:, :k]
    )


@pytest.mark.parametrize(
    "build",
    [
        lambda x: tf.nn.conv2d(x, x, 1, "SAME", dilations=2**31 - 1),
        lambda x: tf.nn.conv2d(x, x, 1, [(0, 0), (2**31 - 1, 0), (0, 2**31 - 1), (0, 0)]),
        lambda x: tf.nn.conv2d(x, x, 2**62, "SAME"),
        lambda x: tf.nn.conv2d(x, x, [2, 1, 1, 1], "SAME"),
        lambda x: tf.nn.conv2d(x, x[:0], 1, "SAME"),
        lambda x: tf.nn.conv2d_transpose(x, x, [2, 2, 2, 3], 1),
        lambda x: tf.nn.max_pool(x, 0, 1, "SAME"),
        lambda x: tf.nn.avg_pool(x, 1, 0, "SAME"),
        lambda x: tf.nn.conv2d(x, x, 0, "SAME"),
        lambda x: tf.nn.max_pool(x, [2, 1, 1, 1], 1, "SAME"),
        lambda x: tf.nn.lrn(x, -1),
        lambda x: tf.image.resize_bilinear(x, [2**31 - 1, 2**29]),
    ],
)
def test_impossible_windows_are_errors(build):
    with pytest.raises((ValueError, tf.errors.OpError)):
        run(build, small_integers((2, 2, 2, 2)))


@given(explicit_paddings, st.integers(1, 2), st.sampled_from([tf.nn.conv2d, tf.nn.depthwise_conv2d]))
def test_convolutions_absorb_a_pad(padding, stride, convolution):
    x, w = small_integers((2, 6, 11, 5)), small_integers((3, 3, 5, 1))

    def build(x, w):
        return convolution(x, w, [1, stride, stride, 1], "VALID")

    got = run(lambda x, w: build(tf.pad(x, padding), w), x, w)
    np.testing.assert_array_equal(got, run(build, np.pad(x, padding), w))
