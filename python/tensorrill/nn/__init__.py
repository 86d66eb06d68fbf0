"""`tf.nn`: the layers and losses of neural networks."""
