"""Inputs on which each GPU kernel is compared with the CPU's."""

import itertools

import numpy as np

import tensorrill as tf
from tensorrill.framework.apply import apply_op
from test_update_ops import RULES, update

CASES = {}


def case(name, build, *inputs, gradients=True, dtypes=(np.float32, np.float64), on_host=False):
    """`on_host` says that part of the work is the host's."""
    for dtype in dtypes:
        CASES[f"{name}-{dtype.__name__}"] = (build, inputs, dtype, gradients, on_host)


def each(op_types, **attrs):
    return lambda *inputs: [apply_op(op_type, *inputs, **attrs) for op_type in op_types.split()]


UNARY = """
    Neg Abs Square Sqrt Rsqrt Exp Expm1 Log Log1p Tanh Sigmoid Floor Ceil Round Rint Sign Reciprocal Inv Sin
    Cos Tan Asin Acos Atan Sinh Asinh Cosh Acosh Atanh Erf Erfc Lgamma Digamma Relu Relu6 LeakyRelu Elu Selu
    Softplus Softsign IsNan IsInf IsFinite
"""
BINARY = """
    Add AddV2 Sub Mul Div RealDiv TruncateDiv SquaredDifference Maximum Minimum Pow Mod TruncateMod FloorDiv
    FloorMod DivNoNan MulNoNan Xlogy Xdivy Atan2 Equal NotEqual Less LessEqual Greater GreaterEqual
"""
GRADIENTS = """
    ReciprocalGrad InvGrad SqrtGrad RsqrtGrad TanhGrad SigmoidGrad ReluGrad Relu6Grad LeakyReluGrad EluGrad
    SeluGrad SoftplusGrad SoftsignGrad
"""
SPECIAL = np.array([0.0, -0.0, 0.5, -1.5, 2.5, 1, -1, 7, np.inf, -np.inf, np.nan, 1e-6, -30])
for op in UNARY.split():
    case(
        op,
        lambda x, y, op=op: each(op)(x) + each(op)(y),
        SPECIAL,
        np.linspace(-3.3, 3.4, 40),
        gradients=False,
    )
for op in BINARY.split():
    case(op, each(op), SPECIAL[:-2, None], SPECIAL[:-2], gradients=False)
for op in GRADIENTS.split():
    case(op, each(op), np.linspace(-7, 8, 37), np.linspace(9, -4, 37), gradients=False)
case(
    "logic",
    lambda x, y: [(x > 0) & (y > 0), (x > 0) | (y > 0), ~(x > 0), tf.equal(x > 0, y > 0)],
    (9, 1),
    (7,),
)
case(
    "select",
    lambda c, x, y: [tf.where(c, x, y), tf.where_v2(c[:, None], x, 2 * y)],
    [True, False],
    (2, 3),
    (2, 3),
)
case(
    "casts",
    lambda x: [tf.cast(x, t) for t in (tf.float32, tf.float64, tf.bool)] + [tf.cast(x > 0, x.dtype)],
    (9,),
    gradients=False,
)
case("clip", each("ClipByValue"), (40,), -0.5, 0.7, gradients=False)
case(
    "bias",
    lambda x, b: [tf.nn.bias_add(x, b), tf.nn.bias_add(x, b, "NCHW"), *each("BiasAddV1")(x, b)],
    (2, 3, 4, 3),
    (3,),
)
case(
    "sums",
    lambda *xs: [tf.add_n(xs[:3]), tf.add_n(xs), tf.accumulate_n(xs[:2])],
    *[(5,)] * 40,
    gradients=False,
)
case(
    "broadcasts",
    lambda x, y, z: tf.tanh(x * y + z) - x * tf.exp(z),
    (7, 1, 5, 1, 3),
    (9, 1, 11, 1),
    (5, 11, 3),
)
case(
    "long_chain", lambda *xs: list(itertools.accumulate(xs, lambda a, b: tf.sin(a) * b + a))[-1], *[(6,)] * 30
)
case("many_axes", tf.add, (2, 1) * 4, (1, 2) * 4, on_host=True)
case("empty", lambda x, w: [tf.tanh(x), tf.reduce_sum(x, 0), tf.matmul(x, w)], (0, 3), (3, 2), on_host=True)

