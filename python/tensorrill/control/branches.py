"""Running only one of several functions."""

from collections import OrderedDict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from tensorrill.control.contexts import CondContext
from tensorrill.control.tensor_array import TensorArray
from tensorrill.framework import dtypes, nest
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike, constant_value, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import control_dependencies, name_scope
from tensorrill.framework.tensor import Operation, Tensor
from tensorrill.ops.array_ops import stack
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.control_ops import identity, with_dependencies
from tensorrill.ops.reduction_ops import reduce_sum

Branch = Callable[[], Any]


def _one_function(name: str, function: Branch | None, old_name: str, old: Branch | None) -> Branch:
    if function is not None and old is not None:
        raise TypeError(f"cond(): {name} and {old_name} may not be set simultaneously.")
    function = old if function is None else function
    if function is None:
        raise TypeError(f"cond(): {name} argument required")
    if not callable(function):
        raise TypeError(f"{name} must be callable.")
    return function


def _build(context: CondContext, function: Branch, name: str, strict: bool) -> tuple[Any, list[Tensor]]:
    """What the function returns, and a tensor in the branch for each of its leaves."""

    def as_tensor(leaf: Any) -> Tensor:
        if isinstance(leaf, Operation):
            assert context.pivot is not None
            return with_dependencies([leaf], context.pivot._outputs[0])
        return context.capture(leaf.flow if isinstance(leaf, TensorArray) else convert_to_tensor(leaf))

    with context.inside():
        result = function()
        if result is None:
            raise ValueError(f"{name} must have a return value.")
        if not strict and isinstance(result, list | tuple) and len(result) == 1:
            result = result[0]
        return result, [as_tensor(leaf) for leaf in nest.flatten(result, expand_composites=True)]


@export("cond")
def cond(
    pred: TensorLike,
    true_fn: Branch | None = None,
    false_fn: Branch | None = None,
    strict: bool = False,
    name: str | None = None,
    fn1: Branch | None = None,
    fn2: Branch | None = None,
) -> Any:
    """What `true_fn` returns if `pred` is true, else what `false_fn` does.

    Both are called now. Of the ops that they make, only the chosen one's run. Unless `strict`, a list of one
    result is that result.
    """
    true_fn, false_fn = (
        _one_function("true_fn", true_fn, "fn1", fn1),
        _one_function("false_fn", false_fn, "fn2", fn2),
    )
    if isinstance(pred, bool):
        raise TypeError("pred must not be a Python bool")
    with name_scope(name, "cond", [pred]):
        pred = convert_to_tensor(pred, name="pred")
        if pred.shape.rank:
            raise ValueError(f"Shape must be rank 0 but is rank {pred.shape.rank} for the predicate {pred}")
        sides = apply_op("Switch", pred, pred)
        true_pivot, false_pivot = identity(sides[1], "switch_t"), identity(sides[0], "switch_f")
        pred = identity(pred, "pred_id")
        result, if_true = _build(CondContext(pred, 1, true_pivot), true_fn, "true_fn", strict)
        other, if_false = _build(CondContext(pred, 0, false_pivot), false_fn, "false_fn", strict)
        try:
            nest.assert_same_structure(result, other, expand_composites=True)
        except (TypeError, ValueError) as error:
            raise type(error)(f"Incompatible return values of true_fn and false_fn: {error}") from None
        if not if_true:
            raise ValueError("true_fn and false_fn must return at least one result")
        merged = []
        for leaf, yes, no in zip(
            nest.flatten(result, expand_composites=True), if_true, if_false, strict=True
        ):
            if yes.dtype.base_dtype != no.dtype.base_dtype:
                raise ValueError(
                    "Outputs of true_fn and false_fn must have the same type: "
                    f"{yes.dtype.name}, {no.dtype.name}"
                )
            value = apply_op("Merge", [no, yes])[0]
            merged.append(leaf._with_flow(value) if isinstance(leaf, TensorArray) else value)
        return nest.pack_sequence_as(result, merged, expand_composites=True)


def smart_cond(pred: Any, true_fn: Branch, false_fn: Branch, name: str | None = None) -> Any:
    """Like `cond`, but if the predicate is known, calls only the chosen function."""
    known = constant_value(pred)
    if known is None:
        return cond(pred, true_fn, false_fn, name=name)
    return true_fn() if known else false_fn()


