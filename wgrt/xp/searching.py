"""Finding and counting elements."""

from wgrt.ops.reduction import Axes, standard
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.compaction import nonzero_indices
from wgrt.xp.operands import naming_errors

__all__ = ["argmax", "argmin", "count_nonzero", "nonzero"]


@naming_errors
def argmax(x: ArrayLike, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first largest value along `axis`, or in flattened `x`. NaN wins."""
    return as_array(standard.argmax(as_array(x), axis, keepdims))


@naming_errors
def argmin(x: ArrayLike, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first least value along `axis`, or in flattened `x`. NaN wins."""
    return as_array(standard.argmin(as_array(x), axis, keepdims))


@naming_errors
def count_nonzero(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """How many elements over `axis` are not zero. The count is an array, so this never blocks."""
    return as_array(standard.count_nonzero(as_array(x), axis, keepdims))


@naming_errors
def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero, in row order.

    It blocks until their count is known, so it cannot be traced.
    """
    return nonzero_indices("nonzero", as_array(x))