for shape, axes in [
    ((7,), 0),
    ((70_001,), 0),
    ((9, 1500), 1),
    ((2100, 70), 0),
    ((3, 5, 7, 4), [0, 2]),
    ((4, 3), []),
]:
    case(f"reduce{shape}", lambda x, axes=axes: each("Sum Mean Max Min")(x, axes), shape)
    case(
        f"truth{shape}", lambda x, axes=axes: [tf.reduce_any(x > 2, axes), tf.reduce_all(x < 2, axes)], shape
    )
for shape in (5, 3), (3000, 2), (2, 9000):
    case(
        f"positions{shape}",
        lambda x: [tf.argmax(tf.round(x), 0), tf.argmin(x, 1, output_type=tf.int32)],
        shape,
    )
case("extremes", lambda x: each("Max Min ArgMax ArgMin")(x, 1), SPECIAL[:12].reshape(4, 3), gradients=False)
case("product", lambda x: [tf.reduce_prod(x, 1), tf.nn.l2_loss(x)], (6, 20), gradients=False)
for shape in (11, 1), (19, 45), (3, 1500):
    case(f"softmax{shape}", lambda x: each("Softmax LogSoftmax")(30 * x), shape)
    case(f"dense_loss{shape}", each("SoftmaxCrossEntropyWithLogits"), shape, shape, gradients=False)
    labels = np.arange(shape[0]) * 7 % shape[1]
    case(f"sparse_loss{shape}", each("SparseSoftmaxCrossEntropyWithLogits"), shape, labels, gradients=False)

for flip_a, flip_b in itertools.product([False, True], repeat=2):
    a, b = (5, 7)[:: -1 if flip_a else 1], (7, 3)[:: -1 if flip_b else 1]
    for left, right in [((), ()), ((4,), (4,)), ((4,), ()), ((), (4,)), ((2, 1), (1, 3))]:
        case(
            f"matmul{left + a}{right + b}",
            lambda x, y, f=(flip_a, flip_b): tf.matmul(x, y, *f),
            left + a,
            right + b,
        )
case("old_batch_matmul", each("BatchMatMul"), (2, 3, 4), (2, 4, 1))
case("huge_batch_matmul", tf.matmul, (66_000, 1, 2), (66_000, 2, 1), gradients=False, dtypes=[np.float32])
for activation in tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu:
    case(
        f"epilogue_{activation.__name__}",
        lambda x, w, s, b, r, f=activation: f(tf.matmul(x, w) * s + b + r),
        (6, 9),
        (9, 4),
        (4,),
        (4,),
        (6, 4),
        gradients=False,
    )


def images(layout, count, *sizes_and_channels):
    *sizes, channels = sizes_and_channels
    return (count, channels, *sizes) if layout.startswith("NC") else (count, *sizes, channels)


def spread(layout, *values):
    return list(images(layout, 1, *values, 1))


for layout, padding in itertools.product(["NHWC", "NCHW"], ["SAME", "VALID"]):
    x = images(layout, 2, 8, 7, 4)
    for taps, stride, rate in [
        ((3, 3), 1, 1),
        ((3, 2), 2, 1),
        ((1, 1), 1, 1),
        ((1, 1), 3, 1),
        ((2, 3), 1, 2),
    ]:
        name = f"{layout}{padding}{taps}{stride}{rate}"
        attrs = {"strides": spread(layout, stride, stride), "padding": padding, "data_format": layout}
        dilated = {**attrs, "dilations": spread(layout, rate, rate)}
        case(f"conv{name}", each("Conv2D", **dilated), x, (*taps, 4, 3))
        case(f"depthwise{name}", each("DepthwiseConv2dNative", **dilated), x, (*taps, 4, 2))
        case(f"pool{name}", each("MaxPool AvgPool", ksize=spread(layout, *taps), **attrs), x)
    case(
        f"grouped{layout}{padding}",
        lambda x, w, p=(1, padding), f=layout: tf.nn.conv2d(x, w, *p, data_format=f),
        x,
        (3, 3, 2, 6),
    )
    layout = layout.replace("H", "DH")
    attrs = {"strides": spread(layout, 2, 1, 2), "padding": padding, "data_format": layout}
    x = images(layout, 2, 4, 5, 6, 3)
    case(f"conv{layout}{padding}", each("Conv3D", **attrs), x, (3, 2, 3, 3, 2))
    case(f"pool{layout}{padding}", each("AvgPool3D", ksize=spread(layout, 2, 3, 2), **attrs), x)
    case(
        f"max{layout}{padding}", each("MaxPool3D", ksize=spread(layout, 2, 3, 2), **attrs), x, gradients=False
    )
