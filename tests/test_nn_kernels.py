"""The vectorised and threaded training kernels of tf.nn against NumPy, at sizes that use all their paths."""

import numpy as np
import pytest
from scipy.special import log_softmax

import tensorrill as tf
from tensorrill.framework.apply import apply_op

random = np.random.RandomState(0)


def normals(*shape):
    return random.standard_normal(shape).astype(np.float32)


def forward_and_back(function, inputs, grad=None):
    """The output, then the gradient of each input. One thread and three must agree to the bit."""
    feed = {tf.placeholder(value.dtype, value.shape): value for value in inputs}
    y = function(*feed)
    fetches = [y, *map(tf.convert_to_tensor, tf.gradients(y, list(feed), grad))]
    results = []
    for threads in 1, 3:
        with tf.Session(config=tf.ConfigProto(intra_op_parallelism_threads=threads)) as session:
            results.append(session.run(fetches, feed))
    np.testing.assert_equal(*results)
    return results[0]


def assert_close(got, want, tolerance=2e-5):
    for ours, reference in zip(got, want, strict=True):
        scale = max(1, np.abs(reference).max(initial=0))
        np.testing.assert_allclose(ours, reference, rtol=0, atol=tolerance * scale)


@pytest.fixture(autouse=True)
def graph():
    with tf.Graph().as_default():
        yield


@pytest.mark.parametrize("shape", [(37, 1), (37, 10), (18, 32), (5, 30001), (0, 4)])
def test_cross_entropies(shape):
    logits, classes = 5 * normals(*shape), random.randint(shape[1], size=shape[0])
    logs = log_softmax(logits.astype(float), 1) if shape[0] else logits
    soft = np.exp(log_softmax(normals(*shape).astype(float), 1)).astype(np.float32) if shape[0] else logits
    hard = np.arange(shape[1]) == classes[:, None]
    for labels, loss in (
        (soft, lambda x: tf.nn.softmax_cross_entropy_with_logits(labels=soft, logits=x)),
        (hard, lambda x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=classes, logits=x)),
    ):
        assert_close(forward_and_back(loss, [logits]), [-(labels * logs).sum(1), np.exp(logs) - labels])


@pytest.mark.parametrize("shape", [(37, 1), (37, 3), (9, 8), (37, 10), (18, 33), (5, 30001)])
def test_float64_softmax_and_its_losses_keep_their_precision(session, shape):
    logits, classes = random.normal(0, 5, shape), random.randint(shape[1], size=shape[0])
    logs, labels = log_softmax(logits, 1), random.dirichlet(np.ones(shape[1]), shape[0])
    for got, wanted in (
        (tf.nn.softmax(logits), np.exp(logs)),
        (tf.nn.log_softmax(logits), logs),
        (tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits), -(labels * logs).sum(1)),
        (
            tf.nn.sparse_softmax_cross_entropy_with_logits(labels=classes, logits=logits),
            -logs[range(shape[0]), classes],
        ),
        (tf.nn.l2_loss(logits), np.sum(logits**2) / 2),
    ):
        np.testing.assert_allclose(session.run(got), wanted, rtol=1e-13, atol=1e-15)


def pool_by_loops(kind, x, ksize, strides, padding, grad):
    y, dx = np.zeros(grad.shape), np.zeros(x.shape)
    for position in np.ndindex(grad.shape[1:-1]):
        box = [slice(None)]
        for i, size, count, taps, stride in zip(position, x.shape[1:], grad.shape[1:], ksize, strides):
            start = i * stride - (max((count - 1) * stride + taps - size, 0) // 2 if padding == "SAME" else 0)
            box.append(slice(max(start, 0), start + taps))
        window = x[tuple(box)]
        taps = window.reshape(len(x), -1, x.shape[-1])
        is_first_max = np.arange(taps.shape[1])[:, None] == taps.argmax(1)[:, None]
        shares = is_first_max if kind == "max" else np.ones(taps.shape) / taps.shape[1]
        y[(slice(None), *position)] = (shares * taps).sum(1)
        dx[tuple(box)] += (shares * grad[(slice(None), None, *position)]).reshape(window.shape)
    return y, dx


@pytest.mark.parametrize("kind", ["max", "avg"])
@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "shape, ksize, strides, padding",
    [
        ((3, 28, 28, 35), [2, 2], [2, 2], "SAME"),
        ((1, 41, 30, 67), [3, 3], [2, 2], "SAME"),
        ((2, 23, 19, 48), [3, 3], [1, 1], "VALID"),
        ((2, 11, 9, 3), [2, 1], [3, 4], "VALID"),
        ((4, 56, 1, 100), [56, 1], [1, 1], "VALID"),
        ((2, 9, 8, 7, 19), [3, 2, 2], [2, 2, 1], "SAME"),
    ],
)
def test_pools(kind, planar, shape, ksize, strides, padding):
    x = random.permutation(np.prod(shape)).reshape(shape).astype(np.float32)
    axes = "DHW"[-len(ksize) :]

    def pool(images):
        function = getattr(tf.nn, f"{kind}_pool_v2")
        if not planar:
            return function(images, ksize, strides, padding)
        order = np.array([0, len(shape) - 1, *range(1, len(shape) - 1)])
        return tf.transpose(
            function(tf.transpose(images, order), ksize, strides, padding, f"NC{axes}"), order.argsort()
        )

    grad = normals(*pool(x).shape.as_list())
    assert_close(forward_and_back(pool, [x], grad), pool_by_loops(kind, x, ksize, strides, padding, grad))


