"""Branches, loops and TensorArrays."""
