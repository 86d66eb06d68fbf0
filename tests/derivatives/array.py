"""Ops that move elements."""

import numpy as np

from derivatives import case
from tensorrill.framework.apply import apply_op

COMPLEX = (np.arange(6) * (1 + 2j) - 3j).reshape(2, 3)
WINDOW = {"ksizes": [1, 2, 2, 1], "strides": [1, 1, 2, 1], "rates": [1, 2, 1, 1]}


def ints(values, dtype=np.int32):
    return np.array(values, dtype)


case(
    "Reshape ExpandDims Squeeze EnsureShape",
    lambda tf, x: [
        tf.reshape(x, [-1]),
        tf.expand_dims(x, 1),
        tf.squeeze(x, 1),
        tf.ensure_shape(x, [2, 1, 3]),
    ],
    (2, 1, 3),
)
case("BroadcastTo", lambda tf, x, y: [tf.broadcast_to(z, [2, 3, 2]) for z in (x, y)], (3, 1), ())
case("Fill", lambda tf, x: tf.fill([2, 3], x), ())
case("Pack Unpack", lambda tf, x, y: [tf.stack([x, y, x], -1), tf.unstack(x, 3, 1)[1]], (2, 3), (2, 3))
case(
    "ConcatV2 Concat",
    lambda tf, x, y, axis: [tf.concat([x, y, x], -1), tf.concat([y, x], axis), apply_op("Concat", 0, [x, x])],
    (2, 3),
    (2, 1),
    ints(-1, np.int64),
)
case(
    "ConcatV2",
    lambda tf, x, y: [tf.gather(tf.concat([x, y], axis), [1, 0, 1, 3][:n]) for axis, n in ((-2, 4), (1, 3))],
    (2, 2),
    (2, 2),
)
case("Split SplitV", lambda tf, x: [tf.split(x, 2, 1)[0], *tf.split(x, [1, 0, -1], -1)], (2, 4))
case(
    "Transpose", lambda tf, x, p: [tf.transpose(x, [1, 2, 0]), tf.transpose(x, p)], (2, 3, 2), ints([2, 0, 1])
)
case("ConjugateTranspose", lambda tf, x: tf.transpose(x, conjugate=True), COMPLEX)
case("Reverse ReverseV2", lambda tf, x: [tf.reverse(x, [-1]), apply_op("Reverse", x, [True, False])], (2, 3))
case("ReverseSequence", lambda tf, x: tf.reverse_sequence(x, [2, 3], 0, 1), (3, 2))
case("Roll", lambda tf, x: tf.roll(x, [1, -4], [0, 1]), (3, 3))
case(
    "Tile",
    lambda tf, x, m: [tf.tile(x, [2, 3]), tf.tile(x, m), tf.gather(tf.tile(x, [2, 2]), [3, 0, 2])],
    (2, 2),
    ints([0, 2], np.int64),
)
case(
    "Pad PadV2",
    lambda tf, x, p: [tf.pad(x, [[1, 0], [2, 1]]), tf.pad(x, p, constant_values=3)],
    (2, 3),
    ints([[0, 1], [1, 1]], np.int64),
)
case(
    "MirrorPad MirrorPadGrad",
    lambda tf, x: [
        tf.pad(x, [[0, 0], [2, 1], [0, 0]], "REFLECT"),
        tf.pad(x, [[2, 1], [0, 0], [1, 2]], "SYMMETRIC"),
        tf.pad(x, [[0, 0]] * 3, "REFLECT"),
    ],
    (2, 3, 2),
)
case(
    "Slice",
    lambda tf, x, b: [tf.slice(x, [1, 0], [1, -1]), tf.slice(x, b, b)],
    (3, 2),
    ints([1, 1], np.int64),
)
case(
    "StridedSlice StridedSliceGrad",
    lambda tf, x, i: [x[1:, 1], x[::-2, None, ..., 1:], x[i, ::2], x[2:1], x[:], x[:, 0, 0][1]],
    (3, 3, 2),
    ints(-1, np.int64),
)

case(
    "Gather GatherV2",
    lambda tf, x: [apply_op("Gather", x, [2, 0, 2]), tf.gather(x, [[1], [1]]), tf.gather(x, 1)],
    (3, 2),
)
case(
    "GatherV2",
    lambda tf, x, axis: [
        tf.gather(x, [[2, 0], [2, 1]], axis=1),
        tf.gather(x, 1, axis=-1),
        tf.gather(x, [1], axis=axis),
    ],
    (2, 3, 2),
    ints(-3, np.int64),
)
case(
    "GatherV2",
    lambda tf, x, i: [tf.gather(x, i, axis=a, batch_dims=b) for a, b in ((1, 1), (2, 1), (2, -1))],
    (2, 2, 3),
    ints([[1, 1, 0], [0, 1, 0]], np.int64),
)
case("GatherNd", lambda tf, x: [tf.gather_nd(x, i) for i in ([[1], [1]], [[0, 1], [0, 1]], [1])], (2, 3))
case("DynamicPartition", lambda tf, x: tf.dynamic_partition(x, [[0, 2], [2, 1]], 4)[1:], (2, 2, 2))
case(
    "DynamicStitch ParallelDynamicStitch",
    lambda tf, x, y: [apply_op(op, [[3, 0], 1], [x, y]) for op in ("DynamicStitch", "ParallelDynamicStitch")],
    (2, 2),
    (2,),
)

case("Diag DiagPart", lambda tf, x: [tf.diag(x), tf.diag_part(x)], (2, 2))
case(
    "MatrixDiag MatrixDiagPart MatrixSetDiag MatrixBandPart",
    lambda tf, x, d: [
        tf.matrix_diag(d),
        tf.matrix_diag_part(x),
        tf.matrix_set_diag(x, d),
        tf.matrix_band_part(x, 0, 1),
    ],
    (2, 2, 3),
    (2, 2),
)

case("DepthToSpace SpaceToDepth", lambda tf, x: tf.depth_to_space(x, 2), (1, 1, 2, 4))
case("SpaceToBatchND BatchToSpaceND", lambda tf, x: tf.space_to_batch_nd(x, [2], [[1, 0]]), (2, 3, 1))
case(
    "SpaceToBatch BatchToSpace",
    lambda tf, x: apply_op("BatchToSpace", x, [[1, 0], [0, 1]], block_size=2),
    (4, 1, 2, 1),
)
case(
    "ExtractImagePatches",
    lambda tf, x: [tf.extract_image_patches(x, padding=p, **WINDOW) for p in ("SAME", "VALID")],
    (2, 3, 2, 2),
)
