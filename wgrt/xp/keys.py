"""Reads what stands between an array's brackets, by NumPy's rules."""

import math
import operator
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from wgrt.core.handles import Handle
from wgrt.dtypes import I32, U32
from wgrt.errors import IndexingError
from wgrt.ops.indexing import view_at
from wgrt.ops.scatter.selections import Axes, Selection, axes_of, size_of
from wgrt.spec import Array as HostArray
from wgrt.spec import Shape
from wgrt.xp.base import Base, view_in
from wgrt.xp.compaction import flat_nonzero
from wgrt.xp.operands import to_array
from wgrt.xp.unrounded import check_length, is_on_device

# Of integers, or a mask.
Indices: TypeAlias = Base | HostArray
_BASIC = frozenset({int, slice, type(None), type(...)})


class Picks(NamedTuple):
    """A key that has arrays: what it selects, and an array for each of the picked."""

    selection: Selection
    indices: Sequence[Indices]

    @property
    def is_one_mask(self) -> bool:
        return len(self.indices) == 1 and self.indices[0].dtype.kind == "b"

    @property
    def index_shape(self) -> Shape:
        """What the indices broadcast to, once there are no masks."""
        return _broadcast_shape(self.indices)


def items_of(x: Base, key: Any) -> tuple[Any, ...]:
    """Each is an int, a slice, None, the Ellipsis or `Indices`."""
    return tuple([as_item(x, each) for each in (key if isinstance(key, tuple) else (key,))])


def as_item(x: Base, item: Any) -> Any:
    if type(item) in _BASIC:
        return item
    check_length(item)
    indices: Indices
    if is_on_device(item):
        indices = to_array(type(x), item, x)
    elif isinstance(item, np.ndarray | bool | np.bool_):
        indices = np.asarray(item)
    else:
        # The tensors of other libraries have `__index__` whatever their shape.
        if not getattr(item, "ndim", 0):
            with suppress(TypeError):
                return operator.index(item)
        indices = _listed(item)
    if indices.dtype.kind not in "biu":
        held = f" of {indices.dtype}" * (indices.ndim > 0 or isinstance(item, Handle | np.ndarray))
        raise IndexingError(
            "an index holds integers, slices, ..., None, and arrays of integers or bool, "
            f"not {type(item).__name__}{held}"
        )
    return indices


def _listed(item: Any) -> HostArray:
    try:
        indices = np.asarray(item)
    except ValueError as error:
        raise IndexingError(f"a {type(item).__name__} of indices is ragged: {error}") from None
    return indices if indices.size else indices.astype(I32)


def is_basic(items: Sequence[Any]) -> bool:
    return _BASIC.issuperset(map(type, items))


def picks_of(x: Base, items: Sequence[Any]) -> Picks:
    """Beside arrays an integer counts as one. Their axes go first unless they are neighbours."""
    basic = tuple([each for item in items for each in _stand_ins(item)])
    view = view_at(view_in(x), basic)
    spare = len(view.axes) - sum(each is None or type(each) is slice for each in basic)
    axes = iter(axes_of(view))
    kept: Axes = ()
    picked, indices = [], []
    # For each integer and array, its place among the items and the axes that are kept before it.
    places: list[tuple[int, int]] = []
    for place, item in enumerate(items):
        if item is None or item is ... or type(item) is slice:
            kept += tuple(islice(axes, spare if item is ... else 1))
            continue
        places.append((place, len(kept)))
        if type(item) is not int:
            picked.append(own := tuple(islice(axes, len(_stand_ins(item)))))
            indices.append(item)
            _check_mask(item, own, x.shape)
    kept += tuple(axes)
    split = places[0][1] if places[-1][0] - places[0][0] < len(places) else 0
    return Picks(Selection(view.offset, kept[:split], tuple(picked), kept[split:]), indices)


def _stand_ins(item: Any) -> list[Any]:
    """The basic items that keep the axes which `item` picks from. A 0-d mask brings its own."""
    if type(item) in _BASIC:
        return [item]
    return [slice(None)] * (item.ndim if item.dtype.kind == "b" else 1) or [None]


def _check_mask(indices: Indices, axes: Axes, shape: Shape) -> None:
    lengths = tuple([length for length, _ in axes])
    pairs = zip(indices.shape, lengths, strict=False)
    if indices.dtype.kind == "b" and any(own not in (0, length) for own, length in pairs):
        raise IndexingError(
            f"a mask of shape {indices.shape} does not match the axes {lengths} of shape {shape}"
        )


def with_positions(name: str, x: Base, picks: Picks) -> Picks:
    """With integers for its masks, which blocks if one is on the device, and ranges checked."""
    indices = [_positions(name, each) if each.dtype.kind == "b" else each for each in picks.indices]
    is_used = math.prod(_broadcast_shape(indices)) > 0
    pairs = zip(indices, picks.selection.picked, strict=True)
    checked = [within(each, size_of(axes), x.shape, is_used) for each, axes in pairs]
    return Picks(picks.selection, checked)


def _positions(name: str, mask: Indices) -> Indices:
    if not mask.size:
        return np.empty(0, I32)
    return np.flatnonzero(mask) if isinstance(mask, np.ndarray) else flat_nonzero(name, mask, U32)


def _broadcast_shape(indices: Sequence[Indices]) -> Shape:
    shapes = [each.shape for each in indices]
    try:
        return shapes[0] if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(map(str, shapes))
        raise IndexingError(f"indices of shapes {listed} do not broadcast") from None


def within(indices: Indices, length: int, shape: Shape, is_used: bool = True) -> Indices:
    """Ready for a kernel. Raises if the host can tell that one is outside an axis of `length`."""
    if not isinstance(indices, np.ndarray):
        if is_used and not length:
            raise IndexingError(f"no index is in range for an empty axis of shape {shape}")
        return indices
    for extreme in (indices.min(), indices.max()) if is_used else ():
        if not -length <= int(extreme) < length:
            raise IndexingError(
                f"index {extreme} is out of range for an axis of length {length} of shape {shape}"
            )
    return indices.astype(I32, copy=False)
