import numpy as np
import pytest

PICTURES = np.random.RandomState(0).uniform(size=(2, 3, 4, 3)).astype(np.float32)
PICTURES[0, 0] = [[0, 0, 0], [1, 1, 1], [1, 0, 1], [0.5, 0.5, 0.2]]


@pytest.mark.parametrize(
    "function", ["rgb_to_hsv", "hsv_to_rgb", "rgb_to_yiq", "yiq_to_rgb", "rgb_to_yuv", "yuv_to_rgb"]
)
@pytest.mark.parametrize(
    "images", [PICTURES, np.float64(PICTURES[1, 0]), PICTURES[..., :2]], ids=["batch", "row", "two"]
)
def test_color_spaces(oracle, function, images):
    oracle.check(lambda tf, x: getattr(tf.image, function)(x), [images], names="hsv" in function)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("adjust_brightness", [0.3]),
        ("adjust_contrast", [1.7]),
        ("adjust_gamma", [0.5, 2]),
        ("adjust_gamma", [-1]),
        ("adjust_hue", [0.4]),
        ("adjust_hue", [-0.9]),
        ("adjust_saturation", [0.3]),
        ("adjust_saturation", [3.0]),
        ("random_brightness", [0.5, 1]),
        ("random_contrast", [0.2, 1.8, 1]),
        ("random_contrast", [2, 1]),
        ("random_hue", [0.5, 1]),
        ("random_hue", [0.6]),
        ("random_saturation", [0.5, 1.5, 1]),
    ],
    ids=str,
)
def test_adjustments(oracle, function, arguments, dtype):
    def build(tf, x):
        changed = getattr(tf.image, function)(x, *arguments)
        assert changed.dtype == x.dtype
        return tf.cast(changed, tf.float32)

    is_float = dtype == "float32"
    oracle.check(
        build, [PICTURES if is_float else np.uint8(PICTURES * 255)], names=False, atol=1e-5 if is_float else 1
    )


@pytest.mark.parametrize("function", ["total_variation", "image_gradients", "sobel_edges"])
def test_edges(oracle, function):
    oracle.check(
        lambda tf, x: getattr(tf.image, function)(x), [(2, 3, 4, 2)], names=False, gradients=True, atol=1e-4
    )


@pytest.mark.parametrize("shape", [(23, 21, 2), (2, 1, 24, 24, 1)])
def test_likeness(oracle, shape):
    def build(tf, a, b):
        measures = [
            tf.image.psnr(a, b, 255),
            tf.image.ssim(a, b, 255),
            tf.image.ssim_multiscale(a, b, 255, [0.3, 0.7]),
        ]
        return [tf.reshape(each, shape[:-3]) for each in measures]

    a = oracle.random.randint(200, size=shape)
    oracle.check(
        build, [np.uint8(a), np.uint8(a + oracle.random.randint(50, size=shape))], names=False, rtol=1e-4
    )


@pytest.mark.parametrize("size", [(5, 5), (2, 9), (7, 3)])
def test_resize_with_pad(oracle, size):
    oracle.check(lambda tf, x: tf.image.resize_image_with_pad(x, *size), [(3, 4, 1)], names=False)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_draw_bounding_boxes(oracle, channels):
    boxes = np.float32(
        [
            [[0.1, 0.2, 0.9, 0.7], [-1, 0.5, 0.5, 2], [0.6, 0.6, 0.2, 0.9]],
            [[0, 0, 1, 1], [0.5] * 4, [2, 2, 3, 3]],
        ]
    )

    def build(tf, x):
        return tf.image.draw_bounding_boxes(x, boxes), tf.image.draw_bounding_boxes(
            x, boxes, colors=np.eye(4, dtype="f")[:2] + 2
        )

    oracle.check(build, [np.zeros((2, 6, 7, channels), np.float32)], names=False)


@pytest.mark.parametrize(
    ("boxes", "options"),
    [
        ([[0.1, 0.2, 0.5, 0.9]], {}),
        ([[0.1, 0.2, 0.5, 0.9], [0, 0, 0.1, 0.1]], {"min_object_covered": 0.9, "area_range": [0.1, 0.5]}),
        ([], {"use_image_if_no_bounding_boxes": True, "aspect_ratio_range": [0.5, 2]}),
        ([[0, 0, 1, 1]], {"min_object_covered": 1, "area_range": [0.1, 0.2], "max_attempts": 3}),
        ([], {}),
        ([[0, 0, 2, 1]], {}),
        ([[0, 0, 1, 1]], {"area_range": [0, 1]}),
    ],
)
def test_sample_distorted_bounding_box(oracle, boxes, options):
    def build(tf, size, boxes):
        return [
            tf.image.sample_distorted_bounding_box(size, boxes, seed, 3, **options) for seed in range(1, 6)
        ]

    oracle.check(build, [np.int32([40, 57, 3]), np.float32(boxes).reshape(1, -1, 4)], names=False)
