"""Making arrays. Without `device` they go beside a given array, or else to the current device."""

from collections.abc import Sequence
from typing import Any

import numpy.typing as npt

from wgrt.core import hostdata
from wgrt.core.device import Device
from wgrt.core.handles import Handle, parts_of
from wgrt.dtypes import F32, DType, as_dtype
from wgrt.errors import ArgumentError
from wgrt.ops import construction, rules
from wgrt.spec import as_shape
from wgrt.xp import nesting, placing
from wgrt.xp.array import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors

__all__ = [
    "asarray",
    "empty",
    "empty_like",
    "full",
    "full_like",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]


def _dtype_or(default: DType, dtype: npt.DTypeLike | None) -> DType:
    return default if dtype is None else as_dtype(dtype)


@naming_errors
def asarray(
    obj: Any,
    /,
    *,
    dtype: npt.DTypeLike | None = None,
    device: Device | None = None,
    copy: bool | None = None,
) -> Array:
    """An array of `obj`, which shares its memory if it is an `Array` or a `Buffer`.

    Host data is copied now, and Python floats become float32. Lists that hold arrays are stacked
    on the device. `copy=False` raises `ValueError` where a copy is needed. Nothing blocks.
    """
    wanted = None if dtype is None else as_dtype(dtype)
    copy = None if copy is None else rules.flag(copy, "copy")
    if not isinstance(obj, Handle):
        if copy is False:
            raise ArgumentError(f"copy=False, but {type(obj).__name__} must be copied to a device")
        if isinstance(obj, nesting.PYTHON_DATA):
            return as_array(nesting.from_python(obj, wanted, device))
        return as_array(placing.upload_to(placing.engine_for(device), obj, wanted))
    x = as_array(obj)
    if copy is False and wanted is not None and wanted != x.dtype:
        raise ArgumentError(f"copy=False, but {x.dtype} must be copied to become {wanted}")
    if copy is False and placing.engine_for(device, x) is not parts_of(x)[0]:
        raise ArgumentError(f"copy=False, but {x!r} must be copied to be on {device!r}")
    return x.astype(_dtype_or(x.dtype, wanted), copy=bool(copy), device=device)


def _zeros(shape: Any, dtype: DType, device: Device | None, beside: Any = None) -> Array:
    return as_array(placing.zeros_on(placing.engine_for(device, beside), as_shape(shape), dtype))


def _full(
    shape: Any, value: Any, dtype: DType | None, device: Device | None, beside: Any = None
) -> Array:
    engine = placing.engine_for(device, value if beside is None else beside)
    if not hostdata.is_number(value):
        value = asarray(value, dtype=dtype, device=engine.device)
    dtype = rules.numpy_dtype(value) if dtype is None else dtype
    return as_array(placing.run_on(engine, construction.full, value, as_shape(shape), dtype))


@naming_errors
def zeros(
    shape: int | Sequence[int], *, dtype: npt.DTypeLike | None = None, device: Device | None = None
) -> Array:
    """Zeros, by default float32. They take no memory until they are used."""
    return _zeros(shape, _dtype_or(F32, dtype), device)


@naming_errors
def zeros_like(
    x: ArrayLike, /, *, dtype: npt.DTypeLike | None = None, device: Device | None = None
) -> Array:
    """Zeros in the shape of `x`."""
    x = as_array(x)
    return _zeros(x.shape, _dtype_or(x.dtype, dtype), device, x)


@naming_errors
def empty(
    shape: int | Sequence[int], *, dtype: npt.DTypeLike | None = None, device: Device | None = None
) -> Array:
    """An array to be written later. It costs what `zeros` does, and never shows old contents."""
    return _zeros(shape, _dtype_or(F32, dtype), device)


@naming_errors
def empty_like(
    x: ArrayLike, /, *, dtype: npt.DTypeLike | None = None, device: Device | None = None
) -> Array:
    """`empty` in the shape of `x`."""
    x = as_array(x)
    return _zeros(x.shape, _dtype_or(x.dtype, dtype), device, x)


@naming_errors
def ones(
    shape: int | Sequence[int], *, dtype: npt.DTypeLike | None = None, device: Device | None = None
) -> Array:
    """Ones, by default float32."""
    return _full(shape, 1, _dtype_or(F32, dtype), device)


@naming_errors
def ones_like(
    x: ArrayLike, /, *, dtype: npt.DTypeLike | None = None, device: Device | None = None
) -> Array:
    """Ones in the shape of `x`."""
    x = as_array(x)
    return _full(x.shape, 1, _dtype_or(x.dtype, dtype), device, x)


@naming_errors
def full(
    shape: int | Sequence[int],
    fill_value: ArrayLike,
    *,
    dtype: npt.DTypeLike | None = None,
    device: Device | None = None,
) -> Array:
    """`fill_value` everywhere, by default in its own dtype. It may be an array that broadcasts."""
    return _full(shape, fill_value, None if dtype is None else as_dtype(dtype), device)


@naming_errors
def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    *,
    dtype: npt.DTypeLike | None = None,
    device: Device | None = None,
) -> Array:
    """`fill_value` in the shape of `x`, and by default in its dtype."""
    x = as_array(x)
    return _full(x.shape, fill_value, _dtype_or(x.dtype, dtype), device, x)
