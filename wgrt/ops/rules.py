"""Argument rules that kernels share: dtypes, broadcasting, axes and parameters."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.dtypes import BOOL, C64, F32, F64, I64, DType, as_dtype, dtype_name, part_of
from wgrt.errors import ArgumentError, AxisError, DTypeError, ShapeError
from wgrt.ops.defaults import in_default_precision
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

_KINDS = {
    "f": "f16, f32 or f64",
    "fc": "f16, f32 or f64, or complex",
    "biu": "integers or bool",
    "iu": "integers",
}
_broadcast: Callable[..., Shape] = lru_cache(256)(np.broadcast_shapes)


def result_dtype(*operands: Any) -> DType:
    """NumPy's promotion, except that scalars are all weak and only f64 or c128 give either."""
    dtypes: list[DType] = []
    kinds: list[Any] = []
    for operand in operands:
        if isinstance(operand, Tensor):
            dtypes.append(operand.dtype)
        else:
            kinds.append(hostdata.kind_of(operand))
    return _promote(tuple(dtypes), tuple(kinds))


@lru_cache(256)
def _promote(dtypes: tuple[DType, ...], kinds: tuple[type, ...]) -> DType:
    if not kinds and len(set(dtypes)) == 1:
        return dtypes[0]
    dtype = as_dtype(np.result_type(*(dtypes or [I64]), *(kind() for kind in kinds)))
    if part_of(dtype) == F64 and F64 not in map(part_of, dtypes):
        return C64 if dtype.kind == "c" else F32
    return dtype


def numpy_dtype(*operands: Any) -> DType:
    """NumPy's promotion, for `xp`: only Python's numbers are weak, and give the default float."""
    dtypes: list[DType] = []
    kinds: list[Any] = []
    for operand in operands:
        if isinstance(operand, np.dtype):
            dtypes.append(operand)
        elif hasattr(operand, "dtype"):
            dtypes.append(operand.dtype)
        else:
            kinds.append(hostdata.kind_of(operand))
    return _promote_as_numpy(tuple(dtypes), tuple(kinds))


@lru_cache(256)
def _promote_as_numpy(dtypes: tuple[DType, ...], kinds: tuple[type, ...]) -> DType:
    strong = as_dtype(np.result_type(*dtypes)) if dtypes else BOOL
    dtype = as_dtype(np.result_type(strong, *(kind() for kind in kinds)))
    return dtype if strong.kind in "fc" else in_default_precision(dtype)


def require_kind(dtype: DType, name: str, kinds: str) -> None:
    if dtype.kind not in kinds:
        wanted = _KINDS.get(kinds, "numbers" if dtype.kind == "b" else "real")
        hint = "" if dtype.kind == "c" else f"; use .astype('{'i32' if 'i' in kinds else 'f32'}')"
        raise DTypeError(f"{name} must be {wanted}, not {dtype_name(dtype)}{hint}")


def require_fit(data: Tensor, dtype: DType) -> None:
    if not np.can_cast(data.dtype, dtype):
        raise DTypeError(f"{data!r} does not fit {dtype_name(dtype)}; convert it with astype")


def broadcast_shape(*shapes: Shape) -> Shape:
    try:
        return _broadcast(*map(tuple, shapes))
    except ValueError:
        raise ShapeError(f"shapes {' and '.join(map(str, shapes))} do not broadcast") from None


def shape_of(operands: Sequence[Any]) -> Shape:
    """What tensors and numbers broadcast to."""
    shapes = {operand.shape: None for operand in operands if isinstance(operand, Tensor)}
    return next(iter(shapes)) if len(shapes) == 1 else broadcast_shape(*shapes)


def split_at(shape: Shape, axis: int) -> tuple[int, int, int]:
    """The number of elements before `axis`, along it and after it."""
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def axis_of(axis: Any, shape: Shape) -> int:
    """`axis` counted from the front."""
    index = integer(axis, "axis")
    if not -len(shape) <= index < len(shape):
        raise AxisError(f"axis {axis} is out of range for shape {shape}")
    return index % len(shape)


def axes_of(axis: Any, shape: Shape) -> tuple[int, ...]:
    """One axis, several or (for None) all of them, counted from the front, in the order given."""
    if axis is None:
        return tuple(range(len(shape)))
    axes = tuple(axis_of(each, shape) for each in (axis if np.iterable(axis) else [axis]))
    if len(set(axes)) != len(axes):
        raise ShapeError(f"axes {axis} repeat an axis of shape {shape}")
    return axes


def line_up(arrays: Sequence[Tensor], axis: Any) -> tuple[Sequence[Tensor], int, Shape]:
    """For joining: the arrays, flattened if `axis` is None, their axis and the result's shape."""
    if axis is None:
        arrays, axis = [each.reshape(each.size) for each in arrays], 0
    shape = arrays[0].shape
    axis = axis_of(axis, shape)
    before, after = shape[:axis], shape[axis + 1 :]
    for index, each in enumerate(arrays):
        if (each.ndim, each.shape[:axis], each.shape[axis + 1 :]) != (len(shape), before, after):
            raise ShapeError(
                f"arrays[{index}] has shape {each.shape} and arrays[0] {shape}; "
                f"they may differ only on axis {axis}"
            )
    return arrays, axis, (*before, sum(each.shape[axis] for each in arrays), *after)


def integer(value: Any, name: str, least: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise ArgumentError(f"{name} must be an integer, not {value!r}")
    if least is not None and value < least:
        raise ArgumentError(f"{name} must be at least {least}, not {value}")
    return operator.index(value)


def number(value: Any, name: str, least: float | None = None, most: float | None = None) -> float:
    """A number that is finite in f32."""
    if not math.isfinite(hostdata.as_scalar(value, F32, name)):
        raise ArgumentError(f"{name} must be finite as an f32, not {value}")
    if least is not None and value < least:
        raise ArgumentError(f"{name} must be at least {least}, not {value}")
    if most is not None and value > most:
        raise ArgumentError(f"{name} must be at most {most}, not {value}")
    return float(value)


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_) and not (type(value) is int and value in (0, 1)):
        raise ArgumentError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def one_of(value: Any, name: str, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ArgumentError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
    return value
