"""The `tensorrill` command."""

import sys

from tensorrill.cli.run import run_module, run_script

_RUN_USAGE = """\
usage: tensorrill run SCRIPT [ARG ...]
       tensorrill run -m MODULE [ARG ...]

Runs a Python program in which `import tensorflow` gives tensorrill."""


def main() -> None:
    # `run` is parsed by hand, because whatever follows the program's name belongs to the program.
    match sys.argv[1:]:
        case ["run", "-h" | "--help"]:
            print(_RUN_USAGE)
        case ["run", "-m", module, *arguments]:
            run_module(module, arguments)
        case ["run", "--", script, *arguments]:
            run_script(script, arguments)
        case ["run", script, *arguments] if not script.startswith("-"):
            run_script(script, arguments)
        case ["run", *_]:
            print(_RUN_USAGE, file=sys.stderr)
            sys.exit(2)
        case arguments:
            from tensorrill.cli.commands import execute

            sys.exit(execute(arguments))
