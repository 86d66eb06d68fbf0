"""Slots: variables that belong to another, as its momentum or its moving average does."""

import contextlib
from typing import Any

from tensorrill.framework.scopes import colocate_with
from tensorrill.framework.tensor_shape import as_shape
from tensorrill.ops.array_ops import shape as shape_of
from tensorrill.ops.array_ops import zeros
from tensorrill.ops.initializers import Zeros
from tensorrill.ops.variable_scope import get_variable, variable_scope
from tensorrill.ops.variables import Variable


def create_slot_with_initializer(
    primary: Any, initializer: Any, shape: Any, dtype: Any, name: str, colocate_with_primary: bool = True
) -> Variable:
    """A variable named after `primary`, and of the same kind. `initializer` may be a tensor."""
    is_variable = isinstance(primary, Variable)
    with (
        primary.graph.as_default(),
        variable_scope(None, f"{primary.op.name}/{name}") as scope,
        colocate_with(primary) if colocate_with_primary else contextlib.nullcontext(),
    ):
        scope.set_partitioner(None)
        slot = get_variable(
            "",
            shape if callable(initializer) else None,
            dtype,
            initializer,
            trainable=False,
            validate_shape=as_shape(shape).is_fully_defined(),
            use_resource=hasattr(primary, "handle") if is_variable else None,
        )
    whole, rank = primary._save_slice_info if is_variable else None, slot.shape.rank
    if whole is not None and rank != 0:
        # Inside a variable scope this cuts at the wrong place, but it gives TensorFlow's checkpoint keys.
        suffix = "/" + slot.op.name[len(primary.op.name) + 1 :]
        place = (whole.full_shape[:rank], whole.var_offset[:rank], whole.var_shape[:rank])
        slot._set_save_slice_info(Variable.SaveSliceInfo(whole.full_name + suffix, *place))
    return slot


def create_slot(primary: Any, val: Any, name: str, colocate_with_primary: bool = True) -> Variable:
    return create_slot_with_initializer(primary, val, val.shape, None, name, colocate_with_primary)


def shape_at_start(primary: Any) -> Any:
    """The shape with which `primary` is initialized, as a tensor."""
    return shape_of(primary.initialized_value() if isinstance(primary, Variable) else primary)


def create_zeros_slot(
    primary: Any, name: str, dtype: Any = None, colocate_with_primary: bool = True
) -> Variable:
    dtype = primary.dtype if dtype is None else dtype
    if primary.shape.is_fully_defined():
        return create_slot_with_initializer(
            primary, Zeros(), primary.shape, dtype, name, colocate_with_primary
        )
    return create_slot(primary, zeros(shape_at_start(primary), dtype), name, colocate_with_primary)
