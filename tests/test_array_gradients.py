"""Gradients of the ops that move elements, against TensorFlow's: their form, static shapes and edge cases."""

import numpy as np
import pytest

WINDOW = [1, 2, 2, 1]

CASES = {
    "gather": (lambda tf, x: tf.gather(x, [[2, 0], [2, 2]]), (3, 2)),
    "gather_scalar": (lambda tf, x: tf.gather(x, np.int64(1)), (3, 2)),
    "gather_twice": (lambda tf, x: [tf.gather(x, [1]), tf.gather(x, [0, 1])], (3,)),
    "gather_inner": (lambda tf, x: [tf.gather(x, [1, 1], axis=1), tf.gather(x, [0], axis=-2)], (3, 2)),
    "gather_nothing": (lambda tf, x: tf.gather(x, np.zeros([0, 2], np.int32)), (3, 2)),
    "gather_nd_rows": (lambda tf, x: tf.gather_nd(x, [[1], [1]]), (3, 2)),
    "boolean_mask": (lambda tf, x: tf.boolean_mask(x, [True, False, True]), (3, 2)),
    "repeat": (lambda tf, x: tf.repeat(x, 2, 0), (3, 2)),
    "slices_of_concat": (lambda tf, x, y: tf.gather(tf.concat([x, y], 0), [4, 0, 2, 4]), (2, 2), (3, 2)),
    "slices_of_concat_inner": (lambda tf, x, y: tf.gather(tf.concat([x, y], 1), [1, 1]), (2, 1), (2, 3)),
    "slices_of_tile": (lambda tf, x: tf.gather(tf.tile(x, [3, 2]), [5, 0, 1]), (2, 2)),
    "slices_of_ensure_shape": (lambda tf, x: tf.gather(tf.ensure_shape(x, [2]), [1]), (2,)),
    "pad_value": (lambda tf, x, v: tf.pad(x, [[1, 2]], constant_values=v), (2,), ()),
    "mirror": (lambda tf, x: tf.pad(x, [[1, 1], [2, 0]], "REFLECT"), (2, 3)),
    "stitch_overwrites": (lambda tf, x: tf.dynamic_stitch([[0, 1, 0]], [x]), (3,)),
    "unused_parts": (lambda tf, x: [tf.unstack(x, 3)[1], tf.split(x, 2, 1)[0]], (3, 2)),
    "strides": (lambda tf, x: [x[::-1, 1], x[None, ..., ::2], x[1:1]], (2, 3)),
    "one_hot": (lambda tf, on: tf.one_hot([1], 2, on, 0.0), ()),
    "like": (lambda tf, x: [tf.zeros_like(x, optimize=False), tf.range(x, x + 1.5)], ()),
    "unique": (lambda tf, x: tf.unique(x).y, (3,)),
    "empty_batch": (
        lambda tf, x: [
            tf.concat([x, x], 1),
            tf.tile(x, [2, 2]),
            x[:, ::2],
            tf.transpose(x),
            tf.stack([x, x]),
            tf.pad(x, [[0, 0], [1, 1]]),
        ],
        (0, 3),
    ),
}


@pytest.mark.parametrize("static", [True, False], ids=["static", "dynamic"])
@pytest.mark.parametrize("name", CASES)
def test_gradients(oracle, name, static):
    build, *inputs = CASES[name]
    oracle.check(build, inputs, static=static, names=False, gradients=True)


def test_image_patches(oracle):
    def build(tf, x):
        return tf.extract_image_patches(x, WINDOW, WINDOW, [1, 1, 1, 1], "SAME")

    oracle.check(build, [(2, 3, 3, 2)], gradients=True)


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_variable_gets_slices(oracle, use_resource):
    def build(tf):
        table = tf.Variable(tf.ones([4, 2]), use_resource=use_resource)
        return tf.gradients(tf.nn.embedding_lookup(table, [[3], [1]]), table)

    oracle.check(build, names=False)


def add_op(tf, op_type, inputs, outputs, **attrs):
    values = {key: tf.AttrValue(**value) for key, value in attrs.items()}
    tensors = [tf.convert_to_tensor(each) for each in inputs]
    return tf.get_default_graph().create_op(op_type, tensors, outputs, attrs=values).outputs


@pytest.mark.parametrize("axis, second", [(1, [2, 5]), (-1, [2, 0]), (0, [2, 5]), (2, [2, 3])])
def test_concat_offset(oracle, axis, second):
    def build(tf, sizes):
        return add_op(tf, "ConcatOffset", [axis, [2, 3], sizes, [2, 1]], [tf.int32] * 3, N={"i": 3})

    oracle.check(build, [np.int32(second)])


def test_a_gradient_of_the_wrong_shape_is_refused(tf, session):
    x, dy = tf.placeholder(tf.float32), tf.placeholder(tf.float32)
    for y, message in (
        (x[1:], "shape of dy was"),
        (tf.pad(x, [[2, 2]], "REFLECT"), "Cannot remove a padding"),
    ):
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            session.run(tf.gradients(y, x, dy), {x: np.ones(3), dy: np.ones(3)})
