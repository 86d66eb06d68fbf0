"""CTC and edit distances against TensorFlow."""

import numpy as np
import pytest

LENGTHS = np.int32([6, 4, 5])
CLOSE = {"rtol": 1e-4, "atol": 1e-5}


def sparse(tf, rows, dtype="int32"):
    indices = [[i, j] for i, row in enumerate(rows) for j in range(len(row))]
    values = np.array([label for row in rows for label in row], dtype)
    return tf.SparseTensor(np.reshape(indices, [-1, 2]), values, [len(rows), max(map(len, rows))])


@pytest.mark.parametrize(
    ("rows", "options"),
    [
        ([[0, 1, 1], [2], [1, 0]], {}),
        ([[0, 1, 1], [2], [1, 0]], {"preprocess_collapse_repeated": True}),
        ([[0, 1, 1], [2, 2], [1, 0]], {"ctc_merge_repeated": False}),
        ([[0], [0, 1, 0, 1, 0], [1]], {}),
        ([[0], [0, 1, 0, 1, 0], [1]], {"ignore_longer_outputs_than_inputs": True}),
        ([[0], [0, 0, 0], [1]], {}),
        ([[0], [3, 1], [1]], {}),
    ],
    ids=["plain", "collapsed", "unmerged", "too_long", "skipped", "no_path", "blank_label"],
)
def test_loss(oracle, rows, options):
    def build(tf, logits, lengths):
        return tf.nn.ctc_loss(sparse(tf, rows), logits, lengths, **options)

    oracle.check(build, [(6, 3, 4), LENGTHS], gradients=True, **CLOSE)


def test_no_labels_means_all_blanks(tf, session):
    if tf.__name__ == "tensorrill":  # TensorFlow refuses.
        loss = tf.nn.ctc_loss(sparse(tf, [[0], []]), tf.zeros([3, 2, 4]), [3, 3])
        assert session.run(loss[1]) == pytest.approx(3 * np.log(4))


@pytest.mark.parametrize("lengths", [[7, 1, 1], [1, 1]])
def test_wrong_lengths(oracle, lengths):
    for build in (
        lambda tf, x, n: tf.nn.ctc_loss(sparse(tf, [[0], [0], [0]]), x, n),
        lambda tf, x, n: tf.nn.ctc_greedy_decoder(x, n),
        lambda tf, x, n: tf.nn.ctc_beam_search_decoder(x, n),
    ):
        oracle.check(build, [(6, 3, 4), np.int32(lengths)], static=False)


@pytest.mark.parametrize("blank", [None, 2, -1])
def test_loss_of_padded_labels(oracle, blank):
    def build(tf, logits, lengths):
        labels = [[1, 3, 3], [3, 0, 0], [1, 3, 0]]
        return tf.nn.ctc_loss_v2(labels, logits, [3, 1, 2], lengths, blank_index=blank)

    oracle.check(build, [(6, 3, 5), LENGTHS], names=False, **CLOSE)


@pytest.mark.parametrize("merge", [True, False])
def test_decoders(oracle, merge):
    inputs = [3 * oracle.random.randn(6, 3, 4).astype(np.float32), LENGTHS]
    oracle.check(lambda tf, x, n: tf.nn.ctc_greedy_decoder(x, n, merge), inputs, **CLOSE)
    for width, paths in ((100, 3), (3, 2), (1, 1), (1, 2)):
        oracle.check(
            lambda tf, x, n, options=(width, paths, merge): tf.nn.ctc_beam_search_decoder(x, n, *options),
            inputs,
            **CLOSE,
        )


def test_narrow_beams_drop_what_tensorflows_do(oracle):
    logits = 2 * oracle.random.randn(8, 40, 4).astype(np.float32)
    oracle.check(lambda tf, x: tf.nn.ctc_beam_search_decoder(x, [8] * 40, 4, 3)[1], [logits], **CLOSE)


def test_label_helpers(oracle):
    labels = np.int32([[1, 1, 2, 2, 1], [3, 4, 4, 0, 0]])
    oracle.check(lambda tf, x: tf.nn.collapse_repeated(x, tf.constant([5, 3])), [labels], names=False)
    oracle.check(lambda tf, x: tf.nn.ctc_unique_labels(x), [labels], names=False)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("dtype", ["int32", "S1"])
def test_edit_distance(oracle, normalize, dtype):
    def build(tf):
        guesses = sparse(tf, [[1, 2, 3], [], [4], [], [1, 2]], dtype)
        return tf.edit_distance(guesses, sparse(tf, [[1, 3], [5, 6], [], [], [2, 1, 2]], dtype), normalize)

    oracle.check(build)