for pads in [(2, 0), (0, 1)], [(4, 4), (1, 1)]:
    case(
        f"explicit{pads}",
        lambda x, w, p=pads: tf.nn.conv2d(x, w, 2, [(0, 0), *p, (0, 0)]),
        (1, 6, 5, 2),
        (3, 3, 2, 2),
    )
case(
    "old_conv3d_gradients",
    each("Conv3DBackpropInput Conv3DBackpropFilter", strides=[1] * 5, padding="SAME"),
    (1, 2, 3, 4, 2),
    (2, 2, 2, 2, 3),
    (1, 2, 3, 4, 3),
    gradients=False,
)
case(
    "kept_filter",
    lambda x: tf.nn.conv2d(x, tf.Variable(tf.ones([2, 3, 2, 4], x.dtype) * [1, 2, 3, 4]), 1, "SAME"),
    (1, 4, 4, 2),
)
case("tied_maxima", lambda x: tf.nn.max_pool(tf.round(x) + x * 0, 3, 2, "SAME"), (1, 9, 9, 2))
case("pool_v2", lambda x: apply_op("MaxPoolV2", x, [1, 2, 2, 1], [1, 1, 1, 1], padding="SAME"), (1, 4, 4, 2))
case(
    "pool_channels",
    lambda x: tf.nn.max_pool(x, [1, 1, 1, 2], [1, 1, 1, 2], "VALID"),
    (1, 3, 3, 4),
    gradients=False,
)

for layout, training, version in itertools.product(["NHWC", "NCHW"], [True, False], ["", "V2", "V3"]):

    def batch_norm(x, scale, offset, layout=layout, training=training, version=version):
        given = [tf.zeros([0])] * 2 if training else [tf.fill([5], 3.0), tf.fill([5], 2.0)]
        attrs = {"is_training": training, "data_format": layout}
        y, *statistics = apply_op(f"FusedBatchNorm{version}", x + 3, scale, offset, *given, **attrs)
        return [y, *map(tf.stop_gradient, statistics)]

    size = 100 if version == "V3" else 3
    case(
        f"batch_norm{layout}{training}{version}",
        batch_norm,
        images(layout, 3, size, size, 5),
        (5,),
        (5,),
        dtypes=[np.float32],
    )

for order in itertools.permutations(range(3)):
    case(
        f"transpose{order}",
        lambda x, order=order: each("Transpose ConjugateTranspose")(x, order),
        (9, 35, 70),
    )
case("slices", lambda x: [x[1:], x[2], x[::-1, 1::3], x[:, 4:12], tf.slice(x, [4, 0], [2, 16])], (6, 16))
case(
    "joins",
    lambda x, y: [tf.concat([x, y], 1), tf.stack([x, x], 1), apply_op("Concat", 1, [y, x])],
    (3, 5),
    (3, 8),
)
case("parts", lambda x: [tf.unstack(x, axis=1), tf.split(x, 2), tf.split(x, [1, 3], 1)], (6, 4))
case(
    "pads",
    lambda x, v: [tf.pad(x, [[1, 2], [0, 3]]), tf.pad(x, [[1, 0], [2, 0]], constant_values=v)],
    (3, 4),
    (),
)
case("mirror", lambda x: tf.pad(x, [[1, 2], [0, 3]], "REFLECT"), (3, 4), gradients=False)
case("repeats", lambda x: [tf.tile(x, [2, 3]), tf.broadcast_to(x, [2, 3, 4]), tf.fill([9], x[0, 0])], (3, 1))
case("likes", each("ZerosLike OnesLike"), (3, 5), gradients=False)
case(
    "turns",
    lambda x: [tf.reverse(x, [1]), tf.roll(x, 1, 0), tf.diag_part(x), tf.matrix_diag_part(x)],
    (4, 4),
    gradients=False,
)
case(
    "blocks",
    lambda x: [
        tf.space_to_depth(x, 2),
        tf.space_to_batch_nd(x, [2, 3], [[1, 1], [0, 2]]),
        apply_op("SpaceToBatch", x, [[0, 0]] * 2, block_size=2),
    ],
    (2, 4, 4, 3),
)
case(
    "patches",
    lambda x: tf.extract_image_patches(x, [1, 2, 2, 1], [1] * 4, [1] * 4, "SAME"),
    (1, 3, 3, 2),
    gradients=False,
)
case(
    "moved_truths",
    lambda x: [tf.transpose(x > 0), tf.tile(x > 0, [1, 2]), tf.gather(x > 0, [3, 0])],
    (40, 33),
)
case(
    "views",
    lambda x: [
        *each("Identity Snapshot GuaranteeConst StopGradient PreventGradient Squeeze")(-x),
        tf.identity_n([x, -x]),
        tf.ensure_shape(x, [1, 3]),
        tf.expand_dims(-x, 0),
        tf.placeholder_with_default(-x, None),
    ],
    (1, 3),
    gradients=False,
)
case(
    "branches",
    lambda x, p: apply_op("Merge", [-side for side in apply_op("Switch", x, p)]),
    (3,),
    True,
    gradients=False,
)

