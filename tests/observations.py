"""Plain-data descriptions of graphs and outcomes, for `oracle.same`."""

import numpy as np


def attempt(action):
    """What `action` returns, or the name of the class that it raises."""
    try:
        return action()
    except (NameError, AssertionError):
        raise
    except Exception as error:
        return type(error).__name__.replace("InaccessibleTensorError", "ValueError")  # A private subclass.


def nodes(tf):
    """Each node of the default graph, with its edges and device."""
    return [
        [op.name, op.type, [t.name for t in op.inputs], sorted(c.name for c in op.control_inputs), op.device]
        for op in tf.get_default_graph().get_operations()
    ]


def values(tf, *fetches):
    """Initializes the variables, then runs the fetches one after another."""
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        return [repr(np.asarray(session.run(fetch)).tolist()) for fetch in fetches]
