"""Candidate samplers and the losses that use them."""

import numpy as np
import pytest

TRUE = np.array([[1, 7], [0, 7], [11, 3]], np.int64)
COUNTS = [9, 4, 30, 1, 0.5, 7, 7, 2, 16, 3, 5, 1]


def three_runs(tf, sampler, *arguments, **options):
    outputs = getattr(tf.nn, sampler + "_candidate_sampler")(TRUE, 2, *arguments, seed=4, **options)
    with tf.Session() as session:
        runs = [session.run(outputs) for _ in range(3)]
    return [[np.round(value.astype(float), 4).tolist() for value in run] for run in runs]


@pytest.mark.parametrize("unique", [False, True])
@pytest.mark.parametrize("range_max", [12, 16])
@pytest.mark.parametrize("sampler", ["uniform", "log_uniform", "learned_unigram"])
def test_seeded_samplers_give_tensorflows_classes(oracle, sampler, unique, range_max):
    oracle.same(lambda tf: three_runs(tf, sampler, 6, unique, range_max))


@pytest.mark.parametrize(
    "options",
    [
        {"unigrams": COUNTS},
        {"unigrams": COUNTS[2:], "num_reserved_ids": 2, "distortion": 0.75},
        {"unigrams": COUNTS * 2, "num_shards": 2, "shard": 1},
    ],
)
def test_fixed_unigram_sampler(oracle, options):
    oracle.same(lambda tf: three_runs(tf, "fixed_unigram", 5, True, 12, **options))


def test_fixed_unigram_sampler_reads_a_vocabulary(oracle, tmp_path):
    path = tmp_path / "words.csv"
    path.write_text("".join(f"word,{i},{count}\n" for i, count in enumerate(COUNTS)))
    oracle.same(lambda tf: three_runs(tf, "fixed_unigram", 5, False, 12, vocab_file=str(path)))


def test_all_candidate_sampler(oracle):
    oracle.same(lambda tf: three_runs(tf, "all", 12, True))


def test_accidental_hits(oracle):
    oracle.check(
        lambda tf, sampled: tf.nn.compute_accidental_hits(TRUE, sampled, 2), [np.int64([7, 2, 1, 7])]
    )


@pytest.mark.parametrize("loss", ["nce_loss", "sampled_softmax_loss"])
@pytest.mark.parametrize("num_true", [1, 2])
@pytest.mark.parametrize("removes_hits", [False, True])
def test_losses_and_their_sparse_gradients(oracle, loss, num_true, removes_hits):
    def build(tf, weights, biases, inputs):
        labels = tf.constant(TRUE[:, :num_true])
        drawn = tf.nn.log_uniform_candidate_sampler(labels, num_true, 4, True, 12, seed=1)
        losses = getattr(tf.nn, loss)(weights, biases, labels, inputs, 4, 12, num_true, drawn, removes_hits)
        grads = tf.gradients(losses * [1, 2, 3], [weights, biases, inputs])
        sparse = [[tf.reshape(grad.indices, [-1]), tf.reshape(grad.values, [-1])] for grad in grads[:2]]
        count = 3 * num_true + 4
        flat = [losses, *sparse[0], *sparse[1], grads[2]]
        return [tf.reshape(t, [n]) for t, n in zip(flat, [3, count, 2 * count, count, count, 6])]

    oracle.check(build, [(12, 2), (12,), (3, 2)], names=False, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("strategy", ["mod", "div"])
def test_a_seeded_loss_over_shards(oracle, strategy):
    def build(tf, first, second, biases, inputs):
        labels = tf.constant(TRUE[:, :1], tf.int32)
        options = {"partition_strategy": strategy, "seed": 2}
        return tf.reshape(
            tf.nn.sampled_softmax_loss([first, second], biases, labels, inputs, 5, 12, **options), [3]
        )

    oracle.check(build, [(6, 2), (6, 2), (12,), (3, 2)], names=False)
