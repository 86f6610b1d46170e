"""The kernels behind `xp.repeat`."""

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import BOOL, I64, U32, U64
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.indexing import add_take
from wgrt.ops.reduction import SHADERS
from wgrt.ops.reduction.passes import combine_axes, extreme, summing
from wgrt.ops.scan import passes
from wgrt.ops.scatter import methods
from wgrt.ops.scatter.launches import Places
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, scalar, select, view_of
from wgrt.planning.operations import Zero
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import MAX_ELEMENTS

# Counts are cut down to this, so that their sum cannot wrap around to a length that is allowed.
TOO_MANY = MAX_ELEMENTS + 1


def _plan_length(builder: Builder, repeats: Tensor) -> Tensor:
    shape, zero = (repeats.size,), scalar(0, I64)
    counts = cast(apply("minimum", cast(repeats, U64), scalar(TOO_MANY, U64)), I64)
    total = combine_axes(builder, counts, shape, (0,), False, summing(I64))
    if repeats.dtype.kind != "i":
        return total
    least = Argument(I64)
    finish = select(apply("less", least, zero), least, total)
    return combine_axes(
        builder, cast(repeats, I64), shape, (0,), False, extreme(I64, False), finish
    )


@builtin(_plan_length, *SHADERS, "reduce/values", listed=False)
def repeated_length(repeats: Input, *, out: Buffer | None = None) -> Buffer:
    """The sum of `repeats`, or the least of them if that is negative."""


def _sources(builder: Builder, repeats: Tensor, length: int) -> Tensor:
    """For each position of the result, the index of the element that it copies.

    That index is put where the element's copies start, and a running maximum spreads it over them.
    """
    counts, marks = cast(repeats, U32), builder.new([length], U32)
    starts = passes.scan(builder, counts, (repeats.size,), 0, summing(U32), exclusive=True)
    slots = select(cast(counts, BOOL), starts, scalar(length, U32))
    builder.add(Zero(marks))
    places = Places.in_row(repeats.size, length)
    methods.assign(builder, marks, places, slots, methods.counting(repeats.size), may_clash=False)
    return passes.scan(builder, marks, (length,), 0, extreme(U32, largest=True))


def _plan_repeat(
    builder: Builder, x: Tensor, repeats: Tensor | int, axis: int | None, length: int
) -> Tensor:
    x, axis = (x.reshape(x.size), 0) if axis is None else (x, axis)
    result = builder.new((*x.shape[:axis], length, *x.shape[axis + 1 :]), x.dtype)
    outer, own_length, inner = rules.split_at(x.shape, axis)
    if not result.size:
        return result
    if not isinstance(repeats, Tensor):
        view = View.of((outer * own_length, 1, inner))
        builder.store(view_of(x, view.broadcast((outer * own_length, repeats, inner))), result)
        return result
    lengths = {"outer": outer, "length": own_length, "inner": inner, "indices": length}
    add_take(builder, result, x, _sources(builder, repeats, length), lengths)
    return result


@builtin(
    _plan_repeat, "elementwise", "scatter/put", "take", *passes.SHADERS, inputs=2, listed=False
)
def repeat(
    x: Input, repeats: Operand, axis: int | None, length: int, *, out: Buffer | None = None
) -> Buffer:
    """`xp.repeat`, of checked arguments. `length` is that of the result's axis."""
