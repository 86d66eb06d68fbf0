"""Ops that a C++ plug-in defines."""

import collections
import inspect
import keyword
import os
import re
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from tensorrill import _core
from tensorrill.framework.apply import apply_op
from tensorrill.framework.exports import export
from tensorrill.framework.messages import message_class


def _identifier(name: str) -> str:
    return name + "_" if keyword.iskeyword(name) else name


def _function_for(op_type: str) -> Callable[..., Any]:
    """It takes the inputs, the attributes that do not follow from them, and `name`, in TensorFlow's order."""
    signature = _core.signature(op_type)
    assert signature is not None
    inputs, outputs, _ = signature
    counts, declared, defaults = _core.declaration(op_type)
    implied = {*counts[: len(inputs)], *(type_attr for _, _, type_attr, *_ in inputs)}
    attrs = [name for name, _ in declared if name not in implied]
    optional = message_class("NodeDef").FromString(defaults).attr
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    required = [name for name, *_ in inputs] + [name for name in attrs if name not in optional]
    parameters = inspect.Signature(
        [inspect.Parameter(_identifier(name), kind) for name in required]
        + [inspect.Parameter(_identifier(name), kind, default=None) for name in attrs if name in optional]
        + [inspect.Parameter("name", kind, default=None)]
    )
    results = collections.namedtuple(op_type, [name for name, *_ in outputs], rename=True)  # type: ignore[misc]

    def function(*args: Any, **kwargs: Any) -> Any:
        given = parameters.bind(*args, **kwargs).arguments
        made = apply_op(
            op_type,
            *(given[_identifier(name)] for name, *_ in inputs),
            name=given.get("name"),
            **{name: given[_identifier(name)] for name in attrs if given.get(_identifier(name)) is not None},
        )
        return results(*_by_argument(made, outputs, counts[len(inputs) :])) if len(outputs) > 1 else made

    function.__name__ = _identifier(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", op_type).lower())
    function.__signature__ = parameters  # type: ignore[attr-defined]
    return function


def _by_argument(tensors: list[Any], outputs: list[tuple[Any, ...]], counts: list[str]) -> list[Any]:
    attr, remaining = tensors[0].op.get_attr, iter(tensors)
    grouped = []
    for (_, _, type_attr, is_list, is_type_list, *_), count in zip(outputs, counts, strict=True):
        if is_list:
            grouped.append(
                [next(remaining) for _ in range(len(attr(type_attr)) if is_type_list else attr(count))]
            )
        else:
            grouped.append(next(remaining))
    return grouped


@export("load_op_library")
def load_op_library(library_filename: str | os.PathLike[str]) -> ModuleType:
    """Loads a plug-in built against `tensorrill/op.h`. The module has `zero_out` for the op `ZeroOut`."""
    module = ModuleType(Path(library_filename).stem)
    for op_type in _core.load_plugin(os.fsencode(library_filename)):
        function = _function_for(op_type)
        setattr(module, function.__name__, function)
    return module


@export("load_library")
def load_library(library_location: str | os.PathLike[str]) -> None:
    """Registers the ops of a plug-in, or of all those in a folder."""
    location = Path(library_location)
    if not location.exists():
        raise FileNotFoundError(
            f"The file or folder to load kernel libraries from does not exist: {location}"
        )
    for path in sorted(location.glob("*.so")) if location.is_dir() else [location]:
        _core.load_plugin(os.fsencode(path.absolute()))
