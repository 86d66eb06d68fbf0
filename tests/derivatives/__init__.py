"""The cases of test_derivatives.py. Each module here declares those of one family of ops."""

import importlib
import pkgutil
from typing import NamedTuple


class Case(NamedTuple):
    ops: list
    build: object
    inputs: tuple
    step: float
    tolerance: float
    order: int


CASES = []


def case(ops, build, *inputs, step=1e-5, tolerance=1e-6, order=2):
    """`build(tf, *placeholders)` returns a tensor or a list, and must use each op type named in `ops`.

    An input is an array, or a shape for seeded float64 normals. The floating and complex ones are
    differentiated. An op that computes only in float32 needs a larger `step` and `tolerance`. Checking two
    orders also checks the ops that the first derivative emits, so a case may name those too.
    """
    CASES.append(Case(ops.split(), build, inputs, step, tolerance, order))


def all_cases():
    for module in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{module.name}")
    return CASES
