"""Hosts and plug-ins build against the headers and libraries that the package carries."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
CPP_TESTS = ROOT / "tests" / "cpp"


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def folder(option):
    return Path(output_of(sys.executable, "-m", "tensorrill", option).rstrip("\n"))


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    built, include = tmp_path_factory.mktemp("built"), folder("--include-dir")

    def run(name, *arguments):
        flags = ["-std=c++20", "-Wall", "-Wextra", "-Werror", "-fPIC", "-pthread", f"-I{include}"]
        output_of(os.environ.get("CXX", "c++"), *flags, *arguments, "-o", built / name)
        return built / name

    return run


@pytest.fixture(scope="module")
def plugin(build):
    return build("sum.so", "-shared", CPP_TESTS / "plugin.cpp")


def test_the_cpp_tests_pass(build, plugin):
    sources = [CPP_TESTS / "harness.cpp", *CPP_TESTS.glob("test_*.cpp")]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(lambda source: build(f"{source.stem}.o", "-c", source), sources))
    libraries = folder("--library-dir")
    tests = build(
        "tests", *objects, f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-ltensorrill", "-ltensorrill_c"
    )
    assert re.fullmatch(r"[1-9]\d+ passed, 0 failed\n", output_of(tests, CPP_TESTS / "models", plugin))


def test_only_the_public_api_is_exported():
    def exports(name):
        lines = output_of("nm", "-DC", "--defined-only", folder("--library-dir") / name).splitlines()
        return {line.split(maxsplit=2)[2] for line in lines}

    for symbol in exports("libtensorrill.so"):
        assert re.match(r"([a-z ]+ for )?tensorrill::(?!core::|detail::)", symbol)
    headers = "".join(path.read_text() for path in folder("--include-dir").glob("tensorflow/**/*.h"))
    assert exports("libtensorrill_c.so") == set(re.findall(r"TF_CAPI_EXPORT [\w* ]+?(TFE?_\w+)\(", headers))
    assert (folder("--cmake-dir") / "tensorrill-config.cmake").exists()


def test_a_plugins_op_runs_exports_and_takes_a_gradient(tf, session, build):
    clip_to = tf.load_op_library(build("clip.so", "-shared", ROOT / "examples/cpp/clip_plugin.cpp")).clip_to

    @tf.RegisterGradient("ClipTo")
    def _(op, grad):
        return grad * tf.cast(tf.equal(op.inputs[0], op.outputs[0]), grad.dtype)

    x, values = tf.placeholder(tf.float32, [None, 2]), np.float32([[-3, 0.5], [1.5, 9]])
    y = clip_to(x, limit=2, name="y")
    assert y.shape.as_list() == [None, 2]
    (copy,) = tf.import_graph_def(y.graph.as_graph_def(), {x.name: x}, ["y:0"])
    results = session.run([y, copy, clip_to(x), tf.gradients(y, x)[0]], {x: values})
    np.testing.assert_equal(results, [values.clip(-2, 2)] * 2 + [values.clip(-1, 1), abs(values) < 2])
    with pytest.raises(ValueError, match=r"must not be negative.*test_embedding\.py"):
        clip_to(x, -1)


def test_a_plugins_function_has_tensorflows_form(tf, session, plugin):
    function = tf.load_op_library(str(plugin)).sum_and_copies2d
    assert str(inspect.signature(function)) == "(x, count, from_=None, name=None)"
    result = session.run(function([1, 2], 2, from_=10))
    np.testing.assert_equal((result.sum, result.copies), (13, [[1, 2], [1, 2]]))
    with pytest.raises(TypeError, match="count"):
        function([1.0])


def test_what_is_no_plugin_is_refused(tf, tmp_path, build):
    (tmp_path / "other.cpp").write_text("int other() { return 0; }")
    shutil.copy(build("other.so", "-shared", tmp_path / "other.cpp"), tmp_path)
    with pytest.raises(tf.errors.NotFoundError, match=r"other\.so has no TENSORRILL_PLUGIN"):
        tf.load_library(tmp_path)
    with pytest.raises(tf.errors.NotFoundError, match=r"absent\.so"):
        tf.load_op_library(tmp_path / "absent.so")
    with pytest.raises(OSError, match="does not exist"):
        tf.load_library(tmp_path / "absent")
