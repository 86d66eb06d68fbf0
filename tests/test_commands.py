"""`tensorrill inspect`, `predict`, `draw` and `profile`."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import tensorrill as tf
from tensorrill.cli.commands import execute
from tensorrill.cli.layout import lay_out

X, W = np.float32([[1, 2], [3, -4]]), np.float32([[0.5, 1, 0], [2, 0, -1]])
FOLDER = "my models [é]"
RUNNABLE = [
    "frozen.pb",
    "frozen.pbtxt",
    "run",
    "run/checkpoint",
    "run/model-3",
    "run/model-3.meta",
    "run/model-3.index",
    "old.ckpt",
    "saved",
    "saved/saved_model.pb",
]
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands") / FOLDER
    with tf.Graph().as_default(), tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
        x = tf.placeholder(tf.float32, [None, 2], "x")
        with tf.device("/cpu:1"):
            w = tf.Variable(W, name="layer/w")
        y = tf.matmul(x, w, name="y")
        tf.train.GradientDescentOptimizer(0.1).minimize(y)
        session.run(tf.global_variables_initializer())
        frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
        tf.train.write_graph(frozen, folder, "frozen.pb", as_text=False)
        (folder / "frozen.pbtxt").write_bytes(b"\xef\xbb\xbf" + str(frozen).replace("\n", "\r\n").encode())
        tf.train.write_graph(session.graph, folder, "training.pbtxt")
        with tf.summary.FileWriter(folder / "logs", session.graph) as writer:
            writer.add_summary(session.run(tf.summary.scalar("loss", 1.0)))
        tf.train.Saver().save(session, folder / "run/model", 3)
        tf.train.Saver(write_version=1).save(session, folder / "old.ckpt", write_state=False)
        tf.saved_model.simple_save(session, folder / "saved", {"x": x}, {"y": y})
    with tf.io.TFRecordWriter(folder / "data.gz", "GZIP") as writer:
        writer.write(
            tf.train.Example(features={"feature": {"id": {"int64_list": {"value": [1]}}}}).SerializeToString()
        )
    np.save(folder / "x.npy", X)
    np.savez(folder / "x.npz", x=X)
    (folder / "pointer.pb").write_text("version https://git-lfs.github.com/spec/v1\n")
    (folder / "cut.pb").write_bytes((folder / "frozen.pb").read_bytes()[:-30])
    (folder / "empty.npy").touch()
    return folder


@pytest.fixture
def command(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)

    def run(*arguments, status=0):
        assert execute(list(map(str, arguments))) == status
        printed = capsys.readouterr()
        return (
            json.loads(printed.out) if "--json" in arguments else printed.err if status == 1 else printed.out
        )

    return run


@pytest.mark.parametrize("model", RUNNABLE)
def test_each_format_is_inspected_run_drawn_and_profiled(command, tmp_path, model):
    report = command("inspect", model, "--json")
    assert report["inputs"] == [{"key": "x", "name": "x:0", "dtype": "float32", "shape": [None, 2]}]
    assert report["outputs"] == [{"key": "y", "name": "y:0", "dtype": "float32", "shape": [None, 3]}]
    assert report["variables"] == [{"name": "layer/w", "dtype": "float32", "shape": [2, 3]}] * (
        "frozen" not in model
    )
    assert "float32  [?, 3]" in command("inspect", model)
    command("predict", model, "-i", "x.npy", "-o", tmp_path / "y.npy")
    assert_allclose(np.load(tmp_path / "y.npy"), X @ W)
    assert "MatMul" in ElementTree.fromstring(command("draw", model)).itertext()
    timings = command("profile", model, "--json", "--runs", 2, "--trace", tmp_path / "trace.json")
    assert timings["made_up_inputs"] == {"x": [1, 2]} and "y" in [node["name"] for node in timings["nodes"]]
    assert "MatMul" in [
        event["name"] for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    ]


@pytest.mark.parametrize("model", ["training.pbtxt", "logs"])
@pytest.mark.parametrize("value", ["x.npz", "x=x.npy", "x:0=[[1,2],[3,-4]]"])
def test_a_graph_with_weights_from_elsewhere(command, tmp_path, model, value):
    arguments = "predict", model, "--checkpoint", "run", "-i", value, "--fetch", "y", "--fetch", "layer/w:0"
    assert command(*arguments, "--json")["y"] == {
        "dtype": "float32",
        "shape": [2, 3],
        "value": (X @ W).tolist(),
    }
    command(*arguments, "-o", tmp_path / "all.npz")
    assert_allclose(np.load(tmp_path / "all.npz")["layer/w:0"], W)


def test_records_and_events_are_inspected(command):
    report = command("inspect", "data.gz", "--json")
    assert (report["records"], report["compression"]) == (1, "GZIP")
    assert report["features"] == [{"name": "id", "kind": "int64_list", "count": 1}]
    assert "loss  simple_value  1" in command("inspect", "logs")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("inspect absent", "No such file"),
        ("inspect pointer.pb", "Git LFS pointer"),
        ("inspect cut.pb", "cut short"),
        ("inspect empty.npy", "holds no graph"),
        ("inspect .", "several models"),
        ("inspect saved --tags train", "It has [['serve']]"),
        ("predict data.gz", "its format is TFRecord"),
        ("predict saved", "Give a value with --input for: x"),
        ("predict saved --signature other", "It has: serving_default"),
        ("predict saved -i z=x.npy", "no tensor 'z'. Inputs: x"),
        ("predict saved -i [1]", "Cannot feed value of shape (1,)"),
        ("predict saved -i empty.npy", "empty.npy is damaged"),
        ("predict saved -i x=what", "neither a .npy file nor JSON"),
        ("predict saved -i x.npy -o y.txt", "must end with .npy or .npz"),
        ("predict training.pbtxt -i x.npy", "uninitialized value layer/w"),
        ("draw saved --fetch z", "no node named 'z'"),
    ],
)
def test_a_mistake_is_named(command, arguments, complaint):
    assert complaint in command(*arguments.split(), status=1)


@pytest.mark.parametrize(
    ("arguments", "status"), [("--help", 0), ("draw --help", 0), ("", 2), ("profile saved --runs 0", 2)]
)
def test_usage(capsys, arguments, status):
    with pytest.raises(SystemExit) as ending:
        execute(arguments.split())
    assert ending.value.code == status and "usage: tensorrill" in "".join(capsys.readouterr())


@pytest.mark.parametrize("is_needed", [False, True])
def test_missing_ops_are_listed(command, tmp_path, is_needed):
    graph_def = tf.GraphDef.FromString(open("frozen.pb", "rb").read())  # noqa: SIM115
    graph_def.node.add(name="odd", op="OddOp" if is_needed else "OddSummary", input=["y"])
    report = command(
        "inspect", tf.train.write_graph(graph_def, tmp_path, "odd.pb"), "--json", status=3 * is_needed
    )
    assert report["missing_ops"] == [
        {"op": graph_def.node[-1].op, "nodes": 1, "needed_by_outputs": is_needed}
    ]


def test_a_drawing_shows_pruning_and_devices(command):
    picture = ElementTree.fromstring(command("draw", "training.pbtxt", "--fetch", "y"))
    fills = {
        box.findtext(f"{SVG}title"): box.find(f"{SVG}rect").get("fill")
        for box in picture.iterfind(f"{SVG}g/{SVG}g")
    }
    assert fills["x"] == fills["y"] != fills["layer/w /device:CPU:1"]
    assert (
        fills["gradients/Shape"]
        == fills["layer/w/Assign /device:CPU:1"]
        not in (fills["x"], fills["layer/w /device:CPU:1"])
    )
    assert {"sent from one device to another", "pruned away"} <= set(picture.itertext())


def test_names_stay_text(command, tmp_path):
    name = '<script>"&\\\x1b[2J'
    path = tf.train.write_graph(
        tf.GraphDef(node=[{"name": name, "op": name}]), tmp_path, "odd.pb", as_text=False
    )
    picture = ElementTree.fromstring(command("draw", path))
    assert '<script>"&\\\\x1b[2J' in picture.itertext() and picture.find(f".//{SVG}script") is None
    command("draw", path, "-o", tmp_path / "odd.dot")
    assert r'label="<script>\"&amp;\\\\x1b[2J\n' in (tmp_path / "odd.dot").read_text()


def test_a_large_graph_is_folded_or_refused(command, tmp_path):
    for scope, folds in (("layer{}/", True), ("layer{}_", False)):
        nodes = [{"name": scope.format(i // 100) + str(i), "op": "NoOp"} for i in range(4000)]
        printed = command(
            "draw",
            tf.train.write_graph(tf.GraphDef(node=nodes), tmp_path, "big.pb", False),
            status=int(not folds),
        )
        assert printed.count(">100 nodes<") == 40 if folds else "at most 3000 boxes" in printed


@given(
    st.sets(st.tuples(st.integers(0, 11), st.integers(0, 11)).filter(lambda edge: edge[0] != edge[1])),
    st.booleans(),
)
def test_boxes_never_overlap_and_arrows_lead_down(edges, has_cycles):
    edges = sorted(edges if has_cycles else {tuple(sorted(edge)) for edge in edges})
    centers, routes = lay_out([50.0] * 12, edges)
    assert all(a[1] != b[1] or abs(a[0] - b[0]) >= 50 for i, a in enumerate(centers) for b in centers[:i])
    assert [(route[0], route[-1]) for route in routes] == [(centers[a], centers[b]) for a, b in edges]
    assert has_cycles or all(route[0][1] < route[-1][1] for route in routes)
