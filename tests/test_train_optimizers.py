"""tf.train's optimizers, over several steps."""

import numpy as np
import pytest

from stepping import check_runs, describe, started

OPTIMIZERS = {
    "descent": lambda train: train.GradientDescentOptimizer(0.1),
    "momentum": lambda train: train.MomentumOptimizer(lambda: 0.1, 0.9),
    "nesterov": lambda train: train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
    "adam": lambda train: train.AdamOptimizer(0.1, 0.8, 0.9, 1e-3),
    "rmsprop": lambda train: train.RMSPropOptimizer(0.1, 0.8, 0.5, 1e-2),
    "centered": lambda train: train.RMSPropOptimizer(0.1, 0.8, 0.5, 1e-2, centered=True),
    "adagrad": lambda train: train.AdagradOptimizer(0.1, 0.3),
    "dual_averaging": lambda train: train.AdagradDAOptimizer(0.5, train.get_global_step(), 0.2, 0.01, 0.1),
    "adadelta": lambda train: train.AdadeltaOptimizer(0.7, 0.9, 1e-2),
    "ftrl": lambda train: train.FtrlOptimizer(0.3, l1_regularization_strength=0.1, accum_name="sum"),
    "shrinking_ftrl": lambda train: train.FtrlOptimizer(
        0.3, -0.3, 0.2, 0.1, 0.2, l2_shrinkage_regularization_strength=0.3
    ),
    "proximal_descent": lambda train: train.ProximalGradientDescentOptimizer(0.1, 0.2, 0.3),
    "proximal_adagrad": lambda train: train.ProximalAdagradOptimizer(0.1, 0.1, 0.2, 0.3),
}
START = np.linspace(-1, 1.5, 8).reshape(4, 2)
BATCHES = [[0, 2, 0], [1, 1, 2], [], [0]]


def train(tf, optimizer, loss_of_ids, **options):
    """The step's name, and every variable after each of BATCHES has been fed."""
    ids = tf.placeholder(tf.int32, [None])
    step = optimizer.minimize(loss_of_ids(ids), **options)
    session = started(tf)
    for batch in BATCHES:
        session.run(step, {ids: batch})
    assert tf.get_collection(tf.GraphKeys.TRAIN_OP) == [step]
    state = tf.global_variables()
    return [f"{step.name} {step.type}", describe(state), describe(optimizer.variables()), *session.run(state)]


def model(tf, dtype="float32", **options):
    """A loss with a sparse gradient for one variable, a dense one for another, and none for the third."""
    table = tf.Variable(START.astype(dtype), name="table", **options)
    scale = tf.Variable(np.array([0.5, -1], dtype), name="scale", **options)
    tf.Variable(1.0, name="unused")
    return lambda ids: tf.reduce_sum(tf.square(tf.gather(table, ids) * scale - 0.25))


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("name", sorted(OPTIMIZERS))
def test_dense_and_sparse_steps(oracle, name, use_resource):
    def run(tf):
        with tf.variable_scope("", use_resource=use_resource):
            count = tf.train.create_global_step()
        optimizer = OPTIMIZERS[name](tf.train)
        seen = train(tf, optimizer, model(tf, use_resource=use_resource), global_step=count)
        return [*seen, " ".join(optimizer.get_slot_names())]

    check_runs(oracle, run, rtol=2e-5)


@pytest.mark.parametrize("name", ["descent", "adam", "rmsprop", "ftrl"])
def test_float64(oracle, name):
    check_runs(
        oracle, lambda tf: train(tf, OPTIMIZERS[name](tf.train), model(tf, "float64")), rtol=1e-11, atol=0
    )


# Without gates, TensorFlow races.
@pytest.mark.parametrize("gate", [1, 2, 3])
def test_gates(oracle, gate):
    check_runs(oracle, lambda tf: train(tf, tf.train.AdagradOptimizer(0.1), model(tf), gate_gradients=gate))


