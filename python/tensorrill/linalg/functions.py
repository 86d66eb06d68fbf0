"""Functions of square matrices."""

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import Gradients, gradient_of
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.linalg._matrices import adjoint_of, size_of
from tensorrill.ops.array_ops import concat, zeros_like


@export("linalg.expm")
def expm(input: TensorLike, name: str | None = None) -> Tensor:
    """The exponential of each matrix."""
    return apply_op("MatrixExponential", input, name=name or "matrix_exponential")


@export("linalg.logm")
def logm(input: TensorLike, name: str | None = None) -> Tensor:
    """The principal logarithm of each complex matrix."""
    return apply_op("MatrixLogarithm", input, name=name)


@export("matrix_square_root", "linalg.sqrtm")
def sqrtm(input: TensorLike, name: str | None = None) -> Tensor:
    """The principal square root of each matrix. That of a real one is NaN unless it is real too."""
    return apply_op("MatrixSquareRoot", input, name=name)


@gradient_of("MatrixSquareRoot")
@gradient_of("MatrixExponential", "MatrixLogarithm", beyond_tensorflow=True)
def _matrix_function_grad(op: Operation, grad: Tensor) -> Gradients:
    """The top right block of f([[a, e], [0, a]]) is the derivative of f at a in the direction e."""
    a = adjoint_of(op.inputs[0])
    size = size_of(a, -1)
    blocks = concat([concat([a, grad], -1), concat([zeros_like(a), a], -1)], -2)
    return apply_op(op.type, blocks)[..., :size, size:]
