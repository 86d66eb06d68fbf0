"""The gradients of the functions in `math_ops`. Those of complex functions use conjugate derivatives."""

import math
from collections.abc import Callable

from tensorrill.framework.apply import apply_op
from tensorrill.framework.gradient_registry import (
    Gradients,
    gradient_of,
    not_differentiable,
    undefined_gradient,
)
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops import math_ops as ops
from tensorrill.ops.array_ops import zeros_like
from tensorrill.ops.broadcasting import sum_to_shape_of
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.math_ops import conj

not_differentiable("Floor", "Ceil", "Round", "Rint", "FloorDiv", "TruncateDiv")
not_differentiable("Less", "LessEqual", "Greater", "GreaterEqual", "Equal", "NotEqual", "ApproximateEqual")
not_differentiable("LogicalAnd", "LogicalOr", "LogicalNot")
not_differentiable("BitwiseAnd", "BitwiseOr", "BitwiseXor", "LeftShift", "RightShift", "Invert")
undefined_gradient("IsNan", "IsInf", "IsFinite")

_Formula = Callable[..., Gradients]


def unary_gradient(op_type: str, formula: _Formula) -> None:
    """Registers `formula(grad, x, y)` for the op that maps `x` to `y`."""
    gradient_of(op_type)(lambda op, grad: formula(grad, conj(op.inputs[0]), conj(op.outputs[0])))


def broadcast_gradient(op_types: str, formula: _Formula, beyond_tensorflow: bool = False) -> None:
    """Registers `formula(grad, *inputs, output)`, whose results have the shape of the output."""

    @gradient_of(*op_types.split(), beyond_tensorflow=beyond_tensorflow)
    def gradient(op: Operation, grad: Tensor) -> Gradients:
        inputs = list(op.inputs)
        parts = formula(grad, *map(conj, inputs), conj(op.outputs[0]))
        return [_unbroadcast(part, x, inputs) for part, x in zip(parts, inputs, strict=True)]


def _unbroadcast(grad: Tensor | None, x: Tensor, inputs: list[Tensor]) -> Tensor | None:
    if grad is None or all(other is x or other._shape_tuple() == () for other in inputs):
        return grad
    return sum_to_shape_of(grad, x)


def _split_by(mask: Tensor, grad: Tensor) -> tuple[Tensor, Tensor]:
    """The gradient where `mask` is true, and where it is false."""
    return apply_op("SelectV2", mask, grad, 0), apply_op("SelectV2", mask, 0, grad, T=grad.dtype.base_dtype)


def _erf_grad(grad: Tensor, x: Tensor) -> Tensor:
    return grad * (2 / math.sqrt(math.pi)) * ops.exp(-ops.square(x))


unary_gradient("Abs", lambda grad, x, y: grad * ops.sign(x))
unary_gradient("Sign", lambda grad, x, y: zeros_like(x))
unary_gradient("Square", lambda grad, x, y: grad * (x * 2))
unary_gradient("Exp", lambda grad, x, y: grad * y)
unary_gradient("Expm1", lambda grad, x, y: grad * ops.exp(x))
unary_gradient("Log", lambda grad, x, y: grad * ops.reciprocal(x))
unary_gradient("Log1p", lambda grad, x, y: grad * ops.reciprocal(x + 1))
unary_gradient("Sin", lambda grad, x, y: grad * ops.cos(x))
unary_gradient("Cos", lambda grad, x, y: -grad * ops.sin(x))
unary_gradient("Tan", lambda grad, x, y: grad * (ops.square(y) + 1))
unary_gradient("Asin", lambda grad, x, y: grad * ops.rsqrt(1 - ops.square(x)))
unary_gradient("Acos", lambda grad, x, y: -grad * ops.rsqrt(1 - ops.square(x)))
unary_gradient("Atan", lambda grad, x, y: grad / (ops.square(x) + 1))
unary_gradient("Sinh", lambda grad, x, y: grad * ops.cosh(x))
unary_gradient("Cosh", lambda grad, x, y: grad * ops.sinh(x))
unary_gradient("Asinh", lambda grad, x, y: grad / ops.cosh(y))
unary_gradient("Acosh", lambda grad, x, y: grad / ops.sinh(y))
unary_gradient("Atanh", lambda grad, x, y: grad / (1 - ops.square(x)))
unary_gradient("Erf", lambda grad, x, y: _erf_grad(grad, x))
unary_gradient("Erfc", lambda grad, x, y: _erf_grad(-grad, x))
unary_gradient("Lgamma", lambda grad, x, y: grad * ops.digamma(x))
unary_gradient("Digamma", lambda grad, x, y: grad * apply_op("Polygamma", 1, x, T=x.dtype.base_dtype))


def _gradient_op(op_type: str, curvature: _Formula, conjugates: bool = True) -> None:
    """For a function whose slope follows from its result `y`, and is applied by the op `<op_type>Grad`.

    `curvature(grad, y)` multiplies `grad` by the derivative of that slope by `y`. `conjugates` tells whether
    that op conjugates `y` by itself.
    """
    grad_op_type = op_type + "Grad"

    @gradient_of(op_type)
    def gradient(op: Operation, grad: Tensor) -> Gradients:
        y = op.outputs[0]
        return apply_op(grad_op_type, y if conjugates else conj(y), grad)

    @gradient_of(grad_op_type)
    def second_gradient(op: Operation, grad: Tensor) -> Gradients:
        y, dy = conj(op.inputs[0]), op.inputs[1]
        product = conj(grad) * dy if conjugates else grad * conj(dy)
        return curvature(product, y), apply_op(grad_op_type, y, grad)


