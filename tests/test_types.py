"""Dtypes, shapes, device names and the conversion of Python values."""

import operator
import pickle

import numpy as np
import pytest

from observations import attempt, nodes, values

DTYPES = [
    *("float16", "bfloat16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16"),
    *("uint32", "uint64", "bool", "string", "complex64", "complex128", "qint8", "quint16", "float32_ref"),
]
PROTO_DTYPES = ["float16", "float32", "float64", "int8", "uint16", "int64", "bool", "string", "complex64"]
SHAPES = [None, [], [2], [None], [2, 3], [None, 3], [2, None], [0, 3]]
VALUES = [
    *(1, -(2**31), 2**31, 1.5, True, "s", b"a\0", 1j, None, [], [[], []], [1, 2.5], [True, 2], [1, 2**40]),
    *(["a", 1], ["a", b"b"], [1, None], (1, 2), 1e40, {"a": 1}, [[1.5], [2]]),
    *(np.float64(1.5), np.arange(3), np.array([1.7]), np.array(["a"])),
    *([np.float32(1), 2.0], [np.int64(1)], [np.int8(1), np.int8(2)], np.array([True])),
]


@pytest.mark.parametrize("name", DTYPES)
def test_dtype_properties(oracle, name):
    def observe(tf):
        dtype = tf.as_dtype(name)
        flags = (
            "name as_datatype_enum is_floating is_integer is_complex is_bool is_quantized is_unsigned size"
        )
        return [
            [str(getattr(dtype, flag)) for flag in flags.split()],
            [repr(dtype), str(dtype), repr(dtype.base_dtype), repr(dtype.real_dtype)],
            [attempt(lambda: float(dtype.min)), attempt(lambda: float(dtype.max))],
            [dtype == name, dtype != tf.float32, tf.float32.is_compatible_with(dtype), dtype == "nothing"],
            pickle.loads(pickle.dumps(dtype)) == dtype,
        ]

    oracle.same(observe)


def test_as_dtype(oracle):
    sources = [
        float,
        bool,
        object,
        "float",
        "double",
        "int",
        3,
        0,
        None,
        np.float16,
        np.dtype("S3"),
    ]
    oracle.same(lambda tf: [attempt(lambda s=source: tf.as_dtype(s).name) for source in sources])


@pytest.mark.parametrize("sizes", SHAPES, ids=str)
def test_shape_methods(oracle, sizes):
    def observe(tf):
        shape = tf.TensorShape(sizes)
        keys = [0, -1, slice(1), slice(1, None), slice(None, None, -1)]
        unary = [str, repr, len, bool, list, *map(operator.itemgetter, keys)]
        unary += map(operator.methodcaller, ["as_list", "num_elements", "is_fully_defined", "as_proto"])
        unary += [
            operator.methodcaller(m, 1) for m in ("with_rank", "with_rank_at_least", "with_rank_at_most")
        ]
        binary = "merge_with concatenate is_compatible_with most_specific_compatible_shape __eq__ __ne__"
        unary += [operator.methodcaller(method, other) for method in binary.split() for other in SHAPES]
        return [attempt(lambda f=f: repr(f(shape))) for f in unary]

    oracle.same(observe)


def test_dimension_arithmetic(oracle):
    def observe(tf):
        six, unknown = tf.Dimension(6), tf.Dimension(None)
        names = ["add", "sub", "mul", "floordiv", "truediv", "mod", "eq", "ne", "lt", "ge"]
        pairs = [(six, 4), (8, six), (six, six), (six, unknown), (3, unknown)]
        found = [attempt(lambda n=n, p=p: repr(getattr(operator, n)(*p))) for n in names for p in pairs]
        return [found, [attempt(lambda f=f: repr(f(unknown))) for f in (int, bool, str)], [0] * six]

    oracle.same(observe)


def test_bad_shapes(oracle):
    sources = [[-1], [1.5], "ab", [[1]], 3, [2.0], np.array([1, 2])]
    oracle.same(lambda tf: [attempt(lambda s=source: str(tf.TensorShape(s))) for source in sources])


def test_device_spec(oracle):
    names = ["", "/cpu:0", "GPU:1", "/device:GPU:*", "/job:a/replica:1/task:2/device:TPU:3", "/cpu", "/x:1"]
    names += ["/cpu:0/gpu:0", "/task:x"]
    oracle.same(
        lambda tf: [attempt(lambda n=name: tf.DeviceSpec.from_string(n).to_string()) for name in names]
    )


@pytest.mark.parametrize("dtype", [None, "float32", "int32", "int64", "bool", "string", "complex64"])
def test_constants(oracle, dtype):
    def describe(tf, value):
        tensor = tf.constant(value, dtype)
        return [repr(tensor.dtype), str(tensor.shape), repr(tf.get_static_value(tensor).tolist())]

    usable = [v for v in VALUES if dtype is None or not isinstance(v, (np.ndarray, np.generic))]
    oracle.same(lambda tf: {repr(i): attempt(lambda v=v: describe(tf, v)) for i, v in enumerate(usable)})


@pytest.mark.parametrize("dtype", [None, "int32", "string"])
def test_ragged_lists_are_refused(oracle, dtype):
    item = "a" if dtype == "string" else 1
    oracle.same(lambda tf: tf.constant([[item], [item, item]], dtype))


def test_constants_with_a_shape(oracle):
    arguments = [
        (1, [2, 2]),
        ([1, 2], [2, 2]),
        ([1, 2, 3], [2]),
        ([], [2]),
        ("a", [2]),
        (1.0, [0]),
        (1, [None]),
    ]
    oracle.same(
        lambda tf: [attempt(lambda a=a: values(tf, tf.constant(a[0], shape=a[1]))) for a in arguments]
    )
    oracle.same(lambda tf: tf.constant([1, 2], shape=[2, 1], verify_shape=True))


def test_an_impossible_constant_is_refused(tf):
    with pytest.raises(tf.errors.ResourceExhaustedError):
        tf.constant(1.0, shape=[10**9, 10**9])


def test_a_constant_cannot_hold_tensors(oracle):
    oracle.same(lambda tf: tf.constant(tf.constant(1)))
    oracle.same(lambda tf: tf.constant([tf.constant(1)]))


def test_lists_that_hold_tensors_are_packed(oracle):
    def observe(tf):
        x = tf.constant(3)
        packed = [
            tf.convert_to_tensor([[x, 1], [2, 4]]),
            tf.identity([1, x]),
            tf.convert_to_tensor([x], tf.int64),
        ]
        shape = tf.TensorShape([2, 3])
        packed += [
            tf.convert_to_tensor(shape),
            tf.convert_to_tensor(shape[0]),
            tf.constant([shape[1], 1], tf.int32),
        ]
        return [nodes(tf), values(tf, *packed), attempt(lambda: tf.convert_to_tensor([x, 1.5]))]

    oracle.same(observe)


def test_registered_conversion(tf, session):
    class Boxed:
        pass

    tf.register_tensor_conversion_function(Boxed, lambda value, **_: tf.constant(7.0))
    assert session.run(tf.constant(1.0) + Boxed()) == 8


@pytest.mark.parametrize("name", PROTO_DTYPES)
def test_tensor_protos(oracle, name):
    def observe(tf):
        dtype = tf.as_dtype(name)
        array = np.array([b"a", b"bc"] if name == "string" else [1, 0]).astype(dtype.as_numpy_dtype)
        protos = [tf.make_tensor_proto(array, dtype), tf.make_tensor_proto(array[:1], dtype, [3])]
        return [str(tf.make_ndarray(proto).astype(array.dtype).tolist()) for proto in protos]

    oracle.same(observe)
