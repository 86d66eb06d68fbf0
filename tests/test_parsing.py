import numpy as np
import pytest

from oracle import plain


def feature(tf, values):
    kind = (
        "bytes_list"
        if isinstance(values[0], bytes)
        else "float_list"
        if isinstance(values[0], float)
        else "int64_list"
    )
    return tf.train.Feature(**{kind: {"value": values}})


def features(tf, values):
    return tf.train.Features(feature={key: feature(tf, each) for key, each in values.items()})


def examples(tf):
    rows = [
        {"id": [7], "pair": [0.5, 1.5], "words": [b"a", b"\0"], "at": [3, 1], "weight": [1.0, 2.0]},
        {"id": [-(2**40)], "steps": [1, 2, 3, 4]},
        {"id": [0], "pair": [2.0, 3.0], "words": [b""], "steps": [5, 6], "at": [0], "weight": [4.0]},
    ]
    return [tf.train.Example(features=features(tf, row)).SerializeToString() for row in rows]


SPECS = {
    "fixed": lambda tf: {
        "id": tf.FixedLenFeature([], tf.int64),
        "pair": tf.FixedLenFeature([2, 1], tf.float32, [8, 9]),
    },
    "ragged": lambda tf: {"words": tf.VarLenFeature(tf.string), "none": tf.VarLenFeature(tf.float32)},
    "padded": lambda tf: {
        "steps": tf.FixedLenSequenceFeature([2], tf.int64, True, -1),
        "words": tf.FixedLenSequenceFeature([], tf.string, True),
    },
    "sparse": lambda tf: {"both": tf.SparseFeature("at", "weight", tf.float32, 5)},
    "required": lambda tf: {"steps": tf.FixedLenFeature([4], tf.int64)},
    "wrong_type": lambda tf: {"id": tf.FixedLenFeature([], tf.float32)},
    "wrong_size": lambda tf: {"id": tf.FixedLenFeature([2], tf.int64)},
    "wrong_sparse_type": lambda tf: {"words": tf.VarLenFeature(tf.int64)},
    "bad_dtype": lambda tf: {"id": tf.FixedLenFeature([], tf.int32)},
    "unknown_shape": lambda tf: {"id": tf.FixedLenFeature([None], tf.int64)},
    "nothing": lambda tf: {},
}


@pytest.mark.parametrize("spec", SPECS)
def test_examples(oracle, spec):
    oracle.check(lambda tf: tf.parse_example(examples(tf), SPECS[spec](tf)), names=False)
    oracle.check(lambda tf: tf.parse_single_example(examples(tf)[0], SPECS[spec](tf)), names=False)


def test_joined_examples_merge_and_an_empty_batch_is_fine(oracle):
    oracle.check(lambda tf: tf.parse_single_example(b"".join(examples(tf)), SPECS["fixed"](tf)), names=False)
    oracle.check(
        lambda tf, x: tf.parse_example(x, {**SPECS["fixed"](tf), **SPECS["ragged"](tf)}),
        [np.array([], object)],
        names=False,
    )


def sequences(tf):
    def sequence(length):
        lists = {
            "xy": [[float(i), 1.0] for i in range(length)],
            "tags": [[b"t"] * (i + 1) for i in range(length)],
        }
        lists = {
            key: tf.train.FeatureList(feature=[feature(tf, step) for step in steps])
            for key, steps in lists.items()
        }
        return tf.train.SequenceExample(
            context=features(tf, {"id": [length], "words": [b"w"] * length}),
            feature_lists={"feature_list": lists},
        )

    return [sequence(length).SerializeToString() for length in (3, 1)]


@pytest.mark.parametrize("size", [2, 3])
@pytest.mark.parametrize("allow_missing", [False, True])
def test_sequence_examples(oracle, allow_missing, size):
    def specs(tf):
        steps = {
            "xy": tf.FixedLenSequenceFeature([size], tf.float32),
            "tags": tf.VarLenFeature(tf.string),
            "gone": tf.FixedLenSequenceFeature([], tf.int64, allow_missing),
        }
        return {
            "id": tf.FixedLenFeature([], tf.int64),
            "words": tf.VarLenFeature(tf.string),
            "other": tf.FixedLenFeature([], tf.float32, 2.5),
        }, steps

    oracle.check(lambda tf: tf.parse_single_sequence_example(sequences(tf)[0], *specs(tf)), names=False)
    oracle.check(lambda tf: tf.io.parse_sequence_example(sequences(tf), *specs(tf)), names=False)


def test_damaged_examples_are_refused_or_parsed(tf, session):
    whole, serialized = examples(tf)[0], tf.placeholder(tf.string, [])
    parsed = tf.parse_single_example(serialized, {**SPECS["fixed"](tf), **SPECS["ragged"](tf)})
    before, refused = plain(session.run(parsed, {serialized: whole})), 0
    for position in range(len(whole)):
        for damaged in (whole[:position], whole[:position] + b"\xff" + whole[position + 1 :]):
            try:
                session.run(parsed, {serialized: damaged})
            except tf.errors.InvalidArgumentError:
                refused += 1
    assert refused > len(whole)
    assert plain(session.run(parsed, {serialized: whole})) == before
