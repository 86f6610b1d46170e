"""Where the elements lie once an array's axes are rearranged. Nothing here touches a device."""

from collections.abc import Callable
from typing import Any

from wgrt.core.handles import layout_of, parts_of, strided_view_of
from wgrt.dtypes import DType
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.joining import new_axes_of
from wgrt.planning.views import Axis, View, axis
from wgrt.runtime.layout import Layout
from wgrt.spec import Shape, as_shape, fill_in_shape
from wgrt.xp.base import AnyArray, view_in, with_view

_NEW_AXIS = axis(1, 0)
_MOST_KNOWN = 1024
# Equal values of other types, such as 1.0 and True for 1, may have to be refused.
_PLAIN = frozenset({int, type(None)})
# Of each result: the shape of its layout, how many bytes further on that starts, and its view.
_known: dict[tuple[Any, ...], tuple[Shape, int, View | None]] = {}


class NoViewError(ShapeError):
    """No strides give those elements in that order."""


def rearranged(x: AnyArray, change: Callable[..., View], *arguments: Any) -> AnyArray:
    """The view of `x` that `change` makes. Working one out costs several times an operation."""
    for argument in arguments:
        if not _PLAIN.issuperset(map(type, argument if type(argument) is tuple else (argument,))):
            return with_view(x, change(view_in(x), *arguments))
    engine, allocation, (shape, dtype, offset, extent) = parts_of(x)
    known = _known.get(key := (change, arguments, shape, dtype.itemsize, strided_view_of(x)))
    if known is not None:
        shape, skip, view = known
        return type(x)(engine, allocation, Layout(shape, dtype, offset + skip, extent), view)
    result = with_view(x, change(view_in(x), *arguments))
    if len(_known) >= _MOST_KNOWN:
        _known.clear()
    _known[key] = (
        layout_of(result).shape,
        layout_of(result).offset - offset,
        strided_view_of(result),
    )
    return result


def reshape(view: View, lengths: Any) -> View:
    """The same elements in row order. One length may be -1."""
    shape = fill_in_shape(view.shape, lengths)
    if not view.size:
        return View.of(shape)
    runs, axes = list(view.simplify().axes), []
    left = stride = 1
    for length in reversed(shape):
        if left == 1 and length > 1:
            left, stride, _ = runs.pop()
        if left % length:
            raise NoViewError(f"this view of shape {view.shape} must be copied to have {shape}")
        axes.append(axis(length, stride) if length > 1 else _NEW_AXIS)
        left, stride = left // length, stride * length
    return View(tuple(reversed(axes)), view.offset)


def broadcast(view: View, lengths: Any) -> View:
    shape = as_shape(lengths)
    pairs = zip(reversed(view.shape), reversed(shape), strict=False)
    if len(view.axes) > len(shape) or any(own not in (1, wanted) for own, wanted in pairs):
        raise ShapeError(f"shape {view.shape} does not broadcast to {shape}")
    return view.broadcast(shape)


def permute(view: View, axes: Any) -> View:
    """None reverses them."""
    if axes is None:
        return View(view.axes[::-1], view.offset)
    order = rules.axes_of(axes, view.shape)
    if len(order) != len(view.axes):
        raise ShapeError(f"axes {axes} must name each axis of shape {view.shape}")
    return view.transpose(order)


def move_axes(view: View, source: Any, destination: Any) -> View:
    moved, places = rules.axes_of(source, view.shape), rules.axes_of(destination, view.shape)
    if len(moved) != len(places):
        raise ShapeError(f"source {source} and destination {destination} differ in length")
    order = [index for index in range(len(view.axes)) if index not in moved]
    for place, index in sorted(zip(places, moved, strict=True)):
        order.insert(place, index)
    return view.transpose(order)


def swap_axes(view: View, first: Any, second: Any) -> View:
    first, second = rules.axis_of(first, view.shape), rules.axis_of(second, view.shape)
    axes = list(view.axes)
    axes[first], axes[second] = axes[second], axes[first]
    return View(tuple(axes), view.offset)


def transpose_matrices(view: View) -> View:
    if len(view.axes) < 2:
        raise ShapeError(f"shape {view.shape} has fewer than two axes")
    return swap_axes(view, -2, -1)


def insert_axes(view: View, places: Any) -> View:
    axes = list(view.axes)
    for place in sorted(new_axes_of(places, view.shape)):
        axes.insert(place, _NEW_AXIS)
    return View(tuple(axes), view.offset)


def squeeze(view: View, axes: Any) -> View:
    """None stands for every axis of length 1."""
    ones = {index for index, length in enumerate(view.shape) if length == 1}
    dropped = ones if axes is None else set(rules.axes_of(axes, view.shape))
    if not dropped <= ones:
        raise ShapeError(f"axis {min(dropped - ones)} of shape {view.shape} is not of length 1")
    return view.transpose(index for index in range(len(view.axes)) if index not in dropped)


def flip(view: View, axes: Any) -> View:
    flipped = rules.axes_of(axes, view.shape)
    return view.select(
        [range(n)[:: -1 if index in flipped else 1] for index, n in enumerate(view.shape)]
    )


def complex_part(view: View, part: int) -> View:
    """Counted in floats, of which the real parts are 0 and the imaginary ones 1."""
    axes = (axis(each.length, 2 * each.stride) for each in view.axes)
    return View(tuple(axes), 2 * view.offset + part)


def reinterpret(view: View, old: DType, new: DType) -> View:
    """The same bytes, counted in elements of `new` from the same address 0."""
    if old.itemsize == new.itemsize:
        return view
    problem = f"{old} of shape {view.shape} cannot be viewed as {new}"
    if not view.axes or view.axes[-1].length * old.itemsize % new.itemsize:
        raise ShapeError(f"{problem}: its last axis must hold a whole number of those")
    *outer, last = view.axes
    if last.length > 1 and last.stride != 1:
        raise ShapeError(f"{problem}: its last axis is not contiguous; view a .copy()")

    def in_new(count: int) -> int:
        if view.size and count * old.itemsize % new.itemsize:
            raise ShapeError(f"{problem}: its rows are not whole elements apart; view a .copy()")
        return count * old.itemsize // new.itemsize

    axes: list[Axis] = [axis(n, in_new(stride) if n > 1 else 0) for n, stride, _ in outer]
    return View((*axes, axis(in_new(last.length), 1)), in_new(view.offset))
