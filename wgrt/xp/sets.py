"""Membership, and the distinct values of an array."""

from wgrt.ops.sorting import search
from wgrt.xp.array import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors, to_operands

__all__ = ["isin"]


@naming_errors
def isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> Array:
    """Whether each of `x1` equals any of `x2`, which a NaN never does. `x2` is sorted for it."""
    return as_array(search.isin(*to_operands(Array, [x1, x2]), invert))
