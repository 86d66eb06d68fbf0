"""Which branches must be taken for a tensor in a loop to have a value. The edges alone tell."""

from typing import TypeAlias

from tensorrill.control.contexts import WhileContext
from tensorrill.framework.scope_state import loop_of
from tensorrill.framework.tensor import Operation, Tensor

# Predicates, each with the side that must be taken. Each has a value if all before it hold.
Guard: TypeAlias = tuple[tuple[Tensor, int], ...]


def is_branch_switch(op: Operation) -> bool:
    return op.type in ("Switch", "RefSwitch") and op.inputs[1].op.type != "LoopCond"


class Guards:
    def __init__(self, loop: WhileContext) -> None:
        self._loop = loop
        self._of_op: dict[Operation, Guard] = {}

    def of(self, tensor: Tensor) -> Guard:
        pending = [tensor.op]
        while pending:
            op = pending.pop()
            if op in self._of_op:
                continue
            inputs, controls = self._sources(op)
            unknown = [each for each in [t.op for t in inputs] + controls if each not in self._of_op]
            if unknown:
                pending += [op, *unknown]
                continue
            guards = [self._of_output(each) for each in inputs]
            if op.type in ("Merge", "RefMerge") and guards:
                self._of_op[op] = tuple(c for c in guards[0] if all(c in guard for guard in guards))
            else:
                guards += [self._of_op[each] for each in controls]
                self._of_op[op] = tuple(dict.fromkeys(condition for guard in guards for condition in guard))
        return self._of_output(tensor)

    def _sources(self, op: Operation) -> tuple[list[Tensor], list[Operation]]:
        if op.type == "ControlTrigger" or (op.type in ("Enter", "RefEnter") and loop_of(op) is self._loop):
            return [], []
        return [each for each in op.inputs if not each.op.type.endswith("NextIteration")], op.control_inputs

    def _of_output(self, tensor: Tensor) -> Guard:
        guard = self._of_op[tensor.op]
        if not is_branch_switch(tensor.op):
            return guard
        predicate = tensor.op.inputs[1]
        while predicate.op.type == "Identity" and not predicate.op.inputs[0].dtype._is_ref_dtype:
            predicate = predicate.op.inputs[0]
        return tuple(dict.fromkeys((*guard, (predicate, tensor.value_index))))
