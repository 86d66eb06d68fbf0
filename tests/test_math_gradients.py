"""Where numeric derivatives cannot judge: kinks, ties, poles, sparse results and unknown ranks."""

import numpy as np
import pytest

KINKS = np.array([-1, 0, 0, 1, 3, 3, 6, 7], "f4")
TIES = np.array([[1, 3, 3], [0, 0, 2], [1, 0, 3], [5, 5, 5]], "f4")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_kinks_and_poles(oracle, dtype):
    functions = [
        lambda tf, x: [tf.nn.relu(x), tf.nn.relu6(x), tf.nn.leaky_relu(x), tf.nn.elu(x), tf.nn.selu(x)],
        lambda tf, x: [tf.nn.softplus(x), tf.nn.softsign(x), tf.tanh(x), tf.sigmoid(x)],
        lambda tf, x: [abs(x), tf.maximum(x, 3), tf.minimum(x * 0 + 1, x), tf.clip_by_value(x, 0, 3)],
        lambda tf, x: tf.where(x > 0, tf.sqrt(abs(x)) + tf.rsqrt(abs(x)) + tf.reciprocal(x), x),
        lambda tf, x: [tf.div_no_nan(x + 1, x), tf.math.xlogy(x, abs(x)), tf.math.xdivy(x, x * x)],
        lambda tf, x: [tf.pow(x, x * 0 + 2), x % 2.5, tf.math.bessel_i1e(x), tf.math.bessel_i0e(x)],
    ]
    for function in functions:
        oracle.check(function, [KINKS.astype(dtype)], gradients=True, atol=1e-5)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("name", ["sum", "mean", "prod", "max", "min", "logsumexp"])
def test_reductions(oracle, name, static):
    def build(tf, x):
        reduce = getattr(tf, "reduce_" + name)
        return [reduce(x), reduce(x, -1), reduce(x, [0], keepdims=True)]

    oracle.check(build, [TIES], static=static, gradients=True, atol=1e-5)


@pytest.mark.parametrize("name", ["sum", "prod", "max", "min", "mean", "sqrt_n"])
def test_unsorted_segments(oracle, name):
    def build(tf, x):
        return getattr(tf, "unsorted_segment_" + name)(x, [2, 0, 2, -1], 4)

    oracle.check(build, [TIES], names=False, gradients=True)


def test_sorted_segments(oracle):
    def build(tf, x):
        ids = [0, 0, 0, 2]
        sparse = [tf.sparse_segment_sum, tf.sparse_segment_mean, tf.sparse_segment_sqrt_n]
        return [f(x, ids) for f in (tf.segment_max, tf.segment_min, tf.segment_mean)] + [
            f(x, [3, 1, 3, 0], ids, num_segments=4) for f in sparse
        ]

    oracle.check(build, [TIES], names=False, gradients=True)


@pytest.mark.parametrize("static", [True, False])
def test_broadcasts_and_products(oracle, static):
    def build(tf, x, w, b):
        y = tf.nn.bias_add(tf.matmul(x, w), b) / (b * b + 1)
        return [tf.nn.softmax(y), tf.nn.log_softmax(y), tf.where_v2(y > 0, y, b)]

    oracle.check(build, [(2, 2, 3), (3, 2), (2,)], static=static, gradients=True, atol=1e-5)


def test_integers_and_half_precision(oracle):
    def build(tf, x):
        half = tf.cast(x, tf.float16)
        return tf.cast(tf.reduce_mean(tf.tanh(half) * tf.nn.relu(half), 0), tf.float32) + tf.to_float(
            tf.to_int32(x)
        )

    oracle.check(build, [TIES / 4], gradients=True, rtol=5e-3, atol=5e-3)


@pytest.mark.parametrize("exclusive", [False, True])
def test_cumulative_logsumexp(oracle, exclusive):
    def build(tf, x):
        return tf.math.cumulative_logsumexp(x, 1, exclusive, reverse=exclusive)

    oracle.check(build, [TIES * 30], gradients=True, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_special_functions(oracle, dtype):
    a, x = np.array([0.5, 1, 2.5, 30], dtype), np.array([0.1, 0.9, 0.5, 0.7], dtype)
    for function in [
        lambda tf, a, x: [tf.igamma(a, x * a), tf.igammac(a, x * a), tf.betainc(a, a + 1, x)],
        lambda tf, a, x: [tf.zeta(a + 1, x + 1), tf.polygamma(tf.floor(x * 4), a), tf.lbeta([a, x])],
        lambda tf, a, x: [tf.math.bessel_i0(-x), tf.math.bessel_i1(-x), tf.math.nextafter(a, x)],
    ]:
        oracle.check(function, [a, x], gradients=True, rtol=1e-4, atol=1e-5)


def test_zeta_of_negative_numbers(oracle):
    oracle.check(
        lambda tf, x: [tf.zeta(x * 0 + 3, x - 4), tf.polygamma(x * 0 + 1, x - 9)], [np.array([0.1, 0.7])]
    )


def test_a_gamma_draw_follows_its_parameters(oracle):
    alpha = np.array([0.3, 1, 4], "f4")
    oracle.check(
        lambda tf, a, b: tf.random_gamma([2], a, b, seed=1),
        [alpha, alpha[:2, None]],
        gradients=True,
        rtol=1e-4,
    )


def test_slices_stay_sparse(oracle):
    def build(tf, x):
        slices = tf.IndexedSlices(x, tf.constant([4, 0, 4, 2]), tf.constant([5, 3]))
        clipped, norm = tf.clip_by_global_norm([slices, None, x], 2.0)
        sparse = [
            tf.clip_by_value(slices, 1, 2),
            tf.clip_by_norm(slices, 2),
            tf.scalar_mul(3, slices),
            clipped[0],
        ]
        assert all(isinstance(each, tf.IndexedSlices) for each in sparse)
        dense = [tf.add_n([slices, slices]), tf.clip_by_average_norm(slices, 0.1)]
        return [sparse, dense, clipped[2], norm, tf.global_norm([slices])]

    oracle.check(build, [TIES], names=False)


def test_which_gradients_are_slices(oracle):
    def observe(tf):
        x = tf.ones([3, 2])
        ys = [-x, tf.cast(x, tf.float64), tf.add_n([x, x]), x + 1, x * 2]
        return [type(tf.gradients(tf.gather(y, [0]), x)[0]).__name__ for y in ys]

    oracle.same(observe)


def test_check_numerics_watches_the_gradient(oracle):
    oracle.check(lambda tf, x: tf.gradients(tf.sqrt(tf.check_numerics(x, "x")), x), [abs(KINKS)])


@pytest.mark.parametrize(("bits", "narrow"), [(8, False), (3, True), (1, False)])
def test_fake_quantization(oracle, bits, narrow):
    low, high = np.array([-0.1, 0.5, 0], "f4"), np.array([1.1, 2, 0], "f4")

    def build(tf, x, low, high):
        return [
            tf.fake_quant_with_min_max_args(x, -1, 0.7, bits, narrow),
            tf.fake_quant_with_min_max_vars(x, low[0], high[0], bits, narrow),
            tf.fake_quant_with_min_max_vars(x, low[2], high[2], bits, narrow),
            tf.quantization.fake_quant_with_min_max_vars_per_channel(
                x[:, :2], low[:2], high[:2], bits, narrow
            ),
        ]

    oracle.check(build, [(5, 3), low, high], gradients=True)
