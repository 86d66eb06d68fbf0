"""Text for a terminal."""

from collections.abc import Iterable, Sequence
from typing import Any


def printable(value: Any) -> str:
    """A name from a file may hold line breaks, or codes that a terminal would obey."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(value))


def shape_text(shape: Sequence[int | None] | None) -> str:
    return (
        "any shape"
        if shape is None
        else f"[{', '.join('?' if size is None else str(size) for size in shape)}]"
    )


def print_table(title: str, rows: Iterable[Sequence[Any]]) -> None:
    """Prints nothing if there are no rows."""
    if cells := [list(map(printable, row)) for row in rows]:
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        print(f"\n{printable(title)}")
        for row in cells:
            print("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
