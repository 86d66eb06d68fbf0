import numpy as np
import pytest

import tensorrill as tf
from gpu.harness import assert_close, cpu_session, device_of, run_and_locate, run_script
from tensorrill.compat.device_lib import list_local_devices


def places(session, fetches, feed=None):
    return {node.name: device_of(node) for node in run_and_locate(session, fetches, feed)[1]}


def crossings(nodes):
    """The name and destination of each value that changes device, but not of control edges' tokens."""
    received = [node for node in nodes if node.op == "_Recv"]
    return sorted(
        (node.attr["tensor_name"].s.decode().split("_", 2)[2], device_of(node)) for node in received
    )


def test_the_devices_are_reported():
    cpu, gpu, *_ = list_local_devices()
    assert (cpu.name, cpu.physical_device_desc) == ("/device:CPU:0", "")
    assert (gpu.name, gpu.device_type) == (tf.test.gpu_device_name(), "GPU") == ("/device:GPU:0", "GPU")
    assert gpu.memory_limit > 0 and "compute capability: " in gpu.physical_device_desc
    assert tf.test.is_gpu_available(cuda_only=True, min_cuda_compute_capability=(8, 0))
    assert not tf.test.is_gpu_available(min_cuda_compute_capability=(99, 0))


def test_the_gpu_comes_first_but_sizes_and_strings_stay_on_the_host(session):
    x = tf.placeholder(tf.float32, [None, 4], name="x")
    product = tf.matmul(x, tf.ones([4, 4]), name="product")
    rows = tf.multiply(tf.shape(product, name="shape")[0], 2, name="rows")
    halves = tf.reshape(product, [rows, 2], name="halves")
    text = tf.as_string(tf.reduce_sum(halves, name="sum"), precision=1, name="text")
    result, nodes = run_and_locate(session, text, {x: np.ones((3, 4))})
    assert result == b"48.0"
    where = {node.name: device_of(node) for node in nodes}
    assert [where[name] for name in ("product", "halves", "sum")] == ["GPU:0"] * 3
    assert [where[name] for name in ("shape", "rows", "text")] == ["CPU:0"] * 3
    assert crossings(nodes) == [("sum", "CPU:0"), ("x", "GPU:0")]


@pytest.mark.parametrize("use_resource", [False, True])
def test_only_feeds_and_fetches_cross_in_a_training_step(session, use_resource):
    x = tf.placeholder(tf.float32, [None, 3], name="x")
    w = tf.Variable(tf.ones([3, 2]), use_resource=use_resource)
    loss = tf.reduce_mean(tf.square(tf.matmul(x, w)), name="loss")
    step = tf.train.AdamOptimizer().minimize(loss)
    session.run(tf.global_variables_initializer())
    nodes = run_and_locate(session, [loss, step], {x: np.ones((5, 3))})[1]
    crossed = [each for each in crossings(nodes) if not each[0].startswith(("gradients", "Adam"))]
    assert crossed == [("loss", "CPU:0"), ("x", "GPU:0")]


def test_a_table_on_the_cpu_stays_there(session):
    with tf.device("/cpu:0"):
        table = tf.Variable(np.arange(12.0).reshape(6, 2))
    total = tf.reduce_sum(tf.gather(table, [1, 4], name="rows"), name="total")
    session.run(table.initializer)
    result, nodes = run_and_locate(session, total)
    assert result == 22 and crossings(nodes) == [("rows", "GPU:0"), ("total", "CPU:0")]


def test_an_op_without_a_kernel_runs_on_the_cpu(session):
    x = tf.placeholder(tf.float32)
    with tf.device("/gpu:0"):
        y = tf.negative(tf.cumsum(x + 1, name="scan"), name="y")
    assert session.run(y, {x: [1, 2]}).tolist() == [-2, -5]
    where = places(session, y, {x: [1, 2]})
    assert (where["scan"], where["y"]) == ("CPU:0", "GPU:0")


def test_a_variables_op_without_a_kernel_works_on_a_copy(session):
    v = tf.Variable(np.zeros((2, 3)))
    session.run(v.initializer)
    session.run(v[1, 1:].assign([4.0, 5.0]))
    assert session.run(v + 1).tolist() == [[1, 1, 1], [1, 5, 6]]


def test_a_missing_gpu_needs_soft_placement():
    x = tf.placeholder(tf.float32)
    with tf.device("/gpu:99"):
        y = tf.square(x, name="y")
    with pytest.raises(
        tf.errors.InvalidArgumentError, match=r"Cannot assign a device for operation y.*GPU:0"
    ):
        tf.Session().run(y, {x: 1})
    assert places(tf.Session(config=tf.ConfigProto(allow_soft_placement=True)), y, {x: 1})["y"] == "GPU:0"


def test_device_count_hides_the_gpus():
    (cpu,) = cpu_session().list_devices()
    assert "device_count" in cpu.physical_device_desc


@pytest.mark.parametrize(
    "options",
    [{"visible_device_list": text} for text in ("99", "0,0", "first", "-1")]
    + [{"per_process_gpu_memory_fraction": fraction} for fraction in (-0.1, 1.5)],
)
def test_bad_gpu_options_are_refused_by_name(options):
    with pytest.raises(tf.errors.InvalidArgumentError, match=next(iter(options))):
        tf.Session(config=tf.ConfigProto(gpu_options=tf.GPUOptions(**options)))


def test_visible_device_list_renumbers(two_gpus):
    config = tf.ConfigProto(gpu_options=tf.GPUOptions(visible_device_list=" 1, 0"), device_count={"GPU": 1})
    _, gpu = list_local_devices(config)
    assert gpu.name == "/device:GPU:0" and gpu.physical_device_desc.startswith("device: 1,")


@pytest.mark.parametrize("home", ["/cpu:0", "/gpu:0", "/gpu:1"])
def test_towers_share_a_variable(two_gpus, session, home):
    x = tf.placeholder(tf.float32, [8, 3])
    with tf.device(home):
        w = tf.Variable(tf.random_normal([3, 2], seed=1))
    gradients = []
    for index, batch in enumerate(tf.split(x, 2)):
        with tf.device(f"/gpu:{index}"):
            gradients += tf.gradients(tf.reduce_sum(tf.tanh(tf.matmul(batch, w, name=f"tower{index}"))), w)
    step = tf.train.MomentumOptimizer(0.1, 0.9).apply_gradients([(tf.add_n(gradients) / 2, w)])
    feed = {x: np.linspace(-1, 1, 24).reshape(8, 3)}

    def train(session):
        session.run(tf.global_variables_initializer())
        for _ in range(4):
            session.run(step, feed)
        return session.run(w)

    assert_close(train(session), train(cpu_session()), 1e-5)
    where = places(session, step, feed)
    assert (where["tower0"], where["tower1"]) == ("GPU:0", "GPU:1")


def test_a_forked_child_uses_the_cpu():
    def script(tf):
        import os

        v = tf.Variable(1.0)
        session = tf.Session()
        session.run(v.initializer)
        if os.fork() == 0:
            with pytest.raises(tf.errors.FailedPreconditionError, match="after fork"):
                session.run(v + 1)
            session.close()
            assert not tf.test.is_gpu_available() and tf.Session().run(tf.exp(0.0)) == 1
            os._exit(0)
        assert os.wait()[1] == 0 and session.run(v + 1) == 2

    run_script(script, TF_FORCE_GPU_ALLOW_GROWTH="true")
