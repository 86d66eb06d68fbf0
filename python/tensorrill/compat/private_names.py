"""Private names of TensorFlow that programs use, and that have no public equal."""

from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.graph import Graph, graph_of
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.metrics.totals import align
from tensorrill.ops.variables import Variable
from tensorrill.ops.weights import checked_weights

VariableV1 = variable = Variable
_remove_squeezable_dimensions = align


def _get_graph_from_inputs(op_input_list: Any, graph: Graph | None = None) -> Graph:
    return graph or graph_of(op_input_list)


def executing_eagerly_outside_functions() -> bool:
    return False


def tf_export(*names: str, **options: Any) -> Any:
    """Comes along when a program copies a class out of TensorFlow, where it only marks what is public."""
    return lambda value: value


def is_resource_variable(var: Any) -> bool:
    return hasattr(var, "handle")


def assert_broadcastable(weights: TensorLike, values: TensorLike) -> Operation:
    return checked_weights(convert_to_tensor(weights), convert_to_tensor(values)).op


def assign_variable_op(resource: Tensor, value: TensorLike, name: str | None = None) -> Operation:
    return apply_op("AssignVariableOp", resource, value, name=name)


def assign_add_variable_op(resource: Tensor, value: TensorLike, name: str | None = None) -> Operation:
    return apply_op("AssignAddVariableOp", resource, value, name=name)


def assign_sub_variable_op(resource: Tensor, value: TensorLike, name: str | None = None) -> Operation:
    return apply_op("AssignSubVariableOp", resource, value, name=name)


def _resource_scatter(op_type: str) -> Any:
    def scatter(
        resource: Tensor, indices: TensorLike, updates: TensorLike, name: str | None = None
    ) -> Operation:
        return apply_op(op_type, resource, indices, updates, name=name)

    return scatter


resource_scatter_update = _resource_scatter("ResourceScatterUpdate")
resource_scatter_add = _resource_scatter("ResourceScatterAdd")
resource_scatter_sub = _resource_scatter("ResourceScatterSub")
resource_scatter_mul = _resource_scatter("ResourceScatterMul")
