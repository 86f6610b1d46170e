"""Making arrays. Without `device` they go beside a given array, or else to the current device."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import numpy.typing as npt

from wgrt.core import hostdata
from wgrt.core.device import Device
from wgrt.core.handles import Handle, parts_of
from wgrt.dtypes import F32, F64, DType, as_dtype
from wgrt.errors import ArgumentError, CaptureError
from wgrt.ops import construction, ramps, rules
from wgrt.ops.defaults import DEFAULT_FLOAT
from wgrt.runtime import context
from wgrt.runtime.engine import Engine
from wgrt.spec import as_shape
from wgrt.xp import nesting, placing, views
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.manipulation import as_arrays, unrounded
from wgrt.xp.methods.shaping import convert
from wgrt.xp.operands import naming_errors

__all__ = [
    "arange",
    "asarray",
    "empty",
    "empty_like",
    "eye",
    "full",
    "full_like",
    "linspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tril",
    "triu",
    "zeros",
    "zeros_like",
]


def _dtype_or(default: DType, dtype: npt.DTypeLike | None) -> DType:
    return default if dtype is None else as_dtype(dtype)


def _dtype_or_none(dtype: npt.DTypeLike | None) -> DType | None:
    return None if dtype is None else as_dtype(dtype)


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
    copy = None if copy is None else rules.flag(copy, "copy")
    return _asarray(obj, _dtype_or_none(dtype), device, copy)


def _asarray(obj: Any, wanted: DType | None, device: Device | None, copy: bool | None) -> Array:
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
    return convert(x, _dtype_or(x.dtype, wanted), bool(copy), device)


def _operand_on(engine: Engine, value: Any, dtype: DType | None = None) -> Any:
    """A number as it is, and anything else as an array."""
    return value if hostdata.is_number(value) else _asarray(value, dtype, engine.device, None)


def _zeros(shape: Any, dtype: DType, device: Device | None, beside: Any = None) -> Array:
    return as_array(placing.zeros_on(placing.engine_for(device, beside), as_shape(shape), dtype))


def _full(
    shape: Any, value: Any, dtype: DType | None, device: Device | None, beside: Any = None
) -> Array:
    engine = placing.engine_for(device, value if beside is None else beside)
    value = _operand_on(engine, value, dtype)
    dtype = rules.numpy_dtype(value) if dtype is None else dtype
    return as_array(placing.run_on(engine, construction.full, value, as_shape(shape), dtype))


@naming_errors
def zeros(
    shape: int | Sequence[int], *, dtype: npt.DTypeLike | None = None, device: Device | None = None
) -> Array:
    """Zeros, by default float32. They take no memory until they are used."""
    return _zeros(shape, _dtype_or(DEFAULT_FLOAT, dtype), device)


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
    return _zeros(shape, _dtype_or(DEFAULT_FLOAT, dtype), device)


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
    return _full(shape, 1, _dtype_or(DEFAULT_FLOAT, dtype), device)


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
    return _full(shape, fill_value, _dtype_or_none(dtype), device)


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


def _as_real(value: Any, name: str) -> Any:
    """A Python number. It blocks for an array on a device."""
    if isinstance(value, Handle) and not as_array(value).shape:
        if context.current.get().tracer is not None:
            raise CaptureError(f"in a traced pipeline {name} must be a number: it sets a shape")
        value = as_array(value).item()
    elif isinstance(value, np.ndarray):
        value = value[()]
    if not hostdata.is_real(value):
        raise ArgumentError(f"{name} must be a real number, not {value!r}")
    return hostdata.kind_of(value)(value)


@naming_errors
def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: npt.DTypeLike | None = None,
    device: Device | None = None,
) -> Array:
    """From `start` by `step` to before `stop`, or from 0 to before the only argument.

    By default it is int64, or float32 if any argument is a float. Integers are exact, and floats
    are computed in float64 and rounded once. An argument that is a 0-d array blocks.
    """
    given = {"start": start, "stop": stop} if stop is not None else {"start": 0, "stop": start}
    given["step"] = step
    numbers = [_as_real(value, name) for name, value in given.items()]
    if dtype is None and any(getattr(value, "dtype", F32) == F64 for value in given.values()):
        dtype = F64
    beside = next((value for value in given.values() if isinstance(value, Handle)), None)
    engine = placing.engine_for(device, beside)
    return as_array(placing.run_on(engine, ramps.arange, *numbers, _dtype_or_none(dtype)))


@naming_errors
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    /,
    num: int,
    *,
    dtype: npt.DTypeLike | None = None,
    device: Device | None = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced values, computed in float64 and rounded once. The ends are exact.

    The ends may be arrays, which broadcast and give the axes after the first. Nothing blocks.
    """
    engine = placing.engine_for(device, start if isinstance(start, Handle) else stop)
    ends = [_operand_on(engine, end) for end in (start, stop)]
    wanted = rules.numpy_dtype(*ends, 0.0) if dtype is None else as_dtype(dtype)
    pairs = zip(ends, (start, stop), strict=True)
    ends = [unrounded(end, given) if isinstance(end, Array) else end for end, given in pairs]
    return as_array(placing.run_on(engine, ramps.linspace, *ends, num, endpoint, wanted))


@naming_errors
def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: npt.DTypeLike | None = None,
    device: Device | None = None,
) -> Array:
    """A matrix with ones on the diagonal that is `k` above the main one, by default float32."""
    shape = as_shape((n_rows, n_rows if n_cols is None else n_cols))
    engine = placing.engine_for(device)
    dtype = _dtype_or(DEFAULT_FLOAT, dtype)
    return as_array(placing.run_on(engine, construction.eye, shape, k, dtype))


@naming_errors
def tril(x: ArrayLike, /, *, k: int = 0) -> Array:
    """A copy of each matrix of `x` with zeros above the diagonal that is `k` above the main one."""
    return as_array(construction.tril(as_array(x), k))


@naming_errors
def triu(x: ArrayLike, /, *, k: int = 0) -> Array:
    """A copy of each matrix of `x` with zeros below the diagonal that is `k` above the main one."""
    return as_array(construction.triu(as_array(x), k))


@naming_errors
def meshgrid(*arrays: ArrayLike, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """For each vector, a grid along one of whose axes it runs. "xy" swaps the first two axes.

    As in NumPy they are copies. In a traced pipeline they fuse into their readers.
    """
    places = list(range(len(arrays)))
    if rules.one_of(indexing, "indexing", ("xy", "ij")) == "xy":
        places[:2] = reversed(places[:2])
    vectors = as_arrays(arrays)
    shape = as_shape([vectors[place].size for place in places])
    lines = (
        vector.reshape(vector.size, *[1] * (len(shape) - 1 - place))
        for vector, place in zip(vectors, places, strict=True)
    )
    return tuple(views.rearranged(x, views.broadcast, shape).copy() for x in lines)
