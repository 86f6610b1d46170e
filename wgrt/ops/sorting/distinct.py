"""Finds the distinct values of an array, in two calls.

The first sorts them, and marks each that differs from the one before. The host reads the count of
the marks, which is the length of the second's results.
"""

from collections.abc import Sequence
from typing import Any, Literal

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import BOOL, I64, U32
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.indexing import add_take
from wgrt.ops.scan import compaction
from wgrt.ops.scatter.launches import Places
from wgrt.ops.scatter.methods import assign, counting
from wgrt.ops.sorting import keys
from wgrt.ops.sorting.counting import sort_values
from wgrt.ops.sorting.rows import sort_both
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, Index, pad, scalar, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape

Field = Literal["values", "indices", "inverse_indices", "counts"]
# From a word of marks, their count up to its end and a position: the marks up to there, less one.
_RANK = Code("({1} - countOneBits({0} >> ({2} % 32u) >> 1u) - 1u)")
_STARTS_ANEW = Code("(({0} & {1}) ^ 1u)")


def _shifted(size: int, by: int) -> View:
    return View.of((size,)).select([range(by, size + by)]).simplify()


def _plan_marks(builder: Builder, x: Tensor, with_places: bool) -> tuple[Tensor, ...]:
    shape = 1, x.size
    row, *places = sort_both(builder, x, shape) if with_places else [sort_values(builder, x, shape)]
    own, back = keys.key_of(keys.bits_in(row), x.dtype), _shifted(x.size, -1)
    repeats = keys.are_equal(view_of(own, back), own, x.dtype)
    starts = Apply(_STARTS_ANEW, (Index((back,), BOOL), repeats), BOOL)
    return row, *compaction.mark(builder, starts, x.size), *places


@builtin(_plan_marks, "sort/merge_tiles", "scan/marks", listed=False)
def mark_distinct(x: Input, with_places: bool, *, out: Any = None) -> tuple[Buffer, ...]:
    """Flattened `x` sorted, the two results of `compaction.mark`, and perhaps the places."""


def _plan_fields(
    builder: Builder,
    row: Tensor,
    bits: Tensor,
    ends: Tensor,
    places: Tensor | None,
    count: int,
    shape: Shape,
    fields: Sequence[Field],
) -> tuple[Tensor, ...]:
    size, starts = row.size, compaction.positions(builder, bits, ends, count, U32)

    def at_starts(x: Tensor) -> Tensor:
        result = builder.new([count], x.dtype)
        add_take(
            builder, result, x, starts, {"outer": 1, "length": size, "inner": 1, "indices": count}
        )
        return result

    def of_each_word(words: Tensor) -> Formula:
        repeated = view_of(words, View.of((words.size, 1)).broadcast((words.size, 32)))
        return view_of(repeated, View.of((size,)))

    def make(field: Field) -> Tensor:
        if field == "values":
            return at_starts(row)
        if field == "counts":
            stops = pad(starts, _shifted(count, 1), scalar(size, U32))
            return builder.evaluate(cast(apply("sub", stops, starts), I64), [count])
        assert places is not None
        if field == "indices":
            return builder.evaluate(cast(at_starts(places), I64), [count])
        inverse = builder.new(shape, I64)
        ranks = Apply(_RANK, (of_each_word(bits), of_each_word(ends), counting(size)), U32)
        assign(
            builder, inverse, Places.in_row(size, size), places, cast(ranks, I64), may_clash=False
        )
        return inverse

    if not size:
        shapes = {field: shape if field == "inverse_indices" else (0,) for field in fields}
        return tuple(
            builder.new(own, row.dtype if f == "values" else I64) for f, own in shapes.items()
        )
    return tuple(map(make, fields))


@builtin(_plan_fields, "scan/positions", "take", inputs=4, listed=False)
def list_distinct(
    row: Input,
    bits: Input,
    ends: Input,
    places: Input | None = None,
    *,
    count: int,
    shape: Shape,
    fields: Sequence[Field],
    out: Any = None,
) -> tuple[Buffer, ...]:
    """Those `fields` of `xp.unique_all`, from what `mark_distinct` gave for an array of `shape`."""
