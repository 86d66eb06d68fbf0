import numpy as np

from derivatives import case
from tensorrill.framework.apply import apply_op

POSITIVE = np.array([[0.3, 1.7, 2.4], [0.9, 4.1, 0.6]])
POSITIVE_ROW = np.array([1.3, 0.55, 2.2])
WITHIN_ONE = np.array([-0.7, 0.1, 0.55])
WIDE = np.array([-7.0, -1.2, -0.1, 0.4, 2.5, 6.5])
COMPLEX = np.array([[0.3 + 0.8j, -0.6 + 0.2j], [1.1 - 0.4j, -0.2 - 0.7j]])
COMPLEX_ROW = np.array([0.9 - 0.3j, 0.4 + 1.2j])
MASK = np.array([[True, False, True], [False, False, True]])


def each(op_types, *inputs, **options):
    for op_type in op_types.split():
        name, *emitted = op_type.split("+")
        case(" ".join([name, *emitted]), lambda tf, *xs, name=name: apply_op(name, *xs), *inputs, **options)


SMOOTH = "Neg Square Exp Expm1 Sin Cos Sinh Cosh Asinh Atan Tanh+TanhGrad Sigmoid+SigmoidGrad"
SINGULAR = "Log Log1p Sqrt+SqrtGrad Rsqrt+RsqrtGrad Reciprocal+ReciprocalGrad Inv+InvGrad"
each(f"{SMOOTH} Abs Sign Erf Erfc BesselI0e BesselI1e", (2, 3))
each(f"{SINGULAR} Lgamma Digamma", POSITIVE)
each("Tan Asin Acos Atanh", WITHIN_ONE)
each("Acosh", POSITIVE + 1)
each(f"{SMOOTH} {SINGULAR} Tan Asin Acos Atanh Acosh Conj", COMPLEX)
each(
    "Relu+ReluGrad Relu6+Relu6Grad Elu+EluGrad Selu+SeluGrad Softplus+SoftplusGrad Softsign+SoftsignGrad",
    WIDE,
)
each("Softmax LogSoftmax", (2, 3))
case("LeakyRelu LeakyReluGrad", lambda tf, x: tf.nn.leaky_relu(x, -0.3), WIDE)

ARITHMETIC = "Add AddV2 Sub Mul MulNoNan Div RealDiv DivNoNan Xdivy Xlogy Pow"
each(f"{ARITHMETIC} Mod TruncateMod FloorMod", POSITIVE, POSITIVE_ROW)
each(ARITHMETIC, COMPLEX, COMPLEX_ROW)
each("Maximum Minimum SquaredDifference Atan2 Sub", (2, 1), (3,))
each("Mul NextAfter", (3,), ())
each("ClipByValue", WIDE, np.array(-0.5), np.array(3.0))
each("AddV2", (0, 3), (3,))
case("AddN AccumulateNV2", lambda tf, x, y: tf.add_n([x, y, x]) * tf.accumulate_n([x, y]), (3,), (3,))
each("Select", MASK, (2, 3), (2, 3))
each("Select", MASK[:, 0], (2, 3), (2, 3))
each("SelectV2", MASK, (3,), (2, 1))
each("BiasAdd+BiasAddGrad BiasAddV1", (2, 2, 3), (3,))
case("BiasAdd", lambda tf, x, b: tf.nn.bias_add(x, b, "NCHW") ** 2, (2, 3, 2, 1), (3,))
case("CheckNumerics", lambda tf, x: tf.check_numerics(x, "x"), (3,))

case("Cast", lambda tf, x, z: [tf.cast(x, tf.complex128) * z, tf.cast(z, tf.float64)], (2,), COMPLEX)
case("Complex", lambda tf, x, y: tf.complex(x, y), (2, 1), (3,))
case("Real Imag Angle ComplexAbs", lambda tf, z: [tf.real(z), tf.imag(z), tf.angle(z), tf.abs(z)], COMPLEX)

case("Zeta", lambda tf, q: tf.zeta(POSITIVE + 1, q), POSITIVE_ROW)
case("Polygamma", lambda tf, x: tf.polygamma(np.array([[0.0], [2.0]]), x), POSITIVE_ROW)
case("Betainc", lambda tf, x: tf.betainc(POSITIVE_ROW, np.float64(2.5), x), abs(WITHIN_ONE))
case("Igamma Igammac", lambda tf, x: [tf.igamma(POSITIVE, x), tf.igammac(POSITIVE, x)], POSITIVE_ROW)
each("Igamma Igammac", POSITIVE, POSITIVE_ROW, order=1)

# With many levels and a long step, rounding looks like the clip whose gradient it has.
COARSE = {"step": 0.05, "tolerance": 0.02}
ROUNDED = np.array([[-3, 0.4], [0.7, 2.6]], "f4")
case(
    "FakeQuantWithMinMaxArgs FakeQuantWithMinMaxArgsGradient",
    lambda tf, x: tf.fake_quant_with_min_max_args(x, -1, 2, 16),
    ROUNDED,
    **COARSE,
)
for name, ends in {
    "FakeQuantWithMinMaxVars": (-1, 2),
    "FakeQuantWithMinMaxVarsPerChannel": ([-1, -0.5], [2, 2]),
}.items():
    case(
        f"{name} {name}Gradient",
        lambda tf, *xs, name=name: apply_op(name, *xs, num_bits=16),
        ROUNDED,
        *np.array(ends, "f4"),
        **COARSE,
    )
