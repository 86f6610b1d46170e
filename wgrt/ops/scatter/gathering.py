"""Kernels that read at arrays of indices. They all run `take`'s shader."""

import math
from collections.abc import Sequence
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.ops import rules
from wgrt.ops.indexing import add_take, positions_in
from wgrt.ops.scatter import selections
from wgrt.ops.scatter.selections import Selection, size_of
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Index, broadcast, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View

# What `take` binds besides its positions.
_OTHER_BINDINGS = 2


def _plan_gather(
    builder: Builder, memory: Tensor, indices: Sequence[Tensor], selection: Any
) -> Tensor:
    selection, shape = Selection(*selection), rules.shape_of(indices)
    result = builder.new(selection.shape_for(shape), memory.dtype)
    if not result.size:
        return result
    memory, selection = selections.narrowed(memory, selection)
    sizes, count = tuple(map(size_of, selection.picked)), math.prod(shape)
    positions, *others = selections.positions_of(selection.picked, indices, shape)
    if others:
        in_order = [(axis,) for axis in selections.axes_of(View.of(sizes))]
        positions = selections.combine(in_order, [positions, *others], 0, math.prod(sizes))
        positions = selections.fitting(builder, positions, count, _OTHER_BINDINGS)
    lengths = {
        "outer": size_of(selection.before),
        "length": math.prod(sizes),
        "inner": size_of(selection.after),
        "indices": count,
    }
    add_take(builder, result, view_of(memory, selection.view), positions, lengths)
    return result


@builtin(_plan_gather, "take", inputs=2, listed=False)
def gather(
    memory: Input,
    indices: Sequence[Input],
    selection: tuple[Any, ...],
    *,
    out: Buffer | None = None,
) -> Buffer:
    """What `indices` pick of a `Selection` of `memory`. One out of range gives NaN or 0."""


def _plan_take_along_axis(builder: Builder, x: Tensor, indices: Tensor, axis: int) -> Tensor:
    length = x.shape[axis]
    others = (*x.shape[:axis], 1, *x.shape[axis + 1 :])
    result = builder.new(rules.broadcast_shape(others, indices.shape), x.dtype)
    if not result.size:
        return result
    # Rows along the leading axes that both have are independent, so they split in linear time.
    shared = next((n for n in range(axis) if x.shape[n] != result.shape[n]), axis)
    outer, row = math.prod(x.shape[:shared]), math.prod(x.shape[shared:])
    strides = [
        0 if n < shared or n == axis or own.length == 1 else own.stride
        for n, own in enumerate(View.of(x.shape).axes)
    ]
    starts = selections.view_along(tuple(zip(result.shape, strides, strict=True))).simplify()
    positions = selections.combine(
        [((length, math.prod(x.shape[axis + 1 :])),), ((row, 1),)],
        [positions_in(broadcast(indices, result.shape), length), Index((starts,))],
        0,
        row,
    )
    positions = selections.fitting(builder, positions, result.size, _OTHER_BINDINGS)
    lengths = {"outer": outer, "length": row, "inner": 1, "indices": result.size // outer}
    add_take(builder, result, x, positions, lengths, ("outer", "indices"))
    return result


@builtin(_plan_take_along_axis, "take", inputs=2, listed=False)
def take_along_axis(x: Input, indices: Input, axis: int, *, out: Buffer | None = None) -> Buffer:
    """`indices` has the rank of `x`, and their other axes broadcast. `axis` is not negative."""
