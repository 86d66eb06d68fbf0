"""Branches and loops as a MetaGraph describes them.

We find both from their nodes. But TensorFlow differentiates an imported one only with its description.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from tensorrill.control.contexts import CondContext, Context, WhileContext
from tensorrill.framework.graph import Graph
from tensorrill.framework.graph_keys import GraphKeys
from tensorrill.framework.messages import message_class
from tensorrill.framework.scopes import add_scope, strip_scope
from tensorrill.framework.tensor import Operation


def _rename(message: Any, rename: Callable[[str], str]) -> None:
    """Every string in these messages is a name."""
    for field, value in message.ListFields():
        if isinstance(value, str):
            setattr(message, field.name, rename(value))
        elif field.name == "external_values":
            renamed = {rename(outer): rename(inner) for outer, inner in value.items()}
            value.clear()
            value.update(renamed)
        elif field.name == "nested_contexts":
            for nested in value:
                _rename(nested, rename)
        elif field.message_type is not None:
            _rename(value, rename)
        elif field.type == field.TYPE_STRING:
            value[:] = map(rename, value)


class ImportedContext:
    """Keeps a description for the next export."""

    def __init__(self, proto: Any, import_scope: str | None = None) -> None:
        self._proto = proto
        if import_scope:
            _rename(proto, lambda name: add_scope(name, import_scope))
        self.name = proto.context_name

    def to_proto(self, export_scope: str | None = None) -> Any:
        if not export_scope:
            return self._proto
        proto = type(self._proto).FromString(self._proto.SerializeToString())
        _rename(proto, lambda name: strip_scope(name, export_scope))
        return proto if self.name.startswith(export_scope) else None


def _describe_branch(branch: CondContext, proto: Any) -> None:
    assert branch.pivot is not None
    predicate = proto.pred_name = branch._predicate.name
    proto.context_name = f"{branch.pivot.name}/cond_text"
    proto.pivot_name, proto.branch = branch.pivot._outputs[0].name, branch._side
    proto.values_def.values.append(predicate)
    proto.values_def.external_values[predicate] = predicate


def _describe_loop(loop: WhileContext, proto: Any) -> None:
    assert loop.pivot is not None and loop.predicate is not None
    proto.context_name, proto.parallel_iterations, proto.back_prop = (
        loop.name,
        loop.parallel_iterations,
        loop.back_prop,
    )
    proto.pivot_name = loop.predicate.name
    proto.pivot_for_pred_name = loop.variables[0].tested.name
    proto.pivot_for_body_name = loop.pivot._outputs[0].name
    proto.loop_enter_names.extend(variable.enter._outputs[0].name for variable in loop.variables)
    proto.loop_exit_names.extend(variable.final.name for variable in loop.variables if variable.exit)
    proto.values_def.values.extend(proto.loop_exit_names)


class _Describer:
    def __init__(self, graph: Graph) -> None:
        self.members: dict[Context, list[Operation]] = defaultdict(list)
        for op in graph._operations:
            if op._context is not None and op.type != "Exit":
                self.members[op._context].append(op)
        self.nested: dict[Context | None, list[Context]] = defaultdict(list)
        for context in self.members:
            if context.pivot is not None:  # An imported loop has none.
                self.nested[context.outer].append(context)

    def describe(self, context: Any) -> Any:
        is_loop = isinstance(context, WhileContext)
        wrapper = message_class("ControlFlowContextDef")()
        proto = wrapper.while_ctxt if is_loop else wrapper.cond_ctxt
        (_describe_loop if is_loop else _describe_branch)(context, proto)
        proto.values_def.values.extend(tensor.name for op in self.members[context] for tensor in op._outputs)
        for inner in context._captured.values():
            if inner.op._context is context and inner.op.type.endswith(("Enter", "Switch")):
                proto.values_def.external_values[inner.op.inputs[0].name] = inner.name
                proto.values_def.values.append(inner.op.inputs[0].name)
        proto.nested_contexts.extend(map(self.describe, self.nested[context]))
        return wrapper


def context_defs(graph: Graph) -> dict[str, list[Any]]:
    """The descriptions of the outermost branches and loops that were built in this graph, by collection."""
    describer = _Describer(graph)
    described = list(map(describer.describe, describer.nested[None]))
    return {
        key: [getattr(each, field) for each in described if each.HasField(field)]
        for key, field in ((GraphKeys.COND_CONTEXT, "cond_ctxt"), (GraphKeys.WHILE_CONTEXT, "while_ctxt"))
    }