ROWS = np.array([[4, 0, 4], [2, 4, 1]], np.int32)
case(
    "gather",
    lambda x, i: [tf.gather(x, i), tf.gather(x, i, axis=1), apply_op("Gather", x, i)],
    (5, 6, 3),
    ROWS,
)
case(
    "batch_gather",
    lambda x, i: apply_op("GatherV2", x, i, 2, batch_dims=1),
    (2, 3, 5, 2),
    ROWS,
    gradients=False,
)
case("gather_nd", lambda x, i: [tf.gather_nd(x, i), tf.gather_nd(x, i[:, :2])], (5, 5, 5, 2), ROWS)
case(
    "one_hot",
    lambda i, on: [tf.one_hot(i - 1, 3, on, -on, axis) for axis in (0, 1, -1)],
    ROWS,
    (),
    gradients=False,
)
case(
    "segments",
    lambda x, i: each("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax")(
        x, i - 1, 5
    ),
    (2, 3, 7),
    ROWS,
    gradients=False,
)
case(
    "scatters",
    each("TensorScatterUpdate TensorScatterAdd TensorScatterSub"),
    (5, 4),
    ROWS[..., None],
    (2, 3, 4),
    gradients=False,
)

for op in "RandomUniform RandomStandardNormal TruncatedNormal".split():
    case(op, lambda x, op=op: apply_op(op, [3, 2335], dtype=x.dtype, seed=1, seed2=2), (), gradients=False)
for op in "StatelessRandomUniform StatelessRandomNormal StatelessTruncatedNormal".split():
    case(op, lambda x, seed, op=op: apply_op(op, [37], seed, dtype=x.dtype), (), [3, 4], gradients=False)


def after(write, *variables):
    with tf.control_dependencies([write]):
        return [variable.read_value() for variable in variables]


def table(dtype, low=1):
    return tf.Variable(np.linspace(low, low + 1, 20).reshape(5, 4), dtype=dtype, use_resource=True)


for write in tf.assign, tf.assign_add, tf.assign_sub:
    case(
        write.__name__,
        lambda x, write=write: after(write(v := table(x.dtype), x), v),
        (5, 4),
        gradients=False,
    )
for how in "update add sub mul div min max nd_update nd_add nd_sub".split():
    indices = ROWS[..., None] if how.startswith("nd") else ROWS
    case(
        f"scatter_{how}",
        lambda i, x, how=how: after(getattr(tf, f"scatter_{how}")(v := table(x.dtype), i, x), v),
        indices,
        (2, 3, 4),
        gradients=False,
    )
case(
    "scatter_scalar",
    lambda x: after(tf.scatter_add(v := table(x.dtype), ROWS, x), v),
    (),
    gradients=False,
    on_host=True,
)
for number, (rule, slots, operands, attrs, has_sparse) in enumerate(RULES):
    for rows in [None, [3, 0, 3, 4, 3]][: 1 + has_sparse]:

        def step(gradient, rule=rule, slots=slots, operands=operands, attrs=attrs, rows=rows):
            variables = [table(gradient.dtype, low) for low in [-0.5, 0.1, 3, 3][: 1 + slots]]
            return after(update(tf, rule, variables, operands, gradient, rows, **attrs), *variables)

        case(f"{rule}{number}{'Sparse' * bool(rows)}", step, (5, 4), gradients=False)
