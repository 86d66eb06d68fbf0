"""The kernels that encode pictures. Only JPEG needs Pillow."""

import io
import struct
import zlib
from typing import Any

import numpy as np

from tensorrill.framework.messages import message_class
from tensorrill.image.decoders import pillow

_PNG_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}  # By the number of channels.
_MINUS_THE_ROW_ABOVE = 2


def _scalar(contents: bytes) -> list[np.ndarray]:
    return [np.array(contents, object)]


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _png(image: np.ndarray, compression: int = -1) -> bytes:
    height, width, channels = image.shape
    if channels not in _PNG_COLOR_TYPES or not image.size:
        raise ValueError(
            f"image must have 1, 2, 3, or 4 channels and not be empty, got shape {list(image.shape)}"
        )
    if not -1 <= compression <= 9:
        raise ValueError(f"compression should be in [-1,9], got {compression}")
    rows = np.ascontiguousarray(image, image.dtype.newbyteorder(">")).reshape(height, -1).view(np.uint8)
    filtered = np.insert(np.diff(rows, axis=0, prepend=np.uint8(0)), 0, _MINUS_THE_ROW_ABOVE, axis=1)
    header = struct.pack(">2I5B", width, height, 8 * image.itemsize, _PNG_COLOR_TYPES[channels], 0, 0, 0)
    chunks = {b"IHDR": header, b"IDAT": zlib.compress(filtered.tobytes(), compression), b"IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(_chunk(*each) for each in chunks.items())


def _jpeg(
    image: np.ndarray,
    quality: int,
    format: bytes = b"",
    progressive: bool = False,
    optimize_size: bool = False,
    chroma_downsampling: bool = True,
    density_unit: bytes = b"in",
    x_density: int = 300,
    y_density: int = 300,
    xmp_metadata: bytes = b"",
) -> list[np.ndarray]:
    allowed = {b"": (1, 3), b"grayscale": (1,), b"rgb": (3,)}[format]
    if image.shape[2] not in allowed or not image.size:
        raise ValueError(
            f"image must have {' or '.join(map(str, allowed))} channels and not be empty, "
            f"got shape {list(image.shape)}"
        )
    if not 0 <= quality <= 100:
        raise ValueError(f"quality must be in [0,100], got {quality}")
    scale = 2.54 if density_unit == b"cm" else 1
    pillow().fromarray(image if image.shape[2] == 3 else image[..., 0]).save(
        file := io.BytesIO(),
        "JPEG",
        quality=int(quality),
        progressive=progressive,
        optimize=optimize_size,
        subsampling="4:2:0" if chroma_downsampling and image.shape[2] == 3 else "4:4:4",
        dpi=(x_density * scale, y_density * scale),
        xmp=xmp_metadata,
    )
    return _scalar(file.getvalue())


def _as_bytes(image: np.ndarray, bad_color: np.ndarray) -> np.ndarray:
    """Scales floats to fill the range. A pixel that is not finite gets `bad_color`."""
    if image.dtype == np.uint8:
        return image
    if len(bad_color) < image.shape[2]:
        raise ValueError(f"expected depth <= bad_color.size, got {image.shape[2]} and {len(bad_color)}")
    image = image.astype(np.float32)
    is_finite = np.isfinite(image).all(axis=2, keepdims=True)
    image = np.where(is_finite, image, 0)
    levels, zero = (127, 128) if image.min() < 0 else (255, 0)
    largest = np.abs(image).max()
    scaled = image * (np.float32(levels) / largest if largest >= 1e-6 else 0) + zero
    return np.where(is_finite, scaled, bad_color[: image.shape[2]]).astype(np.uint8)


def _summary(
    tag: bytes, images: np.ndarray, max_images: int, bad_color: tuple[int, np.ndarray], T: int
) -> list[np.ndarray]:
    if np.ndim(images) != 4 or images.shape[3] not in (1, 3, 4):
        raise ValueError(f"Tensor must be 4-D with last dim 1, 3, or 4, not {list(np.shape(images))}")
    _, height, width, channels = images.shape
    summary = message_class("Summary")()
    for number, image in enumerate(images[:max_images]):
        encoded = _png(_as_bytes(image, bad_color[1]))
        summary.value.add(
            tag=tag + b"/image" + (b"/%d" % number if max_images > 1 else b""),
            image={"height": height, "width": width, "colorspace": channels, "encoded_image_string": encoded},
        )
    return _scalar(summary.SerializeToString())


KERNELS: dict[str, Any] = {
    "EncodeJpeg": _jpeg,
    "EncodeJpegVariableQuality": _jpeg,
    "EncodePng": lambda image, compression, T: _scalar(_png(image, compression)),
    "ImageSummary": _summary,
}
