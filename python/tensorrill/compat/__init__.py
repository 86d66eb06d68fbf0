"""All that pretends to be `tensorflow`."""
