"""Running a cell in a loop that decides each next input itself, as decoders do."""

from collections.abc import Callable
from typing import Any

from tensorrill.control.loops import while_loop
from tensorrill.control.tensor_array import TensorArray
from tensorrill.framework import nest
from tensorrill.framework.convert import constant, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import shape
from tensorrill.ops.reduction_ops import reduce_all
from tensorrill.ops.variable_scope import variable_scope
from tensorrill.rnn import steps
from tensorrill.rnn.base import assert_like_rnncell, batch_of_zeros, batch_size_of


@export("nn.raw_rnn")
def raw_rnn(
    cell: Any,
    loop_fn: Callable[..., Any],
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    scope: Any = None,
) -> tuple[Any, Any, Any]:
    """TensorArrays of what was emitted, the cell's last state, and the last loop state.

    `loop_fn(time, cell_output, cell_state, loop_state)` returns which sequences have ended, the next input,
    the next cell state, what to emit and the next loop state. It is first called with zero and three Nones,
    and what it emits then, if anything, is one example's worth.
    """
    assert_like_rnncell("cell", cell)
    if not callable(loop_fn):
        raise TypeError("loop_fn must be a callable")
    with variable_scope(scope or "rnn"):
        start = constant(0)
        finished, inputs, state, example, loop_state = loop_fn(start, None, None, None)
        batch_size = batch_size_of([convert_to_tensor(each) for each in nest.flatten(inputs)], 0)
        nest.assert_same_structure(state, cell.state_size)
        state = nest.map_structure(steps.as_state, state)

        def zeros_for(one: Tensor) -> Tensor:
            return batch_of_zeros(
                batch_size, one.shape if one.shape.is_fully_defined() else shape(one), one.dtype
            )

        if example is None:
            zeros = steps.zero_outputs(cell, batch_size, nest.flatten(state)[0].dtype)
        else:
            zeros = nest.map_structure(zeros_for, example)
        emitted = nest.map_structure(lambda z: TensorArray(z.dtype, 0, True, element_shape=z.shape), zeros)

        def step(time: Tensor, finished: Tensor, inputs: Any, emitted: Any, state: Any, kept: Any) -> Any:
            output, cell_state = cell(inputs, state)
            ends, following, new_state, emit, new_kept = loop_fn(time + 1, output, cell_state, kept)
            emit, new_state = steps.unless_finished(finished, (zeros, state), (emit, new_state))
            emitted = nest.map_structure(lambda array, value: array.write(time, value), emitted, emit)
            return (
                time + 1,
                finished | ends,
                following,
                emitted,
                new_state,
                kept if new_kept is None else new_kept,
            )

        *_, emitted, state, kept = while_loop(
            lambda _, finished, *rest: ~reduce_all(finished),
            step,
            [start, finished, inputs, emitted, state, constant(0) if loop_state is None else loop_state],
            parallel_iterations=parallel_iterations or 32,
        )
        return emitted, state, None if loop_state is None else kept
