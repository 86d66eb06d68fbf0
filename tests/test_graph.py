"""Names, scopes, lookup and reprs."""

import pickle
import threading

import numpy as np
import pytest

from observations import attempt, nodes, values


def test_names(oracle):
    def observe(tf):
        x = tf.placeholder(tf.float32, [2], name="x")
        seen = [
            attempt(lambda n=n: tf.identity(x, name=n).name)
            for n in ("X", "a/b", "s/", "s/", "_a", "a b", "é")
        ]
        with tf.name_scope("outer") as outer, tf.name_scope(None, "inner", [x]) as inner:
            seen += [outer, inner, tf.constant(1, name="_c").name, tf.get_default_graph().get_name_scope()]
            with tf.name_scope(""):
                tf.add(np.ones(2, np.float32), x)
        with tf.name_scope(outer):
            tf.identity_n([x, 1, [2.0]])
            seen.append(tf.get_default_graph().unique_name("inner", mark_as_used=False))
        return [seen, nodes(tf)]

    oracle.same(observe)


def test_control_dependencies_skip_what_inputs_already_wait_for(oracle):
    def observe(tf):
        a, b = tf.constant(1.0, name="a"), tf.no_op(name="b")
        with tf.control_dependencies([a, b, b]):
            c = tf.identity(a)
            with tf.control_dependencies([c]):
                tf.identity(c) * 2
                tf.constant(0)
                with tf.control_dependencies(None):
                    free = tf.constant(0)
                tf.identity(free)
        return [nodes(tf), attempt(lambda: tf.control_dependencies([1])), attempt(lambda: tf.group(1))]

    oracle.same(observe)


def test_group_and_tuple(oracle):
    def observe(tf):
        a = tf.constant(1.0, name="a")
        with tf.device("/cpu:0"):
            b = tf.constant(2.0, name="b")
        tf.group()
        tf.group([a, a.op], name="one")
        tf.group(a, {"b": b})
        gated = tf.tuple([a, None, b], control_inputs=[tf.no_op()])
        return [nodes(tf), gated[1], values(tf, gated[0], gated[2])]

    oracle.same(observe)


def test_device_and_colocation_scopes(oracle):
    def observe(tf):
        with tf.device("/job:a/cpu:1"):
            a = tf.constant(1, name="a")
            with tf.device(lambda op: "/task:2" if op.type == "Identity" else op.device):
                b = tf.identity(tf.constant(2))
        with tf.device("/gpu:0"), tf.colocate_with(a):
            c = tf.identity(b)
            with tf.colocate_with(b), tf.device("/task:5"):
                d = tf.identity(b)
            with tf.colocate_with(None, ignore_existing=True):
                e = tf.identity(b)
        return [nodes(tf), [repr(t.op.colocation_groups()) for t in (c, d, e)], str(a)]

    oracle.same(observe)


def test_lookup(oracle):
    def observe(tf):
        x, graph = tf.constant(1, name="x"), tf.get_default_graph()
        keys = ["x", "x:0", b"x:0", "x:1", "y", "y:0", "x:a", "x:0:0", "", x, x.op, 1, None]
        finders = [graph.as_graph_element, graph.get_tensor_by_name, graph.get_operation_by_name]
        finders.append(tf.Graph().as_graph_element)
        return [[attempt(lambda f=find, k=key: repr(f(k))) for key in keys] for find in finders]

    oracle.same(observe)


def test_tensors_and_operations_describe_themselves(oracle):
    def observe(tf):
        tensors = [tf.placeholder(tf.int64, shape) for shape in (None, [], [None, 2], [2])]
        op = tensors[2].op
        return [
            [
                [str(t), repr(t), attempt(lambda t=t: len(list(t))), attempt(lambda t=t: len(t))]
                for t in tensors
            ],
            [attempt(lambda: bool(tensors[0])), attempt(lambda: tensors[3].set_shape([3]))],
            [
                str(op),
                repr(op.get_attr("dtype")),
                str(op.get_attr("shape")),
                attempt(lambda: op.get_attr("x")),
            ],
            str(tf.constant([1.5, 2]).op.get_attr("value")),
        ]

    oracle.same(observe)


def test_inputs_of_the_wrong_kind(oracle):
    def observe(tf):
        x = tf.constant(1)
        with tf.Graph().as_default():
            foreign = tf.constant(1)
        others = [
            1.5,
            "a",
            None,
            [[1], [1, 2]],
            tf.constant(1.0),
            foreign,
            [foreign],
            tf.Variable(1.0),
            object(),
        ]
        return [attempt(lambda y=y: tf.add(x, y).name) for y in others]

    oracle.same(observe)


