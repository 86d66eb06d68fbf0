"""The base of objects that make their variables when they are first called, and reuse them afterwards."""

import re
from collections import Counter
from typing import Any

from tensorrill.framework import dtypes, nest
from tensorrill.framework.graph import get_default_graph, graph_of
from tensorrill.framework.graph_keys import GraphKeys, add_to_collection
from tensorrill.framework.scopes import init_scope, name_scope
from tensorrill.ops.partitioned_variable import PartitionedVariable
from tensorrill.ops.scope_store import VariableScope
from tensorrill.ops.variable_scope import get_variable, variable_scope


def _snake_case(name: str) -> str:
    words = re.sub("([a-z])([A-Z])", r"\1_\2", re.sub("(.)([A-Z][a-z0-9]+)", r"\1_\2", name)).lower()
    return "private" + words if words.startswith("_") else words


class Layer:
    """A subclass computes in `call`, and makes its variables there or in `build`."""

    def __init__(
        self,
        trainable: bool = True,
        name: Any = None,
        dtype: Any = None,
        *,
        _reuse: Any = None,
        _scope: Any = None,
    ) -> None:
        self.trainable = trainable
        self.built = False
        self._dtype = None if dtype is None else dtypes.as_dtype(dtype).name
        self._reuse = _reuse
        self._base_name = (name.name if isinstance(name, VariableScope) else name) or _snake_case(
            type(self).__name__
        )
        self._name = name if isinstance(name, str) and name else self._unique_name()
        self._weights: list[Any] = []
        self._scope: Any = None
        if _scope:
            with variable_scope(_scope) as self._scope:
                pass

    def _unique_name(self) -> str:
        counts = get_default_graph()._extensions.setdefault(Layer, Counter())
        counts[self._base_name] += 1
        return self._base_name + (f"_{counts[self._base_name] - 1}" if counts[self._base_name] > 1 else "")

    @property
    def name(self) -> str:
        return self._name

    @property
    def dtype(self) -> str | None:
        return self._dtype

    @property
    def scope_name(self) -> str:
        if self._scope is None:
            raise ValueError(
                f'No name available for layer scope because the layer "{self._name}" has not been used.'
            )
        return self._scope.name

    def _all_weights(self) -> list[Any]:
        """Its own, and those of the layers in its attributes."""
        inner = [
            each
            for value in vars(self).values()
            for each in (value if isinstance(value, list | tuple) else [value])
            if isinstance(each, Layer)
        ]
        return list(
            dict.fromkeys(self._weights + [weight for layer in inner for weight in layer._all_weights()])
        )

    @property
    def trainable_weights(self) -> list[Any]:
        return [weight for weight in self._all_weights() if self.trainable and weight.trainable]

    @property
    def non_trainable_weights(self) -> list[Any]:
        return [weight for weight in self._all_weights() if not (self.trainable and weight.trainable)]

    @property
    def weights(self) -> list[Any]:
        return self.trainable_weights + self.non_trainable_weights

    variables = weights
    trainable_variables = trainable_weights
    non_trainable_variables = non_trainable_weights

    def _track(self, variable: Any) -> None:
        parts = list(variable) if isinstance(variable, PartitionedVariable) else [variable]
        self._weights += [part for part in parts if hasattr(part, "trainable") and part not in self._weights]

    def _settle_scope(self, scope: Any) -> None:
        """The first use decides where the variables are."""
        if self._scope is not None:
            return
        if self._reuse and scope is None:
            scope = self._base_name
        with variable_scope(scope, default_name=self._base_name) as self._scope:
            pass

    def add_weight(
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        **options: Any,
    ) -> Any:
        """A variable in the layer's scope. `options` are those of `tf.get_variable`."""
        self._settle_scope(None)
        with variable_scope(self._scope, reuse=self._reuse, auxiliary_name_scope=False):
            count = len(get_default_graph().get_collection_ref(GraphKeys.GLOBAL_VARIABLES))
            trainable = trainable is not False and self.trainable
            dtype = dtype or self._dtype or dtypes.float32
            variable = get_variable(
                name, shape, dtypes.as_dtype(dtype), initializer, trainable=trainable, **options
            )
            if (
                regularizer
                and len(get_default_graph().get_collection_ref(GraphKeys.GLOBAL_VARIABLES)) > count
            ):
                with init_scope(), name_scope(f"{self.scope_name}/{name}/Regularizer/"):
                    add_to_collection(GraphKeys.REGULARIZATION_LOSSES, regularizer(variable))
        self._track(variable)
        return variable

    add_variable = add_weight

    def build(self, input_shape: Any) -> None:
        """Called once, before the first `call`."""

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return inputs

    def __call__(self, inputs: Any, *args: Any, scope: Any = None, **kwargs: Any) -> Any:
        self._settle_scope(scope)
        leaves = nest.flatten(inputs)
        reuse = True if self.built else self._reuse
        with (
            graph_of(leaves).as_default(),
            variable_scope(self._scope, reuse=reuse, auxiliary_name_scope=False) as opened,
            name_scope(opened.original_name_scope),
        ):
            if not self.built:
                if self._dtype is None and leaves and hasattr(leaves[0], "dtype"):
                    self._dtype = dtypes.as_dtype(leaves[0].dtype).base_dtype.name
                self.build(nest.map_structure(lambda x: getattr(x, "shape", None), inputs))
                self.built = True
            code = getattr(self.call, "__code__", None)
            if code is not None and "scope" in code.co_varnames[: code.co_argcount]:
                kwargs["scope"] = opened
            return self.call(inputs, *args, **kwargs)

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)
