"""Loads every module that exports a public name."""

from importlib import import_module

_MODULES = (
    "framework.apply",
    "framework.errors",
    "framework.graph_keys",
    "framework.scopes",
    "ops.control_ops",
)

for _name in _MODULES:
    import_module(f"tensorrill.{_name}")
