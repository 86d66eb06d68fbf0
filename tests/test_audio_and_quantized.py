import pytest

from oracle import raw_op


@pytest.mark.parametrize(
    "options",
    [{}, {"desired_channels": 1, "desired_samples": 3}, {"desired_channels": 3, "desired_samples": 8}],
    ids=str,
)
def test_wav(oracle, options):
    def build(tf, x):
        contents = tf.audio.encode_wav(x, 8000)
        return contents, tf.audio.decode_wav(contents, **options)

    oracle.check(build, [(5, 2)])


@pytest.mark.parametrize("length", [0, 10, 43, 50])
def test_a_cut_wav(oracle, length):
    oracle.check(
        lambda tf, x: tf.audio.decode_wav(tf.substr(tf.audio.encode_wav(x, 8000), 0, length)), [(5, 2)]
    )


@pytest.mark.parametrize("squared", [False, True])
@pytest.mark.parametrize(("window", "stride"), [(8, 4), (11, 3), (40, 1)])
def test_spectrogram(oracle, window, stride, squared):
    oracle.check(
        lambda tf, x: raw_op(
            tf, "AudioSpectrogram", x, window_size=window, stride=stride, magnitude_squared=squared
        ),
        [(30, 1)],
        atol=1e-5,
    )


@pytest.mark.parametrize(
    "attrs",
    [{}, {"filterbank_channel_count": 10, "dct_coefficient_count": 10, "upper_frequency_limit": 7000.0}],
    ids=str,
)
def test_mfcc(oracle, attrs):
    oracle.check(lambda tf, x: raw_op(tf, "Mfcc", x * x, 16000, **attrs), [(1, 2, 257)], atol=1e-4)


def levels(tf, quantized):
    return tf.bitcast(
        quantized, {"quint8": tf.uint8, "qint8": tf.int8, "qint32": tf.int32}[quantized.dtype.name]
    )


@pytest.mark.parametrize("bounds", [(-2.0, 3.0), (0.5, 1.5), (0.0, 0.0), (1.0, -1.0)], ids=str)
@pytest.mark.parametrize("mode", ["MIN_COMBINED", "MIN_FIRST", "SCALED"])
@pytest.mark.parametrize("dtype", ["quint8", "qint8"])
def test_quantize(oracle, dtype, mode, bounds):
    def build(tf, x):
        quantized, low, high = tf.quantize(x, *bounds, tf.as_dtype(dtype), mode)
        return levels(tf, quantized), low, high, tf.dequantize(quantized, low, high, mode)

    oracle.check(build, [(20,)])


@pytest.mark.parametrize("padding", ["SAME", "VALID"])
def test_a_quantized_layer(oracle, padding):
    def build(tf, x, w):
        (x, *x_range), (w, *w_range) = (
            tf.quantize(each, -2.5, 3.0, tf.quint8, "MIN_FIRST") for each in (x, w)
        )
        sums = raw_op(tf, "QuantizedConv2D", x, w, *x_range, *w_range, strides=[1, 2, 2, 1], padding=padding)
        used = raw_op(tf, "RequantizationRange", *sums)
        narrow = raw_op(tf, "Requantize", *sums, *used, out_type=tf.quint8)
        y, *y_range = raw_op(tf, "QuantizedRelu", *narrow)
        y, *y_range = raw_op(tf, "QuantizedReshape", y, [-1], *y_range)
        return levels(tf, sums[0]), sums[1:], used, levels(tf, y), tf.dequantize(y, *y_range, "MIN_FIRST")

    oracle.check(build, [(1, 5, 4, 2), (3, 3, 2, 2)], atol=1e-5)
