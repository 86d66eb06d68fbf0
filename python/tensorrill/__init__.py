"""Runs TensorFlow 1.x programs and models without TensorFlow: `import tensorrill as tf`."""

__version__ = "0.1.0"

__import__("tensorrill._modules")