@pytest.mark.parametrize("is_training", [True, False])
@pytest.mark.parametrize("data_format", ["NHWC", "NCHW"])
@pytest.mark.parametrize("shape", [(9, 35, 17, 19), (300, 1, 1, 1), (1, 3, 4, 3), (70, 64, 8, 8)])
def test_batch_norm(shape, data_format, is_training):
    axes = (0, 1, 2) if data_format == "NHWC" else (0, 2, 3)
    channels = shape[data_format.index("C")]
    x, dy, scale, offset = normals(*shape) + 100, normals(*shape), normals(channels), normals(channels)
    wide = x.astype(float)
    mean, variance = wide.mean(axes, keepdims=True), wide.var(axes, keepdims=True)
    given = [None, None] if is_training else [np.float32(mean.ravel()), np.float32(variance.ravel())]
    factor = (variance + 1e-3) ** -0.5
    normalized, gain = (wide - mean) * factor, scale.reshape(mean.shape)
    absorbed = dy.mean(axes, float, keepdims=True) + normalized * (dy * normalized).mean(axes, keepdims=True)
    want = [
        normalized * gain + offset.reshape(mean.shape),
        gain * factor * (dy - absorbed * is_training),
        (dy * normalized).sum(axes),
        dy.sum(axes, float),
    ]

    def normalize(*inputs):
        return tf.nn.fused_batch_norm(*inputs, *given, 1e-3, data_format, is_training)[0]

    assert_close(forward_and_back(normalize, [x, scale, offset], dy), want, 5e-5)


@pytest.mark.parametrize("shape, radius", [((3, 9, 9, 64), 4), ((2, 3, 5, 21), 2), ((1, 2, 2, 3), 5)])
def test_lrn(shape, radius):
    x, dy = normals(*shape), normals(*shape)
    near = np.abs(np.subtract.outer(*[np.arange(shape[3])] * 2)) <= radius
    base = 2 + 0.3 * (x.astype(float) ** 2 @ near)
    want = [x * base**-0.75, dy * base**-0.75 - 0.45 * x * ((dy * x * base**-1.75) @ near)]
    assert_close(forward_and_back(lambda x: tf.nn.lrn(x, radius, 2, 0.3, 0.75), [x], dy), want)


CROPS = np.float32([[0.1, 0, 0.9, 1.2], [1, 1, 0, 0], [0.3, 0.3, 0.6, 0.5]] * 4), [0, 1, 1] * 4, [20, 14]
LINEAR = {
    "up": lambda x: tf.image.resize_bilinear(x, [71, 50], half_pixel_centers=True),
    "down": lambda x: tf.image.resize_bicubic(x, [13, 9], align_corners=True),
    "nearest": lambda x: tf.image.resize_nearest_neighbor(x, [60, 11]),
    "crops": lambda x: tf.image.crop_and_resize(x, *CROPS),
    "nearest_crops": lambda x: tf.image.crop_and_resize(x, *CROPS, "nearest"),
    "fractional": lambda x: tf.nn.fractional_avg_pool(x, [1, 1.3, 2.2, 1], False, True, True, 1, 2)[0],
}


@pytest.mark.parametrize("name", LINEAR)
def test_the_gradient_of_a_linear_op_is_its_transpose(name):
    x = normals(2, 30, 25, 40)
    grad = normals(*LINEAR[name](x).shape.as_list())
    y, dx = forward_and_back(LINEAR[name], [x], grad)
    assert np.sum(y * grad, dtype=float) == pytest.approx(np.sum(x * dx, dtype=float), abs=2e-3)


