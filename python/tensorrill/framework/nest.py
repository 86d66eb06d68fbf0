"""Nested lists, tuples and dicts."""

from collections.abc import Iterable, Mapping
from typing import Any


def flatten(structure: Any) -> list[Any]:
    """The leaves in order, with a dict's sorted by key."""
    if isinstance(structure, Mapping):
        structure = [structure[key] for key in sorted(structure)]
    if isinstance(structure, list | tuple):
        return [leaf for item in structure for leaf in flatten(item)]
    return [structure]


def pack_sequence_as(structure: Any, leaves: Iterable[Any]) -> Any:
    """Undoes `flatten`."""
    remaining = iter(leaves)

    def pack(part: Any) -> Any:
        if isinstance(part, Mapping):
            packed = {key: pack(part[key]) for key in sorted(part)}
            return {key: packed[key] for key in part}
        if isinstance(part, list | tuple):
            items = [pack(item) for item in part]
            return type(part)(*items) if hasattr(part, "_fields") else type(part)(items)
        return next(remaining)

    return pack(structure)
