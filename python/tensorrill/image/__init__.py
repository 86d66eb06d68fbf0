"""`tf.image`: resizing, cropping and converting images."""
