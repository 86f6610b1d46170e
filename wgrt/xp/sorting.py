"""Sorting, and searching what is sorted.

All of it has one order. NaNs come last, also in a descending one, and -0.0 equals 0.0. Complex
numbers go by their real and then their imaginary parts, as in NumPy.
"""

from typing import Any, Literal, NamedTuple

import numpy as np

from wgrt.dtypes import F32, F64, part_of
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.indexing import take
from wgrt.ops.sorting import search
from wgrt.ops.sorting import standard as sorting
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.operands import naming_errors, to_array, to_operands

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


def to_compared(*values: ArrayLike) -> list[Any]:
    """As `to_operands`, but a list of floats keeps its precision beside integers or float64."""
    operands = to_operands(Array, values)
    dtypes = [each.dtype for each in operands if isinstance(each, Array)]
    if F64 not in (part_of(np.result_type(each, 0.0)) for each in dtypes):
        return operands
    return [
        to_array(Array, given, own, np.result_type(own.dtype, F64))
        if isinstance(given, list | tuple) and part_of(own.dtype) == F32
        else own
        for given, own in zip(values, operands, strict=True)
    ]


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
    table, needles = to_compared(x1, x2)
    table = as_array(table)
    if sorter is not None:
        order = as_array(sorter, table)
        rules.require_kind(order.dtype, "sorter", "iu")
        if order.shape != table.shape:
            raise ShapeError(f"sorter has shape {order.shape}, and x1 {table.shape}")
        table = take(table, order)
    return as_array(search.searchsorted(table, needles, side))
