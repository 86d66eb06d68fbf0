"""`tf.metrics`: measures that build up over batches. Each gives its value and an op that updates it."""