def _checked_pairs(pairs: Any, exclusive: bool) -> list[tuple[Tensor, Branch]]:
    if isinstance(pairs, dict):
        is_ordered = exclusive or isinstance(pairs, OrderedDict)
        pairs = list(pairs.items()) if is_ordered else sorted(pairs.items(), key=lambda pair: pair[0].name)
    if not isinstance(pairs, list | tuple):
        raise TypeError("fns must be a list, tuple, or dict")
    for pair in pairs:
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise TypeError("Each entry in pred_fn_pairs must be a 2-tuple")
        if getattr(pair[0], "dtype", None) is None or pair[0].dtype.base_dtype != dtypes.bool:
            raise TypeError(f"pred must be Tensor of type bool: {pair[0]}")
        if not callable(pair[1]):
            raise TypeError(f"fn for pred {pair[0].name} must be callable.")
    return list(pairs)


def _last_resort(predicate: Tensor, function: Branch) -> Any:
    check = apply_op("Assert", predicate, ["Input error: None of conditions evaluated as True"])
    with control_dependencies([check]):
        return function()


@export("case")
def case(
    pred_fn_pairs: Any,
    default: Branch | None = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str | None = "case",
) -> Any:
    """What the function of the first true predicate returns, or else `default`.

    Without a default, the last pair serves as one, and a run that gets there fails if its predicate is false.
    With `exclusive`, a run fails if more than one of the others is true.
    """
    pairs = _checked_pairs(pred_fn_pairs, exclusive)
    if default is not None and not callable(default):
        raise TypeError("default must be callable.")
    if not pairs:
        raise ValueError("tf.case needs at least one predicate")
    with name_scope(name, "case", [predicate for predicate, _ in pairs]):
        chosen = partial(_last_resort, *pairs.pop()) if default is None else default
        checks = []
        if exclusive and len(pairs) > 1:
            flags = stack([predicate for predicate, _ in pairs], name="preds_c")
            count = reduce_sum(cast(flags, dtypes.int32), name="num_true_conds")
            complaint = ["Input error: exclusive=True: more than 1 conditions hold", flags]
            checks.append(apply_op("Assert", count <= 1, complaint, summarize=len(pairs)))
        for predicate, function in reversed(pairs):
            chosen = partial(cond, predicate, function, chosen, strict)
        with control_dependencies(checks):
            return chosen()


def _indexed_branches(branch_fns: Any) -> list[Branch]:
    if not isinstance(branch_fns, dict | list | tuple):
        raise TypeError("branch_fns must be a list, tuple, or dict")
    if not branch_fns:
        raise ValueError("Must provide at least one item in branch_fns")
    if isinstance(branch_fns, dict):
        pairs = list(branch_fns.items())
    else:
        pairs = list(enumerate(branch_fns)) if all(map(callable, branch_fns)) else list(branch_fns)
    if not all(
        isinstance(p, tuple) and len(p) == 2 and isinstance(p[0], int) and callable(p[1]) for p in pairs
    ):
        raise TypeError("Each entry in branch_fns must be a function, or a 2-tuple of an int and a function")
    if sorted(index for index, _ in pairs) != list(range(len(pairs))):
        raise ValueError(f"branch indices (keys) must form contiguous range of [0 to {len(pairs)})")
    return [function for _, function in sorted(pairs, key=lambda pair: pair[0])]


@export("switch_case")
def switch_case(
    branch_index: Tensor, branch_fns: Any, default: Branch | None = None, name: str | None = "switch_case"
) -> Any:
    """What the function with this index returns. An index out of range picks `default`, or else the last."""
    if not isinstance(branch_index, Tensor) or not branch_index.dtype.is_integer:
        raise TypeError(f"branch_index must be an integer Tensor, got {branch_index!r}")
    functions = _indexed_branches(branch_fns) + ([] if default is None else [default])

    def halve(first: int, choices: Sequence[Branch]) -> Any:
        if len(choices) == 1:
            return choices[0]()
        middle = len(choices) // 2
        below, above = (
            partial(halve, first, choices[:middle]),
            partial(halve, first + middle, choices[middle:]),
        )
        return cond(index < first + middle, below, above, strict=True)

    with name_scope(name, "case", [branch_index]):
        last = convert_to_tensor(len(functions) - 1, branch_index.dtype.base_dtype)
        index = apply_op("Select", branch_index < 0, last, branch_index)
        return halve(0, functions)
