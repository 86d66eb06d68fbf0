"""`tf.losses`: weighted losses, and the collections that gather them."""
