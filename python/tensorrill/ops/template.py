"""Functions that make their variables in the first call, and share them in all later ones."""

import functools
from collections.abc import Callable
from typing import Any

from tensorrill.framework.exports import export
from tensorrill.ops.scope_store import VariableScope
from tensorrill.ops.variable_collections import trainable_variables
from tensorrill.ops.variable_scope import variable_scope


class Template:
    def __init__(
        self,
        name: str,
        func: Callable[..., Any],
        create_scope_now: bool = False,
        unique_name: str | None = None,
        custom_getter: Any = None,
    ) -> None:
        if name is None:
            raise ValueError("name cannot be None.")
        self.name, self.func = name, func
        self._unique_name, self._custom_getter = unique_name, custom_getter
        self._has_variables = False
        self.variable_scope: VariableScope | None = None
        if create_scope_now:
            with self._new_scope(auxiliary_name_scope=False) as self.variable_scope:
                pass

    def _new_scope(self, **options: Any) -> Any:
        return variable_scope(self._unique_name, self.name, custom_getter=self._custom_getter, **options)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self.variable_scope is None:
            with self._new_scope() as self.variable_scope:
                return self._call(*args, **kwargs)
        with variable_scope(self.variable_scope, reuse=self._has_variables):
            return self._call(*args, **kwargs)

    def _call(self, /, *args: Any, **kwargs: Any) -> Any:
        known = len(trainable_variables())
        result = self.func(*args, **kwargs)
        if self._has_variables and (added := trainable_variables()[known:]):
            raise ValueError(
                "Trainable variable created when calling a template after the first time, "
                f"perhaps you used tf.Variable when you meant tf.get_variable: {added}"
            )
        self._has_variables = True
        return result

    @property
    def variable_scope_name(self) -> str | None:
        return None if self.variable_scope is None else self.variable_scope.name + "/"

    def _collected(self, method: Callable[[VariableScope], list[Any]]) -> list[Any]:
        return method(self.variable_scope) if self.variable_scope and self._has_variables else []

    @property
    def trainable_variables(self) -> list[Any]:
        return self._collected(VariableScope.trainable_variables)

    @property
    def global_variables(self) -> list[Any]:
        return self._collected(VariableScope.global_variables)

    @property
    def local_variables(self) -> list[Any]:
        return self._collected(VariableScope.local_variables)

    @property
    def variables(self) -> list[Any]:
        return self.global_variables + self.local_variables


@export("make_template")
def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    **kwargs: Any,
) -> Template:
    """Wraps `func_` in a variable scope of its own. `kwargs` are passed to each call."""
    func = functools.partial(func_, **kwargs) if kwargs else func_
    return Template(name_, func, create_scope_now_, unique_name_, custom_getter_)
