import numpy as np
import pytest

both_phases = pytest.mark.parametrize("static", [True, False])


@pytest.mark.parametrize(
    "name", ["relu", "relu6", "leaky_relu", "elu", "selu", "softplus", "softsign", "crelu", "l2_loss"]
)
def test_activations(oracle, name):
    oracle.check(lambda tf, x: getattr(tf.nn, name)(x), [np.float32([[-7, -0.5, 0], [0.5, 3, 7]])])


def test_swish_and_leaky_relu_of_integers(oracle):
    oracle.check(
        lambda tf, x, n: [tf.nn.swish(x), tf.nn.leaky_relu(n, 0.5)], [(3,), np.int32([-3, 3])], names=False
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_softmax(oracle, axis, dtype):
    def build(tf, x):
        return tf.nn.softmax(x, axis), tf.nn.log_softmax(x, axis, name="log")

    oracle.check(build, [oracle.random.randn(2, 2, 3).astype(dtype) * 9])


def test_softmax_along_an_axis_that_is_fed(oracle):
    oracle.check(lambda tf, x, axis: tf.nn.softmax(x, axis), [(2, 3, 2), np.int32(1)], names=False)


@pytest.mark.parametrize(("shape", "axis"), [((0, 3), None), ((2, 3), 2), ((2, 3), -2)])
def test_softmax_edges(oracle, shape, axis):
    oracle.check(lambda tf, x: tf.nn.softmax(x, axis), [shape])


def test_dense_layers(oracle):
    def build(tf, x, w, b):
        return tf.nn.xw_plus_b(x, w, b), tf.nn.relu_layer(x, w, b), tf.nn.bias_add(w, b, "NHWC")

    oracle.check(build, [(2, 3), (3, 4), (4,)])


@pytest.mark.parametrize(
    "options",
    [{"keep_prob": 0.6}, {"rate": 0.5, "noise_shape": [None, 1]}, {"rate": 0}, {"keep_prob": 0.0}, {}],
)
def test_dropout(oracle, options):
    def build(tf, x):
        tf.set_random_seed(3)
        return tf.nn.dropout(x, seed=5, **options)

    oracle.check(build, [(6, 2)])


def test_zero_fraction(oracle):
    oracle.check(lambda tf, x: tf.nn.zero_fraction(x), [np.float32([0, 1, 0, 0, 2])])


@pytest.mark.parametrize("keep", [False, True])
def test_moments_and_batch_normalization(oracle, keep):
    def build(tf, x, scale, offset):
        mean, variance = tf.nn.moments(x, [0, 1], keep_dims=keep)
        return [
            mean,
            variance,
            tf.nn.batch_normalization(x, mean, variance, offset, scale, 1e-3),
            tf.nn.batch_norm_with_global_normalization(x, mean, variance, None, scale, 1e-3, False),
            tf.nn.l2_normalize(x, dim=1),
        ]

    oracle.check(build, [(2, 2, 3), (3,), (3,)])


@pytest.mark.parametrize(("channels", "static"), [(3, True), (3, False), (2, True)])
def test_fused_batch_norm_in_training(oracle, channels, static):
    shapes = [(5, 2, 1, 3), (channels,), (3,)]
    oracle.check(lambda tf, *inputs: tf.nn.fused_batch_norm(*inputs), shapes, static=static)


def test_fused_batch_norm_in_inference(oracle):
    def build(tf, x, scale, offset, mean, root):
        return tf.nn.fused_batch_norm(x, scale, offset, mean, root * root, 0, is_training=False)[0]

    oracle.check(build, [(2, 2, 1, 3), (3,), (3,), (3,), (3,)], rtol=1e-4)


@pytest.mark.parametrize("arguments", [(), (2, 2.0, 0.1, 0.75), (0, 1.0, 0.5, 1.3)])
def test_lrn(oracle, arguments):
    oracle.check(lambda tf, x: tf.nn.lrn(x, *arguments), [(1, 1, 2, 7)])


@both_phases
@pytest.mark.parametrize(
    ("labels", "logits", "axis"),
    [
        ((2, 3), (2, 3), -1),
        ((2, 3, 2), (2, 3, 2), 1),
        ((3,), (3,), -1),
        ((1, 3), (2, 3), -1),
        ((0, 3), (0, 3), -1),
    ],
)
def test_softmax_cross_entropy(oracle, labels, logits, axis, static):
    def build(tf, labels, logits):
        return [
            tf.nn.softmax_cross_entropy_with_logits(labels=labels, logits=logits, dim=axis),
            tf.nn.softmax_cross_entropy_with_logits_v2(labels, logits, axis),
        ]

    oracle.check(build, [labels, logits], static=static)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_cross_entropy_ops_also_give_the_gradient(oracle, dtype):
    def build(tf, labels, logits):
        dense = tf.nn.softmax_cross_entropy_with_logits_v2(tf.nn.softmax(-logits), logits)
        sparse = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
        return dense.op.inputs[0].op.outputs, sparse.op.outputs

    oracle.check(build, [np.int32([2, 0]), oracle.random.randn(2, 3).astype(dtype)])


@both_phases
@pytest.mark.parametrize(
    ("labels", "logits"),
    [
        ([0, 2], (2, 3)),
        ([[1], [2]], (2, 1, 3)),
        (1, (3,)),
        ([0, 3], (2, 3)),
        ([0, -1], (2, 3)),
        ([0], (2, 3)),
    ],
)
def test_sparse_cross_entropy(oracle, labels, logits, static):
    def build(tf, labels, logits):
        return tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)

    oracle.check(build, [labels, logits], static=static, names=static)


