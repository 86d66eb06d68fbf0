"""Finds the loops among imported nodes, so that they can be differentiated and built upon."""

from tensorrill.control.contexts import Context, LoopVariable, WhileContext
from tensorrill.framework.scope_state import loop_of
from tensorrill.framework.tensor import Operation


def recover_loops(ops: list[Operation], around: Context | None) -> set[Operation]:
    """Gives the ops in loops their contexts, and returns those whose inputs are in one.

    A frame that is malformed is left as it is, for a run to report.
    """
    if not any(op.type in ("Enter", "RefEnter") for op in ops):
        return set()
    loops: dict[tuple[WhileContext | None, str], WhileContext] = {}
    frames: dict[Operation, WhileContext | None] = {}  # Of each op's outputs.
    inner = set()
    for op in ops:
        sources = [tensor.op for tensor in op.inputs] + op.control_inputs
        frame = next(filter(None, map(frames.get, sources)), None)
        if frame is not None:
            inner.add(op)
        kind = op.type.removeprefix("Ref")
        if kind == "Enter":
            key = frame, op.get_attr("frame_name").decode(errors="replace")
            if key not in loops:
                loops[key] = WhileContext(
                    op.graph, frame or around, key[1], op.get_attr("parallel_iterations")
                )
            frame = loops[key]
        elif frame is None:
            continue
        elif kind == "Exit":
            op._context = frame.outer
            frames[op] = frame.outer_loop if frame.outer is not around else None
            continue
        op._context = frames[op] = frame
        frame.note(op)
    for op in ops:
        loop = frames.get(op)
        if loop is not None and op.type == "LoopCond":
            loop.predicate = op._outputs[0]
        elif loop is not None and op.type in ("Merge", "RefMerge"):
            _recover_variable(loop, op)
    return inner


def _recover_variable(loop: WhileContext, merge: Operation) -> None:
    by_kind = {tensor.op.type.removeprefix("Ref"): tensor.op for tensor in merge.inputs}
    if by_kind.keys() != {"Enter", "NextIteration"} or loop_of(by_kind["Enter"]) is not loop:
        return
    variable = LoopVariable(by_kind["Enter"], merge)
    for op in variable.tested.consumers():
        if op.type in ("Switch", "RefSwitch") and op.inputs[1].op.type == "LoopCond":
            variable.switch = op
            variable.exit = next(
                (each for each in op._outputs[0].consumers() if each.type.endswith("Exit")), None
            )
    loop.variables.append(variable)
