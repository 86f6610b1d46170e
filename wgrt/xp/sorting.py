"""Sorting, and searching what is sorted.

All of it has one order. NaNs come last, also in a descending one, and -0.0 equals 0.0. Complex
numbers go by their real and then their imaginary parts, as in NumPy.
"""

from typing import Literal, NamedTuple

from wgrt.ops import rules, sorting
from wgrt.xp.array import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors

__all__ = ["argsort", "sort", "top_k"]


class TopKResult(NamedTuple):
    values: Array
    indices: Array


@naming_errors
def sort(
    x: ArrayLike, /, *, axis: int | None = -1, descending: bool = False, stable: bool = True
) -> Array:
    """A copy sorted along `axis`, or flattened for None. It is always stable, with NaNs last."""
    rules.flag(stable, "stable")
    return as_array(sorting.sort(as_array(x), axis, descending))


@naming_errors
def argsort(
    x: ArrayLike, /, *, axis: int | None = -1, descending: bool = False, stable: bool = True
) -> Array:
    """The int64 indices that `sort` takes its values from. Equal values keep their order."""
    rules.flag(stable, "stable")
    return as_array(sorting.argsort(as_array(x), axis, descending))


@naming_errors
def top_k(
    x: ArrayLike,
    k: int,
    /,
    *,
    axis: int | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
) -> TopKResult:
    """The `k` largest or smallest `values` along `axis`, the best first, and their `indices`.

    Of equal values the first wins, and NaNs lose to all others.
    """
    return TopKResult(*map(as_array, sorting.top_k(as_array(x), k, axis, mode)))
