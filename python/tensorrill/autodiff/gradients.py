"""Reverse-mode differentiation: walks a graph backwards and appends the ops that compute gradients."""

import contextlib
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import Any

from tensorrill.autodiff.sums import AggregationMethod, add_gradients, zero_gradient
from tensorrill.framework import dtypes
from tensorrill.framework.convert import constant, convert, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import rule_for
from tensorrill.framework.indexed_slices import IndexedSlices, convert_to_tensor_or_indexed_slices
from tensorrill.framework.scopes import colocate_with, name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import fill, reshape, shape, stack, zeros_like
from tensorrill.ops.control_ops import gated_tuple, identity


@export("UnconnectedGradients")
class UnconnectedGradients:
    NONE = "none"
    ZERO = "zero"


def _carries_gradient(tensor: Tensor) -> bool:
    dtype = tensor.dtype
    return dtype.is_floating or dtype.is_complex or dtype in (dtypes.resource, dtypes.variant)


def _ops_between(sources: Sequence[Tensor], targets: Sequence[Tensor]) -> dict[Operation, list[Tensor]]:
    """The ops on differentiable paths from `sources` to `targets`, with their inputs."""
    inputs_of: dict[Operation, list[Tensor]] = {}
    consumers = defaultdict(list)
    stack = [target.op for target in targets]
    while stack:
        op = stack.pop()
        if op in inputs_of:
            continue
        inputs_of[op] = op.inputs
        for tensor in filter(_carries_gradient, inputs_of[op]):
            consumers[tensor.op].append(op)
            stack.append(tensor.op)
    between = {}
    stack = [source.op for source in sources if source.op in inputs_of]
    while stack:
        op = stack.pop()
        if op not in between:
            between[op] = inputs_of[op]
            stack += consumers[op]
    return between


class _Backprop:
    def __init__(self, colocate: bool, gate: bool, method: int) -> None:
        self._colocate, self._gate, self._method = colocate, gate, method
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
        """Visits each op after all of its consumers."""
        between = _ops_between(xs, ys)
        waiting = Counter(tensor.op for inputs in between.values() for tensor in inputs)
        ready = deque(op for op in dict.fromkeys(y.op for y in ys) if op in between and not waiting[op])
        while ready:
            op = ready.popleft()
            needed = [tensor.op in between for tensor in between[op]]
            if any(needed) and op not in stopped and any(output in self._terms for output in op._outputs):
                with self._beside(op):
                    self._differentiate(op, between[op], needed)
            for tensor in between[op]:
                waiting[tensor.op] -= 1
                if not waiting[tensor.op] and tensor.op in between:
                    ready.append(tensor.op)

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
                if grad is None and not rule.skips_unused and _carries_gradient(output):
                    incoming[i] = zero_gradient(output)
                elif isinstance(grad, IndexedSlices) and not rule.takes_slices:
                    incoming[i] = convert_to_tensor(grad)
            grads = _as_list(rule.function(op, *incoming))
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
            if self._gate and len(grads) - grads.count(None) > 1:
                with colocate_with(None, ignore_existing=True):
                    grads = gated_tuple(grads)
        for position, (tensor, grad) in enumerate(zip(inputs, grads, strict=True)):
            if isinstance(grad, Tensor) and tensor.dtype != dtypes.resource:
                _give_shape(grad, tensor, op, position)
            if grad is not None:
                self._terms[tensor].append(grad)


def _give_shape(grad: Tensor, tensor: Tensor, op: Operation, position: int) -> None:
    try:
        grad.graph._set_shape(grad.op._id, grad.value_index, tensor._shape_tuple())
    except ValueError:
        raise ValueError(
            "Incompatible shapes between op input and calculated input gradient. "
            f"Input {position} of '{op.name}' has shape {tensor.shape}, but its gradient {grad.shape}"
            f"{op._defined_at()}"
        ) from None


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _as_source(x: Any) -> Tensor:
    """For a variable, the tensor from which all of its reads descend."""
    return x.handle if hasattr(x, "handle") else convert(x, None, "x", as_ref=True)


@export("gradients")
def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str | None = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
    stop_gradients: Any = None,
    unconnected_gradients: str = UnconnectedGradients.NONE,
) -> list[Any]:
    """For each of `xs`, the derivative of the sum of `ys`, each weighted by its entry in `grad_ys`."""
    if unconnected_gradients not in (UnconnectedGradients.NONE, UnconnectedGradients.ZERO):
        raise ValueError(f"Unknown value for unconnected_gradients: {unconnected_gradients!r}")
    if aggregation_method not in (None, 0, 1, 2):
        raise ValueError(f"Invalid aggregation_method specified {aggregation_method}.")
    ys, xs = _as_list(ys), _as_list(xs)
    grad_ys = [None] * len(ys) if grad_ys is None else _as_list(grad_ys)
    stop_gradients = [] if stop_gradients is None else _as_list(stop_gradients)
    if len(grad_ys) != len(ys):
        raise ValueError(f"Passed {len(grad_ys)} grad_ys for {len(ys)} ys")

    with name_scope(name, "gradients", ys + xs + stop_gradients + grad_ys):
        ys = [convert_to_tensor(y, name="y") for y in ys]
        xs = [_as_source(x) for x in xs]
        method = aggregation_method or AggregationMethod.DEFAULT
        backprop = _Backprop(colocate_gradients_with_ops, gate_gradients, method)
        for i, (y, grad_y) in enumerate(zip(ys, grad_ys, strict=True)):
            backprop.seed(y, grad_y, f"grad_ys_{i}")
        backprop.run(ys, xs, {tensor.op for tensor in stop_gradients})
        totals = [backprop.total(x) for x in xs]
        if unconnected_gradients == UnconnectedGradients.ZERO:
            return [zero_gradient(x) if total is None else total for x, total in zip(xs, totals, strict=True)]
        return totals


@export("hessians")
def hessians(
    ys: Any,
    xs: Any,
    name: str | None = "hessians",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: int | None = None,
) -> list[Tensor]:
    """For each `x`, the second derivatives of the sum of `ys`, in the shape `x.shape + x.shape`.

    The graph grows by one backward pass for each element of `x`, so its shape must be known.
    """
    xs = _as_list(xs)
    options = (name, colocate_gradients_with_ops, gate_gradients, aggregation_method)
    results = []
    for x, first in zip(xs, gradients(ys, xs, None, *options), strict=True):
        if not x.shape.is_fully_defined():
            raise NotImplementedError(f"tf.hessians needs a fully defined shape, but got {x!r}")
        flat, sizes = reshape(first, [-1]), x.shape.as_list()
        rows = [gradients(flat[i], x, None, *options)[0] for i in range(x.shape.num_elements())]
        dense = [zeros_like(x) if row is None else convert_to_tensor(row) for row in rows]
        results.append(reshape(stack(dense or [zeros_like(x)]), sizes + sizes))
    return results
