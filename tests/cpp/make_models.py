"""Writes the folder `models`. Run it from here, with TensorFlow 1.15, after deleting that folder."""

import os

import tensorflow as tf


def write_graph(name):
    tf.io.write_graph(tf.get_default_graph(), "models", name, as_text=False)


def saved_model():
    """scores = the row of each word, or of the last for an unknown one."""
    with open("words.txt", "w") as file:
        file.write("zero\none\n")
    words = tf.placeholder(tf.string, [None], name="words")
    index = tf.lookup.TextFileIndex
    source = tf.lookup.TextFileInitializer(
        "words.txt", tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
    )
    rows = tf.Variable([10.0, 11.0, -1.0], name="rows")
    scores = tf.gather(rows, tf.lookup.StaticHashTable(source, 2).lookup(words), name="scores")
    sparse = tf.sparse_placeholder(tf.float32, name="sparse")
    with tf.Session() as session:
        session.run(rows.initializer)
        inputs, outputs = {"words": words, "extra": sparse}, {"scores": scores}
        tf.saved_model.simple_save(session, "models/words", inputs, outputs, tf.tables_initializer())
    os.remove("words.txt")


def training():
    """A step halves the distance from `w` to `x`."""
    x = tf.placeholder(tf.float32, [], name="x")
    with tf.device("/job:trainer"):
        w = tf.Variable(0.0, name="w", use_resource=True)
    tf.train.GradientDescentOptimizer(0.25).minimize(tf.square(w - x, name="loss"))
    tf.global_variables_initializer()
    tf.train.Saver().export_meta_graph("models/training.meta")


def loops():
    """`counted` and `rotated` take `n` iterations, and `endless` never ends."""
    n, x = tf.placeholder(tf.int32, [], name="n"), tf.placeholder(tf.float32, [16, 16], name="x")
    turn = tf.roll(tf.eye(16), 1, 1)

    def rotate(i, y):
        return i + 1, tf.cond(i >= 0, lambda: tf.nn.relu(tf.matmul(y, turn)), lambda: -y)

    tf.identity(tf.while_loop(lambda i: i < n, lambda i: i + 1, [0]), name="counted")
    tf.identity(tf.while_loop(lambda i, _: i < n, rotate, [0, x])[1], name="rotated")
    tf.identity(tf.while_loop(lambda i: i >= 0, lambda i: i * 1, [n]), name="endless")
    write_graph("loops.pb")


for make in (saved_model, training, loops):
    with tf.Graph().as_default():
        make()
