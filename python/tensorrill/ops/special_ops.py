"""Special functions: Bessel's, zeta, and the relatives of the gamma and beta functions."""

from typing import Any

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, undefined_gradient
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.sparse_tensor import SparseTensor
from tensorrill.framework.tensor import Tensor
from tensorrill.ops import math_ops
from tensorrill.ops.math_gradients import broadcast_gradient, unary_gradient
from tensorrill.ops.math_ops import exp, lgamma, log, sign
from tensorrill.ops.reduction_ops import reduce_sum


def _scaled_bessel(op_type: str, x: TensorLike, name: str | None) -> Any:
    if isinstance(x, SparseTensor):
        return SparseTensor(x.indices, apply_op(op_type, x.values, name=name), x.dense_shape)
    return apply_op(op_type, x, name=name)


@export("math.bessel_i0e")
def bessel_i0e(x: TensorLike, name: str | None = None) -> Any:
    """Returns `bessel_i0(x) * exp(-abs(x))`, which does not overflow."""
    return _scaled_bessel("BesselI0e", x, name)


@export("math.bessel_i1e")
def bessel_i1e(x: TensorLike, name: str | None = None) -> Any:
    """Returns `bessel_i1(x) * exp(-abs(x))`, which does not overflow."""
    return _scaled_bessel("BesselI1e", x, name)


def _bessel_i1e_grad(grad: Tensor, x: Tensor, y: Tensor) -> Gradients:
    is_away_from_zero = math_ops.not_equal(x, 0)
    ratio = apply_op("SelectV2", is_away_from_zero, math_ops.div_no_nan(y, x), 0.5)
    return grad * (bessel_i0e(x) - sign(x) * y - ratio)


unary_gradient("BesselI0e", lambda grad, x, y: grad * (bessel_i1e(x) - sign(x) * y))
unary_gradient("BesselI1e", _bessel_i1e_grad)


@export("math.bessel_i0")
def bessel_i0(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the modified Bessel function of the first kind and order 0."""
    with name_scope(name, "bessel_i0", [x]):
        return exp(math_ops.abs(x)) * bessel_i0e(x)


@export("math.bessel_i1")
def bessel_i1(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the modified Bessel function of the first kind and order 1."""
    with name_scope(name, "bessel_i1", [x]):
        return exp(math_ops.abs(x)) * bessel_i1e(x)


@export("zeta", "math.zeta")
def zeta(x: TensorLike, q: TensorLike, name: str | None = None) -> Tensor:
    """Returns the sum of `(q + k) ** -x` over all k from 0. Only `q` has a gradient."""
    return apply_op("Zeta", x, q, name=name)


broadcast_gradient("Zeta", lambda grad, x, q, z: (None, grad * -x * zeta(x + 1, q)))


@export("polygamma", "math.polygamma")
def polygamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the derivative of order `a` of `digamma` at `x`."""
    return apply_op("Polygamma", a, x, name=name)


broadcast_gradient("Polygamma", lambda grad, a, x, z: (None, grad * polygamma(a + 1, x)))


@export("igamma", "math.igamma")
def igamma(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the lower regularized incomplete gamma function."""
    return apply_op("Igamma", a, x, name=name)


@export("igammac", "math.igammac")
def igammac(a: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Returns `1 - igamma(a, x)`, accurate for large `x`."""
    return apply_op("Igammac", a, x, name=name)


def _igamma_grad(grad: Tensor, a: Tensor, x: Tensor) -> Gradients:
    return grad * apply_op("IgammaGradA", a, x), grad * exp((a - 1) * log(x) - x - lgamma(a))


broadcast_gradient("Igamma", lambda grad, a, x, z: _igamma_grad(grad, a, x))
broadcast_gradient("Igammac", lambda grad, a, x, z: _igamma_grad(-grad, a, x))
undefined_gradient("IgammaGradA")  # No op computes its derivative by `a`.


@export("betainc", "math.betainc")
def betainc(a: TensorLike, b: TensorLike, x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the regularized incomplete beta function. Only `x` has a gradient."""
    return apply_op("Betainc", a, b, x, name=name)


def _betainc_grad(grad: Tensor, a: Tensor, b: Tensor, x: Tensor, z: Tensor) -> Gradients:
    log_beta = lgamma(a) + lgamma(b) - lgamma(a + b)
    return None, None, grad * exp((a - 1) * log(x) + (b - 1) * math_ops.log1p(-x) - log_beta)


broadcast_gradient("Betainc", _betainc_grad)


@export("lbeta", "math.lbeta")
def lbeta(x: TensorLike, name: str | None = None) -> Tensor:
    """Returns the logarithm of the multivariate beta function of each vector along the last axis."""
    with name_scope(name, "lbeta", [x]):
        x = convert_to_tensor(x, name="x")
        return reduce_sum(lgamma(x), [-1]) - lgamma(reduce_sum(x, [-1]))


@export("math.nextafter")
def nextafter(x1: TensorLike, x2: TensorLike, name: str | None = None) -> Tensor:
    """Returns the neighbour of `x1` among the numbers of its dtype, in the direction of `x2`."""
    return apply_op("NextAfter", x1, x2, name=name)


broadcast_gradient("NextAfter", lambda grad, x1, x2, z: (grad, apply_op("ZerosLike", grad)))
