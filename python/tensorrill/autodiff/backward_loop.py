"""The loop that goes back through another loop's iterations."""

from typing import Any

from tensorrill.autodiff.guards import Guard, is_branch_switch
from tensorrill.autodiff.history import History
from tensorrill.autodiff.sums import value_of_source, zero_gradient
from tensorrill.control.contexts import WhileContext, is_invariant, switch
from tensorrill.control.tensor_array import TensorArray
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import constant, constant_value
from tensorrill.framework.indexed_slices import IndexedSlices
from tensorrill.framework.scope_state import loop_of
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.framework.tensor_shape import TensorShape
from tensorrill.ops.array_ops import concat, shape, zeros
from tensorrill.ops.control_ops import identity


class BackwardLoop(WhileContext):
    """Its ops may use the forward loop's tensors, and get their values from the matching iteration.

    Such a value is dead exactly if it was dead then, so the gradients of branches need nothing more.
    """

    def __init__(self, forward: WhileContext) -> None:
        graph = forward.graph
        super().__init__(
            graph, graph._scopes.context, graph.unique_name("while_context"), forward.parallel_iterations
        )
        self.forward = forward
        self._recorded = History.of(forward)
        counter = self.add_variable(self._recorded.count, [])
        with self.inside():
            self.pivot = counter.merge
            self.predicate = apply_op("LoopCond", counter.tested > 0)
            self.add_switch(counter)
            remaining = identity(counter.current)
            self.pivot = remaining.op
            self._index = remaining - 1
        self.close(counter, self._index)

    def adopt(self, op: Operation) -> None:
        if op.type in ("Shape", "Size", "Rank") and not op.control_inputs and self._measure_forward(op):
            return
        super().adopt(op)

    def _measure_forward(self, op: Operation) -> bool:
        """Moves the op beside its input, so that only its small result is kept."""
        loop: WhileContext | None = self
        tensor = op.inputs[0]
        while isinstance(loop, BackwardLoop) and loop_of(tensor.op) is loop.forward:
            if not is_invariant(tensor):
                op._update_input(0, tensor)
                op._context = tensor.op._context
                return True
            loop, tensor = loop.outer_loop, tensor.op.inputs[0]
        return False

    def _bring_in(self, tensor: Tensor) -> Tensor:
        if loop_of(tensor.op) is not self.forward:
            return super()._bring_in(tensor)
        with self._recorded.building_in(self):
            return self._recall(tensor)

    def _recall(self, tensor: Tensor) -> Tensor:
        op = tensor.op
        inputs = op.inputs
        is_copy = op.type == "Identity" and not op.control_inputs and not inputs[0].dtype._is_ref_dtype
        if is_copy or is_invariant(tensor):
            return self.capture(inputs[0])
        if is_branch_switch(op):
            return switch(self.capture(inputs[0]), self.capture(inputs[1]))[tensor.value_index]
        guard = self._recorded.guards.of(tensor)
        if (known := constant_value(tensor)) is not None:
            return self._guarded(constant(known, tensor.dtype.base_dtype), guard)
        if op.type == "ReadVariableOp" and (steady := self._read_once(op)) is not None:
            return self._guarded(self.capture(steady), guard)
        array = self._recorded.array_of(tensor)
        value = array._with_flow(self._guarded(self.capture(array.flow), guard)).read(self._index)
        value.set_shape(tensor.shape)
        return value

    def _guarded(self, tensor: Tensor, guard: Guard) -> Tensor:
        for predicate, side in guard:
            tensor = switch(tensor, self.capture(predicate))[side]
        return tensor

    def _read_once(self, read: Operation) -> Tensor | None:
        """A variable that the loop does not write has the same value just after it."""
        handle = read.inputs[0]
        while is_branch_switch(handle.op):
            handle = handle.op.inputs[0]
        if self.forward.may_write_variables or not is_invariant(handle):
            return None
        with (
            self._recorded.building_in(self.forward.outer),
            self.graph.control_dependencies([self._recorded.count]),
        ):
            return apply_op("ReadVariableOp", handle.op.inputs[0], dtype=read.get_attr("dtype"))

    def add_up(self, gradient: Any, source: Tensor) -> Any:
        """An invariant's gradient, summed over the iterations. `source` is the invariant outside its loop."""
        if not isinstance(gradient, IndexedSlices):
            start = zero_gradient(source)
            total = self.add_variable(start, start.shape)
            with self.inside():
                return self.close(total, apply_op("Add", total.current, gradient))
        whole = value_of_source(source)
        sizes = shape(whole)
        no_values = zeros(concat([[0], sizes[1:]], 0), gradient.dtype)
        values = self._join(no_values, gradient.values)
        values.set_shape(TensorShape([None]).concatenate(whole.shape[1:]))
        indices = self._join(zeros([0], gradient.indices.dtype), gradient.indices)
        indices.set_shape([None])
        return IndexedSlices(values, indices, sizes)

    def _join(self, empty: Tensor, rows: Tensor) -> Tensor:
        """All iterations' `rows`. `empty` gives the shape when there are none."""
        array = TensorArray(rows.dtype, 1, dynamic_size=True, infer_shape=False, name="b_acc").write(0, empty)
        variable = self.add_variable(array.flow, [])
        with self.inside():
            flow = array._with_flow(variable.current).write(self._index + 1, rows).flow
        return array._with_flow(self.close(variable, flow)).concat()
