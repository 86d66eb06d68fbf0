"""The optimizers' update ops, each against TensorFlow's kernel."""

import numpy as np
import pytest

ADAM = {"beta1_power": 0.81, "beta2_power": 0.98, "lr": 0.1, "beta1": 0.9, "beta2": 0.99, "epsilon": 0.01}
RMS = {"lr": 0.1, "rho": 0.9, "momentum": 0.5, "epsilon": 0.01}
GRAD = {"grad": None}


def ftrl(power, **shrinkage):
    return {**GRAD, "lr": 0.3, "l1": 0.4, "l2": 0.2, **shrinkage, "lr_power": power}


# The rule, its number of slots, its other inputs in order, its attributes and whether it has a sparse form.
RULES = [
    ("GradientDescent", 0, {"alpha": 0.1, **GRAD}, {}, False),
    ("ProximalGradientDescent", 0, {"alpha": 0.3, "l1": 0.5, "l2": 0.2, **GRAD}, {}, True),
    ("ProximalGradientDescent", 0, {"alpha": 0.3, "l1": 0.0, "l2": 0.2, **GRAD}, {}, True),
    ("Momentum", 1, {"lr": 0.1, **GRAD, "momentum": 0.9}, {}, True),
    ("Momentum", 1, {"lr": 0.1, **GRAD, "momentum": 0.9}, {"use_nesterov": True}, True),
    ("KerasMomentum", 1, {"lr": 0.1, **GRAD, "momentum": 0.9}, {}, True),
    ("KerasMomentum", 1, {"lr": 0.1, **GRAD, "momentum": 0.9}, {"use_nesterov": True}, True),
    ("Adam", 2, {**ADAM, **GRAD}, {}, False),
    ("Adam", 2, {**ADAM, **GRAD}, {"use_nesterov": True}, False),
    ("AdamWithAmsgrad", 3, {**ADAM, **GRAD}, {}, False),
    ("AdaMax", 2, {**{k: v for k, v in ADAM.items() if k != "beta2_power"}, **GRAD}, {}, False),
    ("Adagrad", 1, {"lr": 0.1, **GRAD}, {}, True),
    ("Adagrad", 1, {"lr": 0.1, **GRAD}, {"update_slots": False}, True),
    ("AdagradV2", 1, {"lr": 0.1, "epsilon": 0.1, **GRAD}, {}, True),
    ("ProximalAdagrad", 1, {"lr": 0.3, "l1": 0.5, "l2": 0.2, **GRAD}, {}, True),
    ("AdagradDA", 2, {**GRAD, "lr": 0.3, "l1": 0.2, "l2": 0.1, "global_step": 3}, {}, True),
    ("Adadelta", 2, {"lr": 0.5, "rho": 0.9, "epsilon": 0.01, **GRAD}, {}, True),
    ("RMSProp", 2, {**RMS, **GRAD}, {}, True),
    ("CenteredRMSProp", 3, {**RMS, **GRAD}, {}, True),
    ("Ftrl", 2, ftrl(-0.5), {}, True),
    ("Ftrl", 2, ftrl(-0.3), {}, True),
    ("FtrlV2", 2, ftrl(-0.5, l2_shrinkage=0.1), {}, True),
    ("AddSign", 1, {"lr": 0.1, "alpha": 1.0, "sign_decay": 0.9, "beta": 0.8, **GRAD}, {}, False),
    ("PowerSign", 1, {"lr": 0.1, "logbase": 1.0, "sign_decay": 0.9, "beta": 0.8, **GRAD}, {}, False),
]


def update(tf, rule, variables, operands, grad, indices=None, **attrs):
    is_resource = hasattr(variables[0], "handle")
    inputs = [v.handle if is_resource else tf.get_default_graph().as_graph_element(v) for v in variables]
    for name, value in operands.items():
        if value is None:
            inputs += [tf.convert_to_tensor(grad)] + ([] if indices is None else [tf.constant(indices)])
        else:
            inputs.append(
                tf.constant(value, tf.int64 if name == "global_step" else variables[0].dtype.base_dtype)
            )
    op_type = "Resource" * is_resource + "Sparse" * (indices is not None) + "Apply" + rule
    attrs = {name: tf.AttrValue(b=value) for name, value in attrs.items()}
    attrs["T"] = tf.AttrValue(type=variables[0].dtype.base_dtype.as_datatype_enum)
    if indices is not None:
        attrs["Tindices"] = tf.AttrValue(type=tf.int32.as_datatype_enum)
    types = [tensor.dtype for tensor in inputs]
    return tf.get_default_graph().create_op(op_type, inputs, input_types=types, attrs=attrs)


