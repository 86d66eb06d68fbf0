"""Loads every module that exports a public name."""

from importlib import import_module

_MODULES = (
    "framework.apply",
    "framework.errors",
    "framework.graph_keys",
    "framework.scopes",
    "framework.session",
    "image.boxes",
    "image.geometry",
    "image.resize",
    "image.values",
    "nn.activations",
    "nn.convolution",
    "nn.dense",
    "nn.embedding",
    "nn.losses",
    "nn.normalization",
    "nn.pooling",
    "nn.ranking",
    "ops.array_ops",
    "ops.block_ops",
    "ops.cast_ops",
    "ops.clip_ops",
    "ops.control_ops",
    "ops.diagonal_ops",
    "ops.einsum",
    "ops.gather_ops",
    "ops.math_ops",
    "ops.matmul_ops",
    "ops.operators",
    "ops.random_ops",
    "ops.reduction_ops",
    "ops.segment_ops",
    "ops.slice_ops",
    "ops.sort_ops",
    "ops.sparse_ops",
    "ops.string_ops",
)

for _name in _MODULES:
    import_module(f"tensorrill.{_name}")
