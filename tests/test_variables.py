"""Variables of both kinds, and their initializers."""

import numpy as np
import pytest

from observations import attempt, nodes, values

both_kinds = pytest.mark.parametrize("resource", [False, True])


@both_kinds
def test_nodes_of_a_variable(oracle, resource):
    def observe(tf):
        with tf.device("/cpu:0"), tf.control_dependencies([tf.no_op()]):
            v = tf.Variable([1.0, 2.0], name="v", use_resource=resource)
        w = tf.Variable(lambda: tf.constant(1), use_resource=resource)
        made = [v * 2, v.read_value(), v.value(), tf.identity(w), tf.is_variable_initialized(v)]
        return [nodes(tf), repr(v), v.initializer.name, v.op.name, v.initial_value.name, values(tf, *made)]

    oracle.same(observe)


@both_kinds
def test_writes(oracle, resource):
    def observe(tf):
        v = tf.Variable([[1.0, 2.0], [3.0, 4.0]], use_resource=resource)
        ones = [[1.0, 1.0], [1.0, 1.0]]
        steps = [v.assign_add(ones), tf.assign_sub(v, ones), v.assign(v * 2), tf.assign(v, ones) * 3]
        for name in ("update", "add", "sub", "mul", "div", "min", "max")[: 3 if resource else 7]:
            steps.append(getattr(tf, "scatter_" + name)(v, [1], [[2.0, 8.0]]))
        for name in ("update", "add", "sub"):
            steps.append(getattr(tf, "scatter_nd_" + name)(v, [[0, 1]], [5.0]))
        steps += [v.assign_add(ones, read_value=False), v, v[1, :1], tf.gather(v, [0])]
        return values(tf, *steps)

    oracle.same(observe)


@both_kinds
def test_bad_variables_and_writes(oracle, resource):
    def observe(tf):
        v = tf.Variable([1.0, 2.0], use_resource=resource)
        unknown = tf.placeholder(tf.float32, [None])
        actions = [
            lambda: v.assign([1.0]),
            lambda: v.assign(tf.constant([1, 2])),
            lambda: v.assign_add("a"),
            lambda: v.load([1, 2]),
            lambda: list(v),
            lambda: tf.Variable(use_resource=resource),
            lambda: tf.Variable(unknown, use_resource=resource).shape,
            lambda: tf.Variable(unknown, validate_shape=False, use_resource=resource).shape,
            lambda: tf.Variable(1, collections="k", use_resource=resource),
            lambda: tf.Variable(1, constraint=1, use_resource=resource),
            lambda: tf.Variable(1.5, dtype=tf.int32, use_resource=resource),
        ]
        return [attempt(lambda action=action: str(action())) for action in actions]

    oracle.same(observe)


@both_kinds
def test_a_write_can_be_written_to(tf, session, resource):
    v = tf.Variable([1.0, 2.0], use_resource=resource)
    assert session.run(tf.assign_add(v.assign([5.0, 6.0]), [1.0, 1.0])).tolist() == [6, 7]


@both_kinds
def test_an_initial_value_may_read_other_variables(tf, session, resource):
    a = tf.Variable([1.0, 2.0], use_resource=resource, name="a")
    b = tf.Variable(tf.concat([a * 2, a], 0), use_resource=resource, name="b")
    c = tf.Variable(tf.reduce_sum(b) + a.initialized_value(), use_resource=resource)
    session.run(c.initializer)
    assert c.eval().tolist() == [10, 11]
    assert session.run(tf.report_uninitialized_variables()).tolist() == [b"a", b"b"]
    a.load([10, 20])
    session.run(b.initializer)
    assert b.eval().tolist() == [20, 40, 10, 20]


def test_sparse_read(tf, session):
    v = tf.Variable([[1, 2], [3, 4]], use_resource=True)
    session.run(v.initializer)
    assert session.run(v.sparse_read([1, 1])).tolist() == [[3, 4], [3, 4]]


def test_a_long_chain_in_an_initial_value_needs_no_recursion(tf, session):
    value = tf.Variable(0.0)
    for _ in range(1500):
        value = value + 1
    total = tf.Variable(value)
    session.run(total.initializer)
    assert session.run(total) == 1500


