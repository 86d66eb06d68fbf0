"""Functions that combine elements along axes. An `axis` of None means all of them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tensorrill.framework import dtypes
from tensorrill.framework.apply import apply_op
from tensorrill.framework.arguments import either
from tensorrill.framework.convert import TensorLike, constant, convert_to_tensor
from tensorrill.framework.exports import export, export_generated
from tensorrill.framework.graph import graph_of
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.ops import math_ops
from tensorrill.ops.cast_ops import cast


def _all_axes(x: TensorLike) -> Tensor:
    with graph_of([x]).as_default():
        if isinstance(x, Tensor) and x.shape.rank is not None:
            return constant(np.arange(x.shape.rank, dtype=np.int32))
        return apply_op("Range", 0, apply_op("Rank", x), 1, name="range")


def _reduce(op_type: str, x: TensorLike, axis: TensorLike, keepdims: bool | None, name: str | None) -> Tensor:
    result = apply_op(op_type, x, _all_axes(x) if axis is None else axis, keep_dims=bool(keepdims), name=name)
    if axis is None and not keepdims:
        result.set_shape(())
    return result


def _reduction(function_name: str, reduce: Callable[..., Tensor], result: str) -> Callable[..., Tensor]:
    """Gives `reduce(x, axis, keepdims, name)` the public signature that all reductions share."""

    def function(
        input_tensor: TensorLike,
        axis: TensorLike = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: TensorLike = None,
        keep_dims: bool | None = None,
    ) -> Tensor:
        axis = either("axis", axis, "reduction_indices", reduction_indices)
        return reduce(input_tensor, axis, either("keepdims", keepdims, "keep_dims", keep_dims), name)

    doc = f"Returns {result} along `axis`. With `keepdims`, reduced axes remain with length 1."
    return export_generated(function, function_name, f"math.{function_name}", doc=doc)


def _logsumexp(x: TensorLike, axis: TensorLike, keepdims: bool | None, name: str | None) -> Tensor:
    with name_scope(name, "ReduceLogSumExp", [x]):
        x = convert_to_tensor(x)
        largest = reduce_max(x, axis, keepdims=True)
        zeros = apply_op("ZerosLike", largest, name="zeros_like")
        shift = apply_op("StopGradient", apply_op("Select", math_ops.is_finite(largest), largest, zeros))
        result = math_ops.log(reduce_sum(math_ops.exp(math_ops.subtract(x, shift)), axis, keepdims))
        if not keepdims:
            shift = apply_op("Reshape", shift, apply_op("Shape", result))
        return math_ops.add(result, shift)


reduce_sum = _reduction("reduce_sum", partial(_reduce, "Sum"), "the sum")
reduce_mean = _reduction("reduce_mean", partial(_reduce, "Mean"), "the mean, in the input's dtype,")
reduce_prod = _reduction("reduce_prod", partial(_reduce, "Prod"), "the product")
reduce_max = _reduction("reduce_max", partial(_reduce, "Max"), "the greatest element")
reduce_min = _reduction("reduce_min", partial(_reduce, "Min"), "the least element")
reduce_all = _reduction("reduce_all", partial(_reduce, "All"), "whether all elements are true")
reduce_any = _reduction("reduce_any", partial(_reduce, "Any"), "whether any element is true")
reduce_logsumexp = _reduction("reduce_logsumexp", _logsumexp, "`log(sum(exp(x)))`, without overflow,")


@export("math.reduce_variance")
def reduce_variance(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the mean squared distance from the mean along `axis`."""
    with name_scope(name or "reduce_variance", values=[input_tensor]):
        means = reduce_mean(input_tensor, axis, keepdims=True)
        return reduce_mean(math_ops.square(input_tensor - means), axis, keepdims)


