import importlib
import os
import signal
import threading

import pytest

pytest.register_assert_rewrite("oracle")

from oracle import Oracle, Recording  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="record TensorFlow 1.15's answers; see oracle.py")
    parser.addoption("--gpu", action="store_true", help="let sessions use GPUs, and include tests/gpu")


def pytest_ignore_collect(collection_path, config):
    return True if collection_path.name == "gpu" and not config.getoption("--gpu") else None


def pytest_configure(config):
    if not config.getoption("--gpu"):
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    if not config.getoption("--record"):
        from hypothesis import settings

        settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
        settings.load_profile("quick")


@pytest.fixture(scope="session")
def tf(request):
    return importlib.import_module("tensorflow" if request.config.getoption("--record") else "tensorrill")


@pytest.fixture(autouse=True)
def graph(tf):
    with tf.Graph().as_default() as fresh:
        yield fresh


@pytest.fixture
def session(tf, graph):
    with tf.Session(graph=graph) as opened:
        yield opened


@pytest.fixture
def press_ctrl_c():
    """After so many seconds. A process that was started in the background would ignore the signal."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda seconds: threading.Timer(seconds, os.kill, (os.getpid(), signal.SIGINT)).start()
    signal.signal(signal.SIGINT, previous)


@pytest.fixture(scope="module")
def recording(request):
    answers = Recording(request.module.__name__)
    yield answers
    if request.config.getoption("--record"):
        answers.save()


@pytest.fixture
def oracle(tf, recording, request):
    return Oracle(tf, recording, request.node.name, request.config.getoption("--record"))
