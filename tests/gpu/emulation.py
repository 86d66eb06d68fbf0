"""Builds the CUDA library's sources against the emulated GPUs of `emulator/`, and steers those."""

import contextlib
import ctypes
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

EMULATOR = Path(__file__).with_name("emulator")
CPP = Path(__file__).parents[2] / "cpp"
COMPILER = shlex.split(os.environ.get("CXX", "c++"))
# So few blocks that small arrays make a grid loop.
FLAGS = [
    "-std=c++20", "-O1", "-fPIC", "-fvisibility=hidden", "-Wno-unknown-pragmas", "-DTENSORRILL_MAX_BLOCKS=5",
    f"-I{CPP}", f"-I{CPP / 'include'}", f"-I{EMULATOR / 'include'}",
]  # fmt: skip


def build(folder):
    sources = [*sorted(CPP.glob("kernels/cuda/*.cu")), *sorted(EMULATOR.glob("*.cpp"))]
    sources += [CPP / "base" / name for name in ("dtype.cpp", "error.cpp", "shape.cpp")]
    library = folder / "emulated_gpu.so"

    def compile_source(source):
        target = folder / f"{source.name}.o"
        rename = ["-Dtensorrill_gpu_library=unchecked_gpu_library"] if source.suffix == ".cu" else []
        subprocess.run([*COMPILER, *FLAGS, *rename, "-x", "c++", "-c", source, "-o", target], check=True)
        return target

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        objects = list(pool.map(compile_source, sources))
    subprocess.run([*COMPILER, "-shared", *objects, "-o", library], check=True)
    return library


class Emulator:
    """The emulated GPUs that this process uses."""

    def __init__(self):
        self._library = ctypes.CDLL(os.environ["TENSORRILL_GPU_LIBRARY"])
        self._library.count_calls.restype = self._library.claimed_bytes.restype = ctypes.c_long

    def claimed_mebibytes(self, gpu=0):
        return self._library.claimed_bytes(gpu) / 2**20

    def fail_next(self, function):
        self._library.fail_next_call(function.encode())

    @contextlib.contextmanager
    def counting(self, *functions):
        """Gives a list that, after the block, holds how often it called each function."""
        before, counts = [self._library.count_calls(name.encode()) for name in functions], []
        yield counts
        counts += [self._library.count_calls(name.encode()) - start for name, start in zip(functions, before)]
