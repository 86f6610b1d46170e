"""Membership, and the distinct values of an array.

Those come sorted. Each NaN is distinct, and the first of the zeros stands for both. The functions
that find them block, since the length of their results depends on the data.
"""

from typing import NamedTuple

from wgrt.ops.sorting import distinct, search
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.compaction import read_count
from wgrt.xp.operands import naming_errors
from wgrt.xp.sorting import to_compared

__all__ = ["isin", "unique_all", "unique_counts", "unique_inverse", "unique_values"]


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def _unique(name: str, x: Array, *fields: distinct.Field) -> list[Array]:
    marked = distinct.mark_distinct(x, with_places="inverse_indices" in fields)
    count = read_count(name, as_array(marked[2]))
    results = distinct.list_distinct(*marked, count=count, shape=x.shape, fields=fields)
    return list(map(as_array, results))


@naming_errors
def unique_values(x: ArrayLike, /) -> Array:
    """The distinct values of flattened `x`, sorted. Each NaN is distinct. It blocks."""
    return _unique("unique_values", as_array(x), "values")[0]


@naming_errors
def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """`unique_values`, and how often each occurs. It blocks."""
    return UniqueCountsResult(*_unique("unique_counts", as_array(x), "values", "counts"))


@naming_errors
def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """`unique_values`, and in the shape of `x` the index of each element among them. It blocks."""
    return UniqueInverseResult(*_unique("unique_inverse", as_array(x), "values", "inverse_indices"))


@naming_errors
def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """As `unique_inverse` and `unique_counts`, with each value's first flat index. It blocks."""
    fields = _unique("unique_all", as_array(x), "values", "indices", "inverse_indices", "counts")
    return UniqueAllResult(*fields)


@naming_errors
def isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> Array:
    """Whether each of `x1` equals any of `x2`, which a NaN never does. `x2` is sorted for it."""
    return as_array(search.isin(*to_compared(x1, x2), invert))
