"""Functions that bring their own gradient."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

from tensorrill.framework.convert import convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import GradientRule, Gradients
from tensorrill.framework.graph import Graph, graph_of
from tensorrill.framework.graph_keys import GraphKeys
from tensorrill.framework.nest import flatten, pack_sequence_as
from tensorrill.framework.tensor import Operation
from tensorrill.ops.control_ops import identity_n


def _variables_read_by(graph: Graph, ops: Sequence[Operation]) -> list[Any]:
    """The trainable resource variables that `ops` read."""
    if any(op.type == "VariableV2" for op in ops):
        raise TypeError(
            "All variables used by a function wrapped with @custom_gradient must be `ResourceVariable`s. "
            "Create them with `use_resource=True`."
        )
    read = {op.inputs[0] for op in ops if op.type in ("ReadVariableOp", "ResourceGather")}
    trainable = graph.get_collection(GraphKeys.TRAINABLE_VARIABLES) if read else []
    return [variable for variable in trainable if getattr(variable, "handle", None) in read]


def _accepts_variables(function: Callable[..., Any]) -> bool:
    import inspect

    spec = inspect.getfullargspec(function)
    return "variables" in spec.args + spec.kwonlyargs or spec.varkw is not None


@export("custom_gradient")
def custom_gradient(f: Callable[..., Any]) -> Callable[..., Any]:
    """Decorates `f(*x)`, which returns `y` and a function from the gradients of `y` to those of `x`.

    If `f` reads resource variables, that function takes `variables=` and returns their gradients second.
    """

    @functools.wraps(f)
    def decorated(*args: Any, **kwargs: Any) -> Any:
        if kwargs:
            raise ValueError(
                f"The custom_gradient decorator takes no keyword arguments in a graph: {', '.join(kwargs)}"
            )
        graph = graph_of(args)
        inputs = [convert_to_tensor(arg) for arg in args]
        start = graph.version
        result, grad_fn = f(*inputs)
        variables = _variables_read_by(graph, graph._operations[start:])
        if variables and not _accepts_variables(grad_fn):
            raise TypeError(
                "If using @custom_gradient with a function that uses variables, then grad_fn must accept a "
                "keyword argument 'variables'."
            )
        outputs = flatten(result)

        # The node passes on the outputs, inputs and variables, so that it can send gradients to the last two.
        def differentiate(op: Operation, *grads: Any) -> Gradients:
            if not variables:
                return [None] * len(outputs) + flatten(grad_fn(*grads[: len(outputs)]))
            of_inputs, of_variables = grad_fn(*grads[: len(outputs)], variables=variables)
            if len(of_variables) != len(variables):
                raise ValueError("Must return gradient for each variable from @custom_gradient grad_fn.")
            return [None] * len(outputs) + flatten(of_inputs) + list(of_variables)

        name = f"CustomGradient-{len(graph._custom_gradients)}"
        graph._custom_gradients[name] = GradientRule(differentiate)
        operands = [convert_to_tensor(value) for value in outputs + inputs + variables]
        with graph.gradient_override_map({"IdentityN": name}):
            return pack_sequence_as(result, identity_n(operands)[: len(outputs)])

    return decorated


@export("grad_pass_through")
def grad_pass_through(f: Callable[..., Any]) -> Callable[..., Any]:
    """`f` going forward, and the identity going backward."""

    def backward(*grads: Any, variables: Sequence[Any] = ()) -> Any:
        return (grads, [None] * len(variables)) if variables else grads

    return custom_gradient(lambda *args: (f(*args), backward))
