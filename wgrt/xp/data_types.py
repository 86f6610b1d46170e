"""Converting arrays, and questions about dtypes, which need no device."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from wgrt.core import hostdata
from wgrt.core.device import Device
from wgrt.core.handles import Handle, layout_of
from wgrt.dtypes import DType, as_dtype
from wgrt.errors import ArgumentError, DTypeError
from wgrt.ops import rules
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors

__all__ = ["astype", "can_cast", "finfo", "iinfo", "isdtype", "result_type"]

# A dtype, or an array that has it.
_Typed: TypeAlias = npt.DTypeLike | Handle | npt.NDArray[Any] | np.generic
_LETTERS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


@dataclass(frozen=True)
class FloatLimits:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    @property
    def tiny(self) -> float:
        """NumPy's other name for `smallest_normal`."""
        return self.smallest_normal


@dataclass(frozen=True)
class IntegerLimits:
    bits: int
    max: int
    min: int
    dtype: DType


def _dtype_of(value: Any) -> DType:
    if isinstance(value, Handle):
        return layout_of(value).dtype
    return as_dtype(value.dtype if isinstance(value, np.ndarray | np.generic) else value)


@naming_errors
def astype(
    x: ArrayLike, dtype: npt.DTypeLike, /, *, copy: bool = True, device: Device | None = None
) -> Array:
    """`x` as `dtype`. Floats truncate and saturate to integers, NaN to 0. Integers wrap.

    Without `copy`, an array that already has the dtype and the device is itself the result.
    """
    return as_array(x).astype(dtype, copy=copy, device=device)


@naming_errors
def can_cast(from_: _Typed, to: npt.DTypeLike, /) -> bool:
    """Whether `result_type(from_, to)` is `to`."""
    return bool(np.can_cast(_dtype_of(from_), as_dtype(to)))


@naming_errors
def finfo(type: _Typed, /) -> FloatLimits:
    """The limits of a float dtype, or of a complex one's parts, as Python's numbers."""
    dtype = _dtype_of(type)
    if dtype.kind not in "fc":
        raise DTypeError(f"{dtype} is not a float or complex dtype; iinfo takes integers")
    limits = np.finfo(dtype)
    values = (limits.eps, limits.max, limits.min, limits.smallest_normal)
    eps, most, least, smallest_normal = map(float, values)
    return FloatLimits(limits.bits, eps, most, least, smallest_normal, limits.dtype)


@naming_errors
def iinfo(type: _Typed, /) -> IntegerLimits:
    """The limits of an integer dtype."""
    dtype = _dtype_of(type)
    if dtype.kind not in "iu":
        raise DTypeError(f"{dtype} is not an integer dtype; finfo takes floats")
    limits = np.iinfo(dtype)
    return IntegerLimits(limits.bits, limits.max, limits.min, dtype)


@naming_errors
def isdtype(dtype: npt.DTypeLike, kind: npt.DTypeLike | tuple[npt.DTypeLike, ...]) -> bool:
    """Whether `dtype` is `kind`: a dtype, a name such as "integral", or any of a tuple of those.

    float16 is "real floating".
    """
    own = as_dtype(dtype)
    # A list, so that a wrong name is refused even after one that matches.
    matches = [is_of_kind(own, each) for each in (kind if isinstance(kind, tuple) else [kind])]
    return any(matches)


def is_of_kind(dtype: DType, kind: Any) -> bool:
    if not isinstance(kind, str):
        return dtype == as_dtype(kind)
    return dtype.kind in _LETTERS[rules.one_of(kind, "kind", list(_LETTERS))]


@naming_errors
def result_type(*arrays_and_dtypes: _Typed | complex) -> DType:
    """The dtype in which the arguments would be added.

    It is NumPy's, except that Python's floats make integers the default float.
    """
    if not arrays_and_dtypes:
        raise ArgumentError("at least one array or dtype is needed")
    operands = [each if hostdata.is_number(each) else _dtype_of(each) for each in arrays_and_dtypes]
    return rules.numpy_dtype(*operands)
