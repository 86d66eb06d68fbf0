"""Runs tests/gpu and the op tests on emulated GPUs, and checks what a process without a GPU reports."""

import os
import subprocess
import sys

import pytest

from gpu import emulation
from gpu.harness import OP_TESTS, TESTS, run_script

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the CUDA library is for Linux")


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    library = emulation.build(tmp_path_factory.mktemp("emulated_gpu"))
    return {"TENSORRILL_GPU_LIBRARY": str(library), "CUDA_VISIBLE_DEVICES": "0,1"}


def run_tests(environment, *paths):
    command = [sys.executable, "-m", "pytest", "-q", "-x", "-s", "--gpu", "-p", "no:cacheprovider", *paths]
    environment = {**os.environ, "TF_FORCE_GPU_ALLOW_GROWTH": "true", **environment}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "skipped" not in done.stdout.splitlines()[-1]


def test_gpu_suite(emulated):
    run_tests(emulated, TESTS / "gpu")


def test_kernels_stay_within_their_tensors(emulated):
    run_tests({**emulated, "TF_GPU_ALLOCATOR": "cuda_malloc"}, TESTS / "gpu" / "test_kernels.py")


def test_ops_give_tensorflows_answers(emulated):
    run_tests(emulated, *OP_TESTS)


def check_fallback(reason, **environment):
    def script(tf, reason):
        assert not tf.test.is_gpu_available() and tf.test.gpu_device_name() == ""
        (cpu,) = tf.Session().list_devices()
        assert reason in cpu.physical_device_desc
        with tf.device("/gpu:0"):
            total = tf.add(1.0, 2.0)
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"There is no GPU because .*{reason}"):
            tf.Session().run(total)
        assert tf.Session(config=tf.ConfigProto(allow_soft_placement=True)).run(total) == 3

    run_script(script, reason, **environment)


def test_hidden_gpus_leave_the_cpu(emulated):
    check_fallback("no CUDA-capable device", **{**emulated, "CUDA_VISIBLE_DEVICES": ""})


def test_a_library_that_does_not_load_leaves_the_cpu(tmp_path):
    (tmp_path / "damaged.so").write_text("no library")
    check_fallback("could not be loaded", TENSORRILL_GPU_LIBRARY=str(tmp_path / "damaged.so"))
    check_fallback("could not be loaded", TENSORRILL_GPU_LIBRARY=str(tmp_path / "absent.so"))


def test_another_library_leaves_the_cpu():
    from tensorrill import _core

    check_fallback("is not the CUDA library", TENSORRILL_GPU_LIBRARY=_core.__file__)