def test_names_inside_scopes_and_of_a_second_optimizer(oracle):
    def observe(tf):
        with tf.variable_scope("net"), tf.device("/cpu:0"):
            w = tf.get_variable("w", [2])
        first = tf.train.AdamOptimizer()
        steps = [
            first.minimize(w * w),
            first.minimize(w + w),
            tf.train.AdamOptimizer().minimize(w * w, name="again"),
        ]
        with tf.name_scope("names"):
            steps.append(tf.train.AdamOptimizer().minimize(w * w))
        with tf.variable_scope("variables"):
            steps.append(tf.train.RMSPropOptimizer(0.1, name="Mine").minimize(w * w))
        places = [[each.device, str(each.op.colocation_groups())] for each in tf.global_variables()]
        return [[step.name for step in steps], describe(tf.global_variables()), places]

    oracle.same(observe)


def test_slots_of_a_partitioned_variable(oracle):
    def run(tf):
        with tf.variable_scope("s", partitioner=tf.fixed_size_partitioner(2)):
            table = tf.get_variable("table", initializer=tf.constant(START, tf.float32))
            optimizer = tf.train.MomentumOptimizer(0.1, 0.9)
            seen = train(tf, optimizer, lambda ids: tf.nn.l2_loss(tf.nn.embedding_lookup(table, ids)))
        infos = [each._save_slice_info for each in optimizer.variables()]
        return [*seen, " ".join(f"{info.full_name} {info.spec}" for info in infos)]

    check_runs(oracle, run)


@pytest.mark.parametrize("name", ["adam", "rmsprop", "adagrad"])
def test_a_variable_of_unknown_shape(oracle, name):
    def run(tf):
        w = tf.Variable(tf.placeholder_with_default([1.0, 2.0], None), validate_shape=False)
        return train(tf, OPTIMIZERS[name](tf.train), lambda ids: tf.reduce_sum(w * w))

    check_runs(oracle, run)


@pytest.mark.parametrize("use_resource", [False, True])
def test_constraints_follow_dense_updates_and_refuse_sparse_ones(oracle, use_resource):
    def run(tf, read):
        w = tf.Variable([1.0, 2.0, 3.0], constraint=lambda w: w / tf.norm(w), use_resource=use_resource)
        return train(tf, tf.train.MomentumOptimizer(0.1, 0.5), lambda ids: tf.reduce_sum(read(tf, w, ids)))

    check_runs(oracle, lambda tf: run(tf, lambda tf, w, ids: w * [1, 0, 2]))
    check_runs(oracle, lambda tf: run(tf, lambda tf, w, ids: tf.gather(w, ids)))


def test_var_list_grad_loss_and_a_loss_function(oracle):
    def run(tf):
        a, b, _ = (tf.Variable(value, use_resource=True) for value in (2.0, 3.0, 4.0))
        optimizer = tf.train.GradientDescentOptimizer(0.5)
        pairs = optimizer.compute_gradients(a * b, {"x": b}, grad_loss=tf.constant(10.0))
        pairs += sorted(optimizer.compute_gradients(lambda: a * a * b), key=lambda pair: pair[1].name)
        return [describe(var for _, var in pairs), *started(tf).run([grad for grad, _ in pairs])]

    check_runs(oracle, run)


