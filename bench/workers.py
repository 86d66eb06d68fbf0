"""Worker processes, each of which times workloads inside one runtime."""

import json
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

TOLERANCE = 1e-3
# Lets the last runtime's spinning threads fall asleep before the next is timed.
SETTLE_SECONDS = 0.25


class Sample(NamedTuple):
    seconds: float
    values: list[float]

    def agrees_with(self, other: "Sample") -> bool:
        difference = np.linalg.norm(np.subtract(self.values, other.values))
        return bool(difference <= TOLERANCE * np.linalg.norm(self.values))


class Worker:
    """Started by a command that runs Python scripts, for the workloads of one module."""

    def __init__(self, label: str, command: list[str], module: str, cleanup: ExitStack) -> None:
        self.label, self.command = label, command
        self.log = cleanup.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
        self.process = cleanup.enter_context(
            subprocess.Popen([*command, Path(__file__).parent / "worker.py", module], text=True, **pipes)
        )
        self.workloads: list[str] = self._answer()

    def measure(self, name: str, seconds: float) -> Sample | None:
        """None if the runtime lacks a kernel."""
        print(json.dumps([name, seconds]), file=self.process.stdin, flush=True)
        answer = self._answer()
        return answer and Sample(*answer)

    def _answer(self) -> Any:
        assert self.process.stdout is not None
        line = self.process.stdout.readline()
        if not line:
            self.log.seek(0)
            sys.exit(f"{self.label} failed:\n{self.log.read()[-2000:]}")
        return json.loads(line)
