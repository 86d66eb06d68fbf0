"""What a loop keeps of each iteration for its gradient.

Each value goes into a TensorArray whose flow is a loop variable of its own. So a run prunes the values that
it does not need, and a gradient loop is an ordinary loop, which can be differentiated again.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from tensorrill.autodiff.guards import Guards
from tensorrill.control.contexts import Context, WhileContext, building_in, switch
from tensorrill.control.tensor_array import TensorArray
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import constant
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.control_ops import identity


class History:
    def __init__(self, loop: WhileContext) -> None:
        self._loop = loop
        self.guards = Guards(loop)
        self._arrays: dict[Tensor, TensorArray] = {}
        with self.building_in(loop.outer):
            counter = loop.add_variable(constant(0, name="f_count"), [])
            with loop.inside():
                self._index = identity(counter.current)
                loop.pivot = loop.pivot or self._index.op
                self.count = loop.close(counter, self._index + 1)

    @staticmethod
    def of(loop: WhileContext) -> History:
        loop.history = loop.history or History(loop)
        return loop.history

    @contextlib.contextmanager
    def building_in(self, context: Context | None) -> Iterator[None]:
        """Frees new ops from the scopes of the gradient function that asked for them."""
        graph = self._loop.graph
        with graph.as_default(), building_in(graph, context), graph.colocate_with(None, ignore_existing=True):
            yield

    def array_of(self, tensor: Tensor) -> TensorArray:
        """Holds the tensor's value for each iteration in which it had one."""
        if tensor not in self._arrays:
            self._arrays[tensor] = self._record(tensor)
        return self._arrays[tensor]

    def _record(self, tensor: Tensor) -> TensorArray:
        loop = self._loop
        with self.building_in(loop.outer):
            array = TensorArray(
                tensor.dtype, 0, True, clear_after_read=False, infer_shape=False, name="f_acc"
            )
            variable = loop.add_variable(array.flow, [])
        with self.building_in(loop):
            flow, bypasses = variable.current, []
            for predicate, side in self.guards.of(tensor):
                sides = switch(flow, predicate)
                flow = sides[side]
                bypasses.append(sides[1 - side])
            flow = apply_op("TensorArrayWriteV3", array.handle, self._index, tensor, flow)
            if bypasses:
                flow = apply_op("Merge", [flow, *bypasses])[0]
            return array._with_flow(loop.close(variable, flow))
