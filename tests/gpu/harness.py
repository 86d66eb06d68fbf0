import functools
import inspect
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import tensorrill as tf
from gpu.emulation import Emulator
from oracle import flatten

TESTS = Path(__file__).parents[1]
# These check values without assuming a device, so they test a GPU as well.
OP_TESTS = [TESTS / f"test_{name}.py" for name in [
    "array_gradients", "array_ops", "composed_ops", "convolution", "effects", "gradients", "joined_slices",
    "losses", "math_gradients", "math_ops", "metrics", "nn", "nn_training", "partitioned_variables",
    "random_ops", "reduction_ops", "sampled_losses", "schedules_and_averages", "train_optimizers",
    "update_ops", "variables", "branches", "loops", "tensor_array", "rnn",
]]  # fmt: skip


@functools.cache
def is_emulated():
    return any("name: Emulated" in device.physical_device_desc for device in tf.Session().list_devices())


def cpu_session():
    return tf.Session(config=tf.ConfigProto(device_count={"GPU": 0}, allow_soft_placement=True))


def run_and_locate(session, fetches, feed=None):
    """The results, and the nodes of the run's partitions."""
    metadata = tf.RunMetadata()
    results = session.run(fetches, feed, tf.RunOptions(output_partition_graphs=True), metadata)
    return results, [node for part in metadata.partition_graphs for node in part.node]


def device_of(node):
    return node.device.partition("/device:")[2]


def assert_close(got, want, tolerance):
    """`tolerance` is relative to each element, and for small ones to a typical one."""
    got, want = np.asarray(got), np.asarray(want)
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if want.dtype.kind not in "fc":
        return np.testing.assert_array_equal(got, want)
    scale = max(1, np.median(np.abs([0, *want[np.isfinite(want)][:1000]])))
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * scale)


def build_on_gpu(build, inputs, dtype, gradients):
    random = np.random.RandomState(0)
    arrays = [np.asarray(random.standard_normal(each) if type(each) is tuple else each) for each in inputs]
    arrays = [array.astype(dtype) if array.dtype == np.float64 else array for array in arrays]
    feed = {tf.placeholder(array.dtype, array.shape): array for array in arrays}
    with tf.device("/gpu:0"):
        outputs = [tf.convert_to_tensor(output) for output in flatten(build(*feed))]
        ys, xs = ([t for t in tensors if t.dtype.is_floating] for tensors in (outputs, feed))
        if gradients and ys:
            # Not constants, or the host would fold the gradients of linear ops.
            seeds = [tf.random_normal(tf.shape(y), dtype=y.dtype, seed=i) for i, y in enumerate(ys)]
            outputs += [tf.convert_to_tensor(g) for g in tf.gradients(ys, xs, seeds) if g is not None]
    return outputs, feed


def compare_with_cpu(build, inputs, dtype, tolerance, gradients=True, may_use_host=True, runs=3):
    """An input is an array, or a shape for normals. The second run is captured, and the third replayed."""
    outputs, feed = build_on_gpu(build, inputs, dtype, gradients)
    with tf.Session() as gpu, cpu_session() as cpu:
        for session in gpu, cpu:
            session.run(tf.global_variables_initializer())
        for _ in range(runs):
            for got, want in zip(gpu.run(outputs, feed), cpu.run(outputs, feed), strict=True):
                assert_close(got, want, tolerance)
        if not may_use_host and is_emulated() and "TF_GPU_ALLOCATOR" not in os.environ:
            # A kernel that left its work to the host would wait for the GPU once more.
            with Emulator().counting("cudaStreamSynchronize") as waits:
                gpu.run(outputs, feed)
            assert waits == [1]


def run_script(function, *arguments, **environment):
    """Calls `function(tf, *arguments)` in a new process. It may also use `np`, `pytest` and `Emulator`."""
    imports = "import numpy as np, pytest, tensorrill as tf\nfrom gpu.emulation import Emulator\n"
    source = f"{imports}{textwrap.dedent(inspect.getsource(function))}{function.__name__}(tf, *{arguments!r})"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    done = subprocess.run(
        [sys.executable, "-c", source], cwd=TESTS, env=inherited | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
