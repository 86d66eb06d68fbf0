"""`*` and `/` between a sparse tensor and a dense one."""

import numpy as np
import pytest

VALUES = np.float32([3, 5])


def sparse(tf, values, last_column=2):
    return tf.SparseTensor([[0, last_column], [1, 0]], values, [2, 3])


@pytest.mark.parametrize("shape", [(), (3,), (2, 1), (2, 3), (2,), (2, 2, 3)], ids=str)
def test_the_dense_operand_broadcasts(oracle, shape):
    oracle.check(lambda tf, v, x: [sparse(tf, v) * x, sparse(tf, v) / x], [VALUES, shape])


def test_integers_divide_to_floats(oracle):
    oracle.check(lambda tf, v: [sparse(tf, v) * 2, sparse(tf, v) / 2], [np.int32([3, 5])])


def test_an_index_outside_the_dense_operand(oracle):
    oracle.check(lambda tf, v, x: sparse(tf, v, last_column=3) * x, [VALUES, (2, 3)])
