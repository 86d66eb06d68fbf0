import pytest

RECORDS = [b"", b"first", bytes(range(256)) * 40, b"last"]
each_compression = pytest.mark.parametrize("kind", ["", "ZLIB", "GZIP"])


def write(tf, path, kind=""):
    with tf.python_io.TFRecordWriter(str(path), kind) as writer:
        for record in RECORDS:
            writer.write(record)


@each_compression
def test_tensorflows_records_are_read_and_written_alike(tf, oracle, tmp_path, kind):
    oracle.files_from_tensorflow(lambda tf, folder: write(tf, folder + "/theirs", kind), tmp_path)
    write(tf, tmp_path / "ours", kind)
    for name in ("theirs", "ours"):
        assert list(tf.python_io.tf_record_iterator(str(tmp_path / name), kind)) == RECORDS
    assert kind or (tmp_path / "ours").read_bytes() == (tmp_path / "theirs").read_bytes()


@pytest.mark.parametrize(
    ("damage", "whole"),
    [
        (lambda data: data[:-1], 3),
        (lambda data: data[:40], 2),
        (lambda data: data[:30] + b"?" + data[31:], 1),
    ],
)
def test_the_records_before_a_fault_are_given(tf, tmp_path, damage, whole):
    path, found = tmp_path / "records", []
    write(tf, path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(tf.errors.DataLossError, match=r"(truncated|corrupted) record at"):
        found.extend(tf.python_io.tf_record_iterator(str(path)))
    assert found == RECORDS[:whole]


def test_a_length_is_not_trusted(tf, tmp_path):
    from tensorrill import _core

    length = (1 << 60).to_bytes(8, "little")
    (tmp_path / "huge").write_bytes(length + _core.masked_crc32c(length).to_bytes(4, "little") + b"data")
    with pytest.raises(tf.errors.DataLossError, match=r"truncated record at 0 of .*huge"):
        list(tf.python_io.tf_record_iterator(tmp_path / "huge"))


def test_a_forgotten_compression_is_named(tf, tmp_path):
    write(tf, tmp_path / "records", "GZIP")
    with pytest.raises(tf.errors.DataLossError, match="pass the compression type 'GZIP'"):
        list(tf.python_io.tf_record_iterator(tmp_path / "records"))


@each_compression
def test_each_session_goes_through_a_dataset_once(tf, tmp_path, kind):
    write(tf, tmp_path / "records", kind)
    batch = (
        tf.data.TFRecordDataset([str(tmp_path / "records")] * 2, kind)
        .batch(3)
        .make_one_shot_iterator()
        .get_next()
    )
    for _ in range(2):
        with tf.Session() as session:
            assert [record for _ in range(3) for record in session.run(batch)] == RECORDS * 2
            with pytest.raises(tf.errors.OutOfRangeError):
                session.run(batch)
