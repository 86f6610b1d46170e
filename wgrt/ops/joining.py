"""The kernels behind `xp.concat` and `xp.stack`."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.errors import AxisError, ShapeError
from wgrt.ops import rules
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, pad, view_of
from wgrt.planning.operations import place_in
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape

# In bytes: a part's rows that are shorter share cache lines, and a smaller part takes less time to
# copy than a dispatch takes to start.
_SHORTEST_RUN, _SMALL = 32, 2**16
# Of how many parts one formula may load an element, only to keep one.
_MOST_PICKED = 4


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


def _join_rows(builder: Builder, parts: Sequence[Tensor], result: Tensor) -> None:
    """Puts matrices side by side."""
    (rows, columns), dtype = result.shape, result.dtype
    widths = [part.shape[1] for part in parts]
    starts = list(itertools.accumulate(widths[:-1], initial=0))
    is_interleaved = rows > 1 and max(widths) * dtype.itemsize < _SHORTEST_RUN
    are_many_and_small = rows > 1 and len(parts) > _MOST_PICKED and parts[0].nbytes < _SMALL
    if is_interleaved and len(parts) <= _MOST_PICKED:
        # Each word of the result is then written once, and whole.
        values: Formula | None = None
        for part, start in zip(parts, starts, strict=True):
            view = View.of(part.shape).select([range(rows), range(-start, columns - start)])
            own = cast(part, dtype)
            values = view_of(own, view) if values is None else pad(own, view, values)
        assert values is not None
        builder.store(values, result)
    elif (is_interleaved or are_many_and_small) and len(set(widths)) == 1:
        # Plain copies and one transposition, in place of a dispatch for each part.
        piled = builder.new((len(parts), rows, widths[0]), dtype)
        for index, part in enumerate(parts):
            builder.store(cast(part, dtype), piled.part(index * part.size, part.size))
        builder.store(view_of(piled, View.of(piled.shape).transpose([1, 0, 2])), result)
    else:
        for part, start, width in zip(parts, starts, widths, strict=True):
            view = View.of(result.shape).select([range(rows), range(start, start + width)])
            builder.store(cast(part, dtype), place_in(result, view))


def _plan_concat(builder: Builder, arrays: Sequence[Tensor], axis: Any, dtype: Any) -> Tensor:
    arrays, axis, shape = rules.line_up(arrays, axis)
    dtype = rules.numpy_dtype(*arrays) if dtype is None else dtype
    result = builder.new(shape, dtype)
    if result.size:
        rows = math.prod(shape[:axis])
        parts = [each.reshape(rows, each.size // rows) for each in arrays if each.size]
        _join_rows(builder, parts, result.reshape(rows, result.size // rows))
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
