"""Matrix decompositions."""

from typing import NamedTuple

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.exports import export
from tensorrill.framework.tensor import Tensor


class Qr(NamedTuple):
    q: Tensor
    r: Tensor


@export("qr", "linalg.qr")
def qr(input: TensorLike, full_matrices: bool = False, name: str | None = None) -> Qr:
    """Factors each matrix into `q`, with orthonormal columns, and an upper triangular `r`."""
    return Qr(*apply_op("Qr", input, full_matrices=full_matrices, name=name))
