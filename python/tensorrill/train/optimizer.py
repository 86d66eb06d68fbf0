"""The base class of optimizers. Its underscored methods are TensorFlow's, for subclasses to use."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tensorrill.autodiff.gradients import gradients
from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.exports import export
from tensorrill.framework.graph import Graph, get_default_graph, graph_of
from tensorrill.framework.graph_keys import GraphKeys, get_collection_ref
from tensorrill.framework.indexed_slices import IndexedSlices, convert_to_tensor_or_indexed_slices
from tensorrill.framework.nest import flatten
from tensorrill.framework.scopes import colocate_with, control_dependencies, init_scope, name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import size
from tensorrill.ops.control_ops import gated_tuple, group
from tensorrill.ops.state_ops import assign_add
from tensorrill.ops.variables import Variable
from tensorrill.train.slots import create_slot, create_slot_with_initializer, create_zeros_slot


def _var_key(var: Any) -> tuple[Graph, str]:
    return var.op.graph, var.op.name


def _deduplicate_indexed_slices(values: TensorLike, indices: TensorLike) -> tuple[Tensor, Tensor]:
    """Sums the rows that share an index."""
    distinct, places = apply_op("Unique", indices)
    return apply_op("UnsortedSegmentSum", values, places, size(distinct)), distinct


class _Processor:
    """Picks the optimizer's method for a variable's kind. Some users' `apply_gradients` use this too."""

    def __init__(self, var: Any) -> None:
        if not isinstance(var, Variable | Tensor):
            raise NotImplementedError(f"Trying to optimize unsupported type {var!r}")
        self._var: Any = var

    def target(self) -> Any:
        return self._var

    def update_op(self, optimizer: "Optimizer", grad: Any) -> Any:
        var = self._var
        if not isinstance(var, Variable):
            raise NotImplementedError(f"Trying to update a Tensor {var!r}")
        is_resource = hasattr(var, "handle")
        if isinstance(grad, IndexedSlices):
            if var.constraint is not None:
                raise RuntimeError("Cannot use a constraint function on a sparse variable.")
            if is_resource:
                return optimizer._resource_apply_sparse_duplicate_indices(grad.values, var, grad.indices)
            return optimizer._apply_sparse_duplicate_indices(grad, var)
        update = (optimizer._resource_apply_dense if is_resource else optimizer._apply_dense)(grad, var)
        if var.constraint is None:
            return update
        with control_dependencies([update]):
            return var.assign(var.constraint(var))


_get_processor = _Processor


def _as_gradient(grad: Any) -> Any:
    try:
        converted = convert_to_tensor_or_indexed_slices(grad)
    except TypeError:
        converted = None
    if not isinstance(converted, Tensor | IndexedSlices):
        raise TypeError(f"Gradient must be convertible to a Tensor or IndexedSlices, or None: {grad}")
    return converted


