"""Python functions as ops."""

import itertools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from tensorrill.framework import dtypes, errors
from tensorrill.framework.apply import apply_op
from tensorrill.framework.convert import TensorLike
from tensorrill.framework.exports import export
from tensorrill.framework.gradient_registry import not_differentiable
from tensorrill.framework.graph import graph_of
from tensorrill.framework.host_ops import as_op_error

not_differentiable("PyFunc", "PyFuncStateless")


_C_NAMES = {"float16": "half", "float32": "float", "float64": "double"}


class _Function:
    def __init__(self, call: Callable[..., Any]) -> None:
        self.call = call


# A node holds only a token. The graph that made it keeps the function alive, for its copies too.
_functions: weakref.WeakValueDictionary[bytes, _Function] = weakref.WeakValueDictionary()
_numbers = itertools.count()


@export("py_func")
def py_func(
    func: Callable[..., Any],
    inp: Sequence[TensorLike],
    Tout: Any,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """Calls `func` with the values of `inp` as arrays, in each run. It returns arrays of the dtypes `Tout`.

    The graph holds no code, so another process cannot run this op.
    """
    if not callable(func):
        raise ValueError(f"Expected func to be callable, got func of type {type(func)}")
    token = f"pyfunc_{next(_numbers)}".encode()
    function = _functions[token] = _Function(func)
    graph_of([inp])._extensions.setdefault(_Function, []).append(function)
    is_list = isinstance(Tout, list | tuple)
    types = [dtypes.as_dtype(each) for each in (Tout if is_list else [Tout])]
    results = apply_op("PyFunc" if stateful else "PyFuncStateless", inp, name=name, token=token, Tout=types)
    return results if is_list else results[0]


@export("numpy_function")
def numpy_function(
    func: Callable[..., Any], inp: Sequence[TensorLike], Tout: Any, name: str | None = None
) -> Any:
    """The same as `py_func`."""
    return py_func(func, inp, Tout, name=name)


def _as_array(value: Any) -> np.ndarray:
    array = np.asarray(value)
    # NumPy's own strings lose their trailing zero bytes.
    return np.asarray(value, object) if array.dtype.kind in "SU" else array


def _checked_results(token: str, returned: Any, types: list[int]) -> list[np.ndarray]:
    is_list = isinstance(returned, list | tuple)
    arrays = [] if returned is None else [_as_array(each) for each in (returned if is_list else [returned])]
    if len(arrays) != len(types):
        raise ValueError(f"{token} returns {len(arrays)} values, but expects to see {len(types)} values.")
    for i, (array, number) in enumerate(zip(arrays, types, strict=True)):
        if array.dtype == object and not all(isinstance(item, bytes | str) for item in array.flat):
            raise errors.InternalError(
                None, None, f"Unsupported object type in the {i}-th value returned by {token}"
            )
        got, wanted = dtypes.as_dtype(array.dtype).name, dtypes.as_dtype(number).name
        if got != wanted:
            raise TypeError(
                f"{i}-th value returned by {token} is {_C_NAMES.get(got, got)}, "
                f"but expects {_C_NAMES.get(wanted, wanted)}"
            )
    return arrays


def _call(*arguments: Any, token: bytes, Tin: list[int], Tout: list[int]) -> list[np.ndarray]:
    function = _functions.get(token)
    if function is None:
        raise ValueError(f"callback {token!r} is not found: a py_func runs only in the process that made it")
    try:
        returned = function.call(*arguments)
    except Exception as error:
        import traceback

        raise as_op_error(error, f"{type(error).__name__}: {error}\n{traceback.format_exc()}") from None
    return _checked_results(token.decode(), returned, Tout)


KERNELS = {"PyFunc": _call, "PyFuncStateless": _call}
