"""The core's declaration of an op, as an OpDef message."""

from typing import Any

from tensorrill import _core
from tensorrill.framework.messages import message_class


def op_def(op_type: str) -> Any:
    """Gives the arguments, and the attributes with their defaults but without their limits."""
    message = message_class("OpDef")(name=op_type)
    signature = _core.signature(op_type)
    if signature is None:  # An imported op that no table declares.
        return message
    inputs, outputs, message.is_stateful = signature
    counts, attrs, defaults = _core.declaration(op_type)
    count_attrs = iter(counts)
    for side, arguments in ((message.input_arg, inputs), (message.output_arg, outputs)):
        for name, dtype, type_attr, _, is_type_list, is_ref, *_ in arguments:
            argument = side.add(name=name, type=dtype, number_attr=next(count_attrs), is_ref=is_ref)
            setattr(argument, "type_list_attr" if is_type_list else "type_attr", type_attr)
    default_values = message_class("NodeDef").FromString(defaults).attr
    for name, kind in attrs:
        message.attr.add(name=name, type=kind, default_value=default_values.get(name))
    return message
