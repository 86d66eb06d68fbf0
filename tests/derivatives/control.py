import numpy as np

from derivatives import case
from tensorrill.framework.apply import apply_op


def branch(tf, x, flag):
    if_false, if_true = apply_op("Switch", x, flag)
    return apply_op("Merge", [tf.sin(if_false), if_true * if_true])[0]


def one_sided_branch(tf, x, y, flag):
    return apply_op("Merge", [tf.sin(apply_op("Switch", x, flag)[0]), apply_op("Switch", y, flag)[1]])[0]


case("Identity", lambda tf, x: tf.identity(x), (3,))
case("IdentityN", lambda tf, x, y: tf.identity_n([x, y, [1]])[0], (3,), (2,))
case("GuaranteeConst Snapshot", lambda tf, x: apply_op("Snapshot", tf.guarantee_const(x)), (3,))
case("PlaceholderWithDefault", lambda tf, x: tf.placeholder_with_default(x, [None]), (3,))
for flag in (np.array(False), np.array(True)):
    case("Switch Merge", branch, (3,), flag)
    case("Switch Merge", one_sided_branch, (3,), (3,), flag)


def repeat(tf, count, step, *state):
    return tf.while_loop(lambda i, *_: i < count, lambda i, *xs: [i + 1, *step(i, *xs)], [0, *state])[1:]


def nested_loops(tf, x, w):
    return repeat(tf, 3, lambda i, y: repeat(tf, i, lambda j, z: [tf.sin(z * w) + y], y * x), x)


def branch_in_loop(tf, x, w):
    def step(i, y):
        return [tf.cond(tf.equal(i % 2, 0), lambda: tf.tanh(y * w), lambda: y * y + tf.cos(x))]

    return repeat(tf, 4, step, x)


def loop_in_branch(tf, x, w, flag):
    return tf.cond(flag, lambda: repeat(tf, 2, lambda i, y: [tf.sin(y) * w], x)[0], lambda: x * w)


def loop_in_branch_in_loop(tf, x, w):
    return repeat(tf, 3, lambda i, y: [loop_in_branch(tf, y, w, tf.not_equal(i, 1))], x)


def growing_loop(tf, x):
    body = lambda y: tf.concat([y, tf.sin(y[-1:]) * x[0]], 0)  # noqa: E731
    return tf.while_loop(lambda y: tf.size(y) < 5, body, [x], [tf.TensorShape([None])])


def written_and_read(tf, x, y):
    array = tf.TensorArray(x.dtype, 3, clear_after_read=False).write(0, x * y).write(2, y).write(1, x)
    return array.read(0) * array.read(2) + tf.sin(array.read(0))


def split_and_joined(tf, x):
    return tf.sin(tf.TensorArray(x.dtype, 2, infer_shape=False).split(x * x, [1, 2]).concat())


def ctc_loss(tf, logits):
    labels = tf.SparseTensor([[0, 0], [0, 1], [1, 0]], [1, 1, 0], [2, 2])
    return tf.nn.ctc_loss(labels, logits, [4, 3])


case(
    "Enter", lambda tf, x, w: repeat(tf, 3, lambda i, a, b: [tf.sin(a * w) + b, a], x, w), (2,), (2,), order=3
)
case("Enter", lambda tf, x, w: repeat(tf, 0, lambda i, a: [a * w], x * w), (2,), (2,))
case("Enter", lambda tf, x, w: repeat(tf, 4, lambda i, a: [a * tf.gather(w, i % 3)], x), (2,), (3, 2))
case("Enter", nested_loops, (2,), (2,))
case("Enter", branch_in_loop, (2,), (2,))
case("Enter", loop_in_branch_in_loop, (2,), (2,))
case("Enter", growing_loop, (2,))
for flag in (np.array(False), np.array(True)):
    case("Enter", loop_in_branch, (2,), (2,), flag)
case("TensorArrayWriteV3 TensorArrayReadV3", written_and_read, (2,), (2,))
case("TensorArraySplitV3 TensorArrayConcatV3", split_and_joined, (3, 2))
case("TensorArrayScatterV3 TensorArrayGatherV3", lambda tf, x: tf.scan(lambda a, b: tf.sin(a) * b, x), (4, 2))
case("TensorArrayGatherV3", lambda tf, x: tf.map_fn(lambda row: tf.map_fn(tf.sin, row) * row, x), (2, 3))
case("Print", lambda tf, x: tf.Print(x, [x], first_n=0), (2,))
case(
    "CTCLoss",
    ctc_loss,
    np.random.RandomState(0).randn(4, 2, 3).astype(np.float32),
    step=1e-2,
    tolerance=1e-3,
    order=1,
)
