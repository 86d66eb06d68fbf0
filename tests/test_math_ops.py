"""Element-wise ops, casts and operators, against TensorFlow's recorded answers."""

import operator

import numpy as np
import pytest

NAN, INF = np.nan, np.inf
ANYWHERE = "negative abs sign square reciprocal exp expm1 sin cos tan atan sinh cosh tanh asinh sigmoid"
IN_UNIT_INTERVAL = "sqrt rsqrt log log1p asin acos atanh"
ONLY_REAL = "erf erfc lgamma digamma floor ceil rint round log_sigmoid is_nan is_inf is_finite"
ARITHMETIC = "add subtract multiply floordiv floormod truncatemod maximum minimum squared_difference div"
COMPARISONS = "equal not_equal less less_equal greater greater_equal"


def each(names, *operands):
    """A `build` that applies each named function of `tf` to the placeholders."""
    return lambda tf, *inputs: [operator.attrgetter(name)(tf)(*inputs, *operands) for name in names.split()]


def nodes(tf):
    return [[op.name, op.type] for op in tf.get_default_graph().get_operations()]


def tolerance(dtype):
    return {"rtol": {"float16": 4e-3, "float64": 1e-12}.get(dtype, 1e-5)}


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_functions_of_one_float(oracle, dtype):
    x = np.array([-2.5, -0.3, 0.5, 1.5, 3.7], dtype)
    unit = np.array([0.01, 0.4, 0.9], dtype)
    if dtype == "float16":  # TensorFlow lacks kernels for the others.
        oracle.check(each("negative abs square exp tanh sigmoid floor is_nan"), [x], **tolerance(dtype))
        return
    oracle.check(each(f"{ANYWHERE} {ONLY_REAL}"), [x], **tolerance(dtype))
    oracle.check(each(IN_UNIT_INTERVAL), [unit], **tolerance(dtype))
    oracle.check(each("acosh"), [unit + 1], **tolerance(dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_functions_of_two_numbers(oracle, dtype):
    x, y = np.array([[7.5], [-7], [0], [6]]).astype(dtype), np.array([2, -2, 3.5]).astype(dtype)
    oracle.check(each(f"{ARITHMETIC} {COMPARISONS} truediv divide"), [x, y])
    oracle.check(lambda tf, x, y: [tf.pow(x, tf.abs(y)), tf.sign(x), abs(x), -x, tf.square(x)], [x, y])


def test_functions_that_guard_zero(oracle):
    x, y = np.array([[0], [2], [INF]], "f4"), np.array([0, 3], "f4")
    oracle.check(each("div_no_nan math.multiply_no_nan math.xlogy math.xdivy atan2"), [x, y])
    oracle.check(each("math.reciprocal_no_nan"), [y])


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 4, -1, -2, 0.5, -0.5, 1.5])
def test_constant_powers(oracle, exponent):
    oracle.check(lambda tf, x: x**exponent, [np.array([-1.5, 0.25, 3, INF, NAN], "f4")])


@pytest.mark.parametrize("dtype", ["uint8", "int16"])
def test_narrow_integers_wrap(oracle, dtype):
    x = np.array([np.iinfo(dtype).max, 100, 3], dtype)
    oracle.check(each("add subtract multiply truncatediv truediv less"), [x, x[::-1]])


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_bitwise(oracle, dtype):
    x, y = np.array([-1, 5, 100, -77]).astype(dtype), np.array([1, 70, 3, -2]).astype(dtype)
    names = ["bitwise_and", "bitwise_or", "bitwise_xor", "left_shift", "right_shift"]
    oracle.check(each(" ".join("bitwise." + name for name in names)), [x, y])
    oracle.check(each("bitwise.invert"), [x])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex(oracle, dtype):
    z = np.array([3 + 4j, -1 + 0.5j], dtype)
    oracle.check(each("real imag angle conj abs sign negative square sqrt exp log tanh sigmoid"), [z])
    oracle.check(each("add multiply truediv pow squared_difference equal"), [z, z[::-1]])
    oracle.check(each("complex"), [z.real, z.imag[:1]])
    oracle.check(each("real imag angle conj"), [z.real], names=False)


def test_strings_and_bools(oracle):
    def strings(tf):
        words, ends = tf.constant([["a"], ["long enough to leave the inline buffer"]]), ["", "a", "!"]
        joined = words + ends
        return [
            joined,
            "<" + words,
            tf.equal(words, ends),
            tf.where_v2(tf.not_equal(words, ends), joined, "-"),
        ]

    oracle.check(strings, names=False)
    x, y = np.array([[True], [False]]), np.array([True, False])
    oracle.check(each("logical_and logical_or logical_xor equal not_equal"), [x, y])
    oracle.check(lambda tf, x, y: [x & y, x | y, x ^ y, ~x, True & x], [x, y])


@pytest.mark.parametrize("dtype", ["float32", "int32"])
def test_operators_make_the_same_nodes(oracle, dtype):
    def build(tf):
        x = tf.placeholder(dtype, [2, 2])
        for name in ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "le", "gt", "ge"]:
            for left, right in ((x, 2), (2, x), (x, x), (np.ones(2, dtype), x), (x, [1, 2])):
                getattr(operator, name)(left, right)
        abs(-x) @ x
        return nodes(tf)

    oracle.same(build)


