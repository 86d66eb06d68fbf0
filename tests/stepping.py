"""Lets `oracle.check` compare values that take several runs to reach."""

import numpy as np


def started(tf, **options):
    session = tf.Session(**options)
    session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    return session


def check_runs(oracle, run, **tolerances):
    """`run(tf)` builds in a graph of its own, runs it, and returns a list of arrays and strings."""

    def build(tf):
        with tf.Graph().as_default():
            values = run(tf)
        return [tf.constant(np.asarray(value)) for value in values]

    oracle.check(build, names=False, **tolerances)


def describe(variables):
    return " ".join(f"{each.name}{each.shape}{each.dtype.name}" for each in variables)
