import numpy as np

from derivatives import case

_random = np.random.RandomState(0)


def _add_cases(suffix, lengths):
    def transform(prefix, *arguments):
        return lambda tf, x: getattr(tf.signal, (prefix + suffix).lower())(x, *arguments)

    # One element more than the real transforms read.
    shape = (*lengths[:-1], lengths[-1] + 1)
    real = _random.standard_normal(shape)
    spectrum = real + 1j * _random.standard_normal(shape)
    case(f"FFT{suffix} IFFT{suffix}", transform("FFT"), spectrum)
    # These compute in float32, but are linear.
    loosely = {"step": 0.5, "tolerance": 1e-4}
    case(f"RFFT{suffix}", transform("RFFT", lengths), real.astype(np.float32), **loosely)
    case(f"IRFFT{suffix}", transform("IRFFT", lengths), spectrum.astype(np.complex64), **loosely)


_add_cases("", [4])
_add_cases("2D", [2, 3])
_add_cases("3D", [2, 1, 2])
