"""The nodes by which a graph saves and restores its own variables."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import constant
from tensorrill.framework.device_spec import DeviceSpec
from tensorrill.framework.messages import message_class
from tensorrill.framework.scopes import control_dependencies, device, name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import shape
from tensorrill.ops.control_ops import group, identity, placeholder_with_default, with_dependencies
from tensorrill.train.saveables import SaveableObject, SaveSpec, op_list_to_dict, saveables_in

V1, V2 = 1, 2

Saveables = Sequence[SaveableObject]


def _on_host_of(device_name: str) -> Any:
    spec = DeviceSpec.from_string(device_name)
    return device(DeviceSpec(spec.job, spec.replica, spec.task, "CPU", 0))


def _by_device(saveables: Saveables) -> list[Saveables]:
    ordered = sorted(saveables, key=lambda each: each.device)
    return [list(shard) for _, shard in itertools.groupby(ordered, lambda each: each.device)]


def _names_and_slices(saveables: Saveables) -> tuple[list[SaveSpec], list[str], list[str]]:
    specs = [spec for saveable in saveables for spec in saveable.specs]
    return specs, [spec.name for spec in specs], [spec.slice_spec for spec in specs]


class BaseSaverBuilder:
    """Makes a Saver's nodes. Programs reach the two classes for saveable state through this one."""

    SaveSpec = SaveSpec
    SaveableObject = SaveableObject
    OpListToDict = staticmethod(op_list_to_dict)

    def __init__(self, write_version: int = V2) -> None:
        if write_version not in (V1, V2):
            raise RuntimeError(f"Unexpected write_version: {write_version}")
        self._write_version = write_version

    def build(
        self,
        names_to_saveables: Any,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: str | None = None,
        restore_sequentially: bool = False,
        filename: str | None = "model",
    ) -> Any:
        """Returns a SaverDef. Restoring takes little memory, so `restore_sequentially` is not needed."""
        saveables = saveables_in(names_to_saveables)
        with name_scope(name, "save", [each.op for each in saveables]):
            # Old loaders look for the name "Const".
            path = placeholder_with_default(filename or "model", (), "filename")
            path = placeholder_with_default(path, (), "Const")
            if sharded and saveables:
                shards = _by_device(saveables)
                saved = self._save_shards(path, shards)
                restored = group(
                    [_restore(path, shard, reshape, "restore_shard") for shard in shards], name="restore_all"
                )
            else:
                saved, restored = (
                    self._save(path, saveables),
                    _restore(path, saveables, reshape, "restore_all"),
                )
        return message_class("SaverDef")(
            filename_tensor_name=path.name,
            save_tensor_name=saved.name,
            restore_op_name=restored.name,
            max_to_keep=max_to_keep or 0,
            sharded=sharded,
            keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours,
            version=self._write_version,
        )

    def _save(self, path: Tensor, saveables: Saveables) -> Tensor:
        specs, names, slices = _names_and_slices(saveables)
        op_type, name = ("SaveV2", None) if self._write_version == V2 else ("SaveSlices", "save")
        written = apply_op(op_type, path, names, slices, [spec.tensor for spec in specs], name=name)
        return with_dependencies([written], path)

    def _save_shards(self, path: Tensor, shards: list[Saveables]) -> Tensor:
        """V2 shards are written in a folder of their own, and then moved and given one index."""
        stem = path
        if self._write_version == V2:
            stem = apply_op("StringJoin", [path, f"_temp_{os.urandom(16).hex()}/part"])
        count = constant(len(shards), name="num_shards")
        parts, saves = [], []
        for number, shard in enumerate(shards):
            with _on_host_of(shard[0].device):
                parts.append(apply_op("ShardedFilename", stem, number, count))
                saves.append(self._save(parts[-1], shard))
        with control_dependencies(saves), _on_host_of(shards[-1][0].device):
            if self._write_version == V1:
                return apply_op("ShardedFilespec", path, count)
            with control_dependencies([apply_op("MergeV2Checkpoints", parts, path)]):
                return identity(path)


def _restore(path: Tensor, saveables: Saveables, reshape: bool, name: str) -> Operation:
    specs, names, slices = _names_and_slices(saveables)
    if not specs:
        return group(name=name)
    with _on_host_of(saveables[0].device):
        values = iter(apply_op("RestoreV2", path, names, slices, dtypes=[spec.dtype for spec in specs]))
    writes = []
    for saveable in saveables:
        shapes = [_shape_of(spec.tensor) for spec in saveable.specs] if reshape else None
        writes.append(saveable.restore([next(values) for _ in saveable.specs], shapes))
    return group(writes, name=name)


def _shape_of(tensor: Tensor) -> Any:
    return tensor.shape if tensor.shape.is_fully_defined() else shape(tensor)
