"""Printing tensors while a graph runs. The text goes to the process's own streams, not through `sys`."""

import sys
from collections.abc import Sequence
from typing import Any

from tensorrill.framework import nest
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of, not_differentiable
from tensorrill.framework.sparse_tensor import SparseTensor
from tensorrill.framework.tensor import Operation, Tensor, is_tensor

not_differentiable("PrintV2", "StringFormat")

# Stands for a tensor in a template. No text of the user's is likely to hold it.
_MARK = "\x1a\x00"


@export("Print")
def Print(
    input_: TensorLike,
    data: Sequence[TensorLike],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_`. Computing it prints `message` and the first `summarize` elements of each of `data`."""
    return apply_op("Print", input_, data, name=name, message=message, first_n=first_n, summarize=summarize)


@gradient_of("Print", takes_slices=True)
def _print_grad(op: Operation, grad: Any) -> Gradients:
    return [grad] + [None] * (len(op.inputs) - 1)


@export("strings.format")
def string_format(
    template: str, inputs: Any, placeholder: str = "{}", summarize: int = 3, name: str | None = None
) -> Tensor:
    """`template`, with each `placeholder` replaced by `summarize` entries from either end of a tensor."""
    inputs = [inputs] if is_tensor(inputs) else inputs
    attrs = {"template": template, "placeholder": placeholder, "summarize": summarize}
    return apply_op("StringFormat", inputs, name=name, **attrs)


class _Verbatim:
    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


def _stream_name(stream: Any) -> str:
    if isinstance(stream, str) and stream.startswith("file://"):
        return stream
    if stream in (sys.stdout, sys.__stdout__):
        return "stdout"
    if stream in (None, sys.stderr, sys.__stderr__):
        return "stderr"
    level = getattr(stream, "__name__", None) if callable(stream) else None
    if level not in ("info", "warn", "warning", "error"):
        raise ValueError(f"Unsupported output stream, logging level, or file: {stream!r}")
    return f"log({'warning' if level == 'warn' else level})"


@export("print")
def print_v2(
    *inputs: Any,
    output_stream: Any = None,
    summarize: int = 3,
    sep: str = " ",
    end: str = "\n",
    name: str | None = None,
) -> Operation:
    """An op that prints tensors, nests of them and Python values, by default to standard error."""
    import pprint

    tensors: list[Any] = []

    def marked(leaf: Any) -> Any:
        if isinstance(leaf, SparseTensor):
            tensors.extend(leaf._components())
            return _Verbatim(f"'SparseTensor(indices={_MARK}, values={_MARK}, shape={_MARK})'")
        if not is_tensor(leaf):
            return leaf
        tensors.append(convert_to_tensor(leaf))
        return _Verbatim(_MARK)

    def template(item: Any) -> str:
        if isinstance(item, dict):
            item = dict(item)  # So that it is printed in the order in which it is flattened.
        return item if isinstance(item, str) else pprint.pformat(nest.map_structure(marked, item))

    stream = _stream_name(output_stream)
    pattern = sep.join(map(template, inputs))
    is_plain_text = pattern == _MARK and tensors[0].dtype == "string" and tensors[0].shape.rank == 0
    text = (
        tensors[0]
        if is_plain_text
        else string_format(pattern, tensors, _MARK, summarize, name and f"{name}_format")
    )
    return apply_op("PrintV2", text, name=name, output_stream=stream, end=end)
