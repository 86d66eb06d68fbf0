"""Times a call of a tiny graph from C and from C++. Needs a C++ compiler. Prints a Markdown table.

python bench/embedding.py --peer "TensorFlow 2=lib/libtensorflow.so"
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import tensorrill
from runtimes import SUBJECT, print_header, print_row
from timing import duration

PACKAGE = Path(tensorrill.__file__).parent
ROUNDS = 5


def build(source: str, libraries: list[Path], program: Path) -> Path:
    flags = ["-std=c++20", "-O2", f"-I{PACKAGE / 'include'}", "-Wl,--no-as-needed"]
    flags += [f"-Wl,-rpath,{library.parent}" for library in libraries]
    subprocess.run(
        ["c++", *flags, Path(__file__).parent / "hosts" / source, *libraries, "-o", program], check=True
    )
    return program


def measure(program: Path) -> list[float]:
    done = subprocess.run([program], capture_output=True, text=True)
    rows = [[float(word) for word in line.split()] for line in done.stdout.splitlines()]
    if done.returncode or any(result != 999 * 999 + 999 for _, result in rows):
        sys.exit(f"{program.name} failed:\n{done.stdout}{done.stderr[-2000:]}")
    return [seconds for seconds, _ in rows]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        metavar="LABEL=LIBRARY,...",
        help="libraries with TensorFlow's C API",
    )
    libraries = {SUBJECT: [PACKAGE / "lib" / "libtensorrill_c.so"]}
    for peer in parser.parse_args().peer:
        label, _, paths = peer.partition("=")
        libraries[label] = [Path(path).expanduser().absolute() for path in paths.split(",")]
    with tempfile.TemporaryDirectory() as folder:
        programs = [
            build("prepared_call.cpp", [PACKAGE / "lib" / "libtensorrill.so"], Path(folder, "prepared"))
        ]
        programs += [
            build("session_run.cpp", each, Path(folder, f"host_{i}"))
            for i, each in enumerate(libraries.values())
        ]
        rounds = [[measure(program) for program in programs] for _ in range(ROUNDS)]
    (prepared,), *hosts = (
        [min(times) for times in zip(*runs, strict=True)] for runs in zip(*rounds, strict=True)
    )
    print_header(libraries)
    for setting, label in enumerate(("", ", `inter_op_parallelism_threads=-1`")):
        ours, *peers = (host[setting] for host in hosts)
        print_row(f"`TF_SessionRun`{label}", [ours, *peers], duration)
        print_row("A prepared call, against the same", [prepared, *peers], duration)


if __name__ == "__main__":
    main()
