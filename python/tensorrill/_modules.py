"""Loads every module that exports a public name."""

import gc
from importlib import import_module

_MODULES = (
    "autodiff.custom_gradient",
    "autodiff.gradients",
    "autodiff.state",
    "compat.device_lib",
    "compat.stand_in",
    "compat.text",
    "framework.apply",
    "framework.errors",
    "framework.graph_keys",
    "framework.scopes",
    "framework.session",
    "image.boxes",
    "image.geometry",
    "image.resize",
    "image.values",
    "io.graph_def",
    "losses.collection",
    "losses.functions",
    "metrics.classification",
    "metrics.means",
    "metrics.ranking",
    "metrics.thresholds",
    "nn.activations",
    "nn.candidate_sampling",
    "nn.convolution",
    "nn.dense",
    "nn.embedding",
    "nn.fractional_pooling",
    "nn.losses",
    "nn.moments",
    "nn.morphology",
    "nn.normalization",
    "nn.pooling",
    "nn.ranking",
    "nn.sampled_losses",
    "ops.array_gradients",
    "nn.transposed_convolution",
    "ops.array_ops",
    "ops.block_ops",
    "ops.broadcasting",
    "ops.cast_ops",
    "ops.clip_ops",
    "ops.control_ops",
    "ops.counting_ops",
    "ops.diagonal_ops",
    "ops.einsum",
    "ops.fake_quant_ops",
    "ops.gather_ops",
    "ops.linalg_ops",
    "ops.math_gradients",
    "ops.math_ops",
    "ops.matmul_ops",
    "ops.operators",
    "ops.partitioners",
    "ops.random_ops",
    "ops.reduction_gradients",
    "ops.reduction_ops",
    "ops.resource_variable",
    "ops.segment_ops",
    "ops.slice_ops",
    "ops.sort_ops",
    "ops.sparse_math",
    "ops.sparse_ops",
    "ops.special_ops",
    "ops.string_ops",
    "ops.template",
    "ops.variable_collections",
    "ops.variable_scope",
    "train.global_step",
    "train.moving_averages",
    "train.optimizers",
    "train.schedules",
)

# Importing makes many objects and next to no garbage, so collections would only slow the start.
_was_collecting = gc.isenabled()
gc.disable()
try:
    for _name in _MODULES:
        import_module(f"tensorrill.{_name}")
finally:
    if _was_collecting:
        gc.enable()
