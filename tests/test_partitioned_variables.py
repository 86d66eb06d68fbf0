"""Partitioned variables, partitioners and regularizers."""

import numpy as np
import pytest


def describe(variable):
    info = variable._save_slice_info
    return [
        variable.name,
        variable.shape.as_list(),
        variable.dtype.name,
        info and [info.full_name, info.spec],
    ]


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("axis", [0, 1])
def test_parts_and_their_concatenation(oracle, axis, use_resource):
    def observe(tf):
        value = tf.reshape(tf.range(20.0), [5, 4])
        with tf.variable_scope(
            "s", partitioner=tf.fixed_size_partitioner(3, axis), use_resource=use_resource
        ):
            whole = tf.get_variable("w", initializer=value)
            tf.get_variable("scalar", [])
            tf.get_variable("short", [2, 1], initializer=tf.ones_initializer())
        tensor = tf.convert_to_tensor(whole)
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            before = session.run(tf.matmul(whole, tf.eye(4))).tolist()
            session.run(whole.assign_add(value))
            after = session.run(tensor).tolist()
        variables = [describe(each) for each in tf.trainable_variables()]
        return [
            whole.name,
            len(whole),
            str(whole.shape),
            whole.dtype.name,
            tensor.name,
            variables,
            before,
            after,
        ]

    oracle.same(observe)


@pytest.mark.parametrize("shape", [[1000, 30], [7, 3], [1, 5000]])
def test_partitioners(oracle, shape):
    def observe(tf):
        partitioners = [
            tf.fixed_size_partitioner(4),
            tf.fixed_size_partitioner(4, axis=1),
            tf.variable_axis_size_partitioner(1000),
            tf.variable_axis_size_partitioner(50, axis=1, max_shards=9),
            tf.min_max_variable_partitioner(),
            tf.min_max_variable_partitioner(64, min_slice_size=2500),
            tf.min_max_variable_partitioner(8, axis=1, min_slice_size=32, bytes_per_string_element=2),
        ]
        dtypes = [tf.float32, tf.float64, tf.string]
        return [each(shape=tf.TensorShape(shape), dtype=dtype) for each in partitioners for dtype in dtypes]

    oracle.same(observe)


@pytest.mark.parametrize("reuse", [None, True, "auto"])
@pytest.mark.parametrize("shards", [(2, 2), (2, 3), (2, None), (None, 2)], ids=str)
def test_reuse(oracle, shards, reuse):
    def observe(tf):
        first, second = (count and tf.fixed_size_partitioner(count) for count in shards)
        made = tf.get_variable("w", [6], partitioner=first)
        with tf.variable_scope("", reuse=tf.AUTO_REUSE if reuse == "auto" else reuse):
            return tf.get_variable("w", [6], partitioner=second) is made

    oracle.same(observe)


@pytest.mark.parametrize("counts", [[2, 2], [2], [0, 1], 3], ids=str)
def test_bad_partitions(oracle, counts):
    oracle.same(lambda tf: tf.get_variable("w", [4, 4], partitioner=lambda shape, dtype: counts).name)
    oracle.same(lambda tf: tf.get_variable("w", [None, 4], partitioner=lambda shape, dtype: [1, 2]).name)
    oracle.same(lambda tf: tf.get_variable("w", [4, 4], partitioner=counts).name)


def test_create_partitioned_variables(oracle):
    def observe(tf):
        with tf.variable_scope("outer"):
            parts = tf.create_partitioned_variables([2, 5], [1, 2], tf.ones_initializer())
            parts += tf.create_partitioned_variables([3], [3], tf.constant([1, 2, 3]), name="named")
        return [describe(part) for part in parts]

    oracle.same(observe)


def test_initializers_see_the_whole_variable(oracle):
    def observe(tf):
        seen = []

        def spy(shape, dtype, partition_info):
            info = partition_info
            seen.append([shape, info.full_shape, info.var_offset, info.single_offset(shape)])
            return tf.zeros(shape, dtype)

        with tf.variable_scope("s", partitioner=tf.fixed_size_partitioner(4)):
            tf.get_variable("spied", [6, 2], initializer=spy)
            eye = tf.get_variable("eye", [5, 3], initializer=tf.initializers.identity())
            glorot = tf.get_variable("glorot", [500, 100])
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            eye, glorot = session.run([eye.as_tensor(), glorot.as_tensor()])
        return [seen, eye.tolist(), round(float(np.abs(glorot).max()), 3)]

    oracle.same(observe)


def test_each_part_is_regularized(oracle):
    def observe(tf):
        with tf.variable_scope("s", regularizer=tf.nn.l2_loss, initializer=tf.ones_initializer()):
            tf.get_variable("w", [5], partitioner=tf.fixed_size_partitioner(2))
            tf.get_variable("free", [5], regularizer=tf.no_regularizer)
        names = [loss.name for loss in tf.losses.get_regularization_losses()]
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            return [names, float(session.run(tf.losses.get_regularization_loss()))]

    oracle.same(observe)


@pytest.mark.parametrize("strategy", ["mod", "div"])
def test_embedding_lookup_reads_the_parts(oracle, strategy):
    def build(tf, ids):
        value = tf.reshape(tf.range(14.0), [7, 2])
        table = tf.get_variable("table", initializer=value, partitioner=tf.fixed_size_partitioner(3))
        return tf.nn.embedding_lookup(table, ids, strategy)

    oracle.check(build, [np.array([[6, 0], [3, 4]], np.int32)], names=False)
