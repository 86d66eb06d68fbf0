"""Single ops over awkward shapes, axes and dtypes. This also runs on Python 3.7, for TensorFlow 1.15.

Inputs are variables, so nothing folds away and no runtime pays for a feed.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow.compat.v1 as tf

from workloads import Call, random

WORKLOADS: dict[str, Callable[[], Call]] = {}
FLOATS = ("float32", "float64")
NUMBERS = (*FLOATS, "int32", "int64")


def values(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    if "int" in dtype or dtype == "bool":
        return random.randint(int(dtype != "bool"), 2 if dtype == "bool" else 100, shape).astype(dtype)
    return np.asarray(random.uniform(0.5, 1.5, shape), dtype)


def case(label: str, op: Callable[..., Any], *shapes: tuple[int, ...], dtype: str = "float32") -> None:
    def build() -> Call:
        feeds = {tf.placeholder(dtype, shape): values(shape, dtype) for shape in shapes}
        result, session = op(*map(tf.Variable, feeds)), tf.Session()
        session.run(tf.global_variables_initializer(), feeds)
        return session.make_callable(result)

    sizes = ",".join("x".join(map(str, shape)) or "scalar" for shape in shapes)
    WORKLOADS[f"{label} {dtype} {sizes}"] = build


def named(paths: str) -> list[tuple[str, Callable[..., Any]]]:
    """Functions under `tf`. Their own `__name__` differs between runtimes."""
    return [(path, operator.attrgetter(path)(tf)) for path in paths.split()]


def bound(op: Callable[..., Any], *args: Any, **options: Any) -> Callable[..., Any]:
    return lambda *inputs: op(*inputs, *args, **options)


def gradient(op: Callable[..., Any], index: int = 0) -> Callable[..., Any]:
    def differentiated(*inputs: Any) -> Any:
        result = op(*inputs)
        seed = tf.Variable(values(tuple(result.shape.as_list()), result.dtype.name))
        return tf.convert_to_tensor(tf.gradients(result, inputs[index], seed)[0])

    return differentiated


def indices(count: int | tuple[int, ...], limit: int) -> Any:
    return tf.Variable(random.randint(limit, size=count).astype(np.int32))


def products() -> None:
    sizes = [(1, 1021, 1531), (1531, 1021, 1), (3, 2053, 509), (333, 257, 129), (4099, 7, 11), (5, 30011, 3)]
    for (m, k, n), dtype, flip_a, flip_b in itertools.product(sizes, FLOATS, (False, True), (False, True)):
        op = bound(tf.matmul, transpose_a=flip_a, transpose_b=flip_b)
        shapes = (k, m) if flip_a else (m, k), (n, k) if flip_b else (k, n)
        case(f"matmul {'NT'[flip_a]}{'NT'[flip_b]}", op, *shapes, dtype=dtype)
    for dtype in (*NUMBERS, "float16", "complex64"):
        case("matmul", tf.matmul, (301, 403), (403, 205), dtype=dtype)
    for (batch, m, k, n), dtype in itertools.product(
        [(9001, 3, 3, 3), (301, 1, 65, 47), (24, 77, 33, 77)], FLOATS
    ):
        case("batch_matmul", tf.matmul, (batch, m, k), (batch, k, n), dtype=dtype)


def convolutions() -> None:
    def with_gradients(label: str, op: Callable[..., Any], *shapes: tuple[int, ...], dtype: str) -> None:
        case(label, op, *shapes, dtype=dtype)
        for index, name in enumerate(("input", "filter")[: len(shapes)]):
            case(f"{label} {name} gradient", gradient(op, index), *shapes, dtype=dtype)

    plain = [
        ((1, 113, 97, 3), (5, 5, 3, 17), 2),
        ((3, 37, 41, 19), (3, 3, 19, 23), 1),
        ((8, 16, 16, 64), (4, 4, 64, 128), 2),
        ((8, 64, 64, 3), (5, 5, 3, 64), 2),
        ((1, 7, 7, 512), (3, 3, 512, 256), 1),
        ((2, 29, 29, 96), (1, 1, 96, 40), 2),
        ((1, 255, 255, 1), (7, 7, 1, 1), 1),
        ((1, 96, 96, 32), (9, 9, 32, 3), 1),
        ((16, 1, 301, 50), (1, 5, 50, 70), 1),
    ]
    for dtype in FLOATS:
        for image, kernel, stride in plain:
            with_gradients(
                f"conv2d /{stride}", bound(tf.nn.conv2d, stride, "SAME"), image, kernel, dtype=dtype
            )
        for kernel, stride in [((3, 3, 37, 1), 1), ((5, 5, 37, 1), 2), ((3, 3, 37, 2), 1)]:
            op = bound(tf.nn.depthwise_conv2d, [1, stride, stride, 1], "SAME")
            with_gradients(f"depthwise /{stride}", op, (2, 57, 57, 37), kernel, dtype=dtype)
        op = bound(tf.nn.conv3d, [1] * 5, "SAME")
        with_gradients("conv3d", op, (1, 9, 17, 17, 8), (3, 3, 3, 8, 12), dtype=dtype)
        with_gradients(
            "atrous", bound(tf.nn.atrous_conv2d, 2, "SAME"), (1, 33, 33, 32), (3, 3, 32, 32), dtype=dtype
        )
        for (name, pool), image in itertools.product(
            named("nn.max_pool nn.avg_pool"), [(4, 57, 57, 37), (4, 201, 201, 3)]
        ):
            with_gradients(name, bound(pool, 3, 2, "SAME"), image, dtype=dtype)


def reductions() -> None:
    for shape, dtype in itertools.product([(101, 103, 107), (3, 111119, 3)], ("float32", "float64", "int32")):
        for axes in [0, 1, 2, (0, 1), (0, 2), (1, 2), None]:
            for name, op in named("reduce_sum reduce_max"):
                case(f"{name} axis {axes}", bound(op, axes), shape, dtype=dtype)
        for axis in range(3):
            for name, op in named("reduce_mean reduce_prod argmax cumsum"):
                case(f"{name} axis {axis}", bound(op, axis), shape, dtype=dtype)
    for axis in (0, 1, None):
        case(f"reduce_any axis {axis}", bound(tf.reduce_any, axis), (1009, 1013), dtype="bool")
    for shape, dtype in itertools.product([(100003, 3), (1009, 1013), (1, 500009)], FLOATS):
        for name, op in named("nn.softmax nn.log_softmax"):
            case(name, op, shape, dtype=dtype)
        case("cross_entropy", tf.nn.softmax_cross_entropy_with_logits_v2, shape, shape, dtype=dtype)
        case("top_k", lambda x: tf.nn.top_k(x, 2)[0], shape, dtype=dtype)
        case("sort", tf.sort, shape, dtype=dtype)


def element_wise() -> None:
    for shape, dtype in itertools.product([(101, 103, 107), (3, 111119, 3)], ("float32", "float64", "int32")):
        for kept in itertools.product((False, True), repeat=3):
            other = tuple(np.where(kept, shape, 1).tolist())
            case("multiply", tf.multiply, shape, other, dtype=dtype)
        case("add", tf.add, (shape[0], 1, shape[2]), (shape[1], 1), dtype=dtype)
    flat = (1000003,)
    unary = named("exp log log1p expm1 tanh sigmoid sqrt rsqrt sin cos tan atan sinh erf lgamma")
    unary += named("cosh asinh erfc")
    unary += named("round floor sign is_nan nn.relu nn.elu nn.softplus")
    for (name, op), dtype in itertools.product(unary, FLOATS):
        case(name, op, flat, dtype=dtype)
    for (name, op), dtype in itertools.product(named("asin acos atanh acosh"), FLOATS):
        into_domain = 1 if name == "acosh" else -1
        case(name, lambda x, op=op, shift=into_domain: op(x + shift), flat, dtype=dtype)
    for (name, op), dtype in itertools.product(named("floordiv floormod maximum less pow"), NUMBERS):
        case(name, op, flat, flat, dtype=dtype)
    for dtype in (*NUMBERS, "float16", "uint8", "complex64"):
        case("add", tf.add, flat, flat, dtype=dtype)
        case("cast", bound(tf.cast, "int32" if dtype == "float32" else "float32"), flat, dtype=dtype)
    for dtype in NUMBERS:
        case("where", lambda x, y: tf.where(x < y, x, y), flat, flat, dtype=dtype)


def moves() -> None:
    for shape, dtype in itertools.product([(101, 103, 107), (3, 111119, 3)], ("float32", "float64", "uint8")):
        for order in list(itertools.permutations(range(3)))[1:]:
            case(f"transpose {order}", bound(tf.transpose, order), shape, dtype=dtype)
        for axis in range(3):
            picked = (slice(None),) * axis + (slice(None, None, 2),)
            for label, op in {
                "concat": lambda x, axis=axis: tf.concat([x, x], axis),
                "stack": lambda x, axis=axis: tf.stack([x, x], axis + 1),
                "reverse": bound(tf.reverse, [axis]),
                "slice": lambda x, picked=picked: x[picked],
                "tile": bound(tf.tile, 1 + np.eye(3, dtype=int)[axis]),
                "pad": bound(tf.pad, np.eye(3, dtype=int)[:, [axis, axis]]),
                "gather": lambda x, axis=axis: tf.gather(x, indices(*[int(x.shape[axis])] * 2), axis=axis),
            }.items():
                case(f"{label} axis {axis}", op, shape, dtype=dtype)


def others() -> None:
    image = (4, 57, 57, 37)
    case("one_hot", lambda x: tf.one_hot(x, 101), (10007,), dtype="int32")
    case("unique", lambda x: tf.unique(x)[1], (300007,), dtype="int32")
    case("where", tf.where, (1009, 1013), dtype="bool")
    case("gather_nd", lambda x: tf.gather_nd(x, indices((200003, 2), 1009)), (1009, 1013))
    case("scatter_nd", lambda x: tf.scatter_nd(indices((20011, 1), 1009), x, (1009, 37)), (20011, 37))
    for shape in [(500009,), (20011, 37)]:
        case("segment_sum", lambda x: tf.unsorted_segment_sum(x, indices(int(x.shape[0]), 999), 999), shape)
    case("mirror_pad", bound(tf.pad, [(0, 0), (4, 4), (4, 4), (0, 0)], "REFLECT"), image)
    case("depth_to_space", bound(tf.depth_to_space, 2), (4, 113, 113, 12))
    for (name, resize), shape in itertools.product(
        named("image.resize_bilinear image.resize_nearest_neighbor image.resize_bicubic"),
        [image, (1, 301, 401, 3)],
    ):
        case(name, bound(resize, (2 * shape[1] + 1, 2 * shape[2] - 1)), shape)
    for label, op, shapes in [
        ("lrn", tf.nn.lrn, [image]),
        ("batch_norm", lambda x, scale: tf.nn.fused_batch_norm(x, scale, scale)[0], [image, (37,)]),
        ("bias_add", lambda bias, x: tf.nn.bias_add(x, bias), [(37,), image]),
        ("moments", lambda x: tf.nn.moments(x, [0, 1, 2])[1], [image]),
        ("l2_normalize", bound(tf.nn.l2_normalize, -1), [image]),
    ]:
        case(label, op, *shapes)
        case(f"{label} gradient", gradient(op), *shapes)


for family in (products, convolutions, reductions, element_wise, moves, others):
    family()
