"""Reading and adding at arrays of indices."""

from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.core.handles import Handle
from wgrt.dtypes import U8
from wgrt.errors import ArgumentError, IndexingError, ShapeError
from wgrt.ops import rules
from wgrt.ops.scatter import gathering, scattering
from wgrt.ops.scatter.selections import Selection, axes_of
from wgrt.xp import keys, picking
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.base import view_in
from wgrt.xp.operands import naming_errors
from wgrt.xp.unrounded import unrounded

__all__ = ["add_at", "take", "take_along_axis"]


def _integers(x: Array, indices: Any) -> Any:
    """As an array, which stays on the host if it is there."""
    item = keys.as_item(x, indices)
    if type(item) is int:
        # Whatever is past this is out of range all the same.
        return np.asarray(min(max(item, -(2**63)), 2**63 - 1))
    if keys.is_basic([item]):
        raise IndexingError(f"indices must be integers, not {item!r}")
    return item


def _beside(indices: Any) -> Handle | None:
    return indices if isinstance(indices, Handle) else None


@naming_errors
def take(x: ArrayLike, indices: ArrayLike, /, *, axis: int | None = None) -> Array:
    """The elements at `indices` along `axis`, or in flattened `x`.

    The shape of `indices` takes the place of that axis. On the host they are checked. On the
    device nothing can raise, so one that is out of range gives NaN, or 0 if `x` holds integers.
    """
    x = as_array(x, _beside(indices))
    view, positions = view_in(x), _integers(x, indices)
    if positions.dtype.kind == "b":
        positions = positions.astype(U8)
    first = 0 if axis is None else rules.axis_of(axis, x.shape or (1,))
    stop, axes = x.ndim if axis is None else first + 1, axes_of(view)
    selection = Selection(view.offset, axes[:first], (axes[first:stop],), axes[stop:])
    return picking.read("take", x, keys.Picks(selection, [positions]))


@naming_errors
def take_along_axis(x: ArrayLike, indices: ArrayLike, /, *, axis: int | None = -1) -> Array:
    """From each line of `x` along `axis`, the elements at that line of `indices`.

    The two have one rank, and broadcast on the other axes. Indices out of range do as in `take`.
    """
    x = as_array(x, _beside(indices))
    positions = _integers(x, indices)
    if positions.dtype.kind == "b":
        raise IndexingError("indices must be integers, not bool")
    x, axis = (x.reshape(-1), 0) if axis is None else (x, rules.axis_of(axis, x.shape))
    shapes = f"x has shape {x.shape} and indices {positions.shape}"
    if positions.ndim != x.ndim:
        raise ShapeError(f"{shapes}; they must have as many axes")
    others = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    if any(1 != own != other != 1 for own, other in zip(others, positions.shape, strict=True)):
        raise IndexingError(f"{shapes}, which do not broadcast beside axis {axis}")
    is_used = positions.size > 0 and 0 not in others
    positions = keys.within(positions, x.shape[axis], x.shape, is_used)
    return as_array(gathering.take_along_axis(x, positions, axis))


@naming_errors
def add_at(x: Handle, indices: Any, values: ArrayLike, /) -> None:
    """`x[indices] += values` in place, except that an index that repeats adds each of its values.

    `indices` is anything that can index `x`. Floats are added in an order that is the same on each
    run. An index on the device that is out of range is dropped.
    """
    if not isinstance(x, Handle):
        raise ArgumentError(f"x must be an array on a device, not {type(x).__name__}")
    x = as_array(x)
    items = keys.items_of(x, indices)
    if not hostdata.is_number(values):
        # Python's floats stay f64, as in NumPy, since only the sum is rounded.
        given = unrounded(Array, values)
        # NumPy takes an empty list for floats, which no integer array would accept.
        values = as_array(given if given.size else np.empty(given.shape, x.dtype), x)
    if keys.is_basic(items):
        # The view is the one element on an axis of its own.
        view = view_in(x := x[items])
        picks = keys.Picks(Selection(view.offset, (), ((),), axes_of(view)), [np.asarray(0)])
    else:
        picks = keys.picks_of(x, items)
    picking.update(scattering.add_at, "add_at", x, picks, values)
