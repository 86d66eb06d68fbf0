"""Arrays of tensors that are written once and read by index, usually in a loop."""

from __future__ import annotations

import copy
from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, constant, constant_value, convert_to_tensor
from tensorrill.framework.dtypes import DType, as_dtype, int64
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of, not_differentiable
from tensorrill.framework.scopes import control_dependencies, name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.framework.tensor_shape import TensorShape, as_shape
from tensorrill.ops import array_ops
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.control_ops import identity

not_differentiable("TensorArrayV3", "TensorArrayGradV3", "TensorArraySizeV3", "TensorArrayCloseV3")
not_differentiable(
    *(f"Stack{kind}{version}" for kind in ("", "Push", "Pop", "Close") for version in ("", "V2"))
)


@export("TensorArray")
class TensorArray:
    """Each method that writes returns a new object, which later reads must use: its `flow` orders them.

    The elements are always on the host, so `colocate_with_first_write_call` has no effect.
    """

    def __init__(
        self,
        dtype: Any,
        size: TensorLike = None,
        dynamic_size: bool | None = None,
        clear_after_read: bool | None = None,
        tensor_array_name: str | None = None,
        handle: Tensor | None = None,
        flow: Tensor | None = None,
        infer_shape: bool = True,
        element_shape: Any = None,
        colocate_with_first_write_call: bool = True,
        name: str | None = None,
    ) -> None:
        self._dtype = as_dtype(dtype).base_dtype
        self._dynamic_size = bool(dynamic_size)
        self._infer_shape = infer_shape
        self._size = size
        # In a list, so that all the objects for one array share what is learnt.
        self._shape = [as_shape(element_shape)]
        if handle is not None:
            if not isinstance(handle, Tensor):
                raise TypeError("Handle must be a Tensor")
            settings = (size, dynamic_size, clear_after_read, tensor_array_name or None, element_shape)
            if flow is None or any(setting is not None for setting in settings):
                raise ValueError(
                    "With a handle, a TensorArray takes a flow, and no size, name or other setting."
                )
            self._handle, self._flow = handle, flow
            return
        if size is None:
            raise ValueError("Size must be provided if handle is not provided")
        with name_scope(name, "TensorArray", [size]) as scope:
            self._handle, self._flow = apply_op(
                "TensorArrayV3",
                size,
                name=scope,
                dtype=self._dtype,
                element_shape=self.element_shape._sizes,
                dynamic_size=self._dynamic_size,
                clear_after_read=clear_after_read,
                identical_element_shapes=infer_shape,
                tensor_array_name=tensor_array_name,
            )

    @property
    def flow(self) -> Tensor:
        return self._flow

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def handle(self) -> Tensor:
        return self._handle

    @property
    def element_shape(self) -> TensorShape:
        return self._shape[0]

    @property
    def dynamic_size(self) -> bool:
        return self._dynamic_size

    def _with_flow(self, flow: Tensor) -> TensorArray:
        later = copy.copy(self)
        later._flow = flow
        return later

    def _learn(self, shape: TensorShape) -> None:
        if not shape.is_compatible_with(self.element_shape):
            raise ValueError(f"Inconsistent shapes: saw {shape} but expected {self.element_shape}")
        if self._infer_shape:
            self._shape[0] = self.element_shape.merge_with(shape)

    def _convert(self, value: TensorLike) -> Tensor:
        return convert_to_tensor(value, name="value", preferred_dtype=self._dtype)

    def identity(self) -> TensorArray:
        """The same array, once the open control dependencies have ended."""
        return self._with_flow(identity(self._flow))

    def grad(self, source: str, flow: Tensor | None = None, name: str | None = None) -> TensorArray:
        """The array in which the differentiation called `source` adds up the elements' gradients."""
        flow = self._flow if flow is None else flow
        with name_scope(name, "TensorArrayGrad", [self._handle]):
            handle, _ = apply_op("TensorArrayGradV3", self._handle, flow, source=source)
            with control_dependencies([handle]):
                gradient = self._with_flow(identity(flow, name="gradient_flow"))
        gradient._handle = handle
        return gradient

    def read(self, index: TensorLike, name: str | None = None) -> Tensor:
        value = apply_op("TensorArrayReadV3", self._handle, index, self._flow, name=name, dtype=self._dtype)
        value.set_shape(self.element_shape)
        return value

    def write(self, index: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        with name_scope(name, "TensorArrayWrite", [self._handle, index, value]):
            value = self._convert(value)
            self._learn(value.shape)
            return self._with_flow(
                apply_op("TensorArrayWriteV3", self._handle, index, value, self._flow, name=name)
            )

    def stack(self, name: str | None = None) -> Tensor:
        with name_scope(name, "TensorArrayStack", [self._handle]):
            return self.gather(array_ops.range(0, self.size()), name)

    def gather(self, indices: TensorLike, name: str | None = None) -> Tensor:
        attrs = {"dtype": self._dtype, "element_shape": self.element_shape._sizes}
        return apply_op("TensorArrayGatherV3", self._handle, indices, self._flow, name=name, **attrs)

    def concat(self, name: str | None = None) -> Tensor:
        """The elements, joined along their first axis."""
        row = self.element_shape[1:]
        attrs = {"dtype": self._dtype, "element_shape_except0": row._sizes}
        value, _ = apply_op("TensorArrayConcatV3", self._handle, self._flow, name=name, **attrs)
        value.set_shape(TensorShape([None]).concatenate(row))
        return value

    def unstack(self, value: TensorLike, name: str | None = None) -> TensorArray:
        with name_scope(name, "TensorArrayUnstack", [self._handle, value]):
            value = self._convert(value)
            return self.scatter(array_ops.range(0, array_ops.shape(value)[0]), value, name)

    def scatter(self, indices: TensorLike, value: TensorLike, name: str | None = None) -> TensorArray:
        with name_scope(name, "TensorArrayScatter", [self._handle, value, indices]):
            value = self._convert(value)
            self._learn(value.shape[1:])
            flow = apply_op("TensorArrayScatterV3", self._handle, indices, value, self._flow, name=name)
        return self._with_flow(flow)

    def split(self, value: TensorLike, lengths: TensorLike, name: str | None = None) -> TensorArray:
        """Writes the parts of `value`, which have `lengths` rows."""
        with name_scope(name, "TensorArraySplit", [self._handle, value, lengths]):
            value, lengths = self._convert(value), cast(lengths, int64)
            known = constant_value(lengths)
            if known is not None and len(set(known.flat)) == 1:
                self._learn(TensorShape([known.flat[0]]).concatenate(value.shape[1:]))
            flow = apply_op("TensorArraySplitV3", self._handle, value, lengths, self._flow, name=name)
        return self._with_flow(flow)

    def size(self, name: str | None = None) -> Tensor:
        if not self._dynamic_size and isinstance(self._size, int):
            with self._handle.graph.as_default():
                return constant(self._size, name=name)
        return apply_op("TensorArraySizeV3", self._handle, self._flow, name=name)

    def close(self, name: str | None = None) -> Operation:
        return apply_op("TensorArrayCloseV3", self._handle, name=name)


# The gradient of a read is a write to the array of gradients, and the other way round. The gradient of a flow
# is again a flow, which makes each of those reads wait for all the writes.


def _gradients_of(op: Operation, flow: Tensor) -> list[Tensor]:
    return apply_op("TensorArrayGradV3", op.inputs[0], flow, source=op.graph._scopes.differentiation)


@gradient_of("TensorArrayReadV3", "TensorArrayGatherV3")
def _read_grad(op: Operation, grad: Tensor) -> Gradients:
    handle, flow = _gradients_of(op, op.inputs[2])
    write = "TensorArrayWriteV3" if op.type == "TensorArrayReadV3" else "TensorArrayScatterV3"
    return None, None, apply_op(write, handle, op.inputs[1], grad, flow)


@gradient_of("TensorArrayWriteV3")
def _write_grad(op: Operation, flow: Tensor) -> Gradients:
    handle, _ = _gradients_of(op, flow)
    return None, None, apply_op("TensorArrayReadV3", handle, op.inputs[1], flow, dtype=op.get_attr("T")), flow


@gradient_of("TensorArrayScatterV3")
def _scatter_grad(op: Operation, flow: Tensor) -> Gradients:
    handle, _ = _gradients_of(op, flow)
    attrs = {"dtype": op.get_attr("T"), "element_shape": op.inputs[2].shape[1:]._sizes}
    return None, None, apply_op("TensorArrayGatherV3", handle, op.inputs[1], flow, **attrs), flow


@gradient_of("TensorArrayConcatV3")
def _concat_grad(op: Operation, grad: Tensor, _: None) -> Gradients:
    handle, flow = _gradients_of(op, op.inputs[1])
    return None, apply_op("TensorArraySplitV3", handle, grad, op.outputs[1], flow)


@gradient_of("TensorArraySplitV3")
def _split_grad(op: Operation, flow: Tensor) -> Gradients:
    handle, _ = _gradients_of(op, flow)
    return None, apply_op("TensorArrayConcatV3", handle, flow, dtype=op.get_attr("T"))[0], None, flow
