"""Stands in for `tensorflow.python.framework.tensor_util`."""

from tensorrill.framework.convert import constant_value
from tensorrill.framework.tensor import is_tensor
from tensorrill.framework.tensor_proto import make_ndarray as MakeNdarray
from tensorrill.framework.tensor_proto import make_tensor_proto

__all__ = ["MakeNdarray", "constant_value", "is_tensor", "make_tensor_proto"]
