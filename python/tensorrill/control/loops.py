"""Running a function again and again."""

from collections.abc import Callable
from typing import Any

from tensorrill.control.contexts import LoopVariable, WhileContext
from tensorrill.control.tensor_array import TensorArray
from tensorrill.framework import nest
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import constant, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.graph import get_default_graph
from tensorrill.framework.indexed_slices import IndexedSlices
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.sparse_tensor import SparseTensor
from tensorrill.framework.tensor import Tensor
from tensorrill.framework.tensor_shape import TensorShape, as_shape
from tensorrill.ops.control_ops import identity


def _leaves(structure: Any) -> list[Any]:
    return nest.flatten(structure, expand_composites=True)


def _as_tensor(leaf: Any, dtype: Any = None) -> Tensor:
    return leaf.flow if isinstance(leaf, TensorArray) else convert_to_tensor(leaf, preferred_dtype=dtype)


def _pack(structure: Any, tensors: list[Tensor]) -> Any:
    """Undoes `_leaves` and `_as_tensor`."""
    leaves = [
        leaf._with_flow(tensor) if isinstance(leaf, TensorArray) else tensor
        for leaf, tensor in zip(_leaves(structure), tensors, strict=True)
    ]
    return nest.pack_sequence_as(structure, leaves, expand_composites=True)


def _is_within(shape: TensorShape, invariant: TensorShape) -> bool:
    return shape.is_compatible_with(invariant) and shape.merge_with(invariant)._sizes == shape._sizes


def _invariants_of(value: Any, given: Any) -> list[TensorShape | None]:
    """One for each tensor of a loop variable. None asks for the initial shape."""
    if isinstance(value, TensorArray):
        return [None]
    if isinstance(value, SparseTensor):
        rank = value.dense_shape.shape if given is None else as_shape(given)
        return [TensorShape([None]).concatenate(rank), TensorShape([None]), rank]
    shape = None if given is None else as_shape(given)
    if not isinstance(value, IndexedSlices):
        return [shape]
    return [shape, None if shape is None else shape[:1], None][: len(value._components())]


def _add_variables(loop: WhileContext, initial: list[Tensor], invariants: list[Any]) -> list[LoopVariable]:
    variables = []
    for tensor, shape in zip(initial, invariants, strict=True):
        if shape is not None and not _is_within(tensor.shape, shape):
            raise ValueError(
                f"The shape invariant specified for {tensor.name} is not compatible with the initial shape "
                f"of the loop variable: it has shape {tensor.shape}, and the invariant is {shape}."
            )
        variables.append(loop.add_variable(tensor, tensor.shape if shape is None else shape))
    return variables


def _checked_next(variable: LoopVariable, leaf: Any) -> Tensor:
    before, name = variable.tested, variable.initial.name
    after = _as_tensor(leaf, before.dtype)
    if after.dtype.base_dtype != before.dtype:
        raise ValueError(
            f"Input tensor '{name}' enters the loop as {before.dtype.name}, but is {after.dtype.name} "
            f"after one iteration{after.op._defined_at()}."
        )
    if not _is_within(after.shape, before.shape):
        raise ValueError(
            f"Input tensor '{name}' enters the loop with shape {before.shape}, but has shape {after.shape} "
            f"after one iteration{after.op._defined_at()}. To let it vary, pass a less exact shape in "
            "`shape_invariants`."
        )
    return after


@export("while_loop")
def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """Replaces `loop_vars` with `body(*loop_vars)` while `cond(*loop_vars)` is true. Returns the last ones.

    Each function is called once, now. Iterations run one after another and their history stays on the host,
    so `parallel_iterations` is only written into the graph, and `swap_memory` has no effect.
    """
    if not callable(cond):
        raise TypeError("cond must be callable.")
    if not callable(body):
        raise TypeError("body must be callable.")
    if parallel_iterations < 1:
        raise TypeError("parallel_iterations must be a positive integer.")
    if not nest.is_nested(loop_vars):
        raise TypeError(f"loop_vars must be a list or a tuple, but is {loop_vars!r}")
    if not _leaves(loop_vars):
        raise ValueError("No loop variables provided")
    values = nest.flatten(loop_vars)
    given = (
        [None] * len(values) if shape_invariants is None else nest.flatten_up_to(loop_vars, shape_invariants)
    )
    invariants = [shape for pair in zip(values, given, strict=True) for shape in _invariants_of(*pair)]

    with name_scope(name, "while", [getattr(leaf, "flow", leaf) for leaf in _leaves(loop_vars)]):
        graph = get_default_graph()
        counters = []
        if maximum_iterations is not None:
            maximum_iterations = convert_to_tensor(maximum_iterations, name="maximum_iterations")
            if maximum_iterations.shape.rank:
                raise ValueError(
                    f"maximum_iterations must be a scalar, saw shape: {maximum_iterations.shape}"
                )
            counters = [constant(0, maximum_iterations.dtype.base_dtype, name="iteration_counter")]
        initial = counters + [_as_tensor(leaf) for leaf in _leaves(loop_vars)]
        own = slice(len(counters), None)
        frame_name = graph.unique_name("while_context")
        loop = WhileContext(graph, graph._scopes.context, frame_name, parallel_iterations, back_prop)
        variables = _add_variables(loop, initial, [None] * len(counters) + invariants)

        with loop.inside():
            loop.pivot = variables[0].merge
            tested = [variable.tested for variable in variables]
            has_turns_left = tested[0] < maximum_iterations if counters else None
            goes_on = convert_to_tensor(cond(*_pack(loop_vars, tested[own])))
            if has_turns_left is not None:
                goes_on = apply_op("LogicalAnd", has_turns_left, goes_on)
            loop.predicate = apply_op("LoopCond", goes_on)
            for variable in variables:
                loop.add_switch(variable)
            current = [identity(variable.current) for variable in variables]
            loop.pivot = current[0].op
            counted = [current[0] + 1] if counters else []
            result = body(*_pack(loop_vars, current[own]))
            is_bare = not isinstance(result, list | tuple)
            result = [result] if is_bare else result
            nest.assert_same_structure(list(loop_vars), list(result), expand_composites=True)
            following = [
                _checked_next(*pair) for pair in zip(variables, counted + _leaves(result), strict=True)
            ]
        final = [loop.close(*pair) for pair in zip(variables, following, strict=True)]
        packed = _pack(result, final[own])
        if counters:
            return packed[0] if is_bare else packed
        return packed[0] if len(final) == 1 and not return_same_structure else packed
