"""MetaGraphs, frozen graphs and SavedModels."""

import shutil

import pytest
from numpy.testing import assert_allclose

from oracle import plain

X = [[1.0, -2.0], [0.5, 0.25]]


def build(tf, use_resource=False):
    x = tf.placeholder(tf.float32, [None, 2], "x")
    w = tf.get_variable("w", initializer=[[0.5, -0.3], [0.2, 0.9]], use_resource=use_resource)
    table = tf.get_variable("table", initializer=[[0.1, 0.2]] * 3, use_resource=use_resource)
    h = tf.while_loop(lambda i, h: i < 3, lambda i, h: (i + 1, tf.tanh(tf.matmul(h, w))), [0, x])[1]
    y = tf.identity(tf.cond(x[0, 0] > 0, lambda: h * w[0], lambda: h) + tf.gather(table, [1]), "y")
    loss = tf.reduce_sum(y * y, name="loss")
    tf.train.AdamOptimizer(0.1).minimize(loss, tf.train.get_or_create_global_step(), name="train")
    for key, value in {"outputs": y, "text": y.name, "numbers": 3, "floats": 0.5}.items():
        tf.add_to_collection(key, value)


def loss_after_a_step(session):
    session.run("train", {"x:0": X})
    return float(session.run("loss:0", {"x:0": X}))


def described(tf):
    graph = tf.get_default_graph()
    keys = set(graph.get_all_collection_keys()) - {"cond_context", "while_context"}
    return {
        key: [str(getattr(item, "name", item)) for item in graph.get_collection(key)]
        for key in keys
        if isinstance(key, str)
    }


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("writer", ["tensorflow", "this"])
def test_training_resumes(tf, oracle, session, tmp_path, writer, use_resource):
    def write(tf, folder):
        build(tf, use_resource)
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            session.run("train", {"x:0": X})
            tf.train.Saver().save(session, folder + "/model")
            return [loss_after_a_step(session) for _ in range(3)]

    with tf.Graph().as_default():
        expected = (
            oracle.files_from_tensorflow(write, tmp_path)
            if writer == "tensorflow"
            else write(tf, str(tmp_path))
        )
    tf.train.import_meta_graph(str(tmp_path / "model.meta")).restore(session, str(tmp_path / "model"))
    assert_allclose([loss_after_a_step(session) for _ in expected], expected, rtol=1e-4)
    assert session.run(tf.train.get_global_step()) == 4
    assert [each.name for each in tf.trainable_variables()] == ["w:0", "table:0"]


@pytest.mark.parametrize("scope", [None, "copy"])
@pytest.mark.parametrize("as_text", [False, True])
def test_collections_and_new_gradients(oracle, tmp_path, as_text, scope):
    def build_imported(tf):
        with tf.Graph().as_default():
            build(tf)
            tf.train.export_meta_graph(str(tmp_path / "graph"), as_text=as_text)
        tf.train.import_meta_graph(
            str(tmp_path / "graph"), import_scope=scope, input_map={"x:0": tf.constant(X)}
        )
        (y,) = tf.get_collection("outputs")
        return y, tf.gradients(y, tf.trainable_variables()[0])

    oracle.same(lambda tf: [build_imported(tf), described(tf)][1])
    oracle.check(
        lambda tf: [tf.reshape(each, [4]) for each in tf.nest.flatten(build_imported(tf))], names=False
    )


def test_a_scope_is_exported_with_unbound_inputs(oracle):
    def build_imported(tf):
        with tf.Graph().as_default():
            x = tf.placeholder(tf.float32, name="x")
            with tf.name_scope("layer"):
                tf.multiply(x, tf.Variable(3.0, name="w"), "y")
            meta_graph = tf.train.export_meta_graph(export_scope="layer")
        tf.train.import_meta_graph(
            meta_graph, import_scope="new", input_map={"$unbound_inputs_x": tf.constant(2.0)}
        )
        return tf.reshape(tf.get_default_graph().get_tensor_by_name("new/y:0"), []), tf.global_variables()

    oracle.check(build_imported)


@pytest.mark.parametrize("use_resource", [False, True])
def test_a_frozen_graph_gives_the_same(tf, session, use_resource):
    build(tf, use_resource)
    session.run(tf.global_variables_initializer())
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    assert not any("Var" in node.op or "Resource" in node.op for node in frozen.node)
    with tf.Graph().as_default(), tf.Session() as other:
        tf.import_graph_def(frozen, name="")
        assert_allclose(other.run("y:0", {"x:0": X}), session.run("y:0", {"x:0": X}), rtol=1e-6)


