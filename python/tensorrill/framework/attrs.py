"""Attributes as messages, turned into the plain values that the core takes."""

from collections.abc import Callable
from typing import Any

from tensorrill.framework.tensor_proto import make_ndarray
from tensorrill.framework.tensor_shape import TensorShape

_READERS: dict[str, Callable[[Any], Any]] = {
    "shape": lambda shape: TensorShape(shape)._sizes,
    "tensor": lambda tensor: (tensor.dtype, make_ndarray(tensor)),
}


def plain_attr(message: Any) -> Any:
    """The value of an AttrValue."""
    field = message.WhichOneof("value")
    if field is None:
        return []
    if field != "list":
        return _plain(field, getattr(message, field))
    return [_plain(kind.name, item) for kind, items in message.list.ListFields() for item in items]


def _plain(field: str, value: Any) -> Any:
    return _READERS[field](value) if field in _READERS else value
