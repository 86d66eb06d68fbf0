"""Exponential moving averages of variables and tensors."""

import itertools
from collections.abc import Iterable
from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.graph import get_default_graph
from tensorrill.framework.graph_keys import GraphKeys, add_to_collection
from tensorrill.framework.scopes import colocate_with, init_scope, name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops import math_ops
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.control_ops import group
from tensorrill.ops.initializers import Zeros
from tensorrill.ops.scope_store import ScopeStore
from tensorrill.ops.state_ops import assign, assign_sub
from tensorrill.ops.variable_collections import (
    global_variables,
    moving_average_variables,
    trainable_variables,
)
from tensorrill.ops.variable_scope import get_variable, get_variable_scope, variable_scope
from tensorrill.ops.variables import Variable
from tensorrill.train.slots import create_slot, create_zeros_slot


def _zeros_variable(name: str, shape: Any, dtype: Any) -> Variable:
    """Takes the first unused name, unless the scope reuses variables."""
    scope, taken = get_variable_scope(), ScopeStore.of_default_graph().by_name
    names = (f"{name}_{index}" if index else name for index in itertools.count())
    chosen = next(each for each in names if scope.reuse or f"{scope.name}/{each}" not in taken)
    return get_variable(chosen, shape, dtype, Zeros(), trainable=False)


def _assign_debiased(variable: Any, value: TensorLike, rate: Tensor) -> Any:
    """Keeps an average that starts at zero, and divides it by the weight that real values have in it."""
    with variable_scope(variable.op.name):
        with colocate_with(variable):
            biased = _zeros_variable("biased", variable.shape, variable.dtype)
            step = _zeros_variable("local_step", [], variable.dtype)
        total = assign_sub(biased, (biased - value) * rate)
        weight = 1 - (1 - rate) ** step.assign_add(1)
        return assign(variable, total / weight, name=get_default_graph().get_name_scope() + "/")


def assign_moving_average(
    variable: Any, value: TensorLike, decay: TensorLike, zero_debias: bool = True, name: str | None = None
) -> Any:
    """Moves `variable` by `1 - decay` of the way to `value`. `zero_debias` discounts its initial value."""
    with name_scope(name, "AssignMovingAvg", [variable, value, decay]) as scope:
        rate = cast(convert_to_tensor(1.0 - decay, name="decay"), variable.dtype)
        if zero_debias:
            return _assign_debiased(variable, value, rate)
        return assign_sub(variable, (variable - value) * rate, name=scope)


def weighted_moving_average(
    value: Tensor,
    decay: TensorLike,
    weight: Tensor,
    truediv: bool = True,
    collections: Any = None,
    name: str | None = None,
) -> Tensor:
    """The moving average of `value * weight` over that of `weight`. Computing it updates both."""

    def average(name: str, source: Tensor) -> Tensor:
        state = get_variable(
            name, source.shape, source.dtype, Zeros(), trainable=False, collections=collections
        )
        return assign_moving_average(state, source, decay, zero_debias=False)

    with variable_scope(name, "WeightedMovingAvg", [value, weight, decay]) as scope:
        divide = math_ops.truediv if truediv else math_ops.div
        return divide(average("value_x_weight", value * weight), average("weight", weight), name=scope.name)


@export("train.ExponentialMovingAverage")
class ExponentialMovingAverage:
    """Keeps a shadow variable for each variable or tensor that it is applied to.

    With `num_updates`, the decay is at most `(1 + num_updates) / (10 + num_updates)`. A variable's average
    starts at its initial value. A tensor's starts at zero, which `zero_debias` corrects for.
    """

    def __init__(
        self,
        decay: TensorLike,
        num_updates: TensorLike = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self._decay, self._num_updates, self._zero_debias, self._name = decay, num_updates, zero_debias, name
        self._averages: dict[Any, Variable] = {}

    @property
    def name(self) -> str:
        return self._name

    def apply(self, var_list: Iterable[Any] | None = None) -> Operation:
        """An op that updates the averages of `var_list`, by default the trainable variables."""
        sources = trainable_variables() if var_list is None else list(var_list)
        debiased = set()
        for source in sources:
            if not source.dtype.is_floating:
                raise TypeError(f"The variables must be half, float, or double: {source.name}")
            if source not in self._averages:
                self._averages[source] = self._new_average(source)
                if self._zero_debias and not isinstance(source, Variable):
                    debiased.add(source)
        with name_scope(self._name) as scope:
            decay = convert_to_tensor(self._decay, name="decay")
            if self._num_updates is not None:
                count = cast(self._num_updates, dtypes.float32, name="num_updates")
                decay = math_ops.minimum(decay, (1.0 + count) / (10.0 + count))
            updates = [
                assign_moving_average(self._averages[each], each, decay, each in debiased) for each in sources
            ]
            return group(*updates, name=scope)

    def _new_average(self, source: Any) -> Variable:
        with init_scope():
            if not isinstance(source, Variable):
                is_state = source.op.type in ("Variable", "VariableV2", "VarHandleOp")
                return create_zeros_slot(source, self._name, colocate_with_primary=is_state)
            average = create_slot(source, source.initialized_value(), self._name)
            add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, source)
            return average

    def average(self, var: Any) -> Variable | None:
        return self._averages.get(var)

    def average_name(self, var: Any) -> str:
        """The name that the average of `var` has, or would get."""
        if var in self._averages:
            return self._averages[var].op.name
        return get_default_graph().unique_name(f"{var.op.name}/{self._name}", mark_as_used=False)

    def variables_to_restore(self, moving_avg_variables: Iterable[Any] | None = None) -> dict[str, Variable]:
        """All variables by the names to load them from: their averages' where they have one."""
        if moving_avg_variables is None:
            moving_avg_variables = trainable_variables() + moving_average_variables()
        averaged = dict.fromkeys(moving_avg_variables)
        by_name = {self.average_name(var): var for var in averaged}
        for var in global_variables():
            if var not in averaged:
                by_name.setdefault(var.op.name, var)
        return by_name
