"""Times tensorrill, alone or beside other runtimes, and prints a Markdown table.

python bench/run.py
python bench/run.py --peer "TensorFlow 1.15=tf1/bin/python" --peer "TensorFlow 2=tf2/bin/python" attention
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from runtimes import SUBJECT, add_arguments, commands_of, print_header, print_row
from timing import duration

FOLDER = Path(__file__).parent
TOLERANCE = 1e-3
# Lets the last runtime's spinning threads fall asleep before the next is timed.
SETTLE_SECONDS = 0.25
COLD_START = "cold_start"
COLD_PROGRAM = (
    "import tensorflow.compat.v1 as tf\ntf.disable_v2_behavior()\ntf.Session().run(tf.constant(1) + 1)\n"
)


class Runtime:
    """A worker process, started by a command that runs Python scripts."""

    def __init__(self, label: str, command: list[str], cleanup: ExitStack) -> None:
        self.label, self.command = label, command
        self.log = cleanup.enter_context(tempfile.TemporaryFile("w+"))  # noqa: SIM115
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self.log}
        self.worker = cleanup.enter_context(
            subprocess.Popen([*command, FOLDER / "worker.py"], text=True, **pipes)
        )
        self.workloads = self._answer()

    def measure(self, name: str) -> dict[str, Any]:
        time.sleep(SETTLE_SECONDS)
        if name == COLD_START:
            return {"seconds": self._cold_start(), "values": []}
        print(name, file=self.worker.stdin, flush=True)
        return self._answer()

    def _cold_start(self) -> float:
        with tempfile.NamedTemporaryFile("w", suffix=".py") as script:
            print(COLD_PROGRAM, file=script, flush=True)
            start = time.perf_counter()
            subprocess.run([*self.command, script.name], check=True, stderr=self.log)
            return time.perf_counter() - start

    def _answer(self) -> Any:
        assert self.worker.stdout is not None
        line = self.worker.stdout.readline()
        if not line:
            self.log.seek(0)
            sys.exit(f"{self.label} failed:\n{self.log.read()[-2000:]}")
        return json.loads(line)


def best_times(name: str, runtimes: list[Runtime], rounds: int) -> list[float]:
    samples = [[runtime.measure(name) for runtime in runtimes] for _ in range(rounds)]
    ours = np.array(samples[0][0]["values"])
    for runtime, sample in zip(runtimes, samples[0], strict=True):
        if not np.linalg.norm(ours - sample["values"]) <= TOLERANCE * np.linalg.norm(ours):
            sys.exit(f"{name}: {runtime.label} and {SUBJECT} disagree")
    return [min(sample["seconds"] for sample in column) for column in zip(*samples, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="workloads to run (default: all)")
    add_arguments(parser)
    arguments = parser.parse_args()
    commands = commands_of(arguments)

    with ExitStack() as cleanup:
        runtimes = [Runtime(label, command, cleanup) for label, command in commands.items()]
        known = [COLD_START, *runtimes[0].workloads]
        if unknown := set(arguments.names) - set(known):
            parser.error(f"no workload {', '.join(unknown)}; choose from {', '.join(known)}")
        print_header(commands)
        for name in arguments.names or known:
            print_row(f"`{name}`", best_times(name, runtimes, arguments.rounds), duration)


if __name__ == "__main__":
    main()
