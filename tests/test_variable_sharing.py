"""Templates, creator scopes and other ways to wrap the making of variables."""

import numpy as np
import pytest

from stepping import describe


@pytest.mark.parametrize("options", [{}, {"create_scope_now_": True}, {"unique_name_": "only"}], ids=str)
def test_a_template_makes_its_variables_once(oracle, options):
    def observe(tf):
        def scale(x, size):
            return x * tf.get_variable("w", [size])

        template = tf.make_template("net", scale, size=2, **options)
        before = describe(template.variables)
        with tf.variable_scope("first"):
            outputs = [template(1.0)]
        with tf.variable_scope("second"):
            outputs += [template(1.0), tf.make_template("net", scale)(1.0, 3)]
        made = [describe(template.trainable_variables), describe(tf.global_variables())]
        return [before, made, template.variable_scope_name, [output.name for output in outputs]]

    oracle.same(observe)


def test_a_template_refuses_variables_that_it_cannot_share(oracle):
    def observe(tf):
        template = tf.make_template("net", lambda: tf.Variable(1.0))
        return [template().name, template().name]

    oracle.same(observe)


def test_creator_scopes_nest(oracle):
    def observe(tf):
        def suffix(text):
            return lambda create, **given: create(**{**given, "name": given["name"] + text})

        with tf.variable_creator_scope(suffix("_outer")), tf.variable_creator_scope(suffix("_inner")):
            tf.Variable(1.0, name="a"), tf.get_variable("b", [2])
        with tf.variable_creator_scope(lambda create, **given: given["initial_value"]):
            instead = tf.Variable(7)
        tf.Variable(1.0, name="c")
        return [describe(tf.global_variables()), instead]

    oracle.same(observe)


@pytest.mark.parametrize("indices", [[1], [[2, 0], [1, 2]], [[[0], [1], [1]], [[1], [0], [0]]]], ids=str)
def test_batch_scatter_update(oracle, indices):
    def build(tf, indices, updates):
        return tf.batch_scatter_update(tf.Variable(tf.zeros([2, 3, 2])), indices, updates)

    indices = np.array(indices, np.int32)
    oracle.check(build, [indices, indices.shape + (2, 3, 2)[indices.ndim :]], names=False)
