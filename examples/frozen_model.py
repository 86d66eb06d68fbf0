"""A TensorFlow 1.x program that writes a small frozen model, loads it and classifies three pictures.

Run it unchanged with:  tensorrill run examples/frozen_model.py
"""

import os
import tempfile

import numpy as np
import tensorflow as tf

LABELS = ["horizontal", "vertical", "diagonal"]


def stripes(size: int) -> np.ndarray:
    """One picture for each label."""
    rows, columns = np.indices((size, size))
    return np.stack([rows % 3 == 0, columns % 3 == 0, (rows - columns) % 3 == 0]).astype(np.float32)


def write_model(folder: str) -> str:
    """Each filter is a 3 x 3 patch of one kind of stripe, so it needs no training."""
    with tf.Graph().as_default() as graph:
        pictures = tf.placeholder(tf.float32, [None, None, None], name="pictures")
        filters = stripes(3).transpose(1, 2, 0)[:, :, np.newaxis, :] - 1 / 3
        matches = tf.nn.relu(tf.nn.conv2d(pictures[..., tf.newaxis], filters, [1, 1, 1, 1], "VALID"))
        tf.nn.softmax(8 * tf.reduce_mean(matches, axis=[1, 2]), name="probabilities")
    tf.train.write_graph(graph, folder, "stripes.pb", as_text=False)
    return os.path.join(folder, "stripes.pb")


def main() -> None:
    graph_def = tf.GraphDef()
    with tempfile.TemporaryDirectory() as folder, tf.gfile.GFile(write_model(folder), "rb") as file:
        graph_def.ParseFromString(file.read())
    tf.import_graph_def(graph_def, name="model")

    noisy = stripes(24) + np.random.RandomState(0).normal(0, 0.2, (3, 24, 24))
    with tf.Session() as session:
        probabilities = session.run("model/probabilities:0", {"model/pictures:0": noisy})
    for truth, row in enumerate(probabilities):
        print(f"{LABELS[truth]} stripes look {LABELS[row.argmax()]} ({row.max():.0%})")


if __name__ == "__main__":
    main()