ONES, UNIT = np.ones(3, np.float32), [1, 1, 1, 1]
ON_IMAGES = {
    "max": lambda x: tf.nn.max_pool(x, 2, 2, "SAME", "NCHW"),
    "avg": lambda x: tf.nn.avg_pool(x, 2, 2, "SAME"),
    "volume": lambda x: tf.nn.max_pool3d(x[:, None], 2, 2, "SAME"),
    "argmax": lambda x: tf.nn.max_pool_with_argmax(x, UNIT, UNIT, "SAME")[0],
    "fractional": lambda x: tf.nn.fractional_max_pool(x, [1, 1.5, 1.5, 1], deterministic=True, seed=1)[0],
    "dilation": lambda x: tf.nn.dilation2d(x, tf.zeros([2, 2, 3], x.dtype), UNIT, UNIT, "SAME"),
    "batch_norm": lambda x: tf.nn.fused_batch_norm(x, ONES, ONES)[0],
    "lrn": tf.nn.lrn,
    "top_k": lambda x: tf.nn.top_k(x, 2)[0],
    "softmax": tf.nn.softmax,
    "resize": lambda x: tf.image.resize_bicubic(x, [2, 5]),
    "crops": lambda x: tf.image.crop_and_resize(x, tf.zeros([0, 4]), tf.zeros([0], tf.int32), [2, 2]),
}


@pytest.mark.parametrize("name", ON_IMAGES)
def test_an_empty_batch(name):
    y, dx = forward_and_back(ON_IMAGES[name], [normals(0, 4, 4, 3)])
    assert (len(y), dx.shape) == (0, (0, 4, 4, 3))


@pytest.mark.parametrize("name", sorted(ON_IMAGES.keys() - {"fractional"}))
def test_half_precision(name):
    x = random.permutation(96).reshape(2, 4, 4, 3).astype(np.float16) / 32
    got = forward_and_back(ON_IMAGES[name], [x])
    assert got[1].dtype == np.float16
    assert_close(got, forward_and_back(ON_IMAGES[name], [x.astype(np.float32)]), 3e-3)


@pytest.mark.parametrize("n", [0, 3, 8])
@pytest.mark.parametrize("reverse", [False, True])
def test_nth_element(n, reverse):
    x = random.randint(5, size=(4, 9)).astype(np.float32)
    y, dx = forward_and_back(lambda x: apply_op("NthElement", x, n, reverse=reverse), [x])
    want = np.sort(x)[:, ~n if reverse else n]
    chosen = x == want[:, None]
    assert_close([y, dx], [want, chosen / chosen.sum(1, keepdims=True)])


IMAGE, POOLED, LABELS = normals(1, 4, 4, 1), normals(1, 2, 2, 1), np.int64([[1]])
HALVING = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
SAMPLING = {"num_true": 1, "num_sampled": 3, "unique": True, "range_max": 3}


@pytest.mark.parametrize(
    "op_type, inputs, attrs, message",
    [
        ("MaxPoolGrad", [IMAGE, POOLED, IMAGE], HALVING, "Expected grad to have shape"),
        ("MaxPoolGradGrad", [IMAGE, POOLED, POOLED], HALVING, "Expected grad to have shape"),
        ("AvgPoolGrad", [np.int32([1, 8, 8, 1]), POOLED], HALVING, "Expected grad to have shape"),
        (
            "MaxPoolGradWithArgmax",
            [IMAGE, POOLED, np.full(POOLED.shape, 16)],
            HALVING,
            "argmax 16 lies outside",
        ),
        ("FractionalMaxPoolGrad", [IMAGE, POOLED, POOLED, [0, 2, 5], [0, 2, 4]], {}, "must rise within"),
        ("FractionalAvgPool", [IMAGE], {"pooling_ratio": [1, 5, 1, 1]}, "exceeds the input's size"),
        ("FusedBatchNormGrad", [IMAGE, IMAGE, ONES, ONES, ONES], {}, "must be equal"),
        ("LRNGrad", [IMAGE, POOLED, IMAGE], {}, "must be equal"),
        ("ResizeBilinearGrad", [IMAGE, normals(2, 2, 2, 1)], {}, "must be equal"),
        ("CropAndResizeGradBoxes", [POOLED, IMAGE, normals(1, 4), np.int32([1])], {}, "box_index has values"),
        ("NthElement", [ONES, np.int32(3)], {}, "last dimension > n"),
        ("UniformCandidateSampler", [LABELS], {**SAMPLING, "range_max": 2}, "range is too small"),
        ("UniformCandidateSampler", [LABELS], {**SAMPLING, "num_true": 2}, "must have num_true columns"),
        ("LearnedUnigramCandidateSampler", [LABELS + 2], SAMPLING, "true class 3 is not in"),
        ("FixedUnigramCandidateSampler", [LABELS], {**SAMPLING, "unigrams": [1, 0, 1]}, "range is too small"),
        ("FixedUnigramCandidateSampler", [LABELS], {**SAMPLING, "unigrams": [1, 1]}, "weights for 2 classes"),
    ],
)
def test_bad_input_is_refused(op_type, inputs, attrs, message):
    feed = {tf.placeholder(np.asarray(value).dtype): value for value in inputs}
    outputs = apply_op(op_type, *feed, **attrs)
    with tf.Session() as session, pytest.raises(tf.errors.OpError, match=message):
        session.run(outputs, feed)
