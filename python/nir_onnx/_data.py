"""Between NumPy's arrays and the library's data."""

from collections.abc import Mapping
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ._core import Data
from .errors import UsageError

_NARROW_FLOATS = ["float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz"]
_EXTENDED: dict[str, Any] = {
    **{name.replace("_", ""): getattr(ml_dtypes, name) for name in _NARROW_FLOATS},
    **{name: getattr(ml_dtypes, name) for name in ["bfloat16", "int4", "uint4", "int2", "uint2"]},
    "float4e2m1": ml_dtypes.float4_e2m1fn,
    "float8e8m0": ml_dtypes.float8_e8m0fnu,
    "string": object,
}
_NAMES = {np.dtype(dtype): name for name, dtype in _EXTENDED.items()}
# The library gives each of these a whole byte, with the sign extended.
_STORED_AS = {"int4": "int8", "uint4": "uint8", "int2": "int8", "uint2": "uint8"}


def dtype_of(element_type: str) -> np.dtype[Any]:
    dtype: np.dtype[Any] = np.dtype(_EXTENDED.get(element_type, element_type))
    return dtype


def to_data(value: Any, declared: str = "?") -> Data:
    """An array keeps its type. Python's own lists and numbers take the one that is declared, such as "float32[N,4]"."""
    kind, _, inner = declared.removesuffix(">").partition("<")
    if value is None:
        return Data()
    if kind == "optional":
        return to_data(value, inner)
    if kind == "sequence":
        return Data.of_items([to_data(item, inner) for item in value])
    if isinstance(value, Mapping):
        keys, _, values = inner.partition(",")
        return Data.of_map(to_data(list(value), keys), to_data(list(value.values()), values.strip()))
    element_type = declared.partition("[")[0]
    if hasattr(value, "dtype") or element_type in ("?", "", "string") or inner:
        return _tensor(np.asarray(value))
    try:
        array = np.asarray(value, dtype_of(element_type))
    except (OverflowError, TypeError, ValueError) as error:
        raise UsageError(f"an input of type {element_type} cannot hold what it is given: {error}") from error
    if "float" not in element_type and not np.array_equal(array, value):
        raise UsageError(f"an input of type {element_type} cannot hold the numbers that it is given")
    return _tensor(array)


def _tensor(array: NDArray[Any]) -> Data:
    if array.dtype.kind in "OSUT":
        return Data.of_strings(array.shape, [_encoded(item) for item in array.ravel().tolist()])
    name = _NAMES.get(array.dtype, array.dtype.name)
    stored = np.ascontiguousarray(array, _STORED_AS.get(name, array.dtype.newbyteorder("="))).ravel().view(np.uint8)
    return Data.of_bytes(name, array.shape, np.minimum(stored, 1) if name == "bool" else stored)


def _encoded(item: object) -> bytes:
    if isinstance(item, str):
        return item.encode(errors="surrogateescape")
    if isinstance(item, bytes):
        return item
    raise UsageError(f"an array of objects must hold strings, but this one holds {type(item).__name__}")


def view_of(data: Data) -> NDArray[Any]:
    """A tensor as a read-only array, without a copy where NumPy stores it alike."""
    name = data.element_type()
    if name == "string":
        flat = np.array([item.decode(errors="surrogateescape") for item in data.strings()], object)
    else:
        flat = data.view().view(_STORED_AS.get(name, dtype_of(name))).astype(dtype_of(name), copy=False)
    return flat.reshape(data.shape())


def from_data(data: Data) -> Any:
    match data.kind():
        case "tensor":
            return view_of(data).copy()
        case "sequence":
            return [from_data(item) for item in data.items()]
        case "map":
            keys, values = (view_of(part).tolist() for part in data.items())
            return dict(zip(keys, values, strict=True))
    return None