@export("math.reduce_std")
def reduce_std(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the square root of `reduce_variance`."""
    with name_scope(name or "reduce_std", values=[input_tensor]):
        return math_ops.sqrt(reduce_variance(input_tensor, axis, keepdims))


@export("math.reduce_euclidean_norm")
def reduce_euclidean_norm(
    input_tensor: TensorLike, axis: TensorLike = None, keepdims: bool = False, name: str | None = None
) -> Tensor:
    """Returns the square root of the sum of squared magnitudes along `axis`, in the input's dtype."""
    with name_scope(name, "EuclideanNorm", [input_tensor]) as scope:
        x = convert_to_tensor(input_tensor, name="input")
        squares = reduce_sum(x * math_ops.conj(x), axis, keepdims)
        if not x.dtype.is_integer:
            return math_ops.sqrt(squares, name=scope)
        root = math_ops.sqrt(apply_op("Cast", squares, DstT=dtypes.float64))
        return apply_op("Cast", root, DstT=squares.dtype, name=scope)


@export("count_nonzero", "math.count_nonzero")
def count_nonzero(
    input_tensor: TensorLike = None,
    axis: TensorLike = None,
    keepdims: bool | None = None,
    dtype: Any = dtypes.int64,
    name: str | None = None,
    reduction_indices: TensorLike = None,
    keep_dims: bool | None = None,
    input: TensorLike = None,
) -> Tensor:
    """Counts along `axis` the elements that are not zero, false or the empty string."""
    x = either("input", input, "input_tensor", input_tensor)
    with name_scope(name, "count_nonzero", [x]):
        x = convert_to_tensor(x, name="input")
        zero = constant(
            "" if x.dtype.base_dtype == dtypes.string else np.zeros((), x.dtype.as_numpy_dtype), name="zeros"
        )
        ones = cast(math_ops.not_equal(x, zero), dtypes.int64)
        return cast(reduce_sum(ones, axis, keepdims, None, reduction_indices, keep_dims), dtype)


@export("arg_max")
def arg_max(
    input: TensorLike, dimension: TensorLike, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """The old form of `argmax`."""
    return argmax(input, dimension, name, output_type=output_type)


@export("arg_min")
def arg_min(
    input: TensorLike, dimension: TensorLike, output_type: Any = dtypes.int64, name: str | None = None
) -> Tensor:
    """The old form of `argmin`."""
    return argmin(input, dimension, name, output_type=output_type)


def _arg_extreme(op_type: str, x: TensorLike, axis: TensorLike, dtype: Any, name: str | None) -> Tensor:
    return apply_op(op_type, x, 0 if axis is None else axis, output_type=dtypes.as_dtype(dtype), name=name)


@export("argmax", "math.argmax")
def argmax(
    input: TensorLike,
    axis: TensorLike = None,
    name: str | None = None,
    dimension: TensorLike = None,
    output_type: Any = dtypes.int64,
) -> Tensor:
    """Returns the index of the first greatest element along `axis`, which is 0 by default."""
    return _arg_extreme("ArgMax", input, either("axis", axis, "dimension", dimension), output_type, name)


@export("argmin", "math.argmin")
def argmin(
    input: TensorLike,
    axis: TensorLike = None,
    name: str | None = None,
    dimension: TensorLike = None,
    output_type: Any = dtypes.int64,
) -> Tensor:
    """Returns the index of the first least element along `axis`, which is 0 by default."""
    return _arg_extreme("ArgMin", input, either("axis", axis, "dimension", dimension), output_type, name)


@export("cumsum", "math.cumsum")
def cumsum(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns running sums along `axis`. With `exclusive`, each leaves its own element out."""
    return apply_op("Cumsum", x, axis, exclusive=exclusive, reverse=reverse, name=name)


@export("cumprod", "math.cumprod")
def cumprod(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns running products along `axis`. With `exclusive`, each leaves its own element out."""
    return apply_op("Cumprod", x, axis, exclusive=exclusive, reverse=reverse, name=name)


@export("math.cumulative_logsumexp")
def cumulative_logsumexp(
    x: TensorLike,
    axis: TensorLike = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> Tensor:
    """Returns `log(cumsum(exp(x)))`, without overflow."""
    return apply_op("CumulativeLogsumexp", x, axis, exclusive=exclusive, reverse=reverse, name=name)
