"""Making arrays."""

from typing import Any

from wgrt.core import creation
from wgrt.xp.array import Array, as_array
from wgrt.xp.operands import to_array


def asarray(obj: Any, /, *, dtype: Any = None, device: Any = None, copy: Any = None) -> Array:
    """An array of `obj`, which shares its memory if it is an array or a buffer."""
    result = to_array(Array, obj, dtype=dtype)
    return result if dtype is None or result.dtype == dtype else result.astype(dtype)


def zeros(shape: Any, *, dtype: Any = None, device: Any = None) -> Array:
    """Zeros. They take no memory until they are used."""
    return as_array(creation.zeros(shape, "f32" if dtype is None else dtype))
