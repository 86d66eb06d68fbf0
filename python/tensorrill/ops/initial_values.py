"""Lets one variable's initial value depend on others, whatever the order in which they are initialized."""

from typing import Any

from tensorrill.framework.apply import apply_op, group_by_argument
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.control_ops import identity
from tensorrill.ops.scope_store import ScopeStore

# The nodes of these types in a guard already cope with an uninitialized variable.
_GUARDS = ("IsVariableInitialized", "VarIsInitializedOp", "Switch", "RefSwitch")


def initialized_value(variable: Any) -> Tensor:
    """A conditional that reads the variable if it has a value, and else gives its initial value."""
    graph = variable.graph
    with graph.as_default(), graph.control_dependencies(None):
        is_initialized = variable._is_initialized()
        with name_scope("cond"):
            source = variable._variable
            switch = "RefSwitch" if source.dtype._is_ref_dtype else "Switch"
            taken = apply_op(switch, source, is_initialized, name="read/Switch")[1]
            if source.dtype._is_ref_dtype:
                current = identity(taken, name="read")
            else:
                current = apply_op("ReadVariableOp", taken, name="read", dtype=variable.dtype)
            initial = apply_op("Switch", variable.initializer.inputs[1], is_initialized)[0]
            return apply_op("Merge", [initial, current])[0]


def with_initialized_inputs(value: Tensor, suffix: str) -> Tensor:
    """`value`, computed from the `initialized_value()` of each variable that it reads.

    The ops between those variables and `value` are copied, with `suffix` added to their names.
    """
    owners = ScopeStore.of(value.graph).owners
    replacements: dict[Operation, tuple[Tensor, ...]] = {}
    entered: set[Operation] = set()
    pending = [value.op]
    while pending:
        op = pending[-1]
        inputs = op.inputs
        source = inputs[0].op if op.type == "ReadVariableOp" else op
        if op in replacements:
            pending.pop()
        elif source in owners and op._outputs[0].dtype.name != "resource":
            replacements[op] = (initialized_value(owners[source]),)
        elif _must_stay(op, inputs):
            replacements[op] = op._outputs
        elif op not in entered:
            entered.add(op)
            pending.extend(tensor.op for tensor in inputs if tensor.op not in entered)
        elif any(tensor.op not in replacements for tensor in inputs):
            return value  # A cycle, whose loop cannot be copied piece by piece.
        else:
            new_inputs = [replacements[tensor.op][tensor.value_index] for tensor in inputs]
            replacements[op] = op._outputs if new_inputs == inputs else _copy(op, new_inputs, suffix)._outputs
    return replacements[value.op][value.value_index]


def _must_stay(op: Operation, inputs: list[Tensor]) -> bool:
    """Whether `op` needs the variable itself rather than its value."""
    return op.type in _GUARDS or any(tensor.dtype._is_ref_dtype for tensor in op._outputs if inputs)


def _copy(op: Operation, inputs: list[Tensor], suffix: str) -> Operation:
    graph = op.graph
    attrs = {name: graph._attr(op._id, name)[1] for name in op.node_def.attr if not name.startswith("_")}
    arguments = group_by_argument(op.type, inputs)
    return graph._add(op.type, graph._claim_name(f"{op.name}_{suffix}"), arguments, attrs)