@pytest.mark.parametrize("labels", [(4,), (2,)])
def test_sigmoid_cross_entropy(oracle, labels):
    def build(tf, labels, logits):
        return [
            tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits),
            tf.nn.weighted_cross_entropy_with_logits(labels, logits, 2.5),
        ]

    oracle.check(build, [labels, np.float32([-90, 0, 0.5, 90])])


def test_losses_need_named_arguments(oracle):
    oracle.check(lambda tf, x: tf.nn.softmax_cross_entropy_with_logits(x, x), [(2, 2)])


@both_phases
@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8"])
@pytest.mark.parametrize("k", [0, 2, 6, -1])
def test_top_k(oracle, k, dtype, static):
    scores = np.array([[1, 3, 3, 0, 2], [5, 5, 5, 5, 6]], dtype)
    oracle.check(lambda tf, x: tf.nn.top_k(x, k), [scores], static=static)


def test_in_top_k(oracle):
    scores = np.float32([[1, np.nan, 0], [1, 1, 1], [1, 2, 3], [1, 2, 3], [1, 2, 3], [1, 2, 3]])
    oracle.check(lambda tf, x, y: tf.nn.in_top_k(x, y, 2), [scores, [0, 2, 5, -1, 0, 1]])


@pytest.mark.parametrize("max_norm", [None, 1.0])
@pytest.mark.parametrize(
    ("rows", "strategy"), [([7], "mod"), ([3, 2, 2], "mod"), ([3, 2, 2], "div"), ([4, 3], "?")]
)
def test_embedding_lookup(oracle, rows, strategy, max_norm):
    def build(tf, ids, *tables):
        return tf.nn.embedding_lookup(list(tables), ids, strategy, max_norm=max_norm)

    oracle.check(build, [[[6, 0, 3], [2, 5, 4]], *[(count, 2) for count in rows]], names=len(rows) == 1)


def test_batch_normalization_with_arrays(oracle):
    stats = np.float32([1, 2])
    oracle.check(lambda tf, x: tf.nn.batch_normalization(x, stats, stats, stats, stats, 1e-3), [(3, 2)])
