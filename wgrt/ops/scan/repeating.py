"""The kernels behind `xp.repeat`."""

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import I64, U32, U64
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.indexing import add_take
from wgrt.ops.reduction import SHADERS
from wgrt.ops.reduction.passes import combine_axes, extreme, summing
from wgrt.ops.scan import passes
from wgrt.ops.sorting.search import search
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, Index, scalar, select, view_of
from wgrt.planning.operations import Output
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
    # Each position takes the first element whose copies end after it.
    ends = passes.scan(builder, cast(repeats, U32), (own_length,), 0, summing(U32))
    sources, positions = builder.new([length], U32), Index((View.of((length,)),))
    search(builder, ends, own_length, positions, "right", Output.to(sources))
    lengths = {"outer": outer, "length": own_length, "inner": inner, "indices": length}
    add_take(builder, result, x, sources, lengths)
    return result


@builtin(
    _plan_repeat, "elementwise", "sort/search", "take", *passes.SHADERS, inputs=2, listed=False
)
def repeat(
    x: Input, repeats: Operand, axis: int | None, length: int, *, out: Buffer | None = None
) -> Buffer:
    """`xp.repeat`, of checked arguments. `length` is that of the result's axis."""
