import numpy as np
import pytest

both_phases = pytest.mark.parametrize("static", [True, False])
both_paddings = pytest.mark.parametrize("padding", ["SAME", "VALID"])
IMAGES = (1, 5, 6, 2)


def check(oracle, build, inputs, **options):
    oracle.check(build, inputs, atol=1e-5, **options)


@pytest.mark.parametrize("padding", ["SAME", "VALID", [[0, 0], [0, 2], [1, 0], [0, 0]]])
@pytest.mark.parametrize(("strides", "dilations"), [(1, 1), ([2, 3], None), ([1, 1, 1, 1], [2, 1])])
def test_conv2d(oracle, padding, strides, dilations):
    def build(tf, x, w):
        return tf.nn.conv2d(x, w, strides, padding, dilations=dilations)

    check(oracle, build, [IMAGES, (3, 2, 2, 2)])


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_dtypes(oracle, dtype):
    def build(tf, x, w):
        steps = [1, 2, 2, 1]
        return tf.nn.conv2d(x, w, steps, "SAME"), tf.nn.depthwise_conv2d(x, w, steps, "SAME")

    check(oracle, build, [oracle.random.randint(-5, 5, s).astype(dtype) for s in [IMAGES, (2, 2, 2, 1)]])


@both_phases
@pytest.mark.parametrize(
    "shapes",
    [
        [(0, 3, 3, 2), (2, 2, 2, 1)],
        [(1, 2, 2, 1), (3, 3, 1, 1)],
        [(1, 2, 2, 1), (5, 5, 1, 1)],
        [(1, 3, 3, 3), (1, 1, 2, 2)],
        [(3, 3, 2), (1, 1, 2, 2)],
    ],
)
def test_empty_and_mismatched_shapes(oracle, shapes, static):
    check(oracle, lambda tf, x, w: tf.nn.conv2d(x, w, 1, "VALID"), shapes, static=static)


@pytest.mark.parametrize(
    "arguments",
    [([1, 1, 1], "SAME"), (1, "same"), (1, "EXPLICIT"), (1, [[0, 0], [-1, 0], [0, 0], [0, 0]])],
)
def test_bad_attributes(oracle, arguments):
    check(oracle, lambda tf, x, w: tf.nn.conv2d(x, w, *arguments), [IMAGES, (1, 1, 2, 1)])


@both_paddings
def test_one_dimension(oracle, padding):
    def build(tf, x, w):
        return [
            tf.nn.conv1d(x, w, 2, padding),
            tf.nn.conv1d(x, w, 1, padding, dilations=2),
            tf.nn.convolution(x, w, padding, strides=[3]),
            tf.nn.max_pool1d(x, 3, 2, padding),
            tf.nn.avg_pool1d(x, 3, 2, padding),
            tf.nn.pool(x, [2], "AVG", padding),
        ]

    check(oracle, build, [(1, 7, 2), (3, 2, 2)])


@both_paddings
def test_atrous(oracle, padding):
    def build(tf, x, w):
        return tf.nn.atrous_conv2d(x, w, 2, padding), tf.nn.convolution(x, w, padding, dilation_rate=[1, 3])

    check(oracle, build, [IMAGES, (2, 2, 2, 1)], names=False)


@both_paddings
@pytest.mark.parametrize(("stride", "rate"), [(1, None), (2, None), (1, [2, 3])])
def test_depthwise_and_separable(oracle, padding, stride, rate):
    def build(tf, x, w, mix):
        strides = [1, stride, stride, 1]
        return (
            tf.nn.depthwise_conv2d(x, w, strides, padding, rate),
            tf.nn.separable_conv2d(x, w, mix, strides, padding, rate),
        )

    check(oracle, build, [(1, 5, 4, 2), (3, 2, 2, 2), (1, 1, 4, 1)])


@pytest.mark.parametrize(
    ("output_shape", "strides", "padding"),
    [
        ([2, 4, 6, 2], 2, "SAME"),
        ([2, 3, 5, 2], 2, "SAME"),
        ([2, 6, 4, 2], [2, 1], "VALID"),
        ([2, 7, 7, 2], 2, "SAME"),
        ([-1, 4, 6, 2], 2, "SAME"),
        ([1, 4, 6, 2], 2, "SAME"),
    ],
)
def test_conv2d_transpose(oracle, output_shape, strides, padding):
    def build(tf, x, w):
        return tf.nn.conv2d_transpose(x, w, output_shape, strides, padding)

    check(oracle, build, [(2, 2, 3, 3), (3, 2, 2, 3)])


@both_phases
@both_paddings
@pytest.mark.parametrize(("ksize", "strides"), [(2, 2), ([3, 2], [1, 3]), (9, 1)])
def test_pools(oracle, padding, ksize, strides, static):
    def build(tf, x):
        return [pool(x, ksize, strides, padding) for pool in (tf.nn.max_pool2d, tf.nn.avg_pool)]

    check(oracle, build, [(1, 4, 5, 1)], static=static)


def test_pool_in_general(oracle):
    def build(tf, x):
        return tf.nn.pool(x, [2, 2], "MAX", "VALID", [2, 3]), tf.nn.pool(
            x, [3, 2], "AVG", "SAME", strides=[3, 2]
        )

    check(oracle, build, [IMAGES])


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "float32"])
def test_max_pool_over_space_or_depth(oracle, dtype):
    def build(tf, x):
        return tf.nn.max_pool(x, 2, 1, "VALID"), tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID")

    check(oracle, build, [oracle.random.randint(0, 99, (1, 2, 3, 4)).astype(dtype)])


