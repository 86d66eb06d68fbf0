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
    from google.protobuf import any_pb2, descriptor_pb2, descriptor_pool, wrappers_pb2

    with open(os.path.join(PACKAGE_FOLDER, "descriptors.binpb"), "rb") as file:
        described = descriptor_pb2.FileDescriptorSet.FromString(file.read())
    result = descriptor_pool.Default() if _use_default_pool else descriptor_pool.DescriptorPool()
    for standard in (any_pb2, wrappers_pb2):
        result.AddSerializedFile(standard.DESCRIPTOR.serialized_pb)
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
    if name in ("GraphDef", "MetaGraphDef"):
        _name_wrong_files(result)
    return result


def why_no_graph(contents: bytes) -> str | None:
    """What a file is, if it is one of those that people take for a GraphDef or a MetaGraphDef."""
    if contents.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer. Run `git lfs pull` to get the file itself"
    if contents.startswith((b"\x08\x01\x12", b"saved_model_schema_version")):
        return "is a SavedModel. Give its folder to tf.saved_model.loader.load"
    return None


def _name_wrong_files(kind: Any) -> None:
    """Protobuf says only that it cannot parse them, or even gives an empty graph."""
    parse = kind.ParseFromString

    def parse_from_string(self: Any, serialized: Any) -> int:
        from google.protobuf.message import DecodeError

        if isinstance(serialized, bytes) and (why := why_no_graph(serialized)):
            raise DecodeError(f"Error parsing message as a {kind.DESCRIPTOR.name}: this {why}.")
        return parse(self, serialized)

    def from_string(serialized: Any) -> Any:
        message = kind()
        parse_from_string(message, serialized)
        return message

    kind.ParseFromString, kind.FromString = parse_from_string, staticmethod(from_string)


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


_PUBLIC = {
    "": "AttrValue ConfigProto Event GPUOptions GraphDef GraphOptions HistogramProto LogMessage MetaGraphDef "
    "NameAttrList NodeDef OptimizerOptions RunMetadata RunOptions SessionLog Summary SummaryMetadata "
    "TensorInfo",
    "summary.": "Event SessionLog Summary SummaryDescription TaggedRunMetadata",
    "train.": "BytesList Example Feature FeatureList FeatureLists Features FloatList Int64List "
    "SaverDef SequenceExample",
}
for _prefix, _names in _PUBLIC.items():
    for _name in _names.split():
        export_lazily(functools.partial(message_class, _name), _prefix + _name)
