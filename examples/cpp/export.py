"""Writes the models that the C++ examples load: a line to fit, and the same line fitted.

tensorrill run export.py FOLDER
"""

import sys

import tensorflow.compat.v1 as tf

folder = sys.argv[1]
x = tf.placeholder(tf.float32, [None], name="x")
target = tf.placeholder(tf.float32, [None], name="target")
y = tf.Variable(0.0, name="slope") * x + tf.Variable(0.0, name="offset")
loss = tf.reduce_mean(tf.square(y - target), name="loss")
step = tf.train.AdamOptimizer(0.05).minimize(loss)
initialize = tf.global_variables_initializer()
tf.train.Saver().export_meta_graph(f"{folder}/untrained.meta")

with tf.Session() as session:
    session.run(initialize)
    for _ in range(500):
        session.run(step, {x: [-1, 0, 1], target: [-1, 2, 5]})
    tf.saved_model.simple_save(session, f"{folder}/trained", {"x": x}, {"y": y})
