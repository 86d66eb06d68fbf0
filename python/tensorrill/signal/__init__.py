"""The source of `tf.signal`."""
