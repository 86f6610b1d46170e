"""Turns what callers pass into arrays and scalars that a device can take."""

import numbers
from collections.abc import Callable
from typing import Any, TypeAlias, cast

import numpy as np
import numpy.typing as npt

from wgrt.core import pictures
from wgrt.dtypes import C64, C128, F32, F64, U64, DType, as_dtype, dtype_name
from wgrt.errors import ArgumentError, DTypeError, RangeError, ShapeError
from wgrt.spec import Array, Shape, as_shape

# Gives the memory for a copy.
Empty: TypeAlias = Callable[[Shape, DType], Array]
# Python's own come first, since the abstract class is slow to ask.
_NUMBERS = (int, float, numbers.Complex, np.bool_)
# Python's numbers fit any dtype of their own rank or a higher one.
_RANKS = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
# Up to this no float overflows, so the slow guard against a warning is not needed.
_LARGEST_F16 = 65504
_PYTHON_DATA = (int, float, complex, list, tuple, range)


def _is_python_data(data: Any) -> bool:
    """Whether it is made of Python numbers, which have no dtype of their own."""
    while isinstance(data, list | tuple) and data:
        data = data[0]
    return isinstance(data, _PYTHON_DATA) and not isinstance(data, np.generic)


def view_of(data: Any) -> Array:
    """`data` as an array, without a copy where that can be done."""
    if isinstance(data, np.ma.MaskedArray):
        raise ArgumentError("a masked array's mask would be lost; pass its .filled(value)")
    if pictures.is_pillow_image(data) and data.mode in ("P", "PA"):
        # Its samples are indexes into a palette.
        return pictures.samples_of(data)
    try:
        if hasattr(data, "__dlpack__") and not hasattr(data, "__array__"):
            return np.from_dlpack(data)
        values = np.asarray(memoryview(data) if isinstance(data, bytes) else data)
    except (ValueError, TypeError, BufferError, RuntimeError) as error:
        raise ArgumentError(f"{type(data).__name__} cannot be read as an array: {error}") from None
    if values.dtype.kind not in "biufc":
        raise DTypeError(f"{type(data).__name__} holds {values.dtype}, and not numbers")
    return values


def dtype_for(data: Any, values: Array, dtype: npt.DTypeLike | None) -> DType:
    if dtype is not None:
        return as_dtype(dtype)
    own = as_dtype(values.dtype)
    return {F64: F32, C128: C64}.get(own, own) if _is_python_data(data) else own


def _keep_integers(data: Any, values: Array, dtype: DType) -> Array:
    """NumPy makes floats of a list that has integers on both sides of 2**63."""
    if dtype == U64 and values.dtype == F64 and _is_python_data(data):
        items = np.array(data, object)
        if all(isinstance(item, int) and item >= 0 for item in items.flat):
            return items.astype(U64)
    return values


def copy_as(data: Any, values: Array, dtype: DType, empty: Empty = np.empty) -> Array:
    """A contiguous copy of `values`, the view of `data`, as `dtype`."""
    as_shape(values.shape)
    values = _keep_integers(data, values, dtype)
    if values.dtype.kind == "c" and dtype.kind not in "bc":
        raise DTypeError(f"{values.dtype} cannot become {dtype_name(dtype)}; pass its .real")
    result = empty(values.shape, dtype)
    if values.dtype == dtype:
        result[...] = values
        return result
    with np.errstate(invalid="ignore", over="ignore"):
        result[...] = values
    if (
        dtype.kind in "iu"
        and _is_python_data(data)
        and not np.array_equal(result, np.trunc(values))
    ):
        raise RangeError(f"the values are out of range for {dtype_name(dtype)}")
    return result


def for_writing(data: Any, shape: tuple[int, ...], dtype: DType, empty: Empty = np.empty) -> Array:
    """A copy of `data` for an existing buffer. It is never narrowed."""
    values = _keep_integers(data, view_of(data), dtype)
    if values.shape != shape:
        raise ShapeError(f"write: the data has shape {values.shape}, and the buffer {shape}")
    is_weak = _is_python_data(data) and _RANKS[values.dtype.kind] <= _RANKS[dtype.kind]
    if dtype.kind == "b" and values.dtype.kind == "i":
        is_weak = _is_python_data(data) and bool(np.isin(values, (0, 1)).all())
    if not (is_weak or np.can_cast(values.dtype, dtype) or values.size == 0):
        raise DTypeError(
            f"write: {values.dtype} data does not fit {dtype_name(dtype)}; convert it with astype"
        )
    return copy_as(data, values, dtype, empty)


def is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS)


def kind_of(number: Any) -> type[bool | int | float | complex]:
    """Which of Python's own types it is like."""
    if type(number) in (int, float):
        return type(number)
    if isinstance(number, bool | np.bool_):
        return bool
    if isinstance(number, int | np.integer):
        return int
    return complex if isinstance(number, complex | np.complexfloating) else float


def is_real(value: Any) -> bool:
    return is_number(value) and kind_of(value) is not complex


def as_scalar(value: Any, dtype: DType, name: str) -> np.generic:
    """`value` in `dtype`, which must be able to hold it if it is an integer type."""
    if dtype.kind == "f" and type(value) in (int, float) and abs(value) <= _LARGEST_F16:
        return cast(np.generic, dtype.type(value))
    if not is_number(value):
        raise ArgumentError(f"{name} must be a number, not {value!r}")
    if kind_of(value) is complex and dtype.kind != "c":
        raise ArgumentError(f"{name} must be a real number, not {value!r}")
    if dtype.kind in "biu":
        least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        exact = value.item() if isinstance(value, np.generic) else value
        if not least <= exact <= most or exact != int(exact):
            # Python refuses to print an integer of thousands of digits.
            is_huge = isinstance(exact, int) and exact.bit_length() > 256
            shown = f"of {exact.bit_length():,} bits" if is_huge else value
            raise RangeError(f"{name} {shown} does not fit {dtype_name(dtype)}")
    try:
        with np.errstate(over="ignore"):
            result: np.generic = dtype.type(value)
    except OverflowError:
        raise RangeError(f"{name} is too large for {dtype_name(dtype)}") from None
    return result
