"""The kernels behind `xp.concat` and `xp.stack`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.errors import AxisError, ShapeError
from wgrt.ops import rules
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.operations import place_in
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape


def new_axes_of(axis: Any, shape: Shape) -> list[int]:
    """The places of one new axis or several, counted from the front of the longer shape."""
    given = [rules.integer(each, "axis") for each in (axis if np.iterable(axis) else [axis])]
    rank = len(shape) + len(given)
    if not all(-rank <= each < rank for each in given):
        raise AxisError(f"axis {axis} is out of range for a result of rank {rank} from {shape}")
    places = [each % rank for each in given]
    if len(set(places)) < len(places):
        raise ShapeError(f"axes {axis} repeat an axis")
    return places


def _plan_concat(builder: Builder, arrays: Sequence[Tensor], axis: Any, dtype: Any) -> Tensor:
    if axis is None:
        arrays, axis = [each.reshape(each.size) for each in arrays], 0
    shape = arrays[0].shape
    axis = rules.axis_of(axis, shape)
    before, after = shape[:axis], shape[axis + 1 :]
    for index, each in enumerate(arrays):
        if (each.ndim, each.shape[:axis], each.shape[axis + 1 :]) != (len(shape), before, after):
            raise ShapeError(
                f"arrays[{index}] has shape {each.shape} and arrays[0] {shape}; "
                f"they may differ only on axis {axis}"
            )
    length = sum(each.shape[axis] for each in arrays)
    dtype = rules.numpy_dtype(*arrays) if dtype is None else dtype
    result = builder.new((*before, length, *after), dtype)
    box, start = list(map(range, result.shape)), 0
    for each in arrays:
        box[axis] = range(start, start := start + each.shape[axis])
        builder.store(cast(each, dtype), place_in(result, View.of(result.shape).select(box)))
    return result


@builtin(_plan_concat, "elementwise", listed=False)
def concat(
    arrays: Sequence[Input], axis: int | None = 0, dtype: Any = None, *, out: Buffer | None = None
) -> Buffer:
    """At least one array, joined along `axis`, or flattened for None."""


def _plan_stack(builder: Builder, arrays: Sequence[Tensor], axis: Any) -> Tensor:
    shape = arrays[0].shape
    for index, each in enumerate(arrays):
        if each.shape != shape:
            raise ShapeError(f"arrays[{index}] has shape {each.shape} and arrays[0] {shape}")
    (axis,) = new_axes_of(rules.integer(axis, "axis"), shape)
    parts = [each.reshape(*shape[:axis], 1, *shape[axis:]) for each in arrays]
    return _plan_concat(builder, parts, axis, None)


@builtin(_plan_stack, "elementwise", listed=False)
def stack(arrays: Sequence[Input], axis: int = 0, *, out: Buffer | None = None) -> Buffer:
    """At least one array, joined along a new axis."""
