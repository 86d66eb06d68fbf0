"""Placement, partitions, and what a run reports about itself."""

import numpy as np
import pytest

import tensorrill as tf


def cpu(index):
    return f"/job:localhost/replica:0/task:0/device:CPU:{index}"


def open_session(cpus, **fields):
    return tf.Session(config=tf.ConfigProto(device_count={"CPU": cpus}, **fields))


def run_and_locate(session, fetches, feed=None):
    metadata = tf.RunMetadata()
    result = session.run(fetches, feed, tf.RunOptions(output_partition_graphs=True), metadata)
    return result, {node.name: node for part in metadata.partition_graphs for node in part.node}


def test_a_value_crosses_to_each_device_once():
    x = tf.placeholder(tf.float32)
    with tf.device("/cpu:1"):
        square = tf.square(x, name="square")
    with tf.device("/cpu:2"):
        total = tf.add(square, tf.negative(square), name="total")
    result, nodes = run_and_locate(open_session(3), total, {x: 3})
    assert result == 0 and (nodes["square"].device, nodes["total"].device) == (cpu(1), cpu(2))
    sends, receives = ([node for node in nodes.values() if node.op == op] for op in ("_Send", "_Recv"))
    assert [node.device for node in sends] == [cpu(0), cpu(1)]
    assert [node.device for node in receives] == [cpu(1), cpu(2)]
    assert [node.attr["tensor_name"].s for node in sends] == [node.attr["tensor_name"].s for node in receives]
    assert all(nodes[name].device == node.device for node in nodes.values() for name in node.input)


def test_a_control_edge_crosses_devices():
    with tf.device("/cpu:1"):
        v = tf.Variable(1)
    with tf.device("/cpu:0"), tf.control_dependencies([tf.assign_add(v, 1, name="bump")]):
        after = v * 10
    session = open_session(2)
    session.run(v.initializer)
    result, nodes = run_and_locate(session, after)
    assert result == 20 and nodes["bump"].device == cpu(1)


def test_colocation_overrides_a_device_scope():
    x = tf.placeholder(tf.float32)
    with tf.device("/cpu:1"):
        leader = tf.negative(x)
    with tf.device("/cpu:0"), tf.colocate_with(leader):
        follower = tf.square(x, name="follower")
    assert run_and_locate(open_session(2), follower, {x: 1})[1]["follower"].device == cpu(1)


@pytest.mark.parametrize("device", ["/gpu:0", "/cpu:5", "/job:worker/task:1"])
def test_a_missing_device_needs_soft_placement(device):
    x = tf.placeholder(tf.float32)
    with tf.device(device):
        far = tf.square(x, name="far")
    session = open_session(1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Cannot assign a device for operation far"):
        session.run(far, {x: 2})
    assert session.run(x + 1, {x: 2}) == 3
    assert open_session(1, allow_soft_placement=True).run(far, {x: 2}) == 4


def test_a_malformed_device_is_named():
    with tf.device(lambda op: "/shelf:top"):
        value = tf.constant(1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Malformed device specification '/shelf:top'"):
        tf.Session().run(value)


def test_device_count():
    assert [device.name for device in open_session(2).list_devices()] == [cpu(0), cpu(1)]
    with pytest.raises(tf.errors.NotFoundError, match="No CPU devices"):
        open_session(0)


def test_placement_is_logged(capfd):
    with tf.device("/cpu:1"):
        total = tf.add(1, 2, name="total")
    open_session(2, log_device_placement=True).run(total)
    assert f"total: (Add): {cpu(1)}\n" in capfd.readouterr().out


def test_a_trace_lists_the_steps_that_ran_in_order():
    x = tf.placeholder(tf.float32)
    with tf.device("/cpu:1"):
        y = tf.tanh(tf.matmul(x, x, name="product"), name="squashed")
    tf.exp(x, name="unused")
    metadata = tf.RunMetadata()
    open_session(2).run(y, {x: np.eye(8)}, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), metadata)
    (stats,) = [device.node_stats for device in metadata.step_stats.dev_stats if device.device == cpu(1)]
    product, squashed = stats[-2:]
    assert (product.node_name, squashed.node_name) == ("product", "squashed")
    assert 0 < product.all_start_nanos + product.all_end_rel_nanos <= squashed.all_start_nanos
    assert not metadata.partition_graphs
