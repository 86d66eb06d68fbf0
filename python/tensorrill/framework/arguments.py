"""Checks on the arguments of public functions."""

from typing import Any


def either(new_name: str, new: Any, old_name: str, old: Any) -> Any:
    """The value of an argument that also has a deprecated name."""
    if old is None:
        return new
    if new is not None:
        raise ValueError(f"Cannot specify both '{old_name}' and '{new_name}'")
    return old
