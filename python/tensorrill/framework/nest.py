"""Nested lists, tuples and dicts."""

from collections.abc import Mapping
from typing import Any


def flatten(structure: Any) -> list[Any]:
    """The leaves in order, with a dict's sorted by key."""
    if isinstance(structure, Mapping):
        structure = [structure[key] for key in sorted(structure)]
    if isinstance(structure, list | tuple):
        return [leaf for item in structure for leaf in flatten(item)]
    return [structure]
