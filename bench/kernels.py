"""Times single ops beside other runtimes, and prints those where tensorrill is slowest.

python bench/kernels.py --peer "TensorFlow 1.15=tf1/bin/python" "conv2d.*float64"
"""

import argparse
import math
import re
import statistics
import sys
import time
from contextlib import ExitStack

from runtimes import SUBJECT, add_arguments, commands_of, print_header, print_row
from timing import duration
from workers import SETTLE_SECONDS, Sample, Worker

SAMPLE_SECONDS = 0.02


def sweep(worker: Worker, names: list[str]) -> list[Sample | None]:
    time.sleep(SETTLE_SECONDS)
    return [worker.measure(name, SAMPLE_SECONDS) for name in names]


def best_times(names: list[str], workers: list[Worker], rounds: int) -> dict[str, list[float]]:
    """A runtime that lacks a kernel takes forever."""
    best = {name: [math.inf] * len(workers) for name in names}
    for _ in range(rounds):
        for name, *samples in zip(names, *(sweep(worker, names) for worker in workers), strict=True):
            for column, sample in enumerate(samples):
                if sample is None:
                    continue
                if samples[0] and not samples[0].agrees_with(sample):
                    print(f"{name}: {workers[column].label} and {SUBJECT} disagree", file=sys.stderr)
                best[name][column] = min(best[name][column], sample.seconds)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that picks cases")
    parser.add_argument("--below", type=float, default=1, help="print the speed-ups below this (default: 1)")
    add_arguments(parser)
    arguments = parser.parse_args()
    if not arguments.peer:
        parser.error("give at least one --peer")
    commands = commands_of(arguments)

    with ExitStack() as cleanup:
        workers = [Worker(label, command, "kernel_cases", cleanup) for label, command in commands.items()]
        names = [name for name in workers[0].workloads if re.search(arguments.pattern, name)]
        if not names:
            parser.error(f"no case matches {arguments.pattern}")
        best = best_times(names, workers, arguments.rounds)
    speed_ups = {name: min(peers) / ours for name, (ours, *peers) in best.items()}
    print_header(commands)
    for name in sorted(names, key=speed_ups.__getitem__):
        if speed_ups[name] < arguments.below:
            print_row(name, best[name], duration)
    ratios = speed_ups.values()
    print(
        f"\n{len(names)} cases. Median speed-up {statistics.median(ratios):.1f}; "
        f"{sum(ratio < 1 for ratio in ratios)} below 1, {sum(ratio < 0.5 for ratio in ratios)} below 0.5."
    )


if __name__ == "__main__":
    main()
