import pytest

import tensorrill as tf
from gpu.emulation import Emulator
from gpu.harness import is_emulated


@pytest.fixture(scope="session", autouse=True)
def require_a_gpu():
    assert tf.test.is_gpu_available(), tf.Session().list_devices()[0].physical_device_desc


@pytest.fixture
def emulator():
    if not is_emulated():
        pytest.skip("needs the emulated GPUs")
    return Emulator()


@pytest.fixture
def two_gpus(session):
    if len(session.list_devices()) < 3:
        pytest.skip("needs two GPUs")
