"""Convolutions and both their gradients against NumPy, on sizes around the edges of tiles and blocks."""

import numpy as np
import pytest
from hypothesis import example, given, reject
from hypothesis import strategies as st

import tensorrill as tf
from test_tuned_kernels import dtypes, pairs, run, small_integers, widths


def reference(x, w, strides, padding, rates):
    """The output, a gradient for it, and the two gradients that follow from that; one tap at a time."""
    extents = [(taps - 1) * rate + 1 for taps, rate in zip(w.shape, rates)]
    if padding == "SAME":
        totals = [max((n - 1) // s * s + e - n, 0) for n, s, e in zip(x.shape[1:], strides, extents)]
        padding = [(0, 0), *[(total // 2, total - total // 2) for total in totals], (0, 0)]
    elif padding == "VALID":
        padding = [(0, 0)] * x.ndim
    padded = np.pad(x, padding).astype(float)
    sizes = [(n - e) // s + 1 for n, e, s in zip(padded.shape[1:], extents, strides)]
    if min(sizes) < 1:
        return None
    dy = small_integers((len(x), *sizes, w.shape[-1]), x.dtype)
    y, dx, dw = np.zeros(dy.shape), np.zeros(padded.shape), np.zeros(w.shape)
    depth = w.shape[-2]
    width = w.shape[-1] * depth // x.shape[-1]
    for tap in np.ndindex(w.shape[:-2]):
        pixels = [slice(t * r, t * r + (n - 1) * s + 1, s) for t, r, n, s in zip(tap, rates, sizes, strides)]
        for group in range(x.shape[-1] // depth):
            read = (slice(None), *pixels, slice(group * depth, (group + 1) * depth))
            out = np.s_[..., group * width : (group + 1) * width]
            y[out] += np.tensordot(padded[read], w[tap][out], 1)
            dx[read] += np.tensordot(dy[out], w[tap][out].T, 1)
            dw[tap][out] = padded[read].reshape(-1, depth).T @ dy[out].reshape(-1, width)
    inside = tuple(slice(before, before + n) for (before, _), n in zip(padding, x.shape))
    return dy, [y, dx[inside], dw]


def check(
    shape, filter_shape, strides, padding, rates, *, dtype=np.float32, first=False, depthwise=False, **options
):
    x, w = small_integers(shape, dtype), small_integers(filter_shape, dtype)
    grouped = w.reshape(*w.shape[:2], 1, -1) if depthwise else w
    answer = reference(x, grouped, strides, padding, rates)
    if answer is None:
        reject()
    dy, wanted = answer
    axis = 1 if first else -1
    layout = [["NHWC", "NCHW"], ["NDHWC", "NCDHW"]][x.ndim - 4][first]
    if first and not isinstance(padding, str):
        padding = [(0, 0), *padding[:-1]]

    def build(x, w, dy):
        convolve = (
            tf.nn.depthwise_conv2d_native if depthwise else [tf.nn.conv2d, tf.nn.conv3d][len(shape) - 4]
        )
        y = convolve(x, w, strides, padding, data_format=layout, dilations=rates)
        return [y, *tf.gradients(y, [x, w], dy)]

    y, dx, dw = run(build, np.moveaxis(x, -1, axis), w, np.moveaxis(dy, -1, axis), **options)
    results = [np.moveaxis(y, axis, -1), np.moveaxis(dx, axis, -1), dw.reshape(grouped.shape)]
    for got, want in zip(results, wanted):
        np.testing.assert_allclose(got, want, rtol=0, atol=1e-5 * np.abs(want).max())


paddings = st.sampled_from(["SAME", "VALID"])
margins = paddings | st.tuples(pairs(0, 4), pairs(0, 4)).map(lambda both: [(0, 0), *both, (0, 0)])
constants = st.sampled_from([(), (1,)])


@given(
    pairs(1, 12),
    widths,
    widths,
    pairs(1, 4),
    pairs(1, 3),
    margins,
    pairs(1, 2),
    dtypes,
    st.booleans(),
    constants,
)
@example((9, 9), 128, 40, (3, 3), (2, 2), "SAME", (1, 1), np.float32, False, ())
@example((40, 40), 1, 32, (5, 5), (1, 1), "SAME", (1, 1), np.float32, False, ())
@example((7, 7), 300, 270, (1, 1), (1, 1), "SAME", (1, 1), np.float32, False, ())
@example((7, 7), 130, 70, (3, 3), (2, 1), "SAME", (1, 2), np.float64, True, ())
@example((9, 9), 20, 1, (3, 2), (1, 1), "SAME", (2, 1), np.float32, False, ())
@example((9, 40), 1, 20, (3, 40), (1, 1), "VALID", (1, 1), np.float32, False, ())
def test_images(size, depth, channels, taps, strides, padding, rates, dtype, first, constant):
    shapes = (3, *size, depth), (*taps, depth, channels)
    check(*shapes, strides, padding, rates, dtype=dtype, first=first, constant=constant)


@given(st.integers(2, 3), st.sampled_from([1, 3, 16, 64, 70]), widths, pairs(1, 2))
def test_groups(groups, depth, channels, strides):
    check((2, 5, 4, groups * depth), (2, 3, depth, groups * channels), strides, "SAME", (1, 1))


def triples(low, high):
    return st.tuples(*[st.integers(low, high)] * 3)


@given(triples(1, 6), widths, widths, triples(1, 3), triples(1, 2), paddings, triples(1, 2), st.booleans())
@example((3, 9, 9), 32, 32, (1, 3, 3), (1, 1, 1), "SAME", (1, 1, 1), False)
def test_volumes(size, depth, channels, taps, strides, padding, rates, first):
    check((2, *size, depth), (*taps, depth, channels), strides, padding, rates, first=first)


@given(
    pairs(1, 14),
    widths,
    st.integers(1, 2),
    pairs(1, 5),
    pairs(1, 3),
    paddings,
    pairs(1, 2),
    dtypes,
    st.booleans(),
)
@example((20, 20), 17, 1, (3, 3), (1, 1), "SAME", (1, 1), np.float32, False)
def test_depthwise(size, depth, multiplier, taps, strides, padding, rates, dtype, first):
    shapes = (3, *size, depth), (*taps, depth, multiplier)
    check(*shapes, strides, padding, rates, dtype=dtype, first=first, depthwise=True)


@pytest.mark.parametrize("padding", ["SAME", "VALID", [(0, 0), (6, 0), (1, 5), (0, 0)]])
@pytest.mark.parametrize(
    ("shape", "taps", "channels"),
    [((3, 9, 10, 70), 3, 40), ((7, 22, 23, 33), 3, 81), ((5, 17, 18, 32), 5, 64), ((4, 15, 17, 17), 5, 24)],
)
def test_winograd(shape, taps, channels, padding):
    check(shape, (taps, taps, shape[-1], channels), (1, 1), padding, (1, 1))


@pytest.mark.parametrize(
    ("convolve", "filter_shape", "stride"),
    [
        (tf.nn.conv2d, (3, 3, 32, 48), 1),
        (tf.nn.conv2d, (5, 5, 32, 32), 1),
        (tf.nn.conv2d, (1, 1, 32, 300), 1),
        (tf.nn.conv2d, (3, 3, 32, 20), 2),
        (tf.nn.depthwise_conv2d, (3, 3, 32, 1), 1),
        (tf.nn.depthwise_conv2d, (3, 3, 32, 2), 2),
    ],
)
def test_gradients_do_not_depend_on_the_number_of_threads(convolve, filter_shape, stride):
    def build(x, w):
        y = convolve(x, w, [1, stride, stride, 1], "SAME")
        return tf.gradients(y, [x, w], y)

    arrays = [
        np.random.default_rng(0).standard_normal(s, np.float32) for s in [(9, 32, 32, 32), filter_shape]
    ]
    for threads in (2, 7):
        np.testing.assert_equal(run(build, *arrays, threads=threads), run(build, *arrays, threads=1))


@pytest.mark.parametrize("flip_a", [False, True])
@pytest.mark.parametrize("flip_b", [False, True])
@pytest.mark.parametrize(
    "sizes",
    [
        (1, 800, 100, 10),
        (1, 20, 600, 1100),
        (1, 30, 5000, 17),
        (1, 900, 40, 300),
        (6, 33, 2100, 5),
        (1, 3, 403, 700),
        (1, 150, 3, 9000),
    ],
)
def test_products_of_changing_operands(sizes, flip_a, flip_b):
    count, rows, depth, columns = sizes
    random = np.random.default_rng(0)
    a, b = (random.standard_normal((count, *s), np.float32) for s in [(rows, depth), (depth, columns)])
    operands = a.swapaxes(1, 2) if flip_a else a, b.swapaxes(1, 2) if flip_b else b
    alone, shared = (run(lambda a, b: tf.matmul(a, b, flip_a, flip_b), *operands, threads=n) for n in (1, 5))
    np.testing.assert_allclose(alone, a.astype(float) @ b, atol=1e-3)
    np.testing.assert_array_equal(alone, shared)


@pytest.mark.parametrize("convolve", [tf.nn.conv2d, tf.nn.depthwise_conv2d])
@pytest.mark.parametrize("shapes", [[(0, 4, 4, 2), (3, 3, 2, 2)], [(2, 4, 4, 2), (3, 3, 2, 0)]])
def test_gradients_of_an_empty_output_are_zero(convolve, shapes):
    def build(x, w):
        return tf.gradients(convolve(x, w, [1, 1, 1, 1], "SAME"), [x, w])

    for got, shape in zip(run(build, *map(small_integers, shapes)), shapes):
        np.testing.assert_array_equal(got, np.zeros(shape, np.float32), strict=True)
