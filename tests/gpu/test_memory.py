"""The allocator's settings last for a process, so most of these start one. An emulated GPU has 1024 MiB."""

import numpy as np
import pytest

import tensorrill as tf
from gpu.emulation import Emulator
from gpu.harness import run_script


def claim(tf, options, low, high):
    session = tf.Session(config=tf.ConfigProto(gpu_options=tf.GPUOptions(**options)))
    assert tf.test.is_gpu_available() and Emulator().claimed_mebibytes() == 0
    session.run(tf.Variable(tf.zeros([1000])).initializer)
    assert low <= Emulator().claimed_mebibytes() <= high
    assert Emulator().claimed_mebibytes(gpu=1) == 0


@pytest.mark.parametrize(
    ("options", "low", "high"),
    [
        ({}, 700, 1000),
        ({"allow_growth": True}, 1, 4),
        ({"per_process_gpu_memory_fraction": 0.25}, 256, 256),
        ({"per_process_gpu_memory_fraction": 0.25, "allow_growth": True}, 1, 4),
    ],
)
def test_how_much_is_claimed(emulator, options, low, high):
    run_script(claim, options, low, high)


def test_the_environment_forces_growth(emulator):
    run_script(claim, {}, 1, 4, TF_FORCE_GPU_ALLOW_GROWTH="true")


@pytest.mark.parametrize("allow_growth", [False, True])
def test_the_fraction_is_a_limit_and_freed_memory_serves_again(emulator, allow_growth):
    def script(tf, allow_growth):
        options = tf.GPUOptions(per_process_gpu_memory_fraction=1 / 64, allow_growth=allow_growth)
        session = tf.Session(config=tf.ConfigProto(gpu_options=options))
        assert session.list_devices()[1].memory_limit_bytes == 16 << 20
        mebibytes, value = tf.placeholder(tf.int32, []), tf.placeholder(tf.float32, [])
        last = tf.fill([mebibytes * 2**18], value)[-1]
        for size in 1, 3, 5, 14, 2, 17, 13:
            if size > 16:
                with pytest.raises(tf.errors.ResourceExhaustedError, match="OOM when allocating tensor"):
                    session.run(last, {mebibytes: size, value: size})
            else:
                assert session.run(last, {mebibytes: size, value: size}) == size
            assert Emulator().claimed_mebibytes() <= 16

    run_script(script, allow_growth)


def test_closing_a_session_frees_its_variables(emulator):
    def script(tf):
        options = tf.GPUOptions(per_process_gpu_memory_fraction=1 / 64)
        v = tf.Variable(tf.random_uniform([6 << 18]))
        for _ in range(4):
            with tf.Session(config=tf.ConfigProto(gpu_options=options)) as session:
                session.run(v.initializer)

    run_script(script)


def test_an_impossible_tensor_names_its_op_and_the_session_goes_on(session):
    x = tf.placeholder(tf.float32, [None, 1])
    v = tf.Variable(2.0)
    total = tf.reduce_sum(tf.matmul(x, x, transpose_b=True, name="outer")) * v
    session.run(v.initializer)
    with pytest.raises(
        tf.errors.ResourceExhaustedError, match=r"(?s)OOM when allocating tensor.*GPU:0.*outer"
    ):
        session.run(total, {x: np.ones((1 << 20, 1))})
    assert session.run(total, {x: np.ones((3, 1))}) == 18
