"""Cross-entropies, pools, normalizations, rankings and resizing."""

import numpy as np

from derivatives import case
from tensorrill.framework.apply import apply_op

SINGLE = {"step": 1e-2, "tolerance": 3e-3}
random = np.random.RandomState(0)


def floats(*shape):
    return random.standard_normal(shape).astype(np.float32)


def distinct(*shape):
    """Far enough apart that no nudge changes which is the largest."""
    return random.permutation(np.prod(shape)).reshape(shape) / 10


case("L2Loss", lambda tf, x: tf.nn.l2_loss(x), (2, 3))
for labels in (2, 3), (1, 3):
    case(
        "SoftmaxCrossEntropyWithLogits",
        lambda tf, x, y: tf.nn.softmax_cross_entropy_with_logits_v2(tf.nn.softmax(y), x),
        (2, 3),
        labels,
        order=3,
    )
case(
    "SparseSoftmaxCrossEntropyWithLogits",
    lambda tf, x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels=[2, 0], logits=x),
    (2, 3),
    order=3,
)

case("TopKV2", lambda tf, x: tf.nn.top_k(x, 2), (2, 2, 3))
case("TopK", lambda tf, x: apply_op("TopK", x, k=2), (4,))
case("NthElement", lambda tf, x: apply_op("NthElement", x, 1), (2, 4))

WINDOW = [1, 3, 2, 1], [1, 2, 1, 1]
case(
    "MaxPool MaxPoolGrad MaxPoolGradGrad",
    lambda tf, x: tf.nn.max_pool(x, *WINDOW, "SAME"),
    (1, 4, 3, 2),
    order=3,
)
case("MaxPool", lambda tf, x: tf.nn.max_pool(x, 2, 2, "VALID", "NCHW"), (1, 2, 3, 4))
case("MaxPool", lambda tf, x: tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"), (1, 1, 2, 4))
case(
    "MaxPoolV2 MaxPoolGradV2 MaxPoolGradGradV2",
    lambda tf, x: apply_op("MaxPoolV2", x, *WINDOW, padding="VALID"),
    (1, 4, 3, 1),
    order=3,
)
case(
    "MaxPool3D MaxPool3DGrad MaxPool3DGradGrad",
    lambda tf, x: tf.nn.max_pool3d(x, 2, [1, 2, 2], "SAME"),
    distinct(1, 2, 3, 2, 1),
    order=3,
)
case(
    "MaxPoolWithArgmax MaxPoolGradWithArgmax MaxPoolGradGradWithArgmax",
    lambda tf, x: tf.nn.max_pool_with_argmax(x, *WINDOW, "SAME"),
    (2, 3, 2, 1),
    order=3,
)
case("AvgPool AvgPoolGrad", lambda tf, x: tf.nn.avg_pool(x, *WINDOW, "SAME"), (1, 4, 3, 2))
case("AvgPool3D AvgPool3DGrad", lambda tf, x: tf.nn.avg_pool3d(x, 2, 2, "SAME", "NCDHW"), (1, 2, 3, 2, 2))


def fractional_pool(kind, overlapping):
    def build(tf, x):
        pool = getattr(tf.nn, f"fractional_{kind.lower()}_pool")
        return pool(x, [1, 1.6, 1.4, 1], overlapping=overlapping, deterministic=True)

    case(f"Fractional{kind}Pool Fractional{kind}PoolGrad", build, (1, 5, 3, 2))


for overlapping in False, True:
    fractional_pool("Max", overlapping)
    fractional_pool("Avg", overlapping)
case(
    "Dilation2D Dilation2DBackpropInput Dilation2DBackpropFilter",
    lambda tf, x, w: tf.nn.dilation2d(x, tf.reshape(w, [2, 2, 2]), [1, 1, 2, 1], [1, 2, 1, 1], "SAME"),
    (1, 3, 3, 2),
    (8,),
)


def batch_norm(version, data_format, is_training):
    def build(tf, x, scale, offset):
        statistics = ([], []) if is_training else ([0.5, -1], [2, 0.5])
        attrs = {"data_format": data_format, "is_training": is_training, "epsilon": 0.1}
        return apply_op(f"FusedBatchNorm{version}", x, scale, offset, *statistics, **attrs)[0]

    ops = f"FusedBatchNorm{version} FusedBatchNormGrad{version}"
    case(ops, build, floats(2, 2, 1, 2), floats(2), floats(2), order=3 if version == "V3" else 2, **SINGLE)


batch_norm("", "NHWC", False)
batch_norm("V2", "NCHW", False)
batch_norm("V2", "NCHW", True)
batch_norm("V3", "NHWC", True)
for scales in False, True:
    case(
        "BatchNormWithGlobalNormalization",
        lambda tf, x, mean, root, offset, scale, scales=scales: apply_op(
            "BatchNormWithGlobalNormalization",
            *(x, mean, root * root, offset, scale),
            variance_epsilon=0.5,
            scale_after_normalization=scales,
        ),
        (2, 1, 1, 2),
        *[(2,)] * 4,
    )
case("LRN LRNGrad", lambda tf, x: tf.nn.lrn(x, 1, 2, 0.7, 0.6), floats(1, 1, 2, 4), **SINGLE)

for method, function in (
    ("Bilinear", "bilinear"),
    ("Bicubic", "bicubic"),
    ("NearestNeighbor", "nearest_neighbor"),
):
    for grid in {}, {"align_corners": True}, {"half_pixel_centers": True}:
        case(
            f"Resize{method} Resize{method}Grad",
            lambda tf, x, name=f"resize_{function}", grid=grid: getattr(tf.image, name)(x, [5, 2], **grid),
            floats(1, 2, 5, 1),
            **SINGLE,
        )
# No sample lies so near a pixel that a nudge would carry it across. The last box leaves its image.
BOXES = np.array([[0.1, 0.9, 0.7, 0.3], [-0.3, 0.15, 0.8, 0.65]], np.float32)
for size in [2, 3], [1, 2]:
    case(
        "CropAndResize CropAndResizeGradImage CropAndResizeGradBoxes",
        lambda tf, x, boxes, size=size: tf.image.crop_and_resize(x, boxes, [1, 0], size),
        floats(2, 3, 3, 1),
        BOXES,
        **SINGLE,
    )

case("RGBToHSV", lambda tf, x: tf.image.rgb_to_hsv(x), np.random.RandomState(0).uniform(size=(12, 3)))
