"""The scopes that a thread has open in a graph, and what they do to each new op."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from tensorrill.framework.device_spec import merge_device_names
from tensorrill.framework.tensor import Operation


def loop_of(op: Operation) -> Any:
    """The context of the innermost loop that holds the op's outputs, or None."""
    return op._context and op._context.loop


def refuse_loop_value(op: Operation) -> NoReturn:
    raise ValueError(
        f"Cannot use '{op.name}'{op._defined_at()} as input here because '{op.name}' is in a while loop. "
        "Return it from the loop's body, as a loop variable."
    )


class ControlScope:
    def __init__(self, control_inputs: Sequence[Operation]) -> None:
        self.control_inputs = control_inputs
        self.members: set[Operation] = set()


class ScopeState(threading.local):
    """Each tuple lists its scopes from the outermost to the innermost."""

    prefix = ""  # The name scope: empty, or ending with a slash.
    devices: tuple[str | Callable[[Operation], Any], ...] = ()
    colocated: tuple[Operation, ...] = ()
    controls: tuple[ControlScope, ...] = ()
    container = ""
    gradient_overrides: Mapping[str, str] = {}
    context: Any = None  # The branch or loop that is being built; see control/contexts.py.
    differentiation = "gradients"  # Names the call of `tf.gradients` that is under way.
    # Whether any scope other than a name scope is open.
    affects_ops = False

    def apply_to(self, op: Operation) -> None:
        if self.controls:
            self._add_control_inputs(op)
        self.place(op)
        if self.context is not None:
            self.context.adopt(op)
        elif op.graph._has_loops:
            for tensor in op.inputs:
                if loop_of(tensor.op):
                    refuse_loop_value(tensor.op)

    def place(self, op: Operation) -> None:
        """Applies the scopes that add no edge."""
        for device in reversed(self.devices):
            op._set_device(merge_device_names(device, op.device) if isinstance(device, str) else device(op))
        if self.colocated:
            self._colocate(op)
        if self.container and op.graph._attr(op._id, "container") == ("string", b""):
            op.graph._set_attr(op._id, "container", "string", self.container)
        if self.gradient_overrides and op.type in self.gradient_overrides:
            op.graph._set_attr(op._id, "_gradient_op_type", "string", self.gradient_overrides[op.type])

    def _add_control_inputs(self, op: Operation) -> None:
        producers = {tensor.op for tensor in op.inputs}
        awaited = producers.union(op.control_inputs)
        for scope in self.controls:
            # An input made inside the scope has already waited for the scope's ops.
            if scope.members.isdisjoint(producers):
                for source in scope.control_inputs:
                    if source not in awaited:
                        awaited.add(source)
                        op._add_control_input(self._awaitable(source))
            scope.members.add(op)

    def _awaitable(self, source: Operation) -> Operation:
        if self.context is not None:
            return self.context.awaitable(source)
        if loop_of(source):
            refuse_loop_value(source)
        return source

    def _colocate(self, op: Operation) -> None:
        groups = {group for other in self.colocated for group in other.colocation_groups()}
        _, imported = op.graph._attr(op._id, "_class") or ("", ())
        groups.update(imported)
        op.graph._set_attr(op._id, "_class", "list(string)", sorted(groups))
        device = next((other.device for other in self.colocated if other.device), None)
        if device:
            op._set_device(device)


class Scope:
    """Changes fields of a ScopeState for the length of a `with` block.

    `changes` is called on entry, so a scope may be made long before it is used.
    """

    def __init__(
        self,
        state: ScopeState,
        changes: Callable[[], dict[str, Any]],
        result: Any = None,
        affects_ops: bool = True,
    ) -> None:
        self._state = state
        self._changes = changes
        self._result = result
        self._affects_ops = affects_ops

    def __enter__(self) -> Any:
        changes = {"affects_ops": self._affects_ops or self._state.affects_ops, **self._changes()}
        self._saved = {field: getattr(self._state, field) for field in changes}
        vars(self._state).update(changes)
        return self._result

    def __exit__(self, *exception: object) -> None:
        vars(self._state).update(self._saved)
