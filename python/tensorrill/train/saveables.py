"""What a Saver saves: named tensors, and a way to put them back."""

from collections.abc import Mapping, Sequence
from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.scopes import device
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import reshape
from tensorrill.ops.control_ops import identity
from tensorrill.ops.partitioned_variable import PartitionedVariable
from tensorrill.ops.state_ops import assign
from tensorrill.ops.variables import Variable


class SaveSpec:
    def __init__(self, tensor: Tensor, slice_spec: str, name: str, dtype: Any = None) -> None:
        self.tensor, self.slice_spec, self.name = tensor, slice_spec, name
        self.dtype = dtype or tensor.dtype.base_dtype


class SaveableObject:
    """State other than a variable subclasses this, and joins the collection of saveable objects."""

    def __init__(self, op: Any, specs: Sequence[SaveSpec], name: str) -> None:
        self.op, self.specs, self.name = op, specs, name

    @property
    def device(self) -> str:
        return self.specs[0].tensor.device

    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Any) -> Any:
        """Returns the op that puts back a tensor for each of the specs."""
        raise NotImplementedError("Calling an abstract method.")


class _Reference(SaveableObject):
    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Any) -> Any:
        value = restored_tensors[0]
        if restored_shapes is not None:
            value = reshape(value, restored_shapes[0])
        return assign(self.op, value, restored_shapes is None and self.op.shape.is_fully_defined())


class _Resource(SaveableObject):
    def restore(self, restored_tensors: Sequence[Tensor], restored_shapes: Any) -> Any:
        value = restored_tensors[0]
        if restored_shapes is not None:
            value = reshape(value, restored_shapes[0])
        with device(self.op.device):
            return apply_op("AssignVariableOp", self.op, identity(value))


def saveable_of(item: Any, name: str) -> SaveableObject:
    """`item` is a variable, or the tensor of its node or of a read of it."""
    if isinstance(item, SaveableObject):
        return item
    part = getattr(item, "_save_slice_info", None)
    spec = "" if part is None else part.spec
    tensor = item._as_graph_element() if isinstance(item, Variable) else item
    if isinstance(tensor, Tensor) and tensor.op.type in ("Variable", "VariableV2"):
        return _Reference(tensor, [SaveSpec(tensor, spec, name)], name)
    if isinstance(item, Variable):
        return _Resource(item._variable, [SaveSpec(tensor, spec, name)], name)
    if isinstance(tensor, Tensor) and tensor.op.type == "ReadVariableOp":
        return _Resource(tensor.op.inputs[0], [SaveSpec(tensor, spec, name)], name)
    raise TypeError(f"Variable to save is not a Variable: {item}")


def saved_name(item: Any) -> str:
    saveable = saveable_of(item, "")
    if saveable is item:
        return saveable.name
    part = getattr(item, "_save_slice_info", None)
    return saveable.op.op.name if part is None else part.full_name


def op_list_to_dict(op_list: Any) -> dict[str, Any]:
    """Each item under its name. The parts of a partitioned variable share one, as a list."""
    if not isinstance(op_list, list | tuple | set):
        raise TypeError(f"Variables to save should be passed in a dict or a list: {op_list}")
    named: dict[str, Any] = {}
    items = [
        part
        for item in op_list
        for part in (item if isinstance(item, PartitionedVariable | list) else [item])
    ]
    for item in dict.fromkeys(items):
        name, is_part = saved_name(item), getattr(item, "_save_slice_info", None) is not None
        if name in named and not (is_part and isinstance(named[name], list)):
            raise ValueError(f"At least two variables have the same name: {name}")
        named[name] = [*named.get(name, ()), item] if is_part else item
    return named


def saveables_in(var_list: Any) -> list[SaveableObject]:
    """Sorted by name."""
    named = var_list if isinstance(var_list, Mapping) else op_list_to_dict(var_list)
    if not all(isinstance(name, str) for name in named):
        raise TypeError(
            f"names_to_saveables must be a dict mapping string names to Tensors/Variables: {list(named)}"
        )
    saveables: dict[Any, SaveableObject] = {}
    for name, value in sorted(named.items()):
        has_parts = isinstance(value, list | tuple | PartitionedVariable)
        for item in value if has_parts else [value]:
            if has_parts and getattr(item, "_save_slice_info", None) is None:
                raise ValueError(f"Slices must all be slices: {item}")
            saveable = saveable_of(item, name)
            if saveables.setdefault(saveable.op, saveable) is not saveable:
                raise ValueError(f"The same saveable will be restored with two names: {name}")
    return list(saveables.values())
