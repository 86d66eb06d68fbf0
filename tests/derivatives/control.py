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
