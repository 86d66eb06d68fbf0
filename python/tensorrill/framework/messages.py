"""Protocol buffer classes. They load on first use, because importing protobuf is slow."""

import functools
import os
from typing import Any

from tensorrill.framework.exports import PACKAGE_FOLDER, export_lazily

_use_default_pool = False


def share_with_other_packages() -> None:
    """Uses protobuf's default pool, where other packages' `_pb2` modules look for TensorFlow's files.

    It has no effect once a class is loaded, since messages from two pools do not mix.
    """
    global _use_default_pool
    _use_default_pool = True


@functools.cache
def pool() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool

    with open(os.path.join(PACKAGE_FOLDER, "descriptors.binpb"), "rb") as file:
        described = descriptor_pb2.FileDescriptorSet.FromString(file.read())
    result = descriptor_pool.Default() if _use_default_pool else descriptor_pool.DescriptorPool()
    for proto_file in described.file:
        result.AddSerializedFile(proto_file.SerializeToString())
    return result


@functools.cache
def message_class(name: str) -> Any:
    """The class of the message `tensorflow.<name>`."""
    from google.protobuf import message_factory

    descriptor = pool().FindMessageTypeByName(f"tensorflow.{name}")
    result = message_factory.GetMessageClass(descriptor)
    for nested in descriptor.nested_types:
        setattr(result, nested.name, message_class(f"{name}.{nested.name}"))
    return result


def to_text(message: Any) -> str:
    """The text format with maps in order, which `str` does not promise."""
    from google.protobuf import text_format

    return text_format.MessageToString(message)


def find_file(name: str) -> Any:
    """The descriptor of a `.proto` file, or None."""
    try:
        return pool().FindFileByName(name)
    except KeyError:
        return None


def contents(file: Any) -> dict[str, Any]:
    """The names that the `_pb2` module of a file would hold."""
    from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

    names = {"DESCRIPTOR": file, **{name: message_class(name) for name in file.message_types_by_name}}
    for name, enum in file.enum_types_by_name.items():
        names[name] = EnumTypeWrapper(enum)
        names.update({value.name: value.number for value in enum.values})
    return names


for _name in (
    "AttrValue",
    "ConfigProto",
    "GPUOptions",
    "GraphDef",
    "GraphOptions",
    "NameAttrList",
    "NodeDef",
    "OptimizerOptions",
    "RunMetadata",
    "RunOptions",
):
    export_lazily(functools.partial(message_class, _name), _name)
