"""Reverse-mode differentiation: walks a graph backwards and appends the ops that compute gradients."""

import contextlib
from collections import Counter, defaultdict, deque
from typing import Any

from tensorrill.autodiff.backward_loop import BackwardLoop
from tensorrill.autodiff.paths import Paths, carries_gradient
from tensorrill.autodiff.sums import add_gradients, zero_gradient
from tensorrill.control.contexts import LoopVariable, WhileContext
from tensorrill.framework import dtypes
from tensorrill.framework.convert import constant, convert_to_tensor
from tensorrill.framework.gradient_registry import rule_for
from tensorrill.framework.graph import Graph
from tensorrill.framework.indexed_slices import IndexedSlices, convert_to_tensor_or_indexed_slices
from tensorrill.framework.scopes import colocate_with, name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import fill, shape, zeros_like
from tensorrill.ops.control_ops import gated_tuple, identity


class Backprop:
    def __init__(self, graph: Graph, colocate: bool, gate: bool, method: int) -> None:
        self._graph, self._colocate, self._gate, self._method = graph, colocate, gate, method
        self._terms: dict[Tensor, list[Any]] = defaultdict(list)

    def seed(self, y: Tensor, grad_y: Any, name: str) -> None:
        with self._beside(y.op):
            if grad_y is None:
                if y.dtype.is_complex:
                    raise TypeError(f"Gradients of complex tensors must set grad_ys (y.dtype = {y.dtype!r})")
                grad_y = fill(shape(y), constant(1, y.dtype.base_dtype, name=name))
            else:
                grad_y = convert_to_tensor_or_indexed_slices(grad_y)
                if y.dtype.is_complex != grad_y.dtype.is_complex:
                    kind = "complex" if y.dtype.is_complex else "real"
                    raise TypeError(f"Gradient type {grad_y.dtype.name} generated for {y} must be {kind}")
                if isinstance(grad_y, Tensor):
                    grad_y = identity(grad_y, name)
        self._terms[y].append(grad_y)

    def run(self, ys: list[Tensor], xs: list[Tensor], stopped: set[Operation]) -> None:
        self._paths = Paths(xs, ys, self._graph._scopes.context)
        self._stopped = stopped
        self._walk(None, ys)

    def _walk(self, level: WhileContext | None, first: list[Tensor]) -> None:
        """Visits each op and inner loop of one level after all of its consumers."""
        paths = self._paths
        members = paths.members[level]
        waiting = Counter(paths.producer(tensor) for inputs in members.values() for tensor in inputs)
        order = dict.fromkeys([*map(paths.producer, first), *members])
        ready = deque(node for node in order if node in members and not waiting[node])
        while ready:
            node = ready.popleft()
            inputs = members[node]
            needed = [tensor.op in paths.inputs for tensor in inputs]
            if isinstance(node, WhileContext):
                self._differentiate_loop(node)
            elif any(needed) and node not in self._stopped and any(t in self._terms for t in node._outputs):
                with self._beside(node):
                    self._differentiate(node, inputs, needed)
            for producer in map(paths.producer, inputs):
                waiting[producer] -= 1
                if not waiting[producer] and producer in members:
                    ready.append(producer)

    def total(self, tensor: Tensor) -> Any:
        if tensor not in self._terms:
            return None
        with self._beside(tensor.op):
            self._terms[tensor] = [add_gradients(self._terms[tensor], self._method)]
        return self._terms[tensor][0]

    def _beside(self, op: Operation) -> Any:
        return colocate_with(op) if self._colocate else contextlib.nullcontext()

    def _differentiate(self, op: Operation, inputs: list[Tensor], needed: list[bool]) -> None:
        rule = rule_for(op)
        if rule.function is None:
            return
        incoming = [self.total(output) for output in op._outputs]
        with name_scope(f"{op.name}_grad"):
            for i, (output, grad) in enumerate(zip(op._outputs, incoming, strict=True)):
                if grad is None and not rule.skips_unused and carries_gradient(output):
                    incoming[i] = zero_gradient(output)
                elif isinstance(grad, IndexedSlices) and not rule.takes_slices:
                    incoming[i] = convert_to_tensor(grad)
            grads = as_list(rule.function(op, *incoming))
            if len(grads) != len(inputs):
                raise ValueError(
                    f"Num gradients {len(grads)} generated for op '{op.name}' ({op.type}) do not match "
                    f"num inputs {len(inputs)}"
                )
            # Dropped before the gate, which would make a run compute them.
            grads = [
                convert_to_tensor_or_indexed_slices(grad) if grad is not None and is_needed else None
                for grad, is_needed in zip(grads, needed, strict=True)
            ]
            if self._paths.level_of(op) is None:  # A loop is gated as a whole.
                grads = self._gated(grads)
        for position, (tensor, grad) in enumerate(zip(inputs, grads, strict=True)):
            if isinstance(grad, Tensor) and tensor.dtype != dtypes.resource:
                _give_shape(grad, tensor, op, position)
            if grad is not None:
                self._terms[tensor].append(grad)

    def _gated(self, grads: list[Any]) -> list[Any]:
        if not self._gate or len(grads) - grads.count(None) < 2:
            return grads
        with colocate_with(None, ignore_existing=True):
            return gated_tuple(grads)

    def _differentiate_loop(self, loop: WhileContext) -> None:
        variables = [
            variable
            for variable in loop.variables
            if variable.merge in self._paths.inputs and variable.tested.dtype != dtypes.resource
        ]
        is_reached = [
            v.exit is not None and v.exit not in self._stopped and v.final in self._terms for v in variables
        ]
        if not loop.back_prop or not any(is_reached):
            return
        with name_scope(f"{loop.name}_grad"):
            backward = BackwardLoop(loop)
            carried = [self._carry(loop, backward, *pair) for pair in zip(variables, is_reached, strict=True)]
        invariants = self._paths.invariants_of(loop)
        with backward.inside():
            for variable, gradient in zip(variables, carried, strict=True):
                self._terms[variable.next].append(identity(gradient.current))
            self._walk(loop, [])
            earlier = [self._total_before_iteration(variable) for variable in variables]
            of_invariants = [self.total(invariant) for invariant in invariants]
        with name_scope(f"{loop.name}_grad/"):
            pairs = [
                (v.initial, backward.close(c, g)) for v, c, g in zip(variables, carried, earlier, strict=True)
            ]
            for invariant, grad in zip(invariants, of_invariants, strict=True):
                if grad is not None:
                    pairs.append((invariant.op.inputs[0], backward.add_up(grad, invariant.op.inputs[0])))
            pairs = [(source, grad) for source, grad in pairs if source.op in self._paths.inputs]
            grads = [grad for _, grad in pairs]
            if self._paths.level_of(loop) is None:
                grads = self._gated(grads)
        for (source, _), grad in zip(pairs, grads, strict=True):
            if isinstance(grad, Tensor) and source.dtype != dtypes.resource:
                grad.set_shape(source.shape)
            self._terms[source].append(grad)

    def _carry(
        self, loop: WhileContext, backward: BackwardLoop, variable: LoopVariable, is_reached: bool
    ) -> LoopVariable:
        """The variable of the backward loop that holds this one's gradient."""
        if variable.switch is None:
            loop.add_switch(variable)
        if variable.exit is None:
            loop.add_exit(variable)
        if is_reached:
            start = convert_to_tensor(self.total(variable.final))
        elif variable.final.shape.rank == 0:
            start = zeros_like(variable.final, optimize=False)  # It may be a flow, whose writes must run.
        else:
            start = zero_gradient(variable.final)
        return backward.add_variable(start, variable.tested.shape)

    def _total_before_iteration(self, variable: LoopVariable) -> Tensor:
        terms = self._terms.get(variable.current, []) + self._terms.get(variable.tested, [])
        if not terms:
            return zero_gradient(variable.current)
        return convert_to_tensor(add_gradients(terms, self._method))


def _give_shape(grad: Tensor, tensor: Tensor, op: Operation, position: int) -> None:
    try:
        grad.graph._set_shape(grad.op._id, grad.value_index, tensor._shape_tuple())
    except ValueError:
        raise ValueError(
            "Incompatible shapes between op input and calculated input gradient. "
            f"Input {position} of '{op.name}' has shape {tensor.shape}, but its gradient {grad.shape}"
            f"{op._defined_at()}"
        ) from None


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]
