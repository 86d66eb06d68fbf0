"""The mel scale, on which equal steps sound like equal changes of pitch."""

from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.convert import TensorLike, constant_value, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.linalg._matrices import known_size, size_of
from tensorrill.ops import math_ops
from tensorrill.ops.array_ops import linspace, pad
from tensorrill.ops.cast_ops import cast
from tensorrill.signal.cosine import dct


def _to_mel(hertz: Tensor) -> Tensor:
    return 1127.0 * math_ops.log(1.0 + hertz / 700.0)


def _check_band(bins: Any, sample_rate: Any, lower: Any, upper: Any) -> None:
    """Each argument is None if only the run will know it."""
    if bins is not None and bins <= 0:
        raise ValueError(f"num_mel_bins must be positive. Got: {bins}")
    if sample_rate is not None and sample_rate <= 0:
        raise ValueError(f"sample_rate must be positive. Got: {sample_rate}")
    if lower is not None and lower < 0:
        raise ValueError(f"lower_edge_hertz must be non-negative. Got: {lower}")
    if lower is not None and upper is not None and lower >= upper:
        raise ValueError(f"lower_edge_hertz {lower} >= upper_edge_hertz {upper}")
    if upper is not None and sample_rate is not None and upper > sample_rate / 2:
        raise ValueError(
            f"upper_edge_hertz must not be larger than the Nyquist frequency, {sample_rate / 2}. Got: {upper}"
        )


@export("signal.linear_to_mel_weight_matrix")
def linear_to_mel_weight_matrix(
    num_mel_bins: TensorLike = 20,
    num_spectrogram_bins: TensorLike = 129,
    sample_rate: TensorLike = 8000,
    lower_edge_hertz: TensorLike = 125.0,
    upper_edge_hertz: TensorLike = 3800.0,
    dtype: Any = dtypes.float32,
    name: str | None = None,
) -> Tensor:
    """The matrix that takes spectra to the mel scale. Each column is a triangle over one band."""
    frequencies = [sample_rate, lower_edge_hertz, upper_edge_hertz]
    _check_band(*map(constant_value, [num_mel_bins, *frequencies]))
    if not dtypes.as_dtype(dtype).is_floating:
        raise ValueError(f"dtype must be a floating point type. Got: {dtype}")
    with name_scope(name, "linear_to_mel_weight_matrix", frequencies) as scope:
        rate, lower, upper = (
            cast(convert_to_tensor(each, preferred_dtype=dtype), dtype) for each in frequencies
        )
        # The zero frequency belongs to no band.
        mels = _to_mel(linspace(0 * rate, rate / 2, num_spectrogram_bins))[1:, None]
        edges = linspace(_to_mel(lower), _to_mel(upper), num_mel_bins + 2)
        rising = (mels - edges[:-2]) / (edges[1:-1] - edges[:-2])
        falling = (edges[2:] - mels) / (edges[2:] - edges[1:-1])
        return pad(math_ops.maximum(math_ops.minimum(rising, falling), 0), [[1, 0], [0, 0]], name=scope)


@export("signal.mfccs_from_log_mel_spectrograms")
def mfccs_from_log_mel_spectrograms(log_mel_spectrograms: TensorLike, name: str | None = None) -> Tensor:
    """Mel-frequency cepstral coefficients, scaled as HTK scales them."""
    with name_scope(name, "mfccs_from_log_mel_spectrograms", [log_mel_spectrograms]):
        x = convert_to_tensor(log_mel_spectrograms, dtypes.float32)
        if known_size(x, -1) == 0:
            raise ValueError(f"num_mel_bins must be positive. Got: {x}")
        return dct(x) * math_ops.rsqrt(cast(2 * size_of(x, -1), x.dtype))
