"""tf.signal against TensorFlow's answers."""

import numpy as np
import pytest

LOOSELY = {"rtol": 1e-4, "atol": 1e-4}


@pytest.mark.parametrize("name", ["fft", "ifft", "fft2d", "ifft2d", "fft3d", "ifft3d"])
def test_complex_transform_and_its_gradient(oracle, name):
    def build(tf, real, imaginary):
        return getattr(tf, name)(tf.complex(real, imaginary))

    oracle.check(build, [(2, 2, 3)] * 2, gradients=True, **LOOSELY)
    oracle.check(build, [(), ()])
    oracle.check(build, [(0, 2, 3)] * 2)


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("lengths", [None, [3], [8], [4, 2], [2, 7], [1, 4, 3]], ids=str)
def test_real_transforms_cut_and_pad(oracle, lengths, static):
    suffix = "" if lengths is None or len(lengths) == 1 else f"{len(lengths)}d"

    def build(tf, x):
        if lengths is None:
            x.set_shape([None] * 3)  # TensorFlow needs the rank to find the length.
        forward, inverse = (getattr(tf.spectral, name + suffix) for name in ("rfft", "irfft"))
        return [forward(x, lengths), inverse(tf.complex(x, x * x), lengths)]

    oracle.check(build, [(2, 3, 4)], static=static, **LOOSELY)


@pytest.mark.parametrize("shape", [(2, 5), (3, 4)])
def test_gradients_of_real_transforms(oracle, shape):
    def build(tf, x):
        spectrum = tf.complex(x, x * x)
        return [
            tf.signal.rfft(x),
            tf.signal.rfft2d(x),
            tf.signal.irfft(spectrum),
            tf.signal.irfft2d(spectrum),
        ]

    oracle.check(build, [shape], gradients=True, **LOOSELY)


def test_bad_real_transforms(oracle):
    oracle.check(lambda tf, x: tf.signal.rfft(x), [np.ones(4)])
    oracle.check(lambda tf, x: tf.signal.rfft(x, 4), [(4,)])
    oracle.check(lambda tf, x: tf.signal.rfft(x, [-2]), [(4,)])
    oracle.check(lambda tf, x: tf.signal.rfft2d(x, [4]), [(4, 4)])
    oracle.check(lambda tf, x: tf.signal.irfft2d(tf.complex(x, x)), [(4,)])


@pytest.mark.parametrize("norm", [None, "ortho"])
@pytest.mark.parametrize("kind", [1, 2, 3, 4])
def test_cosine_transforms(oracle, kind, norm):
    def build(tf, x):
        return [tf.signal.dct(x, kind, n, norm=norm) for n in (None, 3, 6)] + [
            tf.signal.idct(x, kind, norm=norm)
        ]

    oracle.check(build, [(2, 5)], names=False, **LOOSELY)


def test_shifts(oracle):
    def build(tf, x):
        return [
            tf.signal.fftshift(x),
            tf.signal.ifftshift(x),
            tf.signal.fftshift(x, -1),
            tf.signal.ifftshift(x, (0,)),
        ]

    oracle.check(build, [(3, 5)])


@pytest.mark.parametrize("pad_end", [False, True])
@pytest.mark.parametrize(("length", "step"), [(4, 2), (3, 2), (2, 6), (9, 3)])
def test_frame(oracle, length, step, pad_end):
    oracle.check(
        lambda tf, x: tf.signal.frame(x, length, step, pad_end, 9), [(7,)], names=False, static=False
    )
    oracle.check(lambda tf, x: tf.signal.frame(x, length, step, pad_end, axis=1), [(1, 7, 2)], names=False)


@pytest.mark.parametrize("step", [1, 3, 4, 6])
def test_overlap_and_add(oracle, step):
    oracle.check(lambda tf, x: tf.signal.overlap_and_add(x, step), [(2, 3, 4)], names=False, gradients=True)


@pytest.mark.parametrize("length", [1, 2, 5, 6])
def test_windows(oracle, length):
    def build(tf):
        windows = tf.signal.hann_window, tf.signal.hamming_window
        return [window(length, periodic) for window in windows for periodic in (True, False)]

    oracle.check(build, names=False)


@pytest.mark.parametrize("fft_length", [None, 4, 7])
def test_stft_and_its_inverse(oracle, fft_length):
    def build(tf, x):
        spectra = tf.signal.stft(x, 6, 2, fft_length, pad_end=True)
        window_fn = tf.signal.inverse_stft_window_fn(2)
        return [spectra, tf.signal.inverse_stft(spectra, 6, 2, fft_length, window_fn)]

    oracle.check(build, [(1, 9)], names=False, gradients=fft_length != 4, **LOOSELY)


def test_stft_with_fed_sizes(oracle):
    def build(tf, x, length, step):
        spectra = tf.signal.stft(x, length, step)
        return [spectra, tf.signal.inverse_stft(spectra, length, step)]

    oracle.check(build, [(12,), np.int32(5), np.int32(3)], names=False, **LOOSELY)


def test_mel_scale(oracle):
    def build(tf, x):
        weights = tf.signal.linear_to_mel_weight_matrix(4, 9, 16000, 80.0, 7600.0)
        return [weights, tf.signal.mfccs_from_log_mel_spectrograms(tf.matmul(x, weights))]

    oracle.check(build, [(2, 9)], names=False, **LOOSELY)
    for bad in {"num_mel_bins": 0}, {"lower_edge_hertz": 4000.0}, {"sample_rate": 800}:
        oracle.check(lambda tf, bad=bad: tf.signal.linear_to_mel_weight_matrix(**bad))
