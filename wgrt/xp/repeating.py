"""`repeat`, which has to learn the length of its result first."""

from typing import Any

import numpy as np

from wgrt.core import handles, hostdata
from wgrt.core.handles import Handle
from wgrt.dtypes import U32, DType
from wgrt.errors import ArgumentError, DTypeError, LimitError, ShapeError
from wgrt.ops import rules
from wgrt.ops.scan import repeating
from wgrt.spec import MAX_ELEMENTS, Shape
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors

__all__ = ["repeat"]


@naming_errors
def repeat(x: ArrayLike, repeats: int | ArrayLike, /, *, axis: int | None = None) -> Array:
    """Each element along `axis`, or of flattened `x`, as many times as `repeats` says.

    That is one count, or one for each element. Counts that are on a device are waited for, so
    those cannot be traced. An integer, a list or a NumPy array never blocks.
    """
    x = as_array(x, repeats if isinstance(repeats, Handle) else None)
    axis = None if axis is None else rules.axis_of(axis, x.shape)
    length = x.size if axis is None else x.shape[axis]
    counts, total = (repeats, repeats) if type(repeats) is int else _with_total(repeats, length)
    if total < 0:
        raise ArgumentError(f"repeats must not be negative, and has {total}")
    if isinstance(counts, int) or counts.size == 1:
        counts, total = total if length else 0, total * length
    if total > MAX_ELEMENTS:
        raise LimitError(f"repeats add up to more than the limit of {MAX_ELEMENTS:,} elements")
    if isinstance(counts, np.ndarray):
        counts = as_array(counts.astype(U32), x)
    return as_array(repeating.repeat(x, counts, axis, total))


def _with_total(repeats: Any, length: int) -> tuple[Any, int]:
    """As an array, on the host unless they are on a device; and `repeated_length` of them."""
    counts = as_array(repeats) if isinstance(repeats, Handle) else hostdata.view_of(repeats)
    _check_counts(counts.shape, counts.dtype, length)
    if isinstance(counts, Array):
        return counts, int(handles.read("repeat", repeating.repeated_length(counts)).result())
    least, most = int(counts.min(initial=0)), int(counts.max(initial=0))
    return counts, least or (repeating.TOO_MANY if most > MAX_ELEMENTS else int(counts.sum()))


def _check_counts(shape: Shape, dtype: DType, length: int) -> None:
    if shape not in ((), (1,), (length,)):
        raise ShapeError(f"repeats has shape {shape}, and there are {length} elements to repeat")
    # An empty list has no dtype of its own.
    if dtype.kind not in "biu" and shape != (0,):
        raise DTypeError(f"repeats must be integers, not {dtype}")
