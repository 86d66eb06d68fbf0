"""Learning-rate schedules and moving averages."""

import numpy as np
import pytest

from stepping import check_runs, describe, started

SCHEDULES = [
    ("exponential_decay", [4, 0.5]),
    ("exponential_decay", [4, 0.5, True]),
    ("natural_exp_decay", [4, 0.5, True]),
    ("inverse_time_decay", [4, 0.5]),
    ("inverse_time_decay", [4, 0.5, True]),
    ("polynomial_decay", [10]),
    ("polynomial_decay", [4, 0.01, 0.5, True]),
    ("cosine_decay", [10, 0.1]),
    ("cosine_decay_restarts", [4]),
    ("cosine_decay_restarts", [4, 1.0, 0.5, 0.1]),
    ("linear_cosine_decay", [10, 1.5, 0.1, 0.2]),
    ("noisy_linear_cosine_decay", [10, 0.0]),
]


def over_steps(tf, schedule):
    step = tf.placeholder(tf.int64, [])
    rate, session = schedule(step), tf.Session()
    return [str(rate.shape), [session.run(rate, {step: value}) for value in (0, 1, 3, 4, 5, 8, 11, 40)]]


@pytest.mark.parametrize(("name", "arguments"), SCHEDULES)
def test_schedules(oracle, name, arguments):
    check_runs(oracle, lambda tf: over_steps(tf, lambda step: getattr(tf.train, name)(0.3, step, *arguments)))
    oracle.same(lambda tf: getattr(tf.train, name)(0.3, tf.train.create_global_step(), *arguments).name)


@pytest.mark.parametrize(
    ("boundaries", "values"),
    [
        ([3, 8], [1.0, 0.5, 0.1]),
        ([4], [7, 8]),
        ([3], [1.0]),
        ([3.0], [1.0, 2.0]),
        ([3], [1, 2.0]),
    ],
)
def test_piecewise_constant(oracle, boundaries, values):
    check_runs(
        oracle, lambda tf: over_steps(tf, lambda x: tf.train.piecewise_constant(x, boundaries, values))
    )


def test_the_noise_has_the_stated_variance(tf, session):
    tf.set_random_seed(1)
    rate = tf.train.noisy_linear_cosine_decay(1.0, 3, 10, 2.0, 1.5, num_periods=0)
    rates = [session.run(rate) for _ in range(1000)]
    np.testing.assert_allclose([np.mean(rates), np.std(rates)], [0.701, 0.5], atol=0.05)


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("zero_debias", [False, True])
@pytest.mark.parametrize("counts", [False, True])
def test_exponential_moving_average(oracle, counts, zero_debias, use_resource):
    def run(tf):
        with tf.variable_scope("net", use_resource=use_resource):
            w, count = tf.get_variable("w", initializer=[1.0, 2.0]), tf.Variable(0, False, name="count")
        x = tf.square(w, name="x")
        ema = tf.train.ExponentialMovingAverage(0.75, count if counts else None, zero_debias)
        planned = ema.average_name(w)
        follow, move = ema.apply([w, x]), tf.group(w.assign_add([1, -2]), count.assign_add(9))
        session = started(tf)
        for _ in range(3):
            session.run(move)
            session.run(follow)
        assert planned == ema.average_name(w) and ema.average(count) is None
        restored = " ".join(f"{name}={var.name}" for name, var in sorted(ema.variables_to_restore().items()))
        names = [
            follow.name,
            restored,
            describe(tf.global_variables()),
            describe(tf.moving_average_variables()),
        ]
        return [*names, *session.run([ema.average(w), ema.average(x)])]

    check_runs(oracle, run)


def test_averages_follow_trainable_floats(oracle):
    def observe(tf):
        tf.Variable(1.0, name="w"), tf.Variable(1.0, False, name="fixed")
        tf.train.ExponentialMovingAverage(0.5, name="Shadow").apply()
        return describe(tf.global_variables())

    oracle.same(observe)
    oracle.same(lambda tf: tf.train.ExponentialMovingAverage(0.5).apply([tf.Variable(1)]).name)
