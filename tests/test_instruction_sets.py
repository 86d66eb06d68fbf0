"""The kernels' tests run again under each cap that is below what this processor has."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tensorrill import _core

INSTRUCTION_SETS = ["baseline", "avx2", "avx512"]
KERNEL_TESTS = [
    "convolution", "convolution_kernels", "function_accuracy", "image", "math_gradients", "math_kernels",
    "math_ops", "matmul", "nn", "nn_kernels", "older_nn_ops", "optimizer", "random_ops", "reduction_ops",
    "sparse_properties", "tuned_kernels", "update_ops",
]  # fmt: skip


def run_python(cap, *arguments):
    environment = {**os.environ, "TENSORRILL_MAX_ISA": cap}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("cap", INSTRUCTION_SETS[: INSTRUCTION_SETS.index(_core.instruction_set())])
def test_kernels_under_a_cap(cap):
    assert (
        run_python(cap, "-c", "from tensorrill import _core; print(_core.instruction_set())").stdout
        == cap + "\n"
    )
    files = [Path(__file__).with_name(f"test_{name}.py") for name in KERNEL_TESTS]
    done = run_python(cap, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files)
    assert done.returncode == 0, done.stdout


def test_an_unknown_cap_is_refused_by_name():
    done = run_python("sse9", "-c", "import tensorrill")
    assert done.returncode == 1 and "TENSORRILL_MAX_ISA" in done.stderr
