"""The one order in which a run reads and writes variables, and what an untaken branch does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import tensorrill as tf
from tensorrill.framework.apply import apply_op

both_kinds = pytest.mark.parametrize("use_resource", [False, True])


def started(session, value, **arguments):
    variable = tf.Variable(value, **arguments)
    session.run(variable.initializer)
    return variable


@both_kinds
def test_a_read_that_does_not_depend_on_a_write_comes_first(session, use_resource):
    v = started(session, 1.0, use_resource=use_resource)
    bump = tf.assign_add(v, 1.0)
    assert [session.run([bump, v * 10]) for _ in range(2)] == [[2, 10], [3, 20]]


@both_kinds
def test_a_control_dependency_puts_the_read_after_the_write(session, use_resource):
    v = started(session, 1.0, use_resource=use_resource)
    with tf.control_dependencies([tf.assign_add(v, 1.0)]):
        after = v * 10
    assert session.run(after) == 20


@both_kinds
def test_unordered_writes_go_assignments_first_then_by_creation_order(session, use_resource):
    v = started(session, 1, use_resource=use_resource)
    writes = [tf.assign_add(v, 2), tf.assign(v, 9), tf.assign(v, 5)]
    session.run([write.op for write in reversed(writes)])
    assert session.run(v) == 7


@both_kinds
def test_clipping_weights_beside_a_step_does_not_erase_the_step(session, use_resource):
    w = started(session, [0.0, 5.0], use_resource=use_resource)
    step = tf.train.GradientDescentOptimizer(0.25).minimize(tf.reduce_sum(w))
    session.run([step, w.assign(tf.clip_by_value(w, -1, 1))])
    assert session.run(w).tolist() == [-0.25, 0.75]


def test_a_fetched_reference_variable_is_read_last(session):
    v = started(session, 1)
    assert session.run([v, tf.identity(v), tf.assign(v, 2)]) == [2, 1, 2]


def test_a_swap_reads_both_values_first(session):
    a, b = started(session, 1), started(session, 2)
    session.run([tf.assign(a, tf.identity(b)), tf.assign(b, tf.identity(a))])
    assert session.run([a, b]) == [2, 1]


def test_a_variable_may_change_its_shape(session):
    value = tf.placeholder(tf.float32)
    v = tf.Variable(value, validate_shape=False)
    total, grow = tf.reduce_sum(v * 2), tf.assign(v, tf.concat([v, v], 0), validate_shape=False)
    for size in (3, 1000, 2):
        session.run(v.initializer, {value: np.ones(size)})
        assert session.run(total) == 2 * size
        assert session.run([tf.size(grow), total]) == [2 * size, 2 * size]


@both_kinds
def test_a_failed_scatter_changes_nothing(session, use_resource):
    v = started(session, [1, 2, 3], use_resource=use_resource)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"indices\[1\] = 3 is not in \[0, 3\)"):
        session.run(tf.scatter_add(v, [0, 3], [5, 5]))
    assert session.run(v).tolist() == [1, 2, 3]


@both_kinds
def test_packed_weights_follow_their_variable(session, use_resource):
    random = np.random.RandomState(0)
    x, weights = random.rand(40, 70).astype("f4"), random.rand(70, 50).astype("f4")
    v = started(session, weights, use_resource=use_resource)
    product = tf.matmul(x, v)
    for change in (v.assign_add(weights), v.assign(-weights), tf.scatter_update(v, [3], weights[:1])):
        session.run(product)
        now = session.run(change)
        assert_allclose(session.run(product), x @ now, rtol=1e-4)


def test_a_fed_variable_cannot_be_assigned(session):
    v = started(session, 1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be a variable"):
        session.run(tf.assign(v, 2), {v: 3})


def test_an_untaken_branch_runs_nothing_and_raises_nothing(session):
    v = started(session, 0.0)
    x, taken = tf.placeholder(tf.float32), tf.placeholder(tf.bool, [])
    otherwise, then = apply_op("Switch", x, taken)
    with tf.control_dependencies([tf.identity(then)]):
        bump = tf.assign_add(v, 1.0)
    merged, which = apply_op("Merge", [otherwise * 2 + 1, tf.reshape(then, [2]) + bump])
    got, index = session.run([merged, which], {x: [1, 2, 3], taken: False})
    assert (got.tolist(), index, session.run(v)) == ([3, 5, 7], 0, 0)
    got, index = session.run([merged, which], {x: [1, 2], taken: True})
    assert (got.tolist(), index, session.run(v)) == ([2, 3], 1, 1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="does not have value"):
        session.run(then, {x: 1, taken: False})


def test_a_read_in_an_untaken_branch_does_not_stop_a_write(session):
    v = started(session, 1.0)
    read = apply_op("Switch", v, tf.constant(False))[1] * 2
    assert session.run([read.op, tf.assign_add(v, 1.0)]) == [None, 2]


def test_a_failed_assertion_stops_a_write_that_depends_on_it_only_through_a_shape(session):
    v = started(session, 0)
    x, fine = tf.placeholder(tf.float32), tf.placeholder(tf.bool, [])
    with tf.control_dependencies([apply_op("Assert", fine, [tf.constant("not fine")])]):
        checked = tf.identity(x)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"assertion failed: \[not fine\]"):
        session.run(tf.assign(v, tf.size(checked)), {x: [1, 2], fine: False})
    assert session.run(v) == 0