def test_an_unvalidated_assign_changes_the_shape(oracle):
    def observe(tf):
        v = tf.Variable([1], validate_shape=False)
        return values(tf, tf.assign(v, [1, 2, 3], validate_shape=False), v)

    oracle.same(observe)


INITIALIZERS = {
    "default": lambda tf: None,
    "zeros": lambda tf: tf.zeros_initializer,
    "ones": lambda tf: tf.ones_initializer(),
    "constant": lambda tf: tf.constant_initializer([1, 2]),
    "uniform": lambda tf: tf.random_uniform_initializer(-1, 2, seed=1),
    "normal": lambda tf: tf.random_normal_initializer(1, 2, seed=1),
    "truncated": lambda tf: tf.truncated_normal_initializer(stddev=0.1, seed=1),
    "unit": lambda tf: tf.uniform_unit_scaling_initializer(1.4, seed=1),
    "fan_out": lambda tf: tf.variance_scaling_initializer(2, "fan_out", "untruncated_normal", seed=1),
    "glorot": lambda tf: tf.glorot_normal_initializer(seed=1),
    "he": lambda tf: tf.initializers.he_uniform(seed=1),
    "lecun": lambda tf: tf.initializers.lecun_normal(seed=1),
    "identity": lambda tf: tf.initializers.identity(2.0),
}


@pytest.mark.parametrize("name", sorted(INITIALIZERS))
@pytest.mark.parametrize("shape", [[3], [2, 3], [2, 2, 3]], ids=str)
def test_initializers(oracle, name, shape):
    def build(tf):
        tf.set_random_seed(7)
        return tf.get_variable("v", shape, initializer=INITIALIZERS[name](tf))

    oracle.check(build)


def test_global_step(oracle):
    def observe(tf):
        before = tf.train.get_global_step()
        with tf.name_scope("scope"):
            step = tf.train.get_or_create_global_step()
        again = [tf.train.get_or_create_global_step() is step, attempt(tf.train.create_global_step)]
        return [
            before,
            repr(step),
            again,
            len(tf.trainable_variables()),
            values(tf, step.assign_add(np.int64(2))),
        ]

    oracle.same(observe)


@both_kinds
def test_sliced_assignment(oracle, resource):
    def observe(tf):
        v = tf.Variable(np.zeros((3, 4), np.float32), use_resource=resource)
        words = tf.Variable(["a", "b", "c"], use_resource=resource)
        steps = [
            v[1].assign([1, 2, 3, 4]),
            v[::-2, 1:3].assign([[5, 6], [7, 8]]),
            tf.assign(v[tf.constant(2), -1], 9.0),
            v[None, ..., ::-1].assign(v[None] + 1),
            v[2:2].assign(np.zeros((0, 4))),
            tf.strided_slice(v, [0], [1], var=v, name="top").assign([[0, 0, 0, 0]]),
            words[1:].assign(["d", "e"]),
        ]
        return [[step.op.name, step.op.type] for step in steps[:3]], values(tf, *steps, v)

    oracle.same(observe)


@both_kinds
def test_bad_sliced_assignment(oracle, resource):
    def observe(tf):
        v = tf.Variable([1.0, 2.0], use_resource=resource)
        far = tf.placeholder_with_default(5, [])
        writes = [lambda: v[:1].assign([1.0, 2.0]), lambda: v[:].assign(1.0), lambda: v[far].assign(1.0)]
        return [attempt(lambda write=write: values(tf, write())) for write in writes]

    oracle.same(observe)


def test_a_call_may_override_verify_shape(oracle):
    def observe(tf):
        fill = tf.constant_initializer([1, 2])
        return [attempt(lambda v=v: values(tf, fill([1, 2], verify_shape=v))) for v in (None, False, True)]

    oracle.same(observe)


def test_gather_nd_of_a_resource_variable(oracle):
    oracle.same(lambda tf: values(tf, tf.Variable([[1, 2]], use_resource=True).gather_nd([[0, 1]])))
