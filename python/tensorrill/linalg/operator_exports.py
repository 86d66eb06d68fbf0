"""Names the linear operators, whose modules load on first use."""

from functools import partial
from importlib import import_module
from typing import Any

from tensorrill.framework.exports import export_lazily

_KINDS_BY_MODULE = {
    "operator": [""],
    "operator_kinds": [
        "Adjoint", "Diag", "FullMatrix", "Identity", "Inversion", "LowerTriangular", "ScaledIdentity",
    ],
    "operator_combinations": ["BlockDiag", "Composition", "Kronecker", "LowRankUpdate"],
    "operator_structures": ["Circulant", "Circulant2D", "Circulant3D", "Householder", "Toeplitz", "Zeros"],
}  # fmt: skip


def _load(module: str, name: str) -> Any:
    return getattr(import_module(f"tensorrill.linalg.{module}"), name)


for _module, _kinds in _KINDS_BY_MODULE.items():
    for _kind in _kinds:
        export_lazily(partial(_load, _module, f"LinearOperator{_kind}"), f"linalg.LinearOperator{_kind}")
