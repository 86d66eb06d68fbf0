"""Learning rates that change with the step."""

import math
from collections.abc import Sequence
from typing import Any

from tensorrill.framework import dtypes
from tensorrill.framework.convert import TensorLike, convert_to_tensor
from tensorrill.framework.exports import export
from tensorrill.framework.scopes import name_scope
from tensorrill.framework.tensor import Tensor
from tensorrill.ops.cast_ops import cast
from tensorrill.ops.control_ops import identity
from tensorrill.ops.gather_ops import where_v2
from tensorrill.ops.math_ops import add, ceil, cos, div, equal, exp, floor, log, minimum, multiply, negative
from tensorrill.ops.random_ops import random_normal


def _as_rates(learning_rate: TensorLike, global_step: TensorLike, *others: TensorLike) -> list[Any]:
    """All the arguments, as tensors of the learning rate's dtype."""
    if global_step is None:
        raise ValueError("global_step is required for a learning rate schedule.")
    rate = convert_to_tensor(learning_rate, name="initial_learning_rate")
    return [rate, *(convert_to_tensor(cast(value, rate.dtype)) for value in (global_step, *others))]


def _periods(step: Tensor, steps: Tensor, staircase: bool) -> Tensor:
    return floor(step / steps) if staircase else step / steps


def _falling_cosine(half_turns: Tensor) -> Tensor:
    """1 at the start, and 0 after one half turn."""
    return 0.5 * (1 + cos(math.pi * half_turns))


