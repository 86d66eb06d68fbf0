"""`tensorrill predict`."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from tensorrill.cli.request import Request
from tensorrill.cli.tables import printable, shape_text
from tensorrill.io.files import write_atomically


def _as_npy(key: str, array: np.ndarray) -> bytes:
    """NumPy would pickle an array of objects, and has no name for bfloat16."""
    if array.dtype == object:
        if any(item.endswith(b"\0") for item in array.flat):
            raise ValueError(
                f"A string of {key} ends with a zero byte, which a NumPy file would lose. Use --json."
            )
        array = array.astype(bytes)
    np.save(file := io.BytesIO(), array.astype(np.float32) if array.dtype.name == "bfloat16" else array)
    return file.getvalue()


def _save(path: str, results: dict[str, np.ndarray]) -> None:
    if path.endswith(".npy"):
        write_atomically(path, _as_npy(*next(iter(results.items()))))
        return
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for key, array in results.items():
            archive.writestr(f"{key}.npy", _as_npy(key, array))
    write_atomically(path, file.getvalue())


def _for_json(value: Any) -> Any:
    """JSON has no bytes, complex numbers, infinity or NaN."""
    if isinstance(value, list):
        return list(map(_for_json, value))
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return str(value) if isinstance(value, complex) or not np.isfinite(value) else value


def predict(options: Any) -> int:
    """Runs a model once. Prints its outputs, or writes them to a NumPy file."""
    path = options.output
    if path is not None and not path.endswith((".npy", ".npz")):
        raise ValueError(f"The output file must end with .npy or .npz: {path}")
    request = Request(options)
    if path is not None and path.endswith(".npy") and len(request.fetches) > 1:
        raise ValueError(
            f"A .npy file holds one array. Use .npz, or --fetch one of: {', '.join(request.fetches)}."
        )
    if unfed := [f"{key} ({tensor.dtype.name} {tensor.shape})" for key, tensor in request.unfed().items()]:
        raise ValueError(f"Give a value with --input for: {', '.join(unfed)}.")
    results = {
        key: np.asarray(value, object if isinstance(value, bytes) else None)
        for key, value in request.run().items()
    }
    if path is not None:
        _save(path, results)
    if options.json:
        print(
            json.dumps(
                {
                    key: {
                        "dtype": request.fetches[key].dtype.base_dtype.name,
                        "shape": array.shape,
                        **({} if path else {"value": _for_json(array.tolist())}),
                    }
                    for key, array in results.items()
                }
            )
        )
        return 0
    for key, array in results.items():
        print(printable(key), request.fetches[key].dtype.base_dtype.name, shape_text(array.shape))
        if path is None:
            print(array)
    return 0
