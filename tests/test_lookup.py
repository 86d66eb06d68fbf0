import pytest

from oracle import plain

KEYS = [[b"cat", b"caf\xc3\xa9"], [b"", b"new york"]]


def looked_up(tf, table, keys):
    with tf.Session() as session:
        session.run(tf.tables_initializer())
        return plain(session.run([table.lookup(tf.constant(keys, table.key_dtype)), table.size()]))


@pytest.mark.parametrize(
    ("keys", "values", "default", "asked"),
    [
        (["cat", "new york"], [1.5, 2.5], -1.0, KEYS),
        ([5, -3], ["a", "b"], "?", [-3, 0]),
        (["a", "a"], [1, 2], 0, ["a"]),
        (["a", "a"], [1, 1], 0, "a"),
        (["a"], [1, 2], 0, ["a"]),
    ],
)
def test_a_table_of_tensors(oracle, keys, values, default, asked):
    oracle.same(
        lambda tf: looked_up(
            tf, tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default), asked
        )
    )


def test_a_table_must_be_filled_first(oracle):
    oracle.check(
        lambda tf: tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["a"], [1]), 0).lookup(
            tf.constant("a")
        )
    )


def vocabulary(tf, path, **options):
    return tf.lookup.TextFileInitializer(str(path), tf.string, -2, tf.int64, -1, **options)


@pytest.mark.parametrize("size", [None, 2, 9])
def test_a_vocabulary_with_buckets(oracle, tmp_path, size):
    (tmp_path / "words").write_bytes("new york\ncafé\ncat\n".encode())
    oracle.same(
        lambda tf: looked_up(
            tf, tf.lookup.StaticVocabularyTable(vocabulary(tf, tmp_path / "words", vocab_size=size), 7), KEYS
        )
    )


@pytest.mark.parametrize("text", ["1,cat,0.5\n2,dog,1e3\n", "1,cat\n", "1,cat,many\n"])
def test_columns_of_a_file(oracle, tmp_path, text):
    (tmp_path / "rows").write_text(text)

    def observe(tf):
        columns = tf.lookup.TextFileInitializer(
            str(tmp_path / "rows"), tf.string, 1, tf.float32, 2, delimiter=","
        )
        return looked_up(tf, tf.lookup.StaticHashTable(columns, -1.0), ["dog", "cat", "1"])

    oracle.same(observe)


@pytest.mark.parametrize(
    "text", ["cat\r\ncafé\r\n", "\ufeffcat\ncafé", "cat\ncafé\n\n\n", "cat\rcafé\r"], ids=ascii
)
def test_a_vocabulary_as_editors_save_it(tf, session, tmp_path, text):
    (tmp_path / "words").write_bytes(text.encode())
    table = tf.lookup.StaticHashTable(vocabulary(tf, tmp_path / "words"), -1)
    session.run(table.initializer)
    assert session.run(
        [table.lookup(tf.constant("cat")), table.lookup(tf.constant("café")), table.size()]
    ) == [0, 1, 2]


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [(b"cat\n\ndog\n", "line 2"), ("cat\n".encode("utf-16"), "Save the file as UTF-8"), (b"", "words")],
)
def test_an_ambiguous_vocabulary_is_refused(tf, session, tmp_path, contents, complaint):
    (tmp_path / "words").write_bytes(contents)
    table = tf.lookup.StaticHashTable(vocabulary(tf, tmp_path / "words", vocab_size=3), -1)
    with pytest.raises(tf.errors.InvalidArgumentError, match=complaint):
        session.run(table.initializer)
