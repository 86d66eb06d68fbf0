"""The `tensorrill` command."""

import sys

from tensorrill import __version__
from tensorrill.cli.run import run_module, run_script

_USAGE = """\
usage: tensorrill run SCRIPT [ARG ...]
       tensorrill run -m MODULE [ARG ...]
       tensorrill --version

Runs a Python program in which `import tensorflow` gives tensorrill."""


def main() -> None:
    # Parsed by hand, because whatever follows the program's name belongs to the program.
    match sys.argv[1:]:
        case ["--version"]:
            print(f"tensorrill {__version__}")
        case ["-h" | "--help"] | ["run", "-h" | "--help"]:
            print(_USAGE)
        case ["run", "-m", module, *arguments]:
            run_module(module, arguments)
        case ["run", "--", script, *arguments]:
            run_script(script, arguments)
        case ["run", script, *arguments] if not script.startswith("-"):
            run_script(script, arguments)
        case _:
            print(_USAGE, file=sys.stderr)
            sys.exit(2)
