"""The kernels that decode pictures, by way of Pillow."""

import contextlib
import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorrill.framework.dtypes import as_dtype

_SIGNATURES = {b"\xff\xd8\xff": "JPEG", b"\x89PNG": "PNG", b"GIF8": "GIF", b"BM": "BMP"}
_LARGEST = 1 << 29  # Values in one picture. A few bytes of header can ask for any size.
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
_END_OF_JPEG = b"\xff\xd9"


def pillow() -> Any:
    try:
        from PIL import Image
    except ImportError:
        raise NotImplementedError("This op needs Pillow: pip install 'tensorrill[images]'") from None
    return Image


def _format_of(contents: bytes) -> str:
    for signature, name in _SIGNATURES.items():
        if contents.startswith(signature):
            return name
    found = f"unknown format starting with {contents[:16]!r}" if contents else "empty file"
    raise ValueError(f"Expected image (JPEG, PNG, GIF or BMP), got {found}")


@contextlib.contextmanager
def _opened(contents: bytes) -> Iterator[Any]:
    kind, library = _format_of(contents), pillow()
    try:
        with library.open(io.BytesIO(contents), formats=[kind]) as image:
            if image.width * image.height * len(image.getbands()) > _LARGEST:
                raise OSError(f"{image.width} by {image.height} pixels is too large")
            yield image
    except (OSError, SyntaxError, EOFError, IndexError, library.DecompressionBombError) as error:
        cause = "its header is damaged" if isinstance(error, library.UnidentifiedImageError) else error
        raise ValueError(f"Invalid {kind} data, of {len(contents)} bytes: {cause}") from None


def _pixels(image: Any) -> np.ndarray:
    return np.asarray(image).reshape(image.height, image.width, -1)


