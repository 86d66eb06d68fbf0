import io
import json

import numpy as np
import pytest
from PIL import Image

from oracle import plain


def evaluated(tf, summary):
    with tf.Session() as session:
        return tf.Summary.FromString(session.run(summary))


@pytest.mark.parametrize("family", [None, "group"])
def test_tags_and_values(oracle, family):
    def observe(tf):
        with tf.name_scope("outer"):
            for name in ("loss", "loss", "w:0 (1)"):
                tf.summary.scalar(name, np.float64(1.5), family=family)
        tf.summary.scalar("aside", 3, collections=["other"])
        tf.summary.text("notes", tf.constant(["a", "*b*"]))
        tf.summary.audio("sound", [[0.0, 0.5, -1.0]] * 4, 8000.0, max_outputs=2, family=family)
        merged = tf.summary.merge_all()
        return merged.name, evaluated(tf, merged).SerializeToString().hex()

    oracle.same(observe)


@pytest.mark.parametrize(
    "values", [[], [0.0], [-3.5, 1e-20, 2.0, 2.0, 1e30], list(range(-50, 50, 7)), [np.nan], [np.inf]], ids=str
)
def test_histograms(oracle, values):
    oracle.same(
        lambda tf: evaluated(tf, tf.summary.histogram("h", np.float32(values))).SerializeToString().hex()
    )


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize(
    "change",
    [abs, np.negative, np.zeros_like, lambda x: np.where(x < 0, np.nan, x), lambda x: np.uint8(x * 40 + 100)],
    ids=["positive", "signed", "zero", "nan", "bytes"],
)
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_images(oracle, channels, change, count):
    images = change(np.float32(oracle.random.uniform(-0.3, 2, (2, 2, 3, channels))))

    def observe(tf):
        values = evaluated(tf, tf.summary.image("i", images, count)).value
        pixels = [np.asarray(Image.open(io.BytesIO(value.image.encoded_image_string))) for value in values]
        return [
            [value.tag, value.image.height, value.image.width, value.image.colorspace] for value in values
        ], plain(pixels)

    oracle.same(observe)


def test_mistakes(oracle):
    oracle.check(lambda tf: tf.summary.scalar("s", [1.0, 2.0]))
    oracle.check(lambda tf: tf.summary.merge([tf.summary.scalar("s", 1.0)] * 2))
    oracle.check(lambda tf: tf.summary.merge([b"\xff"]))
    oracle.same(lambda tf: tf.summary.merge_all())


def write_events(tf, folder):
    loss = tf.summary.scalar("loss", tf.placeholder_with_default(2.0, []))
    with tf.Session() as session, tf.summary.FileWriter(folder, session.graph) as writer:
        metadata = tf.RunMetadata()
        writer.add_summary(
            session.run(loss, options=tf.RunOptions(trace_level=3), run_metadata=metadata), np.int64(7)
        )
        writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="by hand", simple_value=1)]))
        writer.add_run_metadata(metadata, "step7")
        writer.add_session_log(tf.SessionLog(status=tf.SessionLog.START), 8)


def test_an_event_file_holds_what_tensorflows_does(tf, oracle, tmp_path):
    def write_renamed(tf, folder):
        write_events(tf, folder)
        tf.gfile.Rename(tf.gfile.Glob(folder + "/events*")[0], folder + "/theirs")

    def events(path):
        kept = (event for event in tf.train.summary_iterator(str(path)) if not event.meta_graph_def)
        return [(event.WhichOneof("what"), event.step, event.summary, event.file_version) for event in kept]

    oracle.files_from_tensorflow(write_renamed, tmp_path)
    write_events(tf, str(tmp_path / "new [1]"))
    (ours,) = (tmp_path / "new [1]").iterdir()
    assert events(ours) == events(tmp_path / "theirs")


def test_a_timeline_has_each_step(tf, session):
    from tensorrill.summary.timeline import Timeline

    x, metadata = tf.placeholder(tf.float32, [3, 3]), tf.RunMetadata()
    session.run(tf.matmul(x, x, name="product"), {x: np.eye(3)}, tf.RunOptions(trace_level=3), metadata)
    events = json.loads(Timeline(metadata.step_stats).generate_chrome_trace_format())["traceEvents"]
    (step,) = (event for event in events if event["name"] == "MatMul")
    assert (step["ph"], step["args"]["name"]) == ("X", "product") and step["dur"] > 0
