"""GraphDefs in and out."""

import pytest
from google.protobuf import text_format

from observations import attempt, nodes, values


def small_graph(tf):
    with tf.Graph().as_default() as graph:
        x = tf.placeholder_with_default([1.0, 2.0], [2], name="x")
        with tf.control_dependencies([tf.no_op(name="gate")]), tf.colocate_with(x):
            tf.multiply(x, 3.0, name="y")
    return graph.as_graph_def()


def test_exported_nodes(oracle):
    oracle.same(
        lambda tf: [text_format.MessageToString(node).replace(".0\n", "\n") for node in small_graph(tf).node]
    )


@pytest.mark.parametrize("name", [None, "", "net", "net/"])
def test_imported_names(oracle, name):
    def observe(tf):
        found = [attempt(lambda: tf.import_graph_def(small_graph(tf), name=name)) for _ in range(2)]
        with tf.name_scope("outer"), tf.device("/cpu:0"):
            found += tf.import_graph_def(small_graph(tf), return_elements=["y:0", "gate"], name=name)
        return [sorted(nodes(tf)), repr(found), repr(found[2].op.colocation_groups()), values(tf, found[2])]

    oracle.same(observe)


def test_input_map(oracle):
    def observe(tf):
        sources = [tf.constant([5.0, 6.0]), [7.0, 8.0], tf.Variable([0.5, 1.5])]
        return values(tf, *(tf.import_graph_def(small_graph(tf), {"x:0": s}, ["y:0"])[0] for s in sources))

    oracle.same(observe)


def test_bad_arguments(oracle):
    def observe(tf):
        good, one = small_graph(tf), tf.constant(1)
        arguments = [(b"",), (good, [1]), (good, {1: one}), (good, {"z:0": one}), (good, {"x:0": one})]
        arguments += [
            (good, None, ["z"]),
            (good, None, ["y:1"]),
            (good, None, [1]),
            (good, {"x": 1.0}, None, ""),
        ]
        return [attempt(lambda a=a: repr(tf.import_graph_def(*a))) for a in arguments]

    oracle.same(observe)


@pytest.mark.parametrize("as_text", [True, False])
def test_written_graphs_read_back(tf, tmp_path, as_text):
    written = small_graph(tf)
    with open(tf.train.write_graph(written, str(tmp_path / "new"), "g", as_text), "rb") as file:
        data = file.read()
    assert (text_format.Parse(data, tf.GraphDef()) if as_text else tf.GraphDef.FromString(data)) == written


def test_nested_messages_and_enums(oracle):
    def observe(tf):
        config = tf.ConfigProto(gpu_options=tf.GPUOptions(allow_growth=True))
        config.graph_options.optimizer_options.global_jit_level = tf.OptimizerOptions.ON_1
        listed = tf.AttrValue(list=tf.AttrValue.ListValue(i=[1, 2]))
        options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
        return [message.SerializeToString().hex() for message in (config, listed, options)]

    oracle.same(observe)


def test_written_nodes_have_no_attributes_of_later_versions(oracle):
    def observe(tf):
        x = tf.ones([2, 2])
        variable = tf.Variable(x, use_resource=True)
        tensors = [
            tf.gather_nd(x, [[0]]),
            tf.scatter_nd([[0]], [1], [2]),
            tf.sparse_segment_mean(x, [0], [0]),
        ]
        ops = [variable.initializer, variable.handle.op] + [tensor.op for tensor in tensors]
        return [sorted(name for name in op.node_def.attr if name[0] != "_") for op in ops]

    oracle.same(observe)
