"""Argument rules that kernels share: dtypes, broadcasting, axes and parameters."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.dtypes import F32, F64, I64, DType, as_dtype, dtype_name
from wgrt.errors import ArgumentError, DTypeError, ShapeError
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape


def result_dtype(*operands: Any) -> DType:
    """NumPy's promotion, except that scalars are all weak and only an f64 operand gives f64."""
    dtypes = [operand.dtype for operand in operands if isinstance(operand, Tensor)]
    numbers = [operand for operand in operands if not isinstance(operand, Tensor)]
    has_float = any(not isinstance(number, int | np.integer | np.bool_) for number in numbers)
    dtype = np.result_type(*dtypes) if dtypes else I64
    if (dtype == F64 and F64 not in dtypes) or (has_float and dtype.kind != "f"):
        return F32
    return as_dtype(dtype)


def require_float(tensor: Tensor, name: str) -> None:
    if tensor.dtype.kind != "f":
        raise DTypeError(
            f"{name} must be f16, f32 or f64, not {dtype_name(tensor.dtype)}; use .astype('f32')"
        )


def require_fit(data: Tensor, dtype: DType) -> None:
    if not np.can_cast(data.dtype, dtype):
        raise DTypeError(f"{data!r} does not fit {dtype_name(dtype)}; convert it with astype")


def broadcast_shape(*shapes: Shape) -> Shape:
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        raise ShapeError(f"shapes {' and '.join(map(str, shapes))} do not broadcast") from None


def axis_of(axis: Any, shape: Shape) -> int:
    """`axis` counted from the front."""
    index = integer(axis, "axis")
    if not -len(shape) <= index < len(shape):
        raise ShapeError(f"axis {axis} is out of range for shape {shape}")
    return index % len(shape)


def axes_of(axis: Any, shape: Shape) -> tuple[int, ...]:
    """One axis, several or (for None) all of them, counted from the front, in the order given."""
    if axis is None:
        return tuple(range(len(shape)))
    axes = tuple(axis_of(each, shape) for each in (axis if np.iterable(axis) else [axis]))
    if len(set(axes)) != len(axes):
        raise ShapeError(f"axes {axis} repeat an axis of shape {shape}")
    return axes


def integer(value: Any, name: str, least: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise ArgumentError(f"{name} must be an integer, not {value!r}")
    if least is not None and value < least:
        raise ArgumentError(f"{name} must be at least {least}, not {value}")
    return operator.index(value)


def number(value: Any, name: str, least: float | None = None) -> float:
    """A number that is finite in f32."""
    if not math.isfinite(hostdata.as_scalar(value, F32, name)):
        raise ArgumentError(f"{name} must be finite, not {value}")
    if least is not None and value < least:
        raise ArgumentError(f"{name} must be at least {least}, not {value}")
    return float(value)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_) and not (type(value) is int and value in (0, 1)):
        raise ArgumentError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(value: Any, name: str, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value
