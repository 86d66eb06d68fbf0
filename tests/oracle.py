"""Compares tensorrill with answers recorded from TensorFlow 1.15.

`oracle.check(build, inputs)` builds `build(tf, *placeholders)` in a new graph, runs it, and compares the
outputs' values, dtypes, static shapes, names and op types with the recording. If TensorFlow raised, the
same exception class is expected. To record, run the tests in an environment with TensorFlow 1.15:

    python -m pytest --record tests/test_array_ops.py

That is Python 3.7, so files that use the oracle keep to its syntax. They reach the library through the
`tf` argument or fixture, and import Hypothesis nowhere.
"""

import base64
import contextlib
import json
import os
import tempfile
import zlib
from pathlib import Path

import numpy as np

RECORDINGS = Path(__file__).parent / "recorded"


@contextlib.contextmanager
def working_in(folder):
    before = os.getcwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


def raw_op(tf, op_type, *inputs, **attrs):
    """An op that has no public function."""
    if tf.__name__ == "tensorrill":
        from tensorrill.framework.apply import apply_op

        return apply_op(op_type, *inputs, **attrs)
    return getattr(tf.raw_ops, op_type).__wrapped__(*inputs, **attrs)


def plain(structure):
    """Results of a run, as `Oracle.same` can compare them."""
    return [encode(leaf) for leaf in flatten(structure)]


def flatten(structure):
    if isinstance(structure, dict):
        structure = [structure[key] for key in sorted(structure)]
    if isinstance(structure, (list, tuple)):
        return [leaf for item in structure for leaf in flatten(item)]
    if hasattr(structure, "dense_shape"):
        return [structure.indices, structure.values, structure.dense_shape]
    return [structure]


def encode(value):
    """An array as JSON. Strings and complex numbers become text, which keeps every byte and digit."""
    array = np.asarray(value, object if isinstance(value, bytes) else None)
    if array.dtype == object:
        items = [item.hex() for item in array.ravel()]
    elif array.dtype.kind == "c":
        items = [str(item) for item in array.ravel()]
    elif array.dtype.kind == "f":
        items = [float(str(item)) for item in array.ravel()]
    else:
        items = array.ravel().tolist()
    return {"dtype": array.dtype.name, "shape": list(array.shape), "items": items}


def assert_same_values(got, want, rtol, atol):
    assert (got["dtype"], got["shape"]) == (want["dtype"], want["shape"])
    if got["dtype"].startswith(("float", "complex")):
        actual, expected = ([complex(item) for item in side["items"]] for side in (got, want))
        for part in (np.real, np.imag):
            np.testing.assert_allclose(part(actual), part(expected), rtol=rtol, atol=atol)
    else:
        assert got["items"] == want["items"]


class Recording:
    """One test file's answers: a line of JSON for each call of the oracle."""

    def __init__(self, name):
        self.path = RECORDINGS / (name + ".jsonl")
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        self.answers = dict(map(json.loads, lines))

    def save(self):
        lines = (json.dumps(item, separators=(",", ":")) for item in sorted(self.answers.items()))
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text("".join(line + "\n" for line in lines))


class Oracle:
    def __init__(self, tf, recording, test_name, is_recording):
        self.tf = tf
        self.random = np.random.RandomState(zlib.crc32(test_name.encode()))
        self._recording, self._test_name, self._is_recording = recording, test_name, is_recording
        self._calls = 0

    def check(self, build, inputs=(), *, static=True, names=True, gradients=False, rtol=1e-5, atol=1e-6):
        """Each input is an array, or a shape tuple for seeded float32 normals.

        With `static=False` the placeholders have unknown rank, so that mistakes surface in the run.
        With `names=False` the outputs' names and op types may differ from TensorFlow's.
        With `gradients=True` the gradients of the floating inputs are compared too.
        """
        arrays = [self._array(source) for source in inputs]
        got = self._observe(lambda: self._run(build, arrays, static, gradients))
        want = self._expected(got)
        assert got.get("error") == want.get("error")
        assert len(got.get("result", ())) == len(want.get("result", ()))
        for ours, theirs in zip(got.get("result", ()), want.get("result", ())):
            assert ours["static"] == theirs["static"]
            assert not names or ours["made_by"] == theirs["made_by"]
            assert_same_values(ours["value"], theirs["value"], rtol, atol)

    def same(self, observe):
        """`observe(tf)`, called in a new graph, returns the same plain data, or raises the same class."""
        got = json.loads(json.dumps(self._observe(lambda: observe(self.tf))))
        want = self._expected(got)
        assert got.get("result") == want.get("result") and got == want

    def from_tensorflow(self, make):
        """The plain data that `make(tf)` returned under TensorFlow, such as a graph that it built."""
        with self.tf.Graph().as_default():
            return self._expected(make(self.tf) if self._is_recording else None)

    def files_from_tensorflow(self, write, folder):
        """Puts into `folder` the files that `write(tf, folder)` made under TensorFlow. Returns its result."""

        def make(tf):
            with tempfile.TemporaryDirectory() as scratch, working_in(scratch):
                result, files = write(tf, "."), filter(Path.is_file, Path().rglob("*"))
                return result, {
                    str(f): base64.b85encode(zlib.compress(f.read_bytes())).decode() for f in files
                }

        result, files = self.from_tensorflow(make)
        for name, packed in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(zlib.decompress(base64.b85decode(packed)))
        return result

    def _array(self, source):
        if isinstance(source, tuple):
            return np.asarray(self.random.standard_normal(source), np.float32)
        return np.asarray(source)

    def _observe(self, action):
        with self.tf.Graph().as_default():
            try:
                return {"result": action()}
            except Exception as error:
                if isinstance(error, NameError) or not self._expects(error):
                    raise
                return {"error": type(error).__name__}

    def _expects(self, error):
        """An unexpected error is passed on, so that the failure shows its traceback."""
        return self._is_recording or self._recording.answers[self._key()].get("error") == type(error).__name__

    def _run(self, build, arrays, static, gradients):
        tf = self.tf
        feeds = [tf.placeholder(tf.as_dtype(a.dtype), a.shape if static else None) for a in arrays]
        outputs = [tf.convert_to_tensor(output) for output in flatten(build(tf, *feeds))]
        named = len(outputs)
        if gradients:
            outputs += self._gradients(outputs, feeds)
        with tf.Session() as session:
            session.run(tf.global_variables_initializer())
            values = session.run(outputs, dict(zip(feeds, arrays)))
        return [
            {
                "static": [output.dtype.name, str(output.shape)],
                "made_by": [output.name, output.op.type] if i < named else None,
                "value": encode(value),
            }
            for i, (output, value) in enumerate(zip(outputs, values))
        ]

    def _gradients(self, outputs, feeds):
        """Of a sum that weights each element differently. IndexedSlices give their three parts."""
        tf = self.tf
        ys, xs = ([t for t in ts if t.dtype.is_floating or t.dtype.is_complex] for ts in (outputs, feeds))
        weights = [tf.cast(tf.reshape(tf.range(tf.size(y)) % 7 + 1, tf.shape(y)), y.dtype) for y in ys]
        grads = flatten(tf.gradients(ys, xs, weights))
        return [tf.constant("none") if grad is None else tf.convert_to_tensor(grad) for grad in grads]

    def _key(self):
        return f"{self._test_name} {self._calls}"

    def _expected(self, got):
        if self._is_recording:
            self._recording.answers[self._key()] = got
        want = self._recording.answers[self._key()]
        self._calls += 1
        return want
