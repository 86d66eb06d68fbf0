"""Full or partial device names, such as "/job:worker/device:CPU:1"."""

from __future__ import annotations

import functools
from typing import Any

from tensorrill.framework.exports import export


def _parse(name: str) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for part in filter(None, name.split("/")):
        key, *values = part.split(":")
        if key in ("job", "replica", "task") and len(values) == 1:
            fields[key] = values[0]
            continue
        if key == "device" and len(values) == 2:
            key = values.pop(0)
        elif key.upper() not in ("CPU", "GPU") or len(values) > 1:
            raise ValueError(f"Unknown attribute: '{key}' in '{name}'")
        if "device_type" in fields:
            raise ValueError(f"Cannot specify multiple device types: {name}")
        fields.update(device_type=key, device_index=values[0] if values and values[0] != "*" else None)
    return fields


@export("DeviceSpec")
class DeviceSpec:
    """The parts of a device name. A part that is None is left open."""

    def __init__(
        self,
        job: str | None = None,
        replica: int | None = None,
        task: int | None = None,
        device_type: str | None = None,
        device_index: int | None = None,
    ) -> None:
        self.job = None if job is None else str(job)
        self.replica = None if replica is None else int(replica)
        self.task = None if task is None else int(task)
        is_builtin = device_type is not None and device_type.upper() in ("CPU", "GPU")
        self.device_type = str(device_type).upper() if is_builtin else device_type
        self.device_index = None if device_index is None else int(device_index)

    @classmethod
    def from_string(cls, spec: str) -> DeviceSpec:
        return cls(**_parse(spec))

    def parse_from_string(self, spec: str) -> DeviceSpec:
        vars(self).update(vars(self.from_string(spec)))
        return self

    def to_string(self) -> str:
        parts = {"job": self.job, "replica": self.replica, "task": self.task}
        if self.device_type is not None:
            parts["device"] = f"{self.device_type}:{'*' if self.device_index is None else self.device_index}"
        return "".join(f"/{key}:{value}" for key, value in parts.items() if value is not None)

    def replace(self, **kwargs: Any) -> DeviceSpec:
        return type(self)(**{**vars(self), **kwargs})

    def merge_from(self, dev: DeviceSpec) -> None:
        vars(self).update(vars(self.make_merged_spec(dev)))

    def make_merged_spec(self, dev: DeviceSpec) -> DeviceSpec:
        """A copy in which the parts that `dev` sets win."""
        return self.replace(**{key: value for key, value in vars(dev).items() if value is not None})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DeviceSpec) and self.to_string() == other.to_string()

    def __hash__(self) -> int:
        return hash(self.to_string())


def device_name(device: DeviceSpec | str | None) -> str:
    return device.to_string() if isinstance(device, DeviceSpec) else device or ""


@functools.lru_cache(maxsize=1024)
def merge_device_names(outer: str, inner: str) -> str:
    return DeviceSpec.from_string(outer).make_merged_spec(DeviceSpec.from_string(inner)).to_string()