def _jpeg(
    contents: bytes,
    channels: int,
    ratio: int = 1,
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
    acceptable_fraction: float = 1,
    dct_method: bytes = b"",
) -> np.ndarray:
    if channels not in (0, 1, 3):
        raise ValueError(f"channels must be 0, 1, or 3 for JPEG, got {channels}")
    if ratio not in (1, 2, 4, 8):
        raise ValueError(f"ratio must be 1, 2, 4, or 8, got {ratio}")
    if dct_method not in (b"", b"INTEGER_FAST", b"INTEGER_ACCURATE"):
        raise ValueError("dct_method must be one of {'', 'INTEGER_FAST', 'INTEGER_ACCURATE'}")
    if acceptable_fraction < 1 and not try_recover_truncated and _END_OF_JPEG not in contents[-64:]:
        raise NotImplementedError(
            "`acceptable_fraction` is not supported for a JPEG that is cut short: use `try_recover_truncated`"
        )
    with _opened(contents + _END_OF_JPEG * try_recover_truncated) as image:
        mode = _MODES[channels or min(len(image.getbands()), 3)]
        image.draft(mode, (max(image.width // ratio, 1), max(image.height // ratio, 1)))
        scale = image.decoderconfig[0]
        image.decoderconfig = scale, not fancy_upscaling
        # Pillow scales a picture of a few pixels less than it is asked to.
        return _pixels(image.convert(mode).reduce(max(ratio // scale, 1)))


def _deep_png(contents: bytes) -> np.ndarray:
    """Pillow keeps one byte of a 16-bit colour. Told the opposite byte order, it keeps the other."""

    def read_as(layout: str | None) -> np.ndarray:
        with _opened(contents) as image:
            image.tile = [tile._replace(args=layout or tile.args) for tile in image.tile]
            return _pixels(image).astype(np.uint16)

    color_type = contents[25]
    if color_type == 0:
        return read_as(None)
    if color_type == 4:
        parts = read_as("RGBA")
        return parts[..., ::2] << 8 | parts[..., 1::2]
    return read_as(None) << 8 | read_as("RGB;16L" if color_type == 2 else "RGBA;16L")


def _with_channels(pixels: np.ndarray, channels: int) -> np.ndarray:
    has_alpha = pixels.shape[2] % 2 == 0
    color = pixels[..., :-1] if has_alpha else pixels
    if channels < 3 and color.shape[2] == 3:
        rounding = 1 << 14 if pixels.dtype == np.uint16 else 0
        color = ((color @ np.array([[9797], [19234], [3737]]) + rounding) >> 15).astype(pixels.dtype)
    elif channels >= 3 and color.shape[2] == 1:
        color = color.repeat(3, axis=2)
    if channels % 2:
        return color
    alpha = pixels[..., -1:] if has_alpha else np.full_like(pixels[..., :1], np.iinfo(pixels.dtype).max)
    return np.concatenate([color, alpha], axis=2)


def _png_or_bmp(contents: bytes, channels: int) -> np.ndarray:
    if channels not in (0, 1, 3, 4):
        raise ValueError(f"channels must be 0, 1, 3, or 4, got {channels}")
    with _opened(contents) as image:
        if image.format == "PNG" and contents[24] == 16:
            pixels = _deep_png(contents)
        else:
            is_grey = image.mode in ("1", "L", "LA")
            has_alpha = "A" in image.mode or (
                "transparency" in image.info and (image.mode == "P" or channels == 4)
            )
            pixels = _pixels(image.convert(_MODES[(1 if is_grey else 3) + has_alpha]))
    return _with_channels(pixels, channels or pixels.shape[2])


def _frames(contents: bytes, count: int | None = None) -> np.ndarray:
    with _opened(contents) as image:
        count = count or image.n_frames
        if count * image.height * image.width * 3 > _LARGEST:
            raise OSError(f"{count} frames of {image.width} by {image.height} pixels are too large")
        frames = np.empty((count, image.height, image.width, 3), np.uint8)
        for number, frame in enumerate(frames):
            image.seek(number)
            frame[...] = image.convert("RGB")
        return frames


def _as_type(pixels: np.ndarray, dtype: int) -> np.ndarray:
    wanted = np.dtype(as_dtype(dtype).as_numpy_dtype)
    if wanted == pixels.dtype:
        return pixels
    if wanted.kind == "f":
        return pixels.astype(wanted) / np.iinfo(pixels.dtype).max
    return (pixels >> 8).astype(wanted) if wanted == np.uint8 else pixels.astype(wanted) * 257


def _still(
    contents: bytes, channels: int, dtype: int = as_dtype("uint8").as_datatype_enum, **jpeg_options: Any
) -> list[np.ndarray]:
    kind = _format_of(contents)
    if kind == "JPEG":
        pixels = _jpeg(contents, channels, **jpeg_options)
    elif kind == "GIF":
        pixels, *more = _frames(contents)
        if more or channels not in (0, 3):
            raise ValueError(
                f"Got {len(more) + 1} frames, but only decode_gif takes several, and a GIF has 3 channels"
            )
    else:
        pixels = _png_or_bmp(contents, channels)
    return [_as_type(pixels, dtype)]


def _animation(contents: bytes) -> list[np.ndarray]:
    return [_frames(contents) if _format_of(contents) == "GIF" else _still(contents, 3)[0][None]]


def _any(contents: bytes, channels: int, dtype: int, expand_animations: bool) -> list[np.ndarray]:
    if _format_of(contents) != "GIF" or channels not in (0, 3):
        return _still(contents, channels, dtype)
    return [_as_type(_frames(contents) if expand_animations else _frames(contents, 1)[0], dtype)]


def _cropped(contents: bytes, window: np.ndarray, **options: Any) -> list[np.ndarray]:
    (pixels,), (top, left, height, width) = _still(contents, **options), window.tolist()
    part = pixels[top : top + height, left : left + width]
    if min(top, left, height - 1, width - 1) < 0 or part.shape[:2] != (height, width):
        raise ValueError(
            f"Invalid JPEG data or crop window: {window.tolist()} is not within {list(pixels.shape[:2])}"
        )
    return [part]


def _jpeg_shape(contents: bytes, output_type: int) -> list[np.ndarray]:
    with _opened(contents) as image:
        if _format_of(contents) != "JPEG":
            raise ValueError(f"Invalid JPEG data: this is a {image.format} file")
        return [
            np.array([image.height, image.width, len(image.getbands())], as_dtype(output_type).as_numpy_dtype)
        ]


KERNELS = {
    "DecodeAndCropJpeg": _cropped,
    "DecodeBmp": _still,
    "DecodeGif": _animation,
    "DecodeImage": _any,
    "DecodeJpeg": _still,
    "DecodePng": _still,
    "ExtractJpegShape": _jpeg_shape,
}