def test_max_pool_passes_over_nan(oracle):
    line = np.float32([np.nan, 1, -np.inf, -np.inf, 2, np.nan]).reshape(1, 1, 6, 1)
    check(oracle, lambda tf, x: tf.nn.max_pool(x, [1, 2], [1, 2], "VALID"), [line])


def test_dilated_windows_of_unknown_rank(oracle):
    def build(tf, x, w):
        w.set_shape([2, 2, 2, 1])
        filtered = tf.nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "SAME", rate=[2, 2])
        return filtered, tf.nn.pool(x, [2, 2], "MAX", "VALID", [2, 2])

    oracle.check(build, [(1, 3, 4, 2), (2, 2, 2, 1)], static=False, names=False)


@both_paddings
def test_gradients(oracle, padding):
    def build(tf, x, w):
        steps = [1, 2, 2, 1]
        return tf.nn.conv2d(x, w, steps, padding), tf.nn.depthwise_conv2d(x, w, steps, padding)

    check(oracle, build, [(1, 4, 5, 2), (3, 2, 2, 2)], gradients=True)


@both_paddings
def test_three_dimensions(oracle, padding):
    def build(tf, x, w):
        return tf.nn.conv3d(x, w, [1, 2, 1, 2, 1], padding), tf.nn.convolution(x, w, padding)

    check(oracle, build, [(1, 3, 2, 4, 2), (2, 2, 3, 2, 1)], gradients=True)


@both_paddings
def test_dilated_sequences_and_volumes(oracle, padding):
    def build(tf, x, w):
        return (
            tf.nn.convolution(x, w, padding, dilation_rate=[2, 1, 3]),
            tf.nn.convolution(x[0, 0], w[0, 0], padding, dilation_rate=[2]),
        )

    check(oracle, build, [(1, 3, 2, 5, 1), (2, 1, 2, 1, 1)], names=False)


@both_phases
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("size", [2, 3])
def test_backprop_functions(oracle, size, dtype, static):
    """A size of 3 is not that of the convolution's output."""

    def build(tf, x, w, dy):
        window = [1, 2, 2, 1], "SAME"
        return (
            tf.nn.conv2d_backprop_filter(x, [2, 3, 1, 2], dy, *window),
            tf.nn.conv2d_backprop_input([2, 3, 4, 1], w, dy, *window),
            tf.nn.depthwise_conv2d_backprop_filter(x, [2, 3, 1, 2], dy, *window),
            tf.nn.depthwise_conv2d_native_backprop_input([2, 3, 4, 1], w, dy, *window),
        )

    shapes = [(2, 3, 4, 1), (2, 3, 1, 2), (2, size, 2, 2)]
    check(oracle, build, [oracle.random.randint(-5, 5, s).astype(dtype) for s in shapes], static=static)


@pytest.mark.parametrize("sizes", [[2, 2, 1], [2, 2, 1, 3], [2, 2, 2, 2], [2, -2, 1, 2]])
def test_bad_filter_sizes(oracle, sizes):
    def build(tf, x, dy):
        return tf.nn.conv2d_backprop_filter(x, sizes, dy, [1, 1, 1, 1], "SAME")

    check(oracle, build, [(1, 3, 3, 1), (1, 3, 3, 2)])


def test_transposes_of_other_ranks(oracle):
    def build(tf, x, w, line, taps):
        return (
            tf.nn.conv3d_transpose(x, w, [1, 3, 2, 4, 1], [1, 2, 1, 2, 1]),
            tf.nn.conv_transpose(x, w, [1, 3, 3, 4, 1], 1, "VALID"),
            tf.nn.conv1d_transpose(line, taps, [2, 5, 1], 2),
            tf.nn.conv_transpose(line, taps, [2, 7, 1], 2, "VALID"),
        )

    check(oracle, build, [(1, 2, 2, 2, 2), (2, 2, 3, 1, 2), (2, 3, 2), (3, 1, 2)])


@pytest.mark.parametrize("rate", [1, 2, 3])
@both_paddings
def test_atrous_transpose(oracle, padding, rate):
    def build(tf, x, w):
        sizes = [1, 3, 4, 1] if padding == "SAME" else [1, 3 + rate, 4 + 2 * rate, 1]
        return tf.nn.atrous_conv2d_transpose(x, w, sizes, rate, padding)

    check(oracle, build, [(1, 3, 4, 2), (2, 3, 1, 2)], names=False)


@pytest.mark.parametrize(
    ("rates", "padding", "options"),
    [
        ([1, 1], "SAME", {}),
        ([2, 3], "VALID", {}),
        ([2, 1], "SAME", {"filter_shape": [2, 2]}),
        ([2], "VALID", {"spatial_dims": [2]}),
        ([2, 2], "SAME", {}),
        ([0, 2], "VALID", {}),
        ([2, 2], "VALID", {"spatial_dims": [2, 1]}),
    ],
)
def test_with_space_to_batch(oracle, rates, padding, options):
    def build(tf, x):
        def pool(images, _, padding):
            return tf.nn.max_pool(images, 2, 1, padding)

        return tf.nn.with_space_to_batch(x, rates, padding, pool, **options)

    check(oracle, build, [(1, 4, 5, 1)], names=False)
