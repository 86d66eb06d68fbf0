"""Versions of ops that no Python function emits, but that model files hold."""

import numpy as np
import pytest
from google.protobuf import text_format

import tensorrill as tf

FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }'
X = np.random.default_rng(0).standard_normal((2, 4, 4, 3), np.float32)
MEAN, VARIANCE, OFFSET, SCALE = np.random.default_rng(1).uniform(0.5, 2, (4, 3)).astype(np.float32)


def attr(name, value):
    return f'attr {{ key: "{name}" value {{ {value} }} }}'


def run_imported(op_type, arrays, *attrs):
    feeds = {tf.placeholder(array.dtype, name=f"in{i}"): array for i, array in enumerate(arrays)}
    inputs = " ".join(f'input: "{tensor.op.name}"' for tensor in feeds)
    graph_def = tf.get_default_graph().as_graph_def()
    graph_def.versions.producer = 5
    text_format.Merge(f'node {{ name: "op" op: "{op_type}" {inputs} {" ".join(attrs)} }}', graph_def)
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(graph_def, name="")
        return session.run("op:0", {tensor.name: array for tensor, array in feeds.items()})


@pytest.mark.parametrize("scales", [False, True])
def test_batch_norm_with_global_normalization(scales):
    attrs = attr("variance_epsilon", "f: 0.5"), attr("scale_after_normalization", f"b: {scales}")
    got = run_imported("BatchNormWithGlobalNormalization", [X, MEAN, VARIANCE, OFFSET, SCALE], FLOAT, *attrs)
    want = (X - MEAN) / np.sqrt(VARIANCE + 0.5) * (SCALE if scales else 1) + OFFSET
    np.testing.assert_allclose(got, want, atol=1e-5)


def test_first_batch_matmul_does_not_broadcast():
    got = run_imported("BatchMatMul", [X, X], FLOAT, attr("adj_y", "b: true"))
    np.testing.assert_allclose(got, X @ X.swapaxes(2, 3), atol=1e-5)
    with tf.Graph().as_default(), pytest.raises(tf.errors.InvalidArgumentError):
        run_imported("BatchMatMul", [X, X[:1]], FLOAT, attr("adj_y", "b: true"))


def test_max_pool_with_a_fed_window():
    window = np.int32([1, 2, 2, 1])
    got = run_imported("MaxPoolV2", [X, window, window], attr("padding", 's: "VALID"'))
    np.testing.assert_array_equal(got, X.reshape(2, 2, 2, 2, 2, 3).max((2, 4)))


def test_top_k_as_an_attribute():
    np.testing.assert_array_equal(run_imported("TopK", [X], FLOAT, attr("k", "i: 2")), np.sort(X)[..., :0:-1])


def test_in_top_k_as_an_attribute():
    got = run_imported("InTopK", [np.float32([[1, 2, 3]] * 3), np.int32([0, 1, 2])], attr("k", "i: 2"))
    assert got.tolist() == [False, True, True]


def test_overlap_threshold_as_an_attribute():
    boxes = np.float32([[0, 0, 1, 1], [0, 0, 1, 0.9], [0, 0, 1, 0.2]])
    assert run_imported("NonMaxSuppression", [boxes, np.float32([2, 3, 1]), np.int32(9)]).tolist() == [1, 2]
