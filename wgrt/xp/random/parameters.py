"""Checks a distribution's parameters. Those on a device are not checked, since that would block."""

from functools import lru_cache
from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.core.arguments import Constant, find_all
from wgrt.core.handles import Handle
from wgrt.dtypes import U64, DType, accumulator_of
from wgrt.errors import ArgumentError, DTypeError, RangeError
from wgrt.ops import rules
from wgrt.runtime import context
from wgrt.xp.array_object import Array
from wgrt.xp.operands import to_array


def _read(value: Any, name: str, kinds: str, state: Array, dtype: DType | None = None) -> Any:
    """An `Array` if any of it is on a device, and else a NumPy array."""
    is_on_device = next(find_all(value, Handle), None) is not None
    values = to_array(Array, value, state, dtype) if is_on_device else hostdata.view_of(value)
    if values.size and values.dtype.kind not in kinds:
        wanted = "real" if "f" in kinds else "an integer, or an array of them"
        raise DTypeError(f"{name} must be {wanted}, not {values.dtype}")
    return values


def reals(value: Any, name: str, dtype: DType, state: Array) -> Any:
    if hostdata.is_real(value):
        return hostdata.as_scalar(value, dtype, name)
    values = _read(value, name, "biuf", state, dtype)
    with np.errstate(over="ignore"):
        return values if isinstance(values, Array) else values.astype(dtype, copy=False)


def integers(value: Any, name: str, state: Array) -> Any:
    is_integer = hostdata.is_number(value) and hostdata.kind_of(value) is int
    return int(value) if is_integer else _read(value, name, "iu", state)


def check_scale(scale: Any) -> None:
    if not isinstance(scale, Array) and (scale < 0).any():
        raise ArgumentError(f"scale must not be negative, and is {scale}")


def check_real_bounds(low: Any, high: Any, dtype: DType) -> None:
    if isinstance(low, Array) or isinstance(high, Array):
        return
    rules.broadcast_shape(low.shape, high.shape)
    with np.errstate(over="ignore", invalid="ignore"):
        width = np.subtract(high, low, dtype=accumulator_of(dtype))
    if not np.isfinite(width).all():
        raise RangeError(f"the range from {low} to {high} is not finite in {dtype}")
    if (width < 0).any():
        raise ArgumentError(f"high is {high}, which is below low, {low}")


def check_integer_bounds(low: Any, high: Any, endpoint: bool, dtype: DType) -> None:
    if not (isinstance(low, Array) or isinstance(high, Array)):
        rules.broadcast_shape(getattr(low, "shape", ()), getattr(high, "shape", ()))
        if np.count_nonzero(high < low if endpoint else high <= low):
            raise ArgumentError(f"no integer lies in the range from {low} to {high}")
    for extreme in _extremes(low):
        hostdata.as_scalar(extreme, dtype, "low")
    for extreme in _extremes(high):
        hostdata.as_scalar(extreme - (not endpoint), dtype, "the highest value")


def _extremes(values: Any) -> tuple[int, ...]:
    if isinstance(values, int):
        return (values,)
    is_known = values.size and not isinstance(values, Array)
    return (int(values.min()), int(values.max())) if is_known else ()


def as_input(value: Any) -> Any:
    """A number goes in memory, since a plan serves one number, and planning takes a millisecond."""
    number = U64.type(value % 2**64) if isinstance(value, int) else value
    if not isinstance(number, np.generic) or context.current.get().tracer is not None:
        return number
    return _constant(number.tobytes(), number.dtype)


@lru_cache(64)
def _constant(data: bytes, dtype: DType) -> Constant:
    return Constant(np.frombuffer(data, dtype).reshape(()))
