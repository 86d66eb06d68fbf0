"""Ops that reach us only in files, mostly TensorFlow 2's, against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import tensorrill as tf
from tensorrill.framework.apply import apply_op


def run(op_type, *inputs, **attrs):
    with tf.Graph().as_default(), tf.Session() as session:
        return session.run(apply_op(op_type, *inputs, **attrs))


@given(st.lists(st.text("abcd", max_size=4), min_size=1, max_size=2), st.booleans(), st.data())
def test_einsum(terms, has_dots, data):
    sizes = {letter: data.draw(st.sampled_from([1, 2, 3, 17, 0])) for letter in "abcd"}
    letters = data.draw(st.permutations(sorted(set("".join(terms)))))
    dots = "..." * has_dots
    equation = (
        ",".join(dots + term for term in terms)
        + "->"
        + "".join(letters[: data.draw(st.integers(0, 4))])
        + dots
    )
    random = np.random.default_rng(0)
    operands = [
        random.normal(size=batch * has_dots + [sizes[letter] for letter in term])
        for batch, term in zip([[2, 1], [3]], terms)
    ]
    assert_allclose(run("Einsum", operands, equation=equation), np.einsum(equation, *operands), atol=1e-9)


@pytest.mark.parametrize(
    "equation", ["ab,bc", "ab->a", "ab,b->a", "ab,bc->d", "ab,ab->a", "ab,bc->aa", "é,bc->"]
)
def test_a_wrong_equation(equation):
    with pytest.raises((ValueError, tf.errors.UnimplementedError), match="Einsum"):
        run("Einsum", [np.ones((2, 3)), np.ones((3, 4))], equation=equation)


@given(
    st.integers(1, 4),
    st.integers(1, 4),
    st.sampled_from(["LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT"]),
    st.data(),
)
def test_bands_of_diagonals(rows, columns, align, data):
    low, high = sorted(data.draw(st.integers(1 - rows, columns - 1)) for _ in range(2))
    matrix = np.arange(1.0, rows * columns + 1).reshape(rows, columns)
    diagonals = {k: np.diagonal(matrix, k) for k in range(high, low - 1, -1)}
    longest = max(map(len, diagonals.values()))
    order = {k: 1 if align.split("_")[k < 0] == "LEFT" else -1 for k in diagonals}
    band = np.array(
        [
            np.pad(each, (0, longest - len(each))[:: order[k]], constant_values=-1)
            for k, each in diagonals.items()
        ]
    )
    band, inside = band[0] if low == high else band, np.triu(np.tril(matrix, high), low)
    assert_array_equal(
        run("MatrixDiagPartV3", np.array([matrix] * 2), [low, high], -1.0, align=align), [band] * 2
    )
    assert_array_equal(
        run("MatrixDiagV3", band, [low, high], rows, columns, 9.0, align=align), np.where(inside, inside, 9)
    )
    assert_array_equal(
        run("MatrixSetDiagV3", -matrix, band, [low, high], align=align), np.where(inside, inside, -matrix)
    )


def test_a_diagonal_sets_the_size_of_its_matrix():
    assert_array_equal(run("MatrixDiagV2", [1, 2], -1, -1, -1, 0), np.diag([1, 2], -1))
    with pytest.raises(ValueError, match="out of bound"):
        run("MatrixDiagPartV2", np.eye(2), 2, 0.0)


rows_of_numbers = st.lists(st.lists(st.integers(0, 5), max_size=4), min_size=1, max_size=4)


def flat(rows):
    return np.int64([each for row in rows for each in row]), np.cumsum([0, *map(len, rows)])


@given(rows_of_numbers, st.booleans())
def test_counting_by_rows(rows, is_binary):
    values, splits = flat(rows)
    counts = np.array([np.bincount(np.int64(row), minlength=6)[:4] for row in rows])
    counts, none = np.minimum(counts, 1) if is_binary else counts, np.zeros(0)
    assert_array_equal(run("RaggedBincount", splits, values, 4, none, binary_output=is_binary), counts)
    dense = np.array([row + [9] * (4 - len(row)) for row in rows])
    assert_array_equal(run("DenseBincount", dense, 4, none, binary_output=is_binary), counts)


@given(
    st.lists(rows_of_numbers, min_size=1, max_size=3),
    st.lists(st.integers(-1, 4), min_size=3, max_size=3),
    st.booleans(),
)
def test_padding_ragged_rows(blocks, shape, by_ids):
    rows = [row for block in blocks for row in block]
    values, inner = flat(rows)
    partitions, kinds = [np.cumsum([0, *map(len, blocks)]), inner], ["ROW_SPLITS"] * 2
    if by_ids:
        partitions = [
            np.int64(len(blocks)),
            *(np.repeat(np.arange(len(each) - 1), np.diff(each)) for each in partitions),
        ]
        kinds = ["FIRST_DIM_SIZE", "VALUE_ROWIDS", "VALUE_ROWIDS"]
    want = np.full((4, 4, 4), -7)
    for i, block in enumerate(blocks):
        for j, row in enumerate(block):
            want[i, j, : len(row)] = row
    enough = len(blocks), max(map(len, blocks)), max(map(len, rows))
    want = want[tuple(slice(size if size >= 0 else needed) for size, needed in zip(shape, enough))]
    assert_array_equal(
        run("RaggedTensorToTensor", shape, values, -7, partitions, row_partition_types=kinds), want
    )


@pytest.mark.parametrize("splits", [[], [1, 2], [0, 3], [0, 2, 1, 2]], ids=str)
def test_wrong_row_splits(splits):
    with pytest.raises(tf.errors.InvalidArgumentError, match="must rise from 0 to 2"):
        run(
            "RaggedTensorToTensor", -1, ["a", "b"], "", [np.int64(splits)], row_partition_types=["ROW_SPLITS"]
        )


def test_bucketize():
    values, boundaries = [[-5.0, 0.0], [0.5, 10.0]], [0.0, 1.0, 10.0]
    assert_array_equal(run("Bucketize", values, boundaries=boundaries), np.digitize(values, boundaries))


def test_ngrams():
    options = {"separator": " ", "left_pad": "<", "right_pad": ">", "preserve_short_sequences": False}
    grams, splits = run(
        "StringNGrams", ["a", "b", "c"], [0, 2, 3], ngram_widths=[1, 2], pad_width=-1, **options
    )
    assert (b",".join(grams), splits.tolist()) == (b"a,b,< a,a b,b >,c,< c,c >", [0, 5, 8])
