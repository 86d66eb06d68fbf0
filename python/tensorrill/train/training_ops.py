"""The ops that update a variable and its slots in one pass, each in a dense and a sparse form."""

import re
from collections.abc import Callable
from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike

# Each rule's inputs after `var`, and after a semicolon its attributes after `use_locking`.
_RULES = {
    "AdaMax": "m v beta1_power lr beta1 beta2 epsilon grad",
    "Adadelta": "accum accum_update lr rho epsilon grad",
    "Adagrad": "accum lr grad; update_slots",
    "AdagradDA": "gradient_accumulator gradient_squared_accumulator grad lr l1 l2 global_step",
    "AdagradV2": "accum lr epsilon grad; update_slots",
    "Adam": "m v beta1_power beta2_power lr beta1 beta2 epsilon grad; use_nesterov",
    "CenteredRMSProp": "mg ms mom lr rho momentum epsilon grad",
    "Ftrl": "accum linear grad lr l1 l2 lr_power",
    "FtrlV2": "accum linear grad lr l1 l2 l2_shrinkage lr_power",
    "GradientDescent": "alpha delta",
    "KerasMomentum": "accum lr grad momentum; use_nesterov",
    "Momentum": "accum lr grad momentum; use_nesterov",
    "ProximalAdagrad": "accum lr l1 l2 grad",
    "ProximalGradientDescent": "alpha l1 l2 delta",
    "RMSProp": "ms mom lr rho momentum epsilon grad",
}
_DENSE_ONLY = ("AdaMax", "Adam", "GradientDescent")


def _parameters(rule: str, is_sparse: bool) -> tuple[list[str], list[str]]:
    inputs, _, attrs = _RULES[rule].partition(";")
    if is_sparse:
        inputs = re.sub(r"\b(grad|delta)\b", "grad indices", inputs)
    return ["var", *inputs.split()], ["use_locking", *attrs.split()]


def update(rule: str, var: Any, grad: TensorLike, indices: TensorLike, *others: Any, **attrs: Any) -> Any:
    """Applies a rule to a variable of either kind, or to its rows `indices` unless that is None.

    `others` are the op's remaining inputs in order: first the slots, then scalars.
    """
    is_resource = hasattr(var, "handle")
    names, _ = _parameters(rule, is_sparse=True)
    # The inputs that come before the gradient and the learning rate are the state that the op writes.
    slots = min(names.index(name) for name in ("grad", "lr", "alpha", "beta1_power") if name in names) - 1
    inputs = [each.handle if is_resource else each for each in (var, *others[:slots])] + list(others[slots:])
    place = names.index("grad")
    inputs[place:place] = [grad] if indices is None else [grad, indices]
    op_type = f"{'Resource' * is_resource}{'' if indices is None else 'Sparse'}Apply{rule}"
    result = apply_op(op_type, *inputs, **attrs)
    return result if is_resource else result.op


def _function(name: str, op_type: str, inputs: list[str], attrs: list[str]) -> Callable[..., Any]:
    parameters = [*inputs, *attrs, "name"]

    def function(*args: Any, **kwargs: Any) -> Any:
        given = dict(zip(parameters, args, strict=False), **kwargs)
        if len(given) < len(args) + len(kwargs) or not set(inputs) <= given.keys() <= set(parameters):
            raise TypeError(f"{name}() takes the arguments {', '.join(parameters)}")
        return apply_op(op_type, *[given.pop(each) for each in inputs], **given)

    function.__name__ = function.__qualname__ = name
    return function


def __getattr__(name: str) -> Callable[..., Any]:
    """The function of one op, such as `apply_adam` or `resource_sparse_apply_rms_prop`."""
    match = re.fullmatch(r"(resource_)?(sparse_)?apply_(\w+)", name)
    for rule in _RULES:
        if match and rule.lower() == match[3].replace("_", "") and not (match[2] and rule in _DENSE_ONLY):
            op_type = f"{'Resource' * bool(match[1])}{'Sparse' * bool(match[2])}Apply{rule}"
            return _function(name, op_type, *_parameters(rule, is_sparse=bool(match[2])))
    raise AttributeError(name)