@export("train.Optimizer")
class Optimizer:
    """Turns a loss into an op that takes one step of training.

    A subclass makes its state in `_create_slots`, its constants in `_prepare`, and updates one variable in
    `_apply_dense` and `_apply_sparse`, or in their `_resource` forms.
    """

    GATE_NONE = 0
    GATE_OP = 1
    GATE_GRAPH = 2

    def __init__(self, use_locking: bool, name: str) -> None:
        if not name:
            raise ValueError("Must specify the optimizer name")
        self._use_locking = use_locking
        self._name = name
        self._slots: dict[str, dict[Any, Variable]] = {}
        self._non_slot_dict: dict[tuple[str, Graph | None], Variable] = {}

    def get_name(self) -> str:
        return self._name

    def minimize(
        self,
        loss: Any,
        global_step: Any = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: TensorLike = None,
    ) -> Operation:
        """`compute_gradients`, then `apply_gradients`."""
        pairs = self.compute_gradients(
            loss,
            var_list=var_list,
            gate_gradients=gate_gradients,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
            grad_loss=grad_loss,
        )
        if all(grad is None for grad, _ in pairs):
            raise ValueError(
                "No gradients provided for any variable, check your graph for ops that do not support "
                f"gradients, between variables {[str(var) for _, var in pairs]} and loss {loss}."
            )
        return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: int | None = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: TensorLike = None,
    ) -> list[tuple[Any, Any]]:
        """Pairs of a gradient, or None, and its variable. `loss` may be a function that builds the loss."""
        if gate_gradients not in (Optimizer.GATE_NONE, Optimizer.GATE_OP, Optimizer.GATE_GRAPH):
            raise ValueError(
                "gate_gradients must be one of: Optimizer.GATE_NONE, Optimizer.GATE_OP, "
                f"Optimizer.GATE_GRAPH.  Not {gate_gradients}"
            )
        keeps_unused = var_list is not None or not callable(loss)
        loss = loss() if callable(loss) else loss
        self._assert_valid_dtypes([loss] if grad_loss is None else [loss, grad_loss])
        if var_list is None:
            keys = (GraphKeys.TRAINABLE_VARIABLES, GraphKeys.TRAINABLE_RESOURCE_VARIABLES)
            var_list = [graph_of([loss]).get_collection(key) for key in keys]
        variables = flatten(var_list)
        if not variables:
            raise ValueError("No variables to optimize.")
        grads = gradients(
            loss,
            [_Processor(var).target() for var in variables],
            grad_ys=grad_loss,
            gate_gradients=gate_gradients == Optimizer.GATE_OP,
            aggregation_method=aggregation_method,
            colocate_gradients_with_ops=colocate_gradients_with_ops,
        )
        if gate_gradients == Optimizer.GATE_GRAPH:
            grads = gated_tuple(grads)
        pairs = list(zip(grads, variables, strict=True))
        self._assert_valid_dtypes([var for grad, var in pairs if grad is not None])
        return [(grad, var) for grad, var in pairs if keeps_unused or grad is not None]

    def apply_gradients(
        self, grads_and_vars: Iterable[tuple[Any, Any]], global_step: Any = None, name: str | None = None
    ) -> Operation:
        """An op that updates each variable that has a gradient, and then adds 1 to `global_step`."""
        given = list(grads_and_vars)
        if not given:
            raise ValueError("No variables provided.")
        processors = {var: _Processor(var) for _, var in given}
        with graph_of([var for _, var in given]).as_default():
            pairs = [(_as_gradient(grad), var) for grad, var in given if grad is not None]
            if not pairs:
                raise ValueError(f"No gradients provided for any variable: {[str(var) for _, var in given]}.")
            with init_scope():
                self._create_slots([var for _, var in pairs])
            with name_scope(name, self._name) as scope:
                self._prepare()
                updates = []
                for grad, var in pairs:
                    with name_scope(f"update_{var.op.name}"), colocate_with(var):
                        updates.append(processors[var].update_op(self, grad))
                step = self._finish(updates, scope if global_step is None else "update")
                if global_step is not None:
                    with control_dependencies([step]), colocate_with(global_step):
                        step = assign_add(global_step, 1, name=scope)
            step = step if isinstance(step, Operation) else step.op
            if step not in get_collection_ref(GraphKeys.TRAIN_OP):
                get_collection_ref(GraphKeys.TRAIN_OP).append(step)
            return step

    def get_slot(self, var: Any, name: str) -> Variable | None:
        return self._slots.get(name, {}).get(_var_key(var))

    def get_slot_names(self) -> list[str]:
        return sorted(self._slots)

    def variables(self) -> list[Variable]:
        """The optimizer's state in the default graph, sorted by name."""
        state = [
            *self._non_slot_variables(),
            *flatten([list(each.values()) for each in self._slots.values()]),
        ]
        return sorted((var for var in state if var.graph is get_default_graph()), key=lambda var: var.name)

    def _create_slots(self, var_list: Sequence[Variable]) -> None:
        pass

    def _prepare(self) -> None:
        pass

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define _apply_dense")

    def _resource_apply_dense(self, grad: Tensor, handle: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define _resource_apply_dense")

    def _apply_sparse(self, grad: IndexedSlices, var: Any) -> Any:
        """No index of `grad` is repeated."""
        raise NotImplementedError(f"{type(self).__name__} does not define _apply_sparse")

    def _resource_apply_sparse(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        raise NotImplementedError(f"{type(self).__name__} does not define _resource_apply_sparse")

    def _apply_sparse_duplicate_indices(self, grad: IndexedSlices, var: Any) -> Any:
        values, indices = _deduplicate_indexed_slices(grad.values, grad.indices)
        return self._apply_sparse(IndexedSlices(values, indices, grad.dense_shape), var)

    def _resource_apply_sparse_duplicate_indices(self, grad: Tensor, handle: Any, indices: Tensor) -> Any:
        values, indices = _deduplicate_indexed_slices(grad, indices)
        return self._resource_apply_sparse(values, handle, indices)

    def _finish(self, update_ops: list[Any], name_scope: str) -> Any:
        return group(*update_ops, name=name_scope)

    def _valid_dtypes(self) -> set[dtypes.DType]:
        return {dtypes.float16, dtypes.bfloat16, dtypes.float32, dtypes.float64}

    def _assert_valid_dtypes(self, tensors: Iterable[Any]) -> None:
        valid = self._valid_dtypes()
        for tensor in tensors:
            if tensor.dtype.base_dtype not in valid:
                expected = sorted(dtype.name for dtype in valid)
                raise ValueError(
                    f"Invalid type {tensor.dtype.base_dtype!r} for {tensor.name}, expected: {expected}."
                )

    def _call_if_callable(self, param: Any) -> Any:
        return param() if callable(param) else param

    def _slot_dict(self, slot_name: str) -> dict[Any, Variable]:
        return self._slots.setdefault(slot_name, {})

    def _slot_made_once(self, var: Any, slot_name: str, make: Callable[[], Variable]) -> Variable:
        slots, key = self._slot_dict(slot_name), _var_key(var)
        if key not in slots:
            slots[key] = make()
        return slots[key]

    def _get_or_make_slot(self, var: Any, val: Tensor, slot_name: str, op_name: str) -> Variable:
        return self._slot_made_once(var, slot_name, lambda: create_slot(var, val, op_name))

    def _get_or_make_slot_with_initializer(
        self, var: Any, initializer: Any, shape: Any, dtype: Any, slot_name: str, op_name: str
    ) -> Variable:
        return self._slot_made_once(
            var, slot_name, lambda: create_slot_with_initializer(var, initializer, shape, dtype, op_name)
        )

    def _zeros_slot(self, var: Any, slot_name: str, op_name: str) -> Variable:
        return self._slot_made_once(var, slot_name, lambda: create_zeros_slot(var, op_name))

    def _create_non_slot_variable(self, initial_value: Any, name: str, colocate_with: Any) -> Variable:
        """State that all variables of a graph share."""
        graph = colocate_with.graph
        if (name, graph) not in self._non_slot_dict:
            with graph.as_default(), graph.colocate_with(colocate_with):
                self._non_slot_dict[name, graph] = Variable(
                    initial_value, trainable=False, name=name, use_resource=hasattr(colocate_with, "handle")
                )
        return self._non_slot_dict[name, graph]

    def _get_non_slot_variable(self, name: str, graph: Graph | None = None) -> Variable | None:
        return self._non_slot_dict.get((name, graph))

    def _non_slot_variables(self) -> Iterable[Variable]:
        return self._non_slot_dict.values()