@export("train.exponential_decay")
def exponential_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * decay_rate ** (global_step / decay_steps)`. A staircase rounds the exponent down."""
    with name_scope(name, "ExponentialDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, decay = _as_rates(learning_rate, global_step, decay_steps, decay_rate)
        return multiply(rate, decay ** _periods(step, steps, staircase), name=scope)


@export("train.natural_exp_decay")
def natural_exp_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate * exp(-decay_rate * global_step / decay_steps)`."""
    return exponential_decay(
        learning_rate, global_step, decay_steps, exp(negative(decay_rate)), staircase, name
    )


@export("train.inverse_time_decay")
def inverse_time_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    decay_rate: TensorLike,
    staircase: bool = False,
    name: str | None = None,
) -> Tensor:
    """`learning_rate / (1 + decay_rate * global_step / decay_steps)`."""
    with name_scope(name, "InverseTimeDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, decay = _as_rates(learning_rate, global_step, decay_steps, decay_rate)
        return div(rate, 1 + decay * _periods(step, steps, staircase), name=scope)


@export("train.polynomial_decay")
def polynomial_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    end_learning_rate: TensorLike = 0.0001,
    power: TensorLike = 1.0,
    cycle: bool = False,
    name: str | None = None,
) -> Tensor:
    """Reaches `end_learning_rate` after `decay_steps`; with `cycle`, at each multiple of that."""
    with name_scope(name, "PolynomialDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, end, power = _as_rates(
            learning_rate, global_step, decay_steps, end_learning_rate, power
        )
        if cycle:
            steps = where_v2(equal(step, 0), steps, steps * ceil(step / steps))
        else:
            step = minimum(step, steps)
        return add((rate - end) * (1 - step / steps) ** power, end, name=scope)


@export("train.piecewise_constant", "train.piecewise_constant_decay")
def piecewise_constant(
    x: TensorLike, boundaries: Sequence[Any], values: Sequence[Any], name: str | None = None
) -> Tensor:
    """`values[i]` for the first boundary `i` that `x` does not exceed, or else the last value."""
    if len(boundaries) != len(values) - 1:
        raise ValueError("The length of boundaries should be 1 less than the length of values")
    with name_scope(name, "PiecewiseConstant", [x]) as scope:
        x = convert_to_tensor(x)
        *levels, result = (convert_to_tensor(value) for value in values)
        for bound, level in zip(map(convert_to_tensor, reversed(boundaries)), reversed(levels), strict=True):
            ours, theirs = bound.dtype.base_dtype, x.dtype.base_dtype
            if ours != theirs and (ours, theirs) != (dtypes.int32, dtypes.int64):
                raise ValueError(f"Boundaries ({ours}) must have the same dtype as x ({theirs}).")
            if level.dtype.base_dtype != result.dtype.base_dtype:
                raise ValueError(
                    f"Values must have elements all with the same dtype ({level.dtype} vs {result.dtype})."
                )
            result = where_v2(x <= cast(bound, theirs), level, result)
        return identity(result, name=scope)


@export("train.cosine_decay")
def cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    alpha: TensorLike = 0.0,
    name: str | None = None,
) -> Tensor:
    """Falls along half a cosine to `alpha * learning_rate`, and stays there."""
    with name_scope(name, "CosineDecay", [learning_rate, global_step]):
        rate, step, steps = _as_rates(learning_rate, global_step, decay_steps)
        return multiply(rate, (1 - alpha) * _falling_cosine(minimum(step, steps) / steps) + alpha)


@export("train.cosine_decay_restarts")
def cosine_decay_restarts(
    learning_rate: TensorLike,
    global_step: TensorLike,
    first_decay_steps: TensorLike,
    t_mul: TensorLike = 2.0,
    m_mul: TensorLike = 1.0,
    alpha: TensorLike = 0.0,
    name: str | None = None,
) -> Tensor:
    """Repeats `cosine_decay`, each time `t_mul` times as long and from `m_mul` times as high."""
    with name_scope(name, "SGDRDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, t_mul, m_mul, alpha = _as_rates(
            learning_rate, global_step, first_decay_steps, t_mul, m_mul, alpha
        )
        time, is_even = step / steps, equal(t_mul, 1)
        # The rounds so far add up to a geometric series, unless they are equally long.
        rounds = floor(where_v2(is_even, time, log(1 - time * (1 - t_mul)) / log(t_mul)))
        length = t_mul**rounds
        start = where_v2(is_even, rounds, (1 - length) / (1 - t_mul))
        height = m_mul**rounds * _falling_cosine((time - start) / length)
        return multiply(rate, (1 - alpha) * height + alpha, name=scope)


def _linear_cosine(step: Tensor, steps: Tensor, num_periods: Tensor, offset: Tensor, beta: Tensor) -> Tensor:
    return (offset + (steps - step) / steps) * _falling_cosine(2 * num_periods * (step / steps)) + beta


@export("train.linear_cosine_decay")
def linear_cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    num_periods: TensorLike = 0.5,
    alpha: TensorLike = 0.0,
    beta: TensorLike = 0.001,
    name: str | None = None,
) -> Tensor:
    """Scales by a line that falls from `1 + alpha` to `alpha`, times a cosine, plus `beta`."""
    with name_scope(name, "LinearCosineDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, periods, alpha, beta = _as_rates(
            learning_rate, global_step, decay_steps, num_periods, alpha, beta
        )
        return multiply(rate, _linear_cosine(minimum(step, steps), steps, periods, alpha, beta), name=scope)


@export("train.noisy_linear_cosine_decay")
def noisy_linear_cosine_decay(
    learning_rate: TensorLike,
    global_step: TensorLike,
    decay_steps: TensorLike,
    initial_variance: TensorLike = 1.0,
    variance_decay: TensorLike = 0.55,
    num_periods: TensorLike = 0.5,
    alpha: TensorLike = 0.0,
    beta: TensorLike = 0.001,
    name: str | None = None,
) -> Tensor:
    """Adds noise of variance `initial_variance / (1 + global_step) ** variance_decay` to the line."""
    with name_scope(name, "NoisyLinearCosineDecay", [learning_rate, global_step]) as scope:
        rate, step, steps, variance, decay, periods, alpha, beta = _as_rates(
            learning_rate,
            global_step,
            decay_steps,
            initial_variance,
            variance_decay,
            num_periods,
            alpha,
            beta,
        )
        step = minimum(step, steps)
        noise = random_normal((), stddev=(variance / (1 + step) ** decay) ** 0.5, dtype=rate.dtype.base_dtype)
        return multiply(rate, _linear_cosine(step, steps, periods, alpha + noise, beta), name=scope)
