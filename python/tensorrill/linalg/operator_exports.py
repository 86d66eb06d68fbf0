"""Names the linear operators, whose modules load on first use."""

from functools import partial
from importlib import import_module
from typing import Any

from tensorrill.framework.exports import export_lazily

_KINDS = (
    "",
    "Adjoint",
    "Composition",
    "Diag",
    "FullMatrix",
    "Identity",
    "Inversion",
    "LowerTriangular",
    "ScaledIdentity",
)


def _load(name: str) -> Any:
    return getattr(import_module("tensorrill.linalg.operator_kinds"), name)


for _kind in _KINDS:
    export_lazily(partial(_load, f"LinearOperator{_kind}"), f"linalg.LinearOperator{_kind}")