def test_operators_work_on_variables(oracle):
    def build(tf):
        v = tf.Variable([1.0, 2.0])
        return [v + v, 3 - v, v / 2, 2**v, -v, v > 1.5, tf.cast(v, tf.int32), tf.add_n([v, v])]

    oracle.check(build)


def test_an_operator_defers_to_an_operand_that_is_no_tensor(tf):
    class Other:
        def __rmul__(self, tensor):
            return "mul"

        def __rtruediv__(self, tensor):
            return "truediv"

    assert (tf.constant(1.0) * Other(), tf.constant(1.0) / Other()) == ("mul", "truediv")


def test_sums_of_lists(oracle):
    for dtype in ("float32", "int64"):
        x = np.arange(6).reshape(2, 3).astype(dtype)
        oracle.check(lambda tf, x: [tf.add_n([x, x * x, x]), tf.add_n([x]), tf.add_n([x], "one")], [x])
        oracle.check(lambda tf, x: tf.accumulate_n([x, -x, x]), [x])
    oracle.check(lambda tf, x: [tf.math.polyval([2.0, x, 1.0], x), tf.scalar_mul(3, x)], [(3,)])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("layout", ["NHWC", "NCHW"])
def test_bias_add(oracle, layout, dtype):
    x = np.arange(16, dtype=dtype).reshape(2, 2, 2, 2)
    oracle.check(lambda tf, x, bias: tf.nn.bias_add(x, bias, layout), [x, np.array([100, 200], dtype)])


@pytest.mark.parametrize("condition", [True, [True, False], [[True, False], [False, False]]])
@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64", "complex128"])
def test_select(oracle, condition, dtype):
    x = np.array([[1, 2], [3, 4]], dtype)
    oracle.check(each("where where_v2"), [np.array(condition), x, -x])


def test_casts(oracle):
    x = np.array([-300.7, -1.5, 0, 0.9, 200.2, 70000], "f4")
    oracle.check(each("to_int32 to_int64 to_double to_float to_complex64"), [x])
    for dtype in ("bool", "float16", "int16"):
        oracle.check(each("cast", dtype), [x[:5]])
    for dtype in ("uint8", "int16", "float16"):
        oracle.check(each("saturate_cast", dtype), [x])
    oracle.check(each("saturate_cast", "int8"), [x.astype("i8")])
    oracle.check(lambda tf, x: tf.cast(tf.cast(x, tf.bfloat16), tf.float32), [np.array([1.5, -256], "f4")])


@pytest.mark.parametrize("mode", ["MIN_COMBINED", "MIN_FIRST", "SCALED"])
@pytest.mark.parametrize("dtype", ["quint8", "qint8", "quint16"])
def test_dequantize(oracle, mode, dtype):
    def build(tf):
        levels = tf.constant([0, 1, 77, 127], dtype[1:])
        return tf.dequantize(tf.bitcast(levels, dtype), -1.3, 2.9, mode)

    oracle.check(build)


def test_clipping(oracle):
    oracle.check(lambda tf, x, high: tf.clip_by_value(x, -0.5, abs(high)), [(2, 3), (3,)])
    oracle.check(lambda tf, x: [tf.clip_by_norm(x, 1.0), tf.clip_by_norm(x, 1.5, [1])], [(2, 3)])
    oracle.check(lambda tf, x: tf.clip_by_norm(x, 1.0), [np.zeros(2, "f4")])
    oracle.check(lambda tf, x, y: tf.clip_by_global_norm([x, y], 0.5)[0], [(2, 2), (3,)])
    oracle.check(lambda tf, x, y: tf.global_norm([x, None, y]), [(2, 2), (3,)])


@pytest.mark.parametrize("last", [1, NAN, INF])
def test_check_numerics(oracle, last):
    oracle.check(each("check_numerics verify_tensor_all_finite", "mine"), [np.array([0, last], "f4")])


MISTAKES = {
    "broadcast": (each("add"), [(2,), (3,)]),
    "compare": (each("less"), [(2, 2), (3,)]),
    "add_n": (lambda tf, x, y: tf.add_n([x, y]), [(2,), (1,)]),
    "add_nothing": (lambda tf: tf.add_n([]), []),
    "bias": (each("nn.bias_add"), [(2, 3), (1,)]),
    "bias_rank": (each("nn.bias_add"), [(2, 3), (1, 3)]),
    "branches": (lambda tf, x, y: tf.where(x > 0, x, y), [(2,), (1,)]),
    "condition": (lambda tf, x, y: tf.where(y > 0, x, x), [(2, 3), (3,)]),
    "dtypes": (each("multiply"), [(2,), np.ones(2)]),
    "fraction": (lambda tf, x: x * 2.5, [np.ones(2, "i4")]),
    "root_of_integer": (each("sqrt"), [np.ones(2, "i4")]),
    "divide_by_zero": (each("floordiv"), [np.ones(2, "i4"), np.arange(2, dtype="i4")]),
    "modulo_zero": (each("floormod"), [np.ones(2, "i8"), np.arange(2, dtype="i8")]),
    "negative_power": (each("pow"), [np.ones(2, "i4"), -np.ones(2, "i4")]),
    "cast_string": (lambda tf, x: tf.cast(x, tf.string), [(2,)]),
}


@pytest.mark.parametrize("static", [True, False])
@pytest.mark.parametrize("mistake", sorted(MISTAKES))
def test_mistakes(oracle, mistake, static):
    oracle.check(*MISTAKES[mistake], static=static)