def test_mistakes(oracle):
    def check(action):
        oracle.same(lambda tf: str(action(tf, tf.train.GradientDescentOptimizer(0.1), tf.Variable(1.0))))

    check(lambda tf, optimizer, w: optimizer.minimize(tf.constant(1.0)))
    check(lambda tf, optimizer, w: optimizer.minimize(tf.cast(w, tf.int32)))
    check(lambda tf, optimizer, w: optimizer.minimize(w * w, var_list=[]))
    check(lambda tf, optimizer, w: optimizer.apply_gradients([]))
    check(lambda tf, optimizer, w: optimizer.apply_gradients([(None, w)]))
    check(lambda tf, optimizer, w: optimizer.apply_gradients([(object(), w)]))
    check(lambda tf, optimizer, w: optimizer.apply_gradients([(1.0, w * 2)]))
    check(lambda tf, optimizer, w: optimizer.apply_gradients([([1.0, 2.0], w)]))
    check(lambda tf, optimizer, w: tf.train.Optimizer(False, "Bare").minimize(w * w))
    check(lambda tf, optimizer, w: tf.train.Optimizer(False, ""))
    check(lambda tf, optimizer, w: tf.train.AdagradOptimizer(0.1, 0))
    check(lambda tf, optimizer, w: tf.train.FtrlOptimizer(0.1, 0.5))
    check(lambda tf, optimizer, w: tf.train.FtrlOptimizer(0.1, l2_regularization_strength=-1))


@pytest.mark.parametrize("name", ["descent", "adam", "adagrad"])
@pytest.mark.parametrize("row", [-1, 4])
def test_a_row_out_of_range(oracle, name, row):
    def run(tf):
        table = tf.Variable(START)
        grad = tf.IndexedSlices(tf.ones([1, 2], tf.float64), tf.constant([row]))
        step = OPTIMIZERS[name](tf.train).apply_gradients([(grad, table)])
        return [str(started(tf).run(step))]

    check_runs(oracle, run)


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_subclass(oracle, use_resource):
    def run(tf):
        class SignDescent(tf.train.Optimizer):
            def _create_slots(self, var_list):
                self._create_non_slot_variable(0.5, "rate", var_list[0])
                for var in var_list:
                    self._zeros_slot(var, "sum", self._name)
                    self._get_or_make_slot(var, tf.ones(var.shape), "most", self._name)

            def _prepare(self):
                self.rate = self._get_non_slot_variable("rate", tf.get_default_graph())

            def _apply_dense(self, grad, var):
                total = self.get_slot(var, "sum").assign_add(grad)
                return tf.group(var.assign_sub(self.rate * tf.sign(total)))

            def _apply_sparse(self, grad, var):
                return self._resource_apply_sparse(grad.values, var, grad.indices)

            def _resource_apply_sparse(self, grad, var, indices):
                most = self.get_slot(var, "most")
                rows = tf.maximum(tf.gather(most, indices), tf.abs(grad))
                return tf.group(
                    tf.scatter_update(most, indices, rows), tf.scatter_sub(var, indices, grad / rows)
                )

            _resource_apply_dense = _apply_dense

            def _finish(self, update_ops, name_scope):
                with tf.control_dependencies(update_ops):
                    return tf.group(self.rate.assign(self.rate * 0.7), name=name_scope)

        return train(tf, SignDescent(False, "Sign"), model(tf, use_resource=use_resource))

    check_runs(oracle, run)


def test_towers_share_variables_and_average_their_gradients(oracle):
    def run(tf):
        optimizer, towers = tf.train.AdamOptimizer(0.1), []
        for index, batch in enumerate(np.split(START.astype(np.float32), 2)):
            with tf.device(f"/cpu:{index + 1}"), tf.variable_scope("net", reuse=index > 0):
                with tf.device("/cpu:0"):
                    w = tf.get_variable("w", initializer=[[0.5], [-1.0]])
                loss = tf.losses.mean_squared_error(batch[:, :1], tf.tanh(tf.matmul(batch, w)))
                towers.append(optimizer.compute_gradients(loss, colocate_gradients_with_ops=True))
        means = [(tf.reduce_mean([grad for grad, _ in pairs], 0), pairs[0][1]) for pairs in zip(*towers)]
        step = optimizer.apply_gradients(means, tf.train.get_or_create_global_step())
        session = started(tf, config=tf.ConfigProto(device_count={"CPU": 3}))
        for _ in range(3):
            session.run(step)
        return [" ".join(each.device for each in tf.global_variables()), *session.run(tf.global_variables())]

    check_runs(oracle, run)
