"""Checking the shapes of several tensors against each other."""

from typing import Any

import numpy as np

from tensorrill.framework.convert import convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import control_dependencies, name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops import array_ops, math_ops
from tensorrill.ops.check_ops import Assert, Data, assert_rank, assert_rank_at_least, assert_rank_in
from tensorrill.ops.control_ops import group


@export("debugging.assert_shapes")
def assert_shapes(
    shapes: Any,
    data: Data = None,
    summarize: int | None = None,
    message: str | None = None,
    name: str | None = None,
) -> Operation:
    """Checks pairs of a tensor and its sizes, such as `(x, ("N", 3))`.

    A string or any other label stands for one size wherever it occurs. None and "." match any size, and a
    leading `...` or "*" any axes.
    """
    pairs = [pair for pair in (shapes.items() if isinstance(shapes, dict) else shapes) if pair[1] is not None]
    with name_scope(name, "assert_shapes", [x for x, _ in pairs]):
        labelled: dict[Any, Any] = {}
        checks = []
        for x, sizes in pairs:
            x, sizes = convert_to_tensor(x), list(sizes)
            is_open = bool(sizes) and sizes[0] in (Ellipsis, "*")
            sizes = sizes[is_open:]
            if any(size in (Ellipsis, "*") for size in sizes):
                raise ValueError(
                    f"{message or ''}.  The symbol `...` or `*` is only allowed as the first entry"
                )
            if len(sizes) < 2 and not is_open:  # A scalar counts as a vector of one element.
                checks.append(assert_rank_in(x, [0, 1], data, summarize, message))
                x, sizes = (array_ops.reshape(x, [-1]), sizes or [1])
            else:
                check = assert_rank_at_least if is_open else assert_rank
                checks.append(check(x, len(sizes), data, summarize, message))
            with control_dependencies(checks[-1:]):
                checks += _check_sizes(x, sizes, labelled, data, summarize, message or "")
        return group(checks)


def _check_sizes(
    x: Tensor, sizes: list[Any], labelled: dict[Any, Any], data: Data, summarize: int | None, message: str
) -> list[Operation]:
    checks = []
    for axis, size in enumerate(sizes, -len(sizes)):
        if size is None or size == ".":
            continue
        actual = None if x.shape.rank is None else x.shape.as_list()[axis]
        actual = array_ops.shape(x)[axis] if actual is None else actual
        is_number = isinstance(size, int | np.integer) or (isinstance(size, str) and size.isdecimal())
        wanted = int(size) if is_number else labelled.setdefault(size, actual)
        complaint = f"{message}.  Tensor {x.name} dimension {axis} must have size"
        if isinstance(wanted, Tensor) or isinstance(actual, Tensor):
            shown = [complaint, wanted, "Received shape: ", array_ops.shape(x)] if data is None else data
            checks.append(Assert(math_ops.equal(wanted, actual), shown, summarize))
        elif wanted != actual:
            raise ValueError(f"{complaint} {wanted}.  Received size {actual}, shape {x.shape}")
    return checks
