"""Rearranging and joining arrays. A result is a view wherever NumPy's is."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from wgrt.core.handles import Handle
from wgrt.dtypes import C64, F32, F64, part_of
from wgrt.errors import ArgumentError
from wgrt.ops import extending, joining, rules
from wgrt.planning.views import View
from wgrt.spec import Shape, as_shape
from wgrt.xp import nesting, views
from wgrt.xp.array_object import Array, ArrayLike, as_array
from wgrt.xp.base import view_in, with_view
from wgrt.xp.operands import naming_errors, to_array

__all__ = [
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "expand_dims",
    "flip",
    "moveaxis",
    "permute_dims",
    "reshape",
    "roll",
    "squeeze",
    "stack",
    "tile",
    "unstack",
]
_Integers: TypeAlias = int | Sequence[int]


def unrounded(x: Array, value: Any) -> Array:
    """`x`, which was made of `value`, with all the digits of Python's floats."""
    if x.dtype in (F32, C64) and isinstance(value, nesting.PYTHON_DATA):
        return to_array(Array, value, x, np.promote_types(x.dtype, F64))
    return x


def as_arrays(values: Sequence[Any]) -> list[Array]:
    """Host data goes to the device of the first that is on one, unrounded beside float64."""
    if all(type(each) is Array for each in values):
        return list(values)
    beside = next((each for each in values if isinstance(each, Handle)), None)
    arrays = [as_array(each, beside) for each in values]
    is_double = part_of(rules.numpy_dtype(*{x.dtype for x in arrays})) == F64
    return list(map(unrounded, arrays, values)) if is_double else arrays


@naming_errors
def broadcast_shapes(*shapes: _Integers) -> Shape:
    """The shape to which all of `shapes` broadcast."""
    return as_shape(rules.broadcast_shape(*dict.fromkeys(map(as_shape, shapes))))


@naming_errors
def broadcast_to(x: ArrayLike, /, shape: _Integers) -> Array:
    """A view. A write to it must not name one element of `x` twice."""
    return views.rearranged(as_array(x), views.broadcast, shape)


@naming_errors
def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """Views of `arrays`, all of one shape."""
    given = as_arrays(arrays)
    shape = rules.broadcast_shape(*dict.fromkeys(x.shape for x in given))
    return tuple(views.rearranged(x, views.broadcast, shape) for x in given)


@naming_errors
def reshape(x: ArrayLike, /, shape: _Integers, *, copy: bool | None = None) -> Array:
    """A view wherever NumPy gives one; elsewhere `copy=False` raises. One length may be -1."""
    return as_array(x).reshape(shape, copy=copy)


@naming_errors
def expand_dims(x: ArrayLike, /, axis: _Integers) -> Array:
    """A view with new axes of length 1. `axis` gives their places in the result."""
    return views.rearranged(as_array(x), views.insert_axes, axis)


@naming_errors
def squeeze(x: ArrayLike, /, axis: _Integers) -> Array:
    """A view without those axes, which must be of length 1."""
    return views.rearranged(as_array(x), views.squeeze, axis)


@naming_errors
def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Array:
    """A view whose axis `i` is the axis `axes[i]` of `x`."""
    return views.rearranged(as_array(x), views.permute, axes)


@naming_errors
def moveaxis(x: ArrayLike, source: _Integers, destination: _Integers, /) -> Array:
    """A view with the axes `source` at `destination`, and the others in their old order."""
    return views.rearranged(as_array(x), views.move_axes, source, destination)


@naming_errors
def flip(x: ArrayLike, /, *, axis: _Integers | None = None) -> Array:
    """A view that runs backwards along `axis`, or along all."""
    return views.rearranged(as_array(x), views.flip, axis)


def _unstack(x: Array, axis: int) -> tuple[Array, ...]:
    view, axis = view_in(x), rules.axis_of(axis, x.shape)
    length, stride, _ = view.axes[axis]
    others = view.axes[:axis] + view.axes[axis + 1 :]
    return tuple(with_view(x, View(others, view.offset + n * stride)) for n in range(length))


def _parts(arrays: Any) -> list[Array]:
    if isinstance(arrays, Handle | np.ndarray):
        arrays = _unstack(as_array(arrays), 0)
    if not isinstance(arrays, list | tuple):
        raise ArgumentError(f"arrays must be a list or a tuple, not {type(arrays).__name__}")
    if not arrays:
        raise ArgumentError("arrays must hold at least one array")
    return as_arrays(arrays)


@naming_errors
def concat(arrays: Sequence[ArrayLike], /, *, axis: int | None = 0) -> Array:
    """`arrays` joined along `axis`, or flattened for None. Their dtypes promote."""
    return as_array(joining.concat(_parts(arrays), axis))


@naming_errors
def stack(arrays: Sequence[ArrayLike], /, *, axis: int = 0) -> Array:
    """`arrays`, which are of one shape, joined along a new axis. Their dtypes promote."""
    return as_array(joining.stack(_parts(arrays), axis))


@naming_errors
def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each position along `axis`, without that axis."""
    return _unstack(as_array(x), axis)


def _integers(value: Any, name: str, least: int | None = None) -> tuple[int, ...]:
    if isinstance(value, Handle):
        raise ArgumentError(f"{name} must be on the host, and {value!r} is not; read it first")
    return tuple(rules.integer(n, name, least) for n in (value if np.iterable(value) else [value]))


@naming_errors
def tile(x: ArrayLike, repetitions: _Integers, /) -> Array:
    """A new array with `x` repeated along each axis. `repetitions` ends at the last axis."""
    return as_array(extending.tile(as_array(x), _integers(repetitions, "repetitions", least=0)))


@naming_errors
def roll(x: ArrayLike, /, shift: _Integers, *, axis: _Integers | None = None) -> Array:
    """A copy moved by `shift` along `axis`, or in row order, whose end comes round to its start."""
    axes = None if axis is None else _integers(axis, "axis")
    return as_array(extending.roll(as_array(x), _integers(shift, "shift"), axes))
