"""Diagonals and the small products."""

from typing import Any

import numpy.typing as npt

from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.cross import cross as cross_kernel
from wgrt.planning.views import View, axis
from wgrt.xp import statistics, views
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.manipulation import as_arrays
from wgrt.xp.operands import naming_errors

__all__ = ["cross", "diagonal", "outer", "trace"]


@naming_errors
def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors of 3 elements along `axis`. The other axes broadcast."""
    a, b = as_arrays((x1, x2))
    return as_array(cross_kernel(a, b, axis))


def _diagonals(view: View, offset: Any) -> View:
    offset = rules.integer(offset, "offset")
    if len(view.axes) < 2:
        raise ShapeError(f"x must have matrices in its last two axes, but has shape {view.shape}")
    *stack, rows, columns = view.axes
    row, column = max(-offset, 0), max(offset, 0)
    length = max(min(rows.length - row, columns.length - column), 0)
    start = row * rows.stride + column * columns.stride if length else 0
    return View((*stack, axis(length, rows.stride + columns.stride)), view.offset + start)


@naming_errors
def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A view of each matrix's diagonal, or of the one `offset` above it. It can be written."""
    return views.rearranged(as_array(x), _diagonals, offset)


@naming_errors
def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The matrix of `x1[i] * x2[j]`, for two vectors."""
    a, b = as_arrays((x1, x2))
    if (a.ndim, b.ndim) != (1, 1):
        raise ShapeError(f"x1 and x2 must have one axis each, not shapes {a.shape} and {b.shape}")
    return a[:, None] * b


@naming_errors
def trace(x: ArrayLike, /, *, offset: int = 0, dtype: npt.DTypeLike | None = None) -> Array:
    """The sum of each `diagonal`, in the dtype of `xp.sum`."""
    return statistics.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)
