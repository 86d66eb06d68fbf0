"""The part of a graph through which gradients flow, loop by loop."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TypeAlias

from tensorrill.control.contexts import Context, WhileContext, is_invariant
from tensorrill.framework import dtypes
from tensorrill.framework.scope_state import loop_of
from tensorrill.framework.tensor import Operation, Tensor

Node: TypeAlias = Operation | WhileContext


def carries_gradient(tensor: Tensor) -> bool:
    dtype = tensor.dtype
    return dtype.is_floating or dtype.is_complex or dtype in (dtypes.resource, dtypes.variant)


def _turns_loop(op: Operation) -> bool:
    """Whether it is a loop variable's Merge, Switch or NextIteration."""
    kind = op.type.removeprefix("Ref")
    if kind == "Switch":
        return op.inputs[1].op.type == "LoopCond"
    if kind == "Merge":
        return any(each.op.type.endswith("Enter") and not is_invariant(each) for each in op.inputs)
    return kind == "NextIteration"


class Paths:
    """The ops on differentiable paths from `sources` to `targets`.

    Each loop is a *level* of its own, and counts as one node in the level around it. The loops that are still
    being built around `context` belong to the top level, None: in them, a gradient is that of one iteration.
    """

    def __init__(self, sources: Sequence[Tensor], targets: Sequence[Tensor], context: Context | None) -> None:
        self._open: set[WhileContext | None] = {None}
        loop = context.loop if context else None
        while loop is not None:
            self._open.add(loop)
            loop = loop.outer_loop
        for tensor in (*sources, *targets):
            if self.level_of(tensor.op) is not None:
                raise ValueError(
                    f"Cannot compute a gradient of or for '{tensor.op.name}'{tensor.op._defined_at()} "
                    "outside of the while loop that it is in."
                )
        self.inputs = self._find(sources, targets)
        self.members: dict[WhileContext | None, dict[Node, list[Tensor]]] = defaultdict(dict)
        self._invariants: dict[WhileContext, list[Tensor]] = defaultdict(list)
        self._loops_by_exit: dict[Operation, WhileContext] = {}
        for op, inputs in self.inputs.items():
            self._place(op, inputs)

    def level_of(self, node: Node) -> WhileContext | None:
        loop = node.outer_loop if isinstance(node, WhileContext) else loop_of(node)
        return None if loop in self._open else loop

    def producer(self, tensor: Tensor) -> Node:
        return self._loops_by_exit.get(tensor.op, tensor.op)

    def invariants_of(self, loop: WhileContext) -> list[Tensor]:
        return self._invariants[loop]

    def _find(self, sources: Sequence[Tensor], targets: Sequence[Tensor]) -> dict[Operation, list[Tensor]]:
        inputs_of: dict[Operation, list[Tensor]] = {}
        consumers = defaultdict(list)
        stack = [target.op for target in targets]
        while stack:
            op = stack.pop()
            if op in inputs_of:
                continue
            starts_iteration = loop_of(op) is not None and self.level_of(op) is None and _turns_loop(op)
            inputs_of[op] = [] if starts_iteration else op.inputs
            for tensor in filter(carries_gradient, inputs_of[op]):
                consumers[tensor.op].append(op)
                stack.append(tensor.op)
        between = {}
        stack = [source.op for source in sources if source.op in inputs_of]
        while stack:
            op = stack.pop()
            if op not in between:
                between[op] = inputs_of[op]
                stack += consumers[op]
        return between

    def _place(self, op: Operation, inputs: list[Tensor]) -> None:
        level, kind = self.level_of(op), op.type.removeprefix("Ref")
        left = self.level_of(inputs[0].op) if kind == "Exit" else None
        if left is not None:
            if left.predicate is None:
                raise ValueError(f"Cannot differentiate the loop frame '{left.name}', which has no LoopCond.")
            self._loops_by_exit[op] = left
            self.members[level].setdefault(left, [])
        elif level is not None and kind == "Enter":
            self.members[self.level_of(level)].setdefault(level, []).extend(inputs)
            if is_invariant(op._outputs[0]):
                self._invariants[level].append(op._outputs[0])
        elif level is None or not _turns_loop(op):
            self.members[level][op] = inputs
