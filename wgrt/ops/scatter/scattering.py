"""Kernels that write at arrays of indices, or where a mask is true, in place.

They take the whole memory and a `Selection` of it, so a few elements of a view cost only their own.
"""

import math
from collections.abc import Sequence
from typing import Any

from wgrt.core import hostdata
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import U32, DType, accumulator_of, dtype_name
from wgrt.errors import DTypeError
from wgrt.ops import rules
from wgrt.ops.assignment import as_assigned
from wgrt.ops.indexing import aligned_shape
from wgrt.ops.scatter import methods, selections
from wgrt.ops.scatter.launches import Places
from wgrt.ops.scatter.selections import Axes, Selection, size_of
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, Index, scalar, select, view_of
from wgrt.planning.operations import place_in
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View

# What a scatter's shader binds besides its slots: the array, the values, and at most two more.
_OTHER_BINDINGS = 4
_KIND_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


def _locate(
    builder: Builder, selection: Selection, positions: Sequence[Formula], entries: int
) -> tuple[Places, Formula]:
    """The places, and each entry's slot. Entries get the same slot if they share memory."""
    moving = [(n, stride) for axes in selection.picked for n, stride in axes if n > 1]
    step = math.gcd(*(stride for _, stride in moving)) or 1
    lowest = sum(min((n - 1) * stride, 0) for n, stride in moving)
    count = sum((n - 1) * abs(stride) for n, stride in moving) // step + 1
    in_steps = [tuple((n, stride // step) for n, stride in axes) for axes in selection.picked]
    slots = selections.combine(in_steps, positions, -lowest // step, count)
    starts = selections.view_along(selection.before + selection.after, selection.offset + lowest)
    outer, inner = size_of(selection.before), size_of(selection.after)
    places = Places(outer, entries, inner, Index((starts.simplify(),)), step, count)
    return places, selections.fitting(builder, slots, entries, _OTHER_BINDINGS)


def _repeats(axes: Axes) -> bool:
    return any(length > 1 and not stride for length, stride in axes)


def _may_share_slots(selection: Selection, entries: int, are_distinct: bool) -> bool:
    return entries > 1 and (not are_distinct or any(map(_repeats, selection.picked)))


def _plan_scatter(
    builder: Builder,
    memory: Tensor,
    indices: Sequence[Tensor],
    values: Any,
    selection: Any,
    are_distinct: bool,
) -> None:
    selection, shape = Selection(*selection), rules.shape_of(indices)
    whole, entries = selection.shape_for(shape), math.prod(shape)
    assigned = as_assigned(values, whole, memory.dtype)
    if not math.prod(whole):
        return
    memory, selection = selections.narrowed(memory, selection)
    positions = selections.positions_of(selection.picked, indices, shape)
    own = aligned_shape(values.shape if isinstance(values, Tensor) else (), whole)
    vary = math.prod(own[len(selection.before) :][: len(shape)]) > 1
    may_clash = vary and _may_share_slots(selection, entries, are_distinct)
    places, slots = _locate(builder, selection, positions, entries)
    methods.assign(builder, memory, places, slots, assigned, may_clash)


@builtin(_plan_scatter, "scatter/put", inputs=3, listed=False, refills=True)
def scatter(
    memory: Input,
    indices: Sequence[Input],
    values: Operand,
    selection: tuple[Any, ...],
    are_distinct: bool,
) -> None:
    """Assigns to what `indices` pick. The last of equal ones wins, and one out of range is dropped.

    Only the picked axes may repeat memory. With `are_distinct` no two entries are equal.
    """


def _addends(values: Any, shape: tuple[int, ...], dtype: DType) -> Formula:
    """In the dtype that they are summed in."""
    is_tensor = isinstance(values, Tensor)
    own = values.dtype if is_tensor else rules.numpy_dtype(hostdata.kind_of(values)())
    if _KIND_RANKS[own.kind] > _KIND_RANKS[dtype.kind]:
        raise DTypeError(
            f"values of {dtype_name(own)} cannot be added in place to {dtype_name(dtype)}; "
            "convert them with astype first"
        )
    if not is_tensor and dtype.kind in "iu":
        # It must fit the array, as for `+=`.
        return cast(as_assigned(values, shape, dtype), accumulator_of(dtype))
    if is_tensor and dtype.kind in "fc":
        dtype = rules.numpy_dtype(scalar(0, dtype), values)
    return as_assigned(values, shape, accumulator_of(dtype))


def _plan_add_at(
    builder: Builder,
    memory: Tensor,
    indices: Sequence[Tensor],
    values: Any,
    selection: Any,
    are_distinct: bool,
) -> None:
    selection, shape = Selection(*selection), rules.shape_of(indices)
    whole, entries = selection.shape_for(shape), math.prod(shape)
    addends = _addends(values, whole, memory.dtype)
    if not math.prod(whole):
        return
    memory, selection = selections.narrowed(memory, selection)
    positions = selections.positions_of(selection.picked, indices, shape)
    places, slots = _locate(builder, selection, positions, entries)
    may_repeat = _may_share_slots(selection, entries, are_distinct)
    methods.add(builder, memory, places, slots, addends, may_repeat)


@builtin(
    _plan_add_at,
    "scatter/put",
    "scatter/tables",
    "scatter/runs",
    inputs=3,
    listed=False,
    refills=True,
)
def add_at(
    memory: Input,
    indices: Sequence[Input],
    values: Operand,
    selection: tuple[Any, ...],
    are_distinct: bool,
) -> None:
    """As `scatter`, but adds every value."""


def _plan_fill_where(
    builder: Builder, memory: Tensor, mask: Tensor, values: Any, selection: Any
) -> None:
    selection = Selection(*selection)
    whole = selection.shape_for((mask.size,))
    assigned = as_assigned(values, whole, memory.dtype)
    if not math.prod(whole):
        return
    memory, selection = selections.narrowed(memory, selection)
    if _repeats(selection.picked[0]):
        # Storing the old value where the mask is false could undo a store where it is true.
        positions = select(mask, methods.counting(mask.size), scalar(mask.size, U32))
        places, slots = _locate(builder, selection, [positions], mask.size)
        methods.assign(builder, memory, places, slots, assigned, may_clash=False)
    else:
        spread = View.of((mask.size, *[1] * len(selection.after))).broadcast(whole)
        place = place_in(memory, selection.view)
        builder.store(select(view_of(mask, spread), assigned, place), place)


@builtin(_plan_fill_where, "elementwise", "scatter/put", inputs=3, listed=False, refills=True)
def fill_where(memory: Input, mask: Input, values: Operand, selection: tuple[Any, ...]) -> None:
    """As `scatter` at the true elements of `mask`, for values that are the same for them all."""
