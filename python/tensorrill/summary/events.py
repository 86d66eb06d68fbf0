"""Event files: records that TensorBoard reads."""

import os
import threading
import time
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

from tensorrill.framework.exports import export
from tensorrill.framework.graph import Graph, get_default_graph
from tensorrill.framework.messages import message_class
from tensorrill.io.files import GFile, local_path, make_directories
from tensorrill.io.records import framed, tf_record_iterator


def _serialized(message: Any) -> bytes:
    """By way of bytes, so that a message of TensorBoard's own classes serves too."""
    return message if isinstance(message, bytes) else message.SerializeToString()


@export("summary.FileWriter")
class FileWriter:
    """Writes a new event file in `logdir`.

    Each event is in the file when its method returns, so `max_queue` and `flush_secs` are not needed.
    """

    def __init__(
        self,
        logdir: Any,
        graph: Any = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        graph_def: Any = None,
        filename_suffix: str | None = None,
        session: Any = None,
    ) -> None:
        if session is not None:
            raise NotImplementedError("tensorrill does not support the `session` of a FileWriter.")
        self._logdir, self._suffix = local_path(logdir), filename_suffix or ""
        self._lock = threading.Lock()
        self._file: GFile | None = None
        self._described_tags: set[str] = set()
        self._run_tags: set[str] = set()
        self.reopen()
        if graph is not None or graph_def is not None:
            self.add_graph(graph, graph_def=graph_def)

    def get_logdir(self) -> str:
        return self._logdir

    def reopen(self) -> None:
        """After `close`, goes on in a new file."""
        if self._file is not None:
            return
        make_directories(self._logdir)
        name = f"events.out.tfevents.{int(time.time())}.{os.uname().nodename}{self._suffix}"
        # Another writer may have taken this name in the same second. Their records then take turns.
        self._file = GFile(os.path.join(self._logdir, name), "ab")
        self._add(None, file_version="brain.Event:2")

    def add_event(self, event: Any) -> None:
        record = framed(_serialized(event))
        with self._lock:
            if self._file is None:
                warnings.warn(
                    "Attempting to use a closed FileWriter. Nothing is written until `reopen`.", stacklevel=2
                )
                return
            self._file.write(record)
            self._file.flush()

    def _add(self, step: Any, **contents: Any) -> None:
        self.add_event(
            message_class("Event")(
                wall_time=time.time(), step=None if step is None else int(step), **contents
            )
        )

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """Takes a Summary or its bytes. A tag's metadata is written only the first time."""
        summary = message_class("Summary").FromString(_serialized(summary))
        for value in summary.value:
            if value.tag in self._described_tags:
                value.ClearField("metadata")
            elif value.HasField("metadata"):
                self._described_tags.add(value.tag)
        self._add(global_step, summary=summary)

    def add_graph(self, graph: Any, global_step: Any = None, graph_def: Any = None) -> None:
        """Takes a Graph or a GraphDef."""
        if graph is not None and graph_def is not None:
            raise ValueError("Please pass only graph, or graph_def (deprecated), but not both.")
        given = graph_def if graph is None else graph
        if not (isinstance(given, Graph) or hasattr(given, "node")):
            raise TypeError("The passed graph must be an instance of `Graph` or the deprecated `GraphDef`")
        self._add(
            global_step, graph_def=given._export(True) if isinstance(given, Graph) else _serialized(given)
        )

    def add_meta_graph(self, meta_graph_def: Any, global_step: Any = None) -> None:
        self._add(global_step, meta_graph_def=_serialized(meta_graph_def))

    def add_run_metadata(self, run_metadata: Any, tag: str, global_step: Any = None) -> None:
        """The times of one traced run, for TensorBoard to show on the graph. Each tag may be used once."""
        if tag in self._run_tags:
            raise ValueError("The provided tag was already used for this event type")
        self._run_tags.add(tag)
        self._add(global_step, tagged_run_metadata={"tag": tag, "run_metadata": _serialized(run_metadata)})

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        self._add(global_step, session_log=message_class("SessionLog").FromString(_serialized(session_log)))

    def flush(self) -> None:
        """Nothing is ever waiting to be written."""

    def close(self) -> None:
        with self._lock:
            file, self._file = self._file, None
        if file is not None:
            file.close()

    def __enter__(self) -> "FileWriter":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@export("summary.FileWriterCache")
class FileWriterCache:
    """One writer for each folder."""

    _writers: ClassVar[dict[Any, FileWriter]] = {}
    _lock = threading.Lock()

    @classmethod
    def get(cls, logdir: Any) -> FileWriter:
        with cls._lock:
            if logdir not in cls._writers:
                cls._writers[logdir] = FileWriter(logdir, get_default_graph())
            return cls._writers[logdir]

    @classmethod
    def clear(cls) -> None:
        with cls._lock:
            while cls._writers:
                cls._writers.popitem()[1].close()


@export("train.summary_iterator")
def summary_iterator(path: Any) -> Iterator[Any]:
    """Yields each Event of a file."""
    return map(message_class("Event").FromString, tf_record_iterator(path))
