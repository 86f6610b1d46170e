"""Reads and writes what a key picks: the calls of the kernels behind indexing."""

from collections.abc import Callable, Sequence
from typing import Any

from wgrt.core import hostdata
from wgrt.core.handles import parts_of, strided_view_of
from wgrt.errors import ArgumentError
from wgrt.ops.assignment import setitem_where
from wgrt.ops.indexing import aligned_shape
from wgrt.ops.scatter import gathering, scattering
from wgrt.ops.scatter.selections import Axes, Selection, axes_of, view_along
from wgrt.spec import Shape, as_shape
from wgrt.xp.base import AnyArray, Base, view_in, with_view
from wgrt.xp.keys import Picks, picks_of, with_positions
from wgrt.xp.operands import to_array


def memory_of(x: AnyArray) -> AnyArray:
    """The contiguous elements that `view_in(x)` addresses."""
    return type(x)(*parts_of(x))


def read(name: str, x: AnyArray, picks: Picks) -> AnyArray:
    selection, indices = with_positions(name, x, picks)
    return to_array(type(x), gathering.gather(memory_of(x), indices, tuple(selection)))


def assign(x: Base, items: Sequence[Any], value: Any) -> None:
    """`value` is an array or a number."""
    # The commonest case has a kernel that costs the host less, and no new plan for a new number.
    if hostdata.is_number(value) and _is_whole_mask(x, items) and not _repeats_memory(x):
        return setitem_where(x, items[0], value)
    picks = picks_of(x, items)
    if picks.is_one_mask and picks.indices[0].size and _is_same_for_all(picks.selection, value):
        selection, value = _fit(picks.selection, (1,), value)
        return scattering.fill_where(memory_of(x), picks.indices[0], value, tuple(selection))
    return update(scattering.scatter, "setitem", x, picks, value)


def _is_whole_mask(x: Base, items: Sequence[Any]) -> bool:
    return len(items) == 1 and items[0].dtype.kind == "b" and items[0].shape == x.shape


def _repeats_memory(x: Base) -> bool:
    view = strided_view_of(x)
    return view is not None and any(length > 1 and not stride for length, stride, _ in view.axes)


def update(kernel: Callable[..., None], name: str, x: Base, picks: Picks, value: Any) -> None:
    are_distinct, picks = picks.is_one_mask, with_positions(name, x, picks)
    selection, value = _fit(picks.selection, picks.index_shape, value)
    kernel(memory_of(x), picks.indices, value, tuple(selection), are_distinct)


def _is_same_for_all(selection: Selection, value: Any) -> bool:
    """Whether `value` fits a mask with any number of true elements."""
    axis = -1 - len(selection.after)
    return hostdata.is_number(value) or value.ndim < -axis or value.shape[axis] == 1


def _fit(selection: Selection, indices: Shape, value: Any) -> tuple[Selection, Any]:
    """Checks the shape of `value`. Axes that only repeat memory are cut to one element."""
    shape = as_shape(selection.shape_for(indices))
    value, lengths = _without_broadcasting(value, shape)
    # The strides of an empty array mean nothing.
    if 0 in shape:
        return selection, value
    before = _unrepeated(selection.before, lengths)
    after = _unrepeated(selection.after, lengths[len(lengths) - len(selection.after) :])
    return selection._replace(before=before, after=after), value


def without_repeats(target: AnyArray, value: Any) -> tuple[AnyArray, Any]:
    """The two for a write to all of a view, with one of the elements that share each address."""
    if not _repeats_memory(target):
        return target, value
    view = view_in(target)
    value, lengths = _without_broadcasting(value, target.shape)
    return with_view(target, view_along(_unrepeated(axes_of(view), lengths), view.offset)), value


def _without_broadcasting(value: Any, shape: Shape) -> tuple[Any, Shape]:
    """`value` with one element on each axis that repeats it, and its lengths along `shape`."""
    if hostdata.is_number(value):
        return value, (1,) * len(shape)
    lengths = aligned_shape(value.shape, shape)
    if strided_view_of(value) is None:
        return value, lengths
    view = view_in(value)
    value = with_view(value, view.select([range(n if step else 1) for n, step, _ in view.axes]))
    return value, aligned_shape(value.shape, shape)


def _unrepeated(axes: Axes, value_lengths: Shape) -> Axes:
    for (length, stride), own in zip(axes, value_lengths, strict=False):
        if own > 1 and not stride:
            raise ArgumentError(
                f"the values differ along an axis of length {length} whose elements share memory, "
                "as it is broadcast; write to the array that was broadcast, or to a .copy()"
            )
    return tuple([(length if stride else min(length, 1), stride) for length, stride in axes])
