"""The source of `tf.linalg`."""
