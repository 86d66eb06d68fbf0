import base64
import io

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

RANDOM = np.random.RandomState(0)
NOISE = RANDOM.randint(256, size=(5, 6, 4)).astype(np.uint8)
SMOOTH = np.uint8(np.add.outer(np.arange(17) * 5, np.arange(19) * 3)[..., None] + [0, 40, 90])


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def fixed(oracle, contents):
    """The bytes that TensorFlow was given, since another Pillow may encode in another way."""
    return np.array(
        base64.b64decode(oracle.from_tensorflow(lambda tf: base64.b64encode(contents).decode())), object
    )


@pytest.mark.parametrize("channels", [0, 1, 3, 4])
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA"])
def test_decode_png(oracle, mode, channels):
    if (mode, channels) == ("1", 4):
        pytest.skip("TensorFlow's opaque is 1 here, not 255")
    contents = fixed(oracle, saved(Image.fromarray(NOISE).convert(mode), "PNG"))
    oracle.check(lambda tf, x: tf.image.decode_png(x, channels), [contents])


@pytest.mark.parametrize("wanted", ["uint8", "uint16"])
@pytest.mark.parametrize("stored", ["uint8", "uint16"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_png_depths(oracle, channels, stored, wanted):
    image = oracle.random.randint(np.iinfo(stored).max, size=(3, 4, channels)).astype(stored)
    oracle.check(
        lambda tf, x: [tf.image.decode_png(tf.image.encode_png(x), n, wanted) for n in (0, 1, 3)], [image]
    )


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_pillow_reads_our_png(tf, session, channels):
    contents = session.run(tf.image.encode_png(NOISE[..., :channels], compression=9))
    assert_array_equal(np.atleast_3d(Image.open(io.BytesIO(contents))), NOISE[..., :channels])


@pytest.mark.parametrize(
    "options",
    [
        {"dct_method": "INTEGER_ACCURATE"},
        {"dct_method": "INTEGER_ACCURATE", "channels": 1},
        {"dct_method": "INTEGER_ACCURATE", "ratio": 2},
        {"dct_method": "INTEGER_ACCURATE", "ratio": 8},
        {"fancy_upscaling": False},
        {},
        {"ratio": 3},
        {"channels": 4},
    ],
    ids=str,
)
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_decode_jpeg(oracle, mode, options):
    if mode == "CMYK" and options.get("channels") == 1:
        pytest.skip("TensorFlow cannot make this one grey")
    contents = fixed(oracle, saved(Image.fromarray(SMOOTH).convert(mode), "JPEG"))
    tolerance = 1 if options else 4  # By default, TensorFlow takes a rougher cosine transform.
    oracle.check(
        lambda tf, x: tf.to_float(tf.image.decode_jpeg(x, **options)[::2, ::2]), [contents], atol=tolerance
    )


@pytest.mark.parametrize(
    "window", [[2, 3, 4, 5], [0, 0, 17, 1], [10, 0, 8, 2], [-1, 0, 2, 2], [0, 0, 0, 2]], ids=str
)
def test_cropping_a_jpeg(oracle, window):
    def build(tf, x):
        part = tf.image.decode_and_crop_jpeg(x, window, dct_method="INTEGER_ACCURATE")
        return tf.to_float(part), tf.image.extract_jpeg_shape(x), tf.image.is_jpeg(x)

    oracle.check(
        build, [fixed(oracle, saved(Image.fromarray(SMOOTH), "JPEG", subsampling=0))], atol=1, names=False
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"quality": 30, "progressive": True},
        {"chroma_downsampling": False},
        {"quality": 101},
        {"format": "grayscale"},
    ],
    ids=str,
)
def test_encode_jpeg(oracle, options):
    def build(tf, x):
        return tf.to_float(tf.image.decode_jpeg(tf.image.encode_jpeg(x, **options))[::3, ::3])

    oracle.check(build, [SMOOTH], atol=6)


def test_jpeg_quality(oracle):
    def build(tf, x):
        return tf.image.adjust_jpeg_quality(x, 90), tf.image.random_jpeg_quality(x, 85, 95, seed=1)

    oracle.check(build, [np.float32(SMOOTH[:8, :8] / 255)], atol=0.02, names=False)


@pytest.mark.parametrize(
    "options", [{}, {"channels": 3, "dtype": "float32"}, {"expand_animations": False}], ids=str
)
@pytest.mark.parametrize("kind", ["PNG", "BMP", "GIF", "JPEG"])
def test_decode_image(oracle, kind, options):
    frames = [Image.fromarray(SMOOTH[:4, :5]), Image.fromarray(SMOOTH[4:8, :5])]
    extra = {"save_all": True, "append_images": frames[1:], "optimize": False} if kind == "GIF" else {}

    def build(tf, x):
        image = tf.image.decode_image(x, **{**options, "dtype": tf.as_dtype(options.get("dtype", "uint8"))})
        return tf.reshape(tf.image.convert_image_dtype(image, tf.float32), [-1]), tf.shape(image)

    oracle.check(
        build,
        [fixed(oracle, saved(frames[0], kind, **extra))],
        atol=0.02 if kind == "JPEG" else 1e-6,
        names=False,
    )


@pytest.mark.parametrize("kind", ["PNG", "BMP", "GIF", "JPEG"])
def test_a_damaged_picture_is_refused_or_decoded(tf, session, kind):
    whole = saved(Image.fromarray(SMOOTH), kind)
    contents = tf.placeholder(tf.string, [])
    image = tf.image.decode_image(contents)
    for length in (0, 2, 12, len(whole) // 2):
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"Expected image|Invalid {kind} data"):
            session.run(image, {contents: whole[:length]})
    for position in range(0, min(len(whole), 200), 3):
        try:
            assert session.run(
                image, {contents: whole[:position] + b"\x7f" + whole[position + 1 :]}
            ).ndim in (3, 4)
        except tf.errors.InvalidArgumentError:
            continue


def test_a_cut_jpeg_can_be_recovered(tf, session):
    whole = saved(Image.fromarray(np.tile(SMOOTH, (8, 8, 1))), "JPEG")
    full, recovered = session.run(
        [tf.image.decode_jpeg(data, try_recover_truncated=True) for data in (whole, whole[:-500])]
    )
    assert full.shape == recovered.shape
    assert_allclose(full[:64], recovered[:64])