def test_collections(oracle):
    def observe(tf):
        graph = tf.get_default_graph()
        for name in ("a/x", "ab/x", "b/a"):
            tf.add_to_collections(["k", "k", "other"], tf.constant(0, name=name))
        tf.add_to_collection("k", 5)
        graph.clear_collection("other")
        found = [[t.name for t in tf.get_collection("k", scope)] for scope in ("a", "a/", ".*a$", "")]
        graph.finalize()
        refused = [
            attempt(lambda: tf.constant(1)),
            attempt(tf.no_op),
            attempt(lambda: graph.clear_collection("k")),
        ]
        return [found, graph.get_all_collection_keys(), refused]

    oracle.same(observe)


def test_scopes_belong_to_their_thread(tf, graph):
    made = []

    def build():
        with graph.as_default():
            made.append(tf.constant(0, name="c"))

    with tf.name_scope("main"):
        thread = threading.Thread(target=build)
        thread.start()
        thread.join()
    assert made[0].name == "c:0"


def test_a_failed_block_restores_its_scopes(tf):
    with pytest.raises(KeyError), tf.name_scope("a"), tf.device("/cpu:0"), tf.variable_scope("b"):
        raise KeyError
    assert str(tf.get_variable("v", []).value()) == 'Tensor("v/read:0", shape=(), dtype=float32)'


def test_errors_survive_pickling(tf):
    error = pickle.loads(pickle.dumps(tf.errors.NotFoundError(None, None, "gone")))
    assert (type(error), error.message, error.error_code) == (tf.errors.NotFoundError, "gone", 5)


def test_create_op_copies_a_graph(oracle):
    def observe(tf):
        x = tf.placeholder_with_default(tf.constant([[[[1.0], [2.0]]]]), [None, 1, 2, 1])
        with tf.colocate_with(x):
            pooled = tf.nn.max_pool(x, [1, 1, 2, 1], [1, 1, 1, 1], "SAME")
        result = tf.squeeze(tf.concat([pooled, x], 2))
        graph, copies = tf.get_default_graph(), {}
        with tf.name_scope("copy"), tf.device("/cpu:0"):
            for op in graph.get_operations():
                inputs, types = [copies[t] for t in op.inputs], [t.dtype for t in op.outputs]
                made = graph.create_op(op.type, inputs, types, name=op.name, attrs=dict(op.node_def.attr))
                copies.update(zip(op.outputs, made.outputs))
        return [
            nodes(tf),
            str(copies[pooled].op.colocation_groups()),
            values(tf, copies[result]),
            attempt(lambda: graph.create_op("Neg", [1.0], [tf.float32])),
        ]

    oracle.same(observe)


def test_create_op_counts_its_inputs(tf, graph):
    with pytest.raises((ValueError, IndexError)):
        graph.create_op("Neg", [], [tf.float32])


def test_numpy_sums_and_multiplies_lists_of_tensors(oracle):
    def observe(tf):
        x, size = tf.constant([1.0, 2.0]), tf.placeholder_with_default(2, [])
        refused = [attempt(lambda f=f: f(x)) for f in (np.array, np.sum, np.mean, np.sqrt)]
        return refused, values(tf, np.prod([size, 3]), np.sum([x[0], x[1]]), np.sum([x, x]))

    oracle.same(observe)


def test_integer_attributes_take_floats(oracle):
    def observe(tf):
        x = tf.ones([1, 5, 5, 1])
        pooled = tf.nn.max_pool(x, [1, 5 / 2, np.float32(2), 1], [1, 4 / 2, 1, 1], "VALID")
        return str(pooled.shape), attempt(lambda: tf.nn.max_pool(x, [1, "2", 1, 1], [1] * 4, "VALID"))

    oracle.same(observe)


def test_op_def(oracle):
    def describe(op_def):
        arguments = [str(argument) for argument in (*op_def.input_arg, *op_def.output_arg)]
        attrs = sorted([attr.name, attr.type, str(attr.default_value)] for attr in op_def.attr)
        return op_def.name, op_def.is_stateful, arguments, attrs

    def observe(tf):
        x = tf.ones([2, 2])
        made = [tf.matmul(x, x), tf.split(x, 2)[0], tf.identity_n([x])[0], tf.Variable(1), tf.squeeze(x)]
        return [describe(each.op.op_def) for each in made]

    oracle.same(observe)
