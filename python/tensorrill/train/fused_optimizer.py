"""What the built-in optimizers share: one update rule serves every kind of gradient and variable."""

from typing import Any

from tensorrill.framework.convert import convert_to_tensor
from tensorrill.framework.indexed_slices import IndexedSlices
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import fill
from tensorrill.ops.cast_ops import cast
from tensorrill.train.optimizer import Optimizer
from tensorrill.train.slots import shape_at_start
from tensorrill.train.training_ops import update


class FusedOptimizer(Optimizer):
    """A subclass defines `_fused_update`, mostly as a call of `_apply_rule`."""

    def _fused_update(self, grad: Tensor, var: Any, indices: Tensor | None = None) -> Any:
        raise NotImplementedError

    def _apply_dense(self, grad: Tensor, var: Any) -> Any:
        return self._fused_update(grad, var)

    def _resource_apply_dense(self, grad: Tensor, var: Any) -> Any:
        return self._fused_update(grad, var)

    def _apply_sparse(self, grad: IndexedSlices, var: Any) -> Any:
        return self._fused_update(grad.values, var, grad.indices)

    def _resource_apply_sparse(self, grad: Tensor, var: Any, indices: Tensor) -> Any:
        return self._fused_update(grad, var, indices)

    def _apply_rule(
        self,
        rule: str,
        grad: Tensor,
        var: Any,
        indices: Tensor | None,
        slots: str,
        *scalars: Any,
        **attrs: Any,
    ) -> Any:
        """`slots` holds names between spaces. The scalars are cast to the variable's dtype."""
        state = [self.get_slot(var, name) for name in slots.split()]
        settings = [cast(scalar, var.dtype) for scalar in scalars]
        return update(rule, var, grad, indices, *state, *settings, use_locking=self._use_locking, **attrs)

    def _setting_tensor(self, setting: Any, name: str) -> Tensor:
        return convert_to_tensor(self._call_if_callable(setting), name=name)

    def _filled_slot(self, var: Any, value: float, slot_name: str, op_name: str) -> None:
        """A Fill keeps the graph small, whatever the variable's size."""

        def initial_value(shape: Any, dtype: Any, partition_info: Any = None) -> Tensor:
            return fill(convert_to_tensor(shape, "int32"), convert_to_tensor(value, dtype))

        dtype = var.dtype.base_dtype
        source = initial_value if var.shape.is_fully_defined() else initial_value(shape_at_start(var), dtype)
        self._get_or_make_slot_with_initializer(var, source, var.shape, dtype, slot_name, op_name)
