"""Running a cell over time in a loop."""

from typing import Any

from tensorrill.control.loops import while_loop
from tensorrill.control.tensor_array import TensorArray
from tensorrill.framework import dtypes, nest
from tensorrill.framework.convert import TensorLike, constant, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import control_dependencies
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import reverse, reverse_sequence, shape
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.check_ops import Assert
from tensorrill.ops.control_ops import identity
from tensorrill.ops.math_ops import equal, maximum, minimum
from tensorrill.ops.reduction_ops import reduce_all, reduce_max
from tensorrill.ops.variable_scope import variable_scope
from tensorrill.rnn import steps
from tensorrill.rnn.base import assert_like_rnncell, batch_size_of


def _checked_lengths(sequence_length: TensorLike, batch_size: Any) -> Tensor:
    lengths = cast(sequence_length, dtypes.int32)
    if lengths.shape.rank not in (None, 1):
        raise ValueError(
            f"sequence_length must be a vector of length batch_size, but saw shape: {lengths.shape}"
        )
    sizes, wanted = shape(lengths), convert_to_tensor([batch_size])
    complaint = [f"Expected shape for Tensor {lengths.name} is ", wanted, " but saw shape: ", sizes]
    with control_dependencies([Assert(reduce_all(equal(sizes, wanted)), complaint)]):
        return identity(lengths, name="CheckSeqLen")


def _static_sizes(sequences: list[Tensor]) -> Any:
    """[time, batch], as far as they are known."""
    sizes = sequences[0].shape.with_rank_at_least(3)[:2]
    for sequence in sequences:
        if not sequence.shape.with_rank_at_least(3)[2:].is_fully_defined():
            raise ValueError(
                "Input size (depth of inputs) must be accessible via shape inference, but saw None."
            )
        sizes = sizes.merge_with(sequence.shape[:2])
    return sizes


@export("nn.dynamic_rnn")
def dynamic_rnn(
    cell: Any,
    inputs: Any,
    sequence_length: TensorLike = None,
    initial_state: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[Any, Any]:
    """The cell's outputs for `inputs` of shape [batch, time, ...], and its last state.

    Past a sequence's length its outputs are zeros, and its state stays as it is.
    """
    assert_like_rnncell("cell", cell)
    with variable_scope(scope or "rnn"):
        sequences = [convert_to_tensor(each) for each in nest.flatten(inputs)]
        if not time_major:
            sequences = [steps.swap_batch_and_time(each) for each in sequences]
        sizes = _static_sizes(sequences)
        batch_size, duration = batch_size_of(sequences, 1), shape(sequences[0])[0]
        state = nest.map_structure(steps.as_state, steps.first_state(cell, initial_state, batch_size, dtype))
        dtype = steps.output_dtype(dtype, state)
        zeros = steps.zero_outputs(cell, batch_size, dtype)
        lengths, end = None, duration
        if sequence_length is not None:
            lengths = _checked_lengths(sequence_length, batch_size)
            end = minimum(duration, maximum(1, reduce_max(lengths)))
        written = [TensorArray(dtype, duration, element_shape=zero.shape) for zero in nest.flatten(zeros)]
        rows = [TensorArray(each.dtype, duration, element_shape=each.shape[1:]) for each in sequences]
        rows = [array.unstack(each) for array, each in zip(rows, sequences, strict=True)]

        def step(time: Tensor, written: list[TensorArray], state: Any) -> Any:
            output, new_state = cell(
                nest.pack_sequence_as(inputs, [array.read(time) for array in rows]), state
            )
            if lengths is not None:
                output, new_state = steps.unless_finished(
                    time >= lengths, (zeros, state), (output, new_state)
                )
            pairs = zip(written, nest.flatten(output), strict=True)
            return time + 1, [array.write(time, value) for array, value in pairs], new_state

        _, written, state = while_loop(
            lambda time, *_: time < end,
            step,
            (constant(0, name="time"), written, state),
            parallel_iterations=parallel_iterations or 32,
            maximum_iterations=duration,
        )
        outputs = [array.stack() for array in written]
        for output in outputs:
            output.set_shape(sizes.concatenate(output.shape[2:]))
        if not time_major:
            outputs = [steps.swap_batch_and_time(each) for each in outputs]
        return nest.pack_sequence_as(cell.output_size, outputs), state


@export("nn.bidirectional_dynamic_rnn")
def bidirectional_dynamic_rnn(
    cell_fw: Any,
    cell_bw: Any,
    inputs: Any,
    sequence_length: TensorLike = None,
    initial_state_fw: Any = None,
    initial_state_bw: Any = None,
    dtype: Any = None,
    parallel_iterations: int | None = None,
    swap_memory: bool = False,
    time_major: bool = False,
    scope: Any = None,
) -> tuple[tuple[Any, Any], tuple[Any, Any]]:
    """The outputs of two cells, and their last states. The second reads each sequence from its end."""
    assert_like_rnncell("cell_fw", cell_fw)
    assert_like_rnncell("cell_bw", cell_bw)
    time_axis, batch_axis = (0, 1) if time_major else (1, 0)

    def backwards(x: Tensor) -> Tensor:
        if sequence_length is None:
            return reverse(x, [time_axis])
        return reverse_sequence(x, sequence_length, seq_axis=time_axis, batch_axis=batch_axis)

    options = (dtype, parallel_iterations, swap_memory, time_major)
    with variable_scope(scope or "bidirectional_rnn"):
        with variable_scope("fw") as own:
            output_fw, state_fw = dynamic_rnn(
                cell_fw, inputs, sequence_length, initial_state_fw, *options, own
            )
        with variable_scope("bw") as own:
            reversed_inputs = nest.map_structure(backwards, inputs)
            output_bw, state_bw = dynamic_rnn(
                cell_bw, reversed_inputs, sequence_length, initial_state_bw, *options, own
            )
    return (output_fw, nest.map_structure(backwards, output_bw)), (state_fw, state_bw)
