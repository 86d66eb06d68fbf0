"""Einstein summation, as transposes and matrix products."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.array_ops import reshape, shape, transpose

_EQUATION = re.compile(r"([a-zA-Z,.]+)(?:->([a-zA-Z.]*))?")
# The axes that an ellipsis stands for are labelled from here on, counting from the last.
_FIRST_HIDDEN_LABEL = 0x100


class _Operand(NamedTuple):
    tensor: Tensor
    labels: str

    def arranged(self, labels: str) -> Tensor:
        if labels == self.labels:
            return self.tensor
        return transpose(self.tensor, [self.labels.index(label) for label in labels])

    def sizes(self, labels: str) -> list[Any]:
        """Integers where they are known, and scalar tensors elsewhere."""
        static = self.tensor.shape.as_list()
        axes = [self.labels.index(label) for label in labels]
        return [shape(self.tensor)[axis] if static[axis] is None else static[axis] for axis in axes]

    def reduced_to(self, needed: str) -> "_Operand":
        """Takes the diagonal of each repeated label, and sums over the labels that are not needed."""
        for label in self.labels:
            if self.labels.count(label) > 1:
                first, last = self.labels.index(label), self.labels.rindex(label)
                others = [axis for axis in range(len(self.labels)) if axis not in (first, last)]
                diagonal = apply_op("MatrixDiagPart", transpose(self.tensor, [*others, first, last]))
                return _Operand(diagonal, "".join(self.labels[axis] for axis in others) + label).reduced_to(
                    needed
                )
        axes = [axis for axis, label in enumerate(self.labels) if label not in needed]
        if not axes:
            return self
        return _Operand(apply_op("Sum", self.tensor, axes), _among(self.labels, needed))

    def as_matrices(self, batch: str, rows: str, cols: str) -> tuple[Tensor, bool]:
        """The operand with axes `batch`, rows and columns, and whether the last two are swapped."""
        swapped = (
            self.labels == batch + cols + rows != batch + rows + cols and not self.tensor.dtype.is_complex
        )
        if swapped:
            rows, cols = cols, rows
        tensor = self.arranged(batch + rows + cols)
        if len(rows) != 1 or len(cols) != 1:
            tensor = reshape(
                tensor, [*self.sizes(batch), math.prod(self.sizes(rows)), math.prod(self.sizes(cols))]
            )
        return tensor, swapped


def _among(labels: str, others: str) -> str:
    return "".join(label for label in labels if label in others)


def _without(labels: str, others: str) -> str:
    return "".join(label for label in labels if label not in others)


def _hidden_labels(count: int) -> str:
    return "".join(chr(_FIRST_HIDDEN_LABEL + index) for index in reversed(range(count)))


def _parse(equation: str, tensors: Sequence[Tensor]) -> tuple[list[_Operand], str]:
    match = _EQUATION.fullmatch(equation.replace(" ", ""))
    if match is None:
        raise ValueError(f"Indices have incorrect format: {equation}")
    terms = match[1].split(",")
    if len(terms) != len(tensors):
        raise ValueError(f'Got {len(tensors)} arguments for equation "{equation}", expecting {len(terms)}')
    operands = []
    hidden = 0
    for term, tensor in zip(terms, tensors, strict=True):
        labels = term
        if "..." in term:
            if tensor.shape.rank is None:
                raise ValueError("Unable to statically infer ellipsis axes.")
            count = tensor.shape.rank - len(term) + 3
            hidden = max(hidden, count)
            labels = term.replace("...", _hidden_labels(count), 1)
        if "." in labels or tensor.shape.rank not in (None, len(labels)):
            raise ValueError(f"The subscripts '{term}' do not suit a tensor of shape {tensor.shape}")
        if tensor.shape.rank is None:
            tensor = apply_op("EnsureShape", tensor, shape=[None] * len(labels))
        operands.append(_Operand(tensor, labels))
    used = "".join(operand.labels for operand in operands)
    once = sorted(label for label in match[1] if label.isalpha() and used.count(label) == 1)
    output = ("..." + "".join(once) if match[2] is None else match[2]).replace(
        "...", _hidden_labels(hidden), 1
    )
    if _without(output, used) or len(set(output)) != len(output):
        raise ValueError(f"Unknown or repeated output axes in equation {equation}")
    return operands, output


def _contract(a: _Operand, b: _Operand, needed: str) -> _Operand:
    a, b = a.reduced_to(needed + b.labels), b.reduced_to(needed + a.labels)
    shared = _among(a.labels, b.labels)
    batch, inner = _among(shared, needed), _without(shared, needed)
    rows, cols = _without(a.labels, shared), _without(b.labels, shared)
    if not inner:
        left = (
            reshape(a.arranged(batch + rows), a.sizes(batch + rows) + [1] * len(cols))
            if cols
            else a.arranged(batch + rows)
        )
        right = (
            reshape(b.arranged(batch + cols), b.sizes(batch) + [1] * len(rows) + b.sizes(cols))
            if rows
            else b.arranged(batch + cols)
        )
        return _Operand(apply_op("Mul", left, right), batch + rows + cols)
    left, swap_left = a.as_matrices(batch, rows, inner)
    right, swap_right = b.as_matrices(batch, inner, cols)
    if batch:
        product = apply_op("BatchMatMulV2", left, right, adj_x=swap_left, adj_y=swap_right, name="MatMul")
    else:
        product = apply_op("MatMul", left, right, transpose_a=swap_left, transpose_b=swap_right)
    if len(rows) != 1 or len(cols) != 1:
        batch_sizes = _Operand(product, batch).sizes(batch)
        product = reshape(product, batch_sizes + a.sizes(rows) + b.sizes(cols))
    return _Operand(product, batch + rows + cols)


@export("einsum", "linalg.einsum")
def einsum(equation: str, *inputs: TensorLike, name: str | None = None) -> Tensor:
    """Multiplies the inputs and sums over the axes whose labels the output lacks, as NumPy does."""
    with name_scope(name, "einsum", inputs):
        operands, output = _parse(equation, [convert_to_tensor(value) for value in inputs])
        result = operands.pop(0)
        while operands:
            operand = operands.pop(0)
            result = _contract(result, operand, output + "".join(later.labels for later in operands))
        return result.reduced_to(output).arranged(output)