def test_cutting_graphs(oracle):
    def observe(tf):
        x = tf.identity(tf.identity(tf.placeholder(tf.float32, name="x")))
        tf.identity(tf.add(x, tf.Variable(1.0, name="w"), "sum"), "y")
        tf.negative(x, "unused")
        part = tf.graph_util.extract_sub_graph(tf.get_default_graph().as_graph_def(), ["y"])
        cut = tf.graph_util.remove_training_nodes(part, ["y"])
        return [[[node.name, *node.input] for node in graph_def.node] for graph_def in (part, cut)]

    oracle.same(observe)
    oracle.same(lambda tf: tf.graph_util.extract_sub_graph(tf.GraphDef(), ["absent"]))


def write_saved_model(tf, folder):
    with open(folder + "/words.txt", "w") as file:
        file.write("cat\ndog\n")
    words = tf.placeholder(tf.string, [None], "words")
    table = tf.lookup.StaticHashTable(
        tf.lookup.TextFileInitializer(folder + "/words.txt", tf.string, -2, tf.int64, -1), 2
    )
    scores = tf.gather(tf.Variable([1.5, 2.5, 0.0]), table.lookup(words))
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        tf.saved_model.simple_save(
            session, folder + "/model", {"words": words}, {"scores": scores}, tf.tables_initializer()
        )
    tf.gfile.Remove(folder + "/words.txt")


@pytest.mark.parametrize("scope", [None, "loaded"])
@pytest.mark.parametrize("writer", ["tensorflow", "this"])
def test_a_saved_model_brings_its_assets_along(tf, oracle, session, tmp_path, writer, scope):
    with tf.Graph().as_default():
        oracle.files_from_tensorflow(
            write_saved_model, tmp_path
        ) if writer == "tensorflow" else write_saved_model(tf, str(tmp_path))
    moved = shutil.move(str(tmp_path / "model"), str(tmp_path / "moved ü"))
    signature = tf.saved_model.loader.load(session, ["serve"], moved, scope).signature_def["serving_default"]
    words, scores = (
        tf.saved_model.get_tensor_from_tensor_info(info, import_scope=scope)
        for info in (signature.inputs["words"], signature.outputs["scores"])
    )
    assert session.run(scores, {words: ["dog", "bird", "cat"]}).tolist() == [2.5, 0, 1.5]


@pytest.mark.parametrize("tags", [["serve", "gpu"], ["train"], ["serve"]], ids=str)
@pytest.mark.parametrize("as_text", [False, True])
def test_graphs_are_chosen_by_their_tags(oracle, tmp_path, as_text, tags):
    def observe(tf):
        builder = tf.saved_model.builder.SavedModelBuilder(str(tmp_path / "model"))
        with tf.Graph().as_default(), tf.Session() as session:
            y = tf.multiply(tf.Variable(2.0), 3, "y")
            session.run(tf.global_variables_initializer())
            signatures = {"regress": tf.saved_model.regression_signature_def(tf.placeholder(tf.string), y)}
            builder.add_meta_graph_and_variables(session, ["train"], signatures, strip_default_attrs=True)
        with tf.Graph().as_default():
            tf.multiply(tf.Variable(0.0), 5, "y")
            builder.add_meta_graph(["gpu", "serve"])
        builder.save(as_text)
        with tf.Session() as session:
            signatures = tf.saved_model.load(session, tags, str(tmp_path / "model")).signature_def
            return plain(session.run("y:0")), [str(each).split() for each in signatures.values()]

    oracle.same(observe)
    oracle.same(lambda tf: tf.saved_model.Builder(str(tmp_path / "model")))
    oracle.same(lambda tf: tf.saved_model.load(tf.Session(), tags, str(tmp_path)))


def test_the_wrong_kind_of_file_is_named(tf, tmp_path):
    from google.protobuf.message import DecodeError

    write_saved_model(tf, str(tmp_path))
    with pytest.raises(DecodeError, match="is a SavedModel"):
        tf.GraphDef().ParseFromString((tmp_path / "model/saved_model.pb").read_bytes())
    with pytest.raises(DecodeError, match="Git LFS pointer"):
        tf.GraphDef.FromString(b"version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(OSError, match="is a SavedModel"):
        tf.train.import_meta_graph(tmp_path / "model/saved_model.pb")
