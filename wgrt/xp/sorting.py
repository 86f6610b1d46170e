"""Sorting, and searching what is sorted.

All of it has one order. NaNs come last, also in a descending one, and -0.0 equals 0.0. Complex
numbers go by their real and then their imaginary parts, as in NumPy.
"""

from typing import Literal, NamedTuple

from wgrt.errors import ShapeError
from wgrt.ops import rules, sorting
from wgrt.ops.indexing import take
from wgrt.ops.sorting import search
from wgrt.xp.array import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors, to_operands

__all__ = ["argsort", "searchsorted", "sort", "top_k"]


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


@naming_errors
def searchsorted(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> Array:
    """The int64 index at which each of `x2` would go into the sorted vector `x1`.

    That is before its equals, or for "right" after them. `sorter` has the indices that sort `x1`.
    """
    table, needles, order = to_operands(Array, [x1, x2, 0 if sorter is None else sorter])
    table = as_array(table)
    if sorter is not None:
        order = as_array(order, table)
        rules.require_kind(order.dtype, "sorter", "iu")
        if order.shape != table.shape:
            raise ShapeError(f"sorter has shape {order.shape}, and x1 {table.shape}")
        table = take(table, order)
    return as_array(search.searchsorted(table, needles, side))