_gradient_op("Reciprocal", lambda grad, y: grad * -2 * y)
_gradient_op("Inv", lambda grad, y: grad * -2 * y)
_gradient_op("Sqrt", lambda grad, y: ops.xdivy(grad * -0.5, ops.square(y)))
_gradient_op("Rsqrt", lambda grad, y: grad * -1.5 * ops.square(y))
_gradient_op("Tanh", lambda grad, y: grad * -2 * y, conjugates=False)
_gradient_op("Sigmoid", lambda grad, y: grad * (1 - 2 * y), conjugates=False)


def _pow_grad(grad: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Gradients:
    # Where the base has no logarithm, the exponent gets zero rather than NaN.
    has_log = ops.not_equal(x, 0) if x.dtype.is_complex else x > 0
    return grad * y * ops.pow(x, y - 1), grad * z * ops.log(apply_op("SelectV2", has_log, x, 1))


def _quotient_gradient(op_types: str, divide: Callable[..., Tensor]) -> None:
    broadcast_gradient(op_types, lambda grad, x, y, z: (divide(grad, y), grad * divide(-z, y)))


def _is_nonzero(x: Tensor) -> Tensor:
    return cast(ops.not_equal(x, 0), x.dtype)


def _squared_difference_grad(grad: Tensor, x: Tensor, y: Tensor, z: Tensor) -> Gradients:
    dx = grad * 2 * conj(x - y)
    return dx, -dx


def _atan2_grad(grad: Tensor, y: Tensor, x: Tensor, angle: Tensor) -> Gradients:
    scaled = grad / (ops.square(x) + ops.square(y))
    return scaled * x, -scaled * y


def _clip_grad(grad: Tensor, x: Tensor, low: Tensor, high: Tensor, y: Tensor) -> Gradients:
    d_low, rest = _split_by(ops.minimum(x, high) < low, grad)
    d_high, dx = _split_by(x > high, rest)
    return dx, d_low, d_high


broadcast_gradient("Add AddV2", lambda grad, x, y, z: (grad, grad))
broadcast_gradient("Sub", lambda grad, x, y, z: (grad, -grad))
broadcast_gradient("Mul", lambda grad, x, y, z: (grad * y, x * grad))
broadcast_gradient(
    "MulNoNan", lambda grad, x, y, z: (ops.multiply_no_nan(grad, y), ops.multiply_no_nan(x, grad))
)
_quotient_gradient("Div", ops.div)
_quotient_gradient("RealDiv", ops.realdiv)
_quotient_gradient("DivNoNan", ops.div_no_nan)
broadcast_gradient("FloorMod", lambda grad, x, y, z: (grad, -grad * ops.floor_div(x, y)))
broadcast_gradient(
    "Mod TruncateMod", lambda grad, x, y, z: (grad, grad * ops.div(z - x, y)), beyond_tensorflow=True
)
broadcast_gradient("Pow", _pow_grad)
broadcast_gradient("Maximum", lambda grad, x, y, z: _split_by(x >= y, grad))
broadcast_gradient("Minimum", lambda grad, x, y, z: _split_by(x <= y, grad))
broadcast_gradient("ClipByValue", _clip_grad, beyond_tensorflow=True)
broadcast_gradient("SquaredDifference", _squared_difference_grad)
broadcast_gradient(
    "Xlogy", lambda grad, x, y, z: (grad * ops.xlogy(_is_nonzero(x), y), grad * ops.xdivy(x, y))
)
broadcast_gradient(
    "Xdivy", lambda grad, x, y, z: (grad * ops.xdivy(_is_nonzero(x), y), grad * ops.xdivy(-z, y))
)
broadcast_gradient("Atan2", _atan2_grad)
broadcast_gradient("Complex", lambda grad, x, y, z: (ops.real(grad), ops.imag(grad)))


@gradient_of("Neg", takes_slices=True)
def _neg_grad(op: Operation, grad: Tensor) -> Gradients:
    return -grad


@gradient_of("AddN", "AccumulateNV2", takes_slices=True)
def _add_n_grad(op: Operation, grad: Tensor) -> Gradients:
    return [grad] * len(op.inputs)


@gradient_of("Select")
def _select_grad(op: Operation, grad: Tensor) -> Gradients:
    condition = op.inputs[0]
    if condition.shape.rank == 0 or (condition.shape.rank or -1) == grad.shape.rank:
        return None, *_split_by(condition, grad)
    zeros = zeros_like(grad)
    return None, apply_op("Select", condition, grad, zeros), apply_op("Select", condition, zeros, grad)


@gradient_of("SelectV2")
def _select_v2_grad(op: Operation, grad: Tensor) -> Gradients:
    condition, x, y = op.inputs
    dx, dy = _split_by(condition, grad)
    return None, sum_to_shape_of(dx, x), sum_to_shape_of(dy, y)


@gradient_of("CheckNumerics")
def _check_numerics_grad(op: Operation, grad: Tensor) -> Gradients:
    message = b"Not a number (NaN) or infinity (Inf) values detected in gradient. " + op.get_attr("message")
    return apply_op("CheckNumerics", grad, message=message)


def _as_complex(x: Tensor) -> Tensor:
    return ops.complex(x, zeros_like(x))


gradient_of("Real")(lambda op, grad: _as_complex(grad))
gradient_of("Imag")(lambda op, grad: _as_complex(grad) * 1j)
gradient_of("Conj")(lambda op, grad: conj(grad))
unary_gradient("Angle", lambda grad, x, y: _as_complex(grad) * 1j / x)
gradient_of("ComplexAbs")(lambda op, grad: _as_complex(ops.div_no_nan(grad, op.outputs[0])) * op.inputs[0])