@pytest.mark.parametrize(("rule", "slots", "operands", "attrs", "has_sparse"), RULES)
def test_update_matches_tensorflow(oracle, rule, slots, operands, attrs, has_sparse):
    def check(is_resource, indices, dtype, rtol):
        start = oracle.random.uniform(0.2, 0.9, (1 + slots, 3, 2)).astype(dtype)
        start[0] -= 0.5
        start[2:] += 1  # So that a mean square exceeds the squared mean.

        def build(tf, grad):
            variables = [tf.Variable(value, use_resource=is_resource) for value in start]
            with tf.control_dependencies([update(tf, rule, variables, operands, grad, indices, **attrs)]):
                return [variable.read_value() for variable in variables]

        grad = oracle.random.standard_normal((3 if indices is None else len(indices), 2)).astype(dtype)
        oracle.check(build, [grad], names=False, rtol=rtol, atol=rtol)

    resource_only = rule in ("KerasMomentum", "AdamWithAmsgrad")
    check(resource_only, None, np.float32, 1e-5)
    check(True, None, np.float64, 1e-12)
    if has_sparse:
        check(resource_only, [2, 0], np.float32, 1e-5)
        check(True, [1], np.float64, 1e-12)


def start(tf, session, *values):
    variables = [tf.Variable(value) for value in values]
    session.run(tf.variables_initializer(variables))
    return variables


MOMENTUM = {"lr": 0.5, **GRAD, "momentum": 0.5}


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float16, 5e-3), (np.float32, 1e-6)])
def test_large_updates_match_numpy(tf, session, dtype, rtol):
    random = np.random.RandomState(0)
    var, accum = random.uniform(1, 2, (2, 900, 70)).astype(dtype)
    variables = start(tf, session, var, accum)
    grad = random.uniform(1, 2, var.shape).astype(dtype)
    rows = random.randint(0, 900, 900).tolist()
    session.run(update(tf, "Momentum", variables, MOMENTUM, grad))
    session.run(update(tf, "Momentum", variables, MOMENTUM, grad, rows))
    for row, values in [*enumerate(grad), *zip(rows, grad)]:
        accum[row] = accum[row] * 0.5 + values
        var[row] -= accum[row] * 0.5
    np.testing.assert_allclose(session.run(variables), [var, accum], rtol=rtol, atol=rtol)


def test_a_refused_update_changes_nothing(tf, session):
    variables = start(tf, session, [[1.0], [2.0]], [[0.0], [0.0]])
    fed = tf.placeholder(tf.float32)
    loose = tf.Variable([[0.0]], validate_shape=False)
    session.run(loose.initializer)
    for step, grad, phrase in [
        (update(tf, "Momentum", variables, MOMENTUM, fed, [0, 2]), [[1], [1]], "Index 2 at offset 1"),
        (update(tf, "Momentum", variables, MOMENTUM, fed, [0, 1]), [[1]], "same size as indices"),
        (update(tf, "Momentum", variables, MOMENTUM, fed, [0]), [[1, 1]], "must match"),
        (update(tf, "Momentum", variables, MOMENTUM, fed), [1, 1], "do not have the same shape"),
        (update(tf, "Momentum", variables[:1] * 2, MOMENTUM, fed), [[1], [1]], "its own slot"),
        (update(tf, "Momentum", [variables[0], loose], MOMENTUM, fed), [[1], [1]], "and its slot"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=phrase):
            session.run(step, {fed: grad})
    assert session.run(variables[0]).tolist() == [[1], [2]]


def test_an_uninitialized_slot_is_named(tf, session):
    variables = [*start(tf, session, [1.0]), tf.Variable([0.0], name="forgotten")]
    with pytest.raises(tf.errors.FailedPreconditionError, match="uninitialized value forgotten"):
        session.run(update(tf, "Momentum", variables, MOMENTUM, [1.0]))


def test_a_slot_is_read_before_the_update_and_fetched_after_it(tf, session):
    variables = start(tf, session, [1.0], [2.0])
    step = update(tf, "Momentum", variables, MOMENTUM, [3.0])
    before, after, _ = session.run([variables[1] + 0, variables[1], step])
    assert (before, after) == ([2], [4])
