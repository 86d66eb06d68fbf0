"""Finding out what a path holds."""

import contextlib
import dataclasses
import os
import re
from typing import Any

from tensorrill.framework import errors
from tensorrill.framework.messages import message_class, why_no_graph
from tensorrill.io.message_files import read_message
from tensorrill.io.records import tf_record_iterator
from tensorrill.saved_model.loading import contains_saved_model, parse_saved_model, tagged, variables_path
from tensorrill.saved_model.names import SERVING
from tensorrill.summary.events import summary_iterator
from tensorrill.train.checkpoint_state import checkpoint_exists, latest_checkpoint

_TABLE_MAGIC = (0xDB4775248B80FB57).to_bytes(8, "little")  # Ends a V1 checkpoint.
_CHECKPOINT_SUFFIX = re.compile(r"\.(index|meta|data-\d+-of-\d+)$")
_MODEL_FILE = re.compile(r"\.(index|meta|pb|pbtxt|tfrecords?)$|\.tfevents\.")


@dataclasses.dataclass
class Model:
    format: str
    path: str
    meta_graph: Any = None  # A bare GraphDef is given one too.
    checkpoint: str | None = None
    tag_sets: list[list[str]] = dataclasses.field(default_factory=list)
    compression: str = ""  # Of records.

    @property
    def graph_def(self) -> Any:
        if self.meta_graph is None:
            raise ValueError(f"{self.path} holds no graph: its format is {self.format}.")
        return self.meta_graph.graph_def


def _saved_model(folder: str, saved_model: Any, tags: str | None) -> Model:
    tag_sets = [list(each.meta_info_def.tags) for each in saved_model.meta_graphs]
    wanted = tags.split(",") if tags else [SERVING] if [SERVING] in tag_sets else tag_sets[0]
    prefix = variables_path(folder)
    return Model(
        "SavedModel",
        folder,
        tagged(saved_model, wanted),
        prefix if checkpoint_exists(prefix) else None,
        tag_sets,
    )


def _graph(path: str) -> Model:
    def has_nodes(graph_def: Any) -> bool:
        return bool(graph_def.node) and all(node.name and node.op for node in graph_def.node)

    failure = OSError(f"{path} holds no graph, checkpoint or records.")
    if not path.endswith(".meta"):
        try:
            if has_nodes(graph_def := read_message(path, "GraphDef")):
                return Model("GraphDef", path, message_class("MetaGraphDef")(graph_def=graph_def))
        except OSError as error:
            failure = error
    with contextlib.suppress(*[] if path.endswith(".meta") else [OSError]):
        if has_nodes((meta_graph := read_message(path, "MetaGraphDef")).graph_def):
            return Model("MetaGraph", path, meta_graph)
    raise failure


def _checkpoint(prefix: str) -> Model:
    # Programs often write the graph once, and then weights alone for each step.
    graphs = (f"{stem}.meta" for stem in (prefix, re.sub(r"(-\d+-of)?-\d+$", "", prefix)))
    graph = next(filter(os.path.isfile, graphs), None)
    return Model("checkpoint", prefix, graph and _graph(graph).meta_graph, prefix)


def _records(path: str) -> Model | None:
    for compression in ("", "GZIP", "ZLIB"):
        with contextlib.suppress(errors.DataLossError, StopIteration):
            first = next(tf_record_iterator(path, compression))
            return (
                _events(path)
                if b"brain.Event:" in first[:32]
                else Model("TFRecord", path, compression=compression)
            )
    return None


def _events(path: str) -> Model:
    model = Model("events", path)
    with contextlib.suppress(errors.DataLossError):  # Its writer may still be running.
        for event in summary_iterator(path):
            if event.graph_def or event.meta_graph_def:
                model.meta_graph = message_class("MetaGraphDef").FromString(event.meta_graph_def)
                model.graph_def.MergeFromString(event.graph_def)
    return model


def _only_model_in(folder: str) -> str:
    if latest := latest_checkpoint(folder):
        return latest
    names = sorted(
        {_CHECKPOINT_SUFFIX.sub("", name) for name in os.listdir(folder) if _MODEL_FILE.search(name)}
    )
    if len(names) != 1:
        found = f"several models. Name one of: {', '.join(names[:10])}" if names else "no model"
        raise ValueError(f"The folder {folder} holds {found}.")
    return os.path.join(folder, names[0])


def _find(path: str, tags: str | None) -> Model:
    if os.path.basename(path) == "checkpoint" and os.path.isfile(path):
        path = os.path.dirname(path) or "."
    if os.path.isdir(path):
        if contains_saved_model(path):
            return _saved_model(path, parse_saved_model(path), tags)
        path = _only_model_in(path)
    for prefix in (path, _CHECKPOINT_SUFFIX.sub("", path)):
        if os.path.isfile(f"{prefix}.index") or (
            os.path.isfile(f"{prefix}.meta") and checkpoint_exists(prefix)
        ):
            return _checkpoint(prefix)
    if not os.path.exists(path) and os.path.isfile(f"{path}.meta"):
        return _graph(f"{path}.meta")
    with open(path, "rb") as file:
        start = file.read(64)
        file.seek(max(os.path.getsize(path) - len(_TABLE_MAGIC), 0))
        if file.read(len(_TABLE_MAGIC)) == _TABLE_MAGIC:
            return _checkpoint(path)
    if "SavedModel" in (why_no_graph(start) or ""):
        return _saved_model(os.path.dirname(path) or ".", read_message(path, "SavedModel"), tags)
    return _records(path) or _graph(path)


def open_model(options: Any) -> Model:
    model = _find(options.model, options.tags)
    if options.tags and not model.tag_sets:
        raise ValueError(f"--tags is for a SavedModel, but the format of {model.path} is {model.format}.")
    if options.checkpoint is not None:
        model.checkpoint = _find(options.checkpoint, None).checkpoint
        if model.checkpoint is None:
            raise ValueError(f"{options.checkpoint} is not a checkpoint.")
    return model
