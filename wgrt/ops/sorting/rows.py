"""The planners of sorts: `sort_values`, `sort_places` and `sort_both`. All are stable.

Each takes rows of `shape`, of any size, and adds one task.
"""

from collections.abc import Callable

from wgrt.dtypes import C128, U32, DType, bits_of
from wgrt.ops.sorting import blocks, passes
from wgrt.ops.sorting.launches import Order, Outputs
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, Formula, as_bits, view_of
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Part
from wgrt.planning.tensor import Tensor
from wgrt.planning.transposing import is_scattered
from wgrt.planning.views import View
from wgrt.spec import ceil_div, round_up

Rows = tuple[int, int]
# From a task's result to its values and its places.
_Parts = Callable[[Tensor], tuple[Tensor | None, Tensor | None]]


def sort_values(builder: Builder, x: Formula, shape: Rows, descending: bool = False) -> Tensor:
    result = builder.new(shape, x.dtype)
    order = Order(x.dtype, descending, has_values=True, has_places=False)
    _add_task(builder, order, x, shape, shape[1], result, lambda whole: (whole, None))
    return result


def sort_places(
    builder: Builder, x: Formula, shape: Rows, dtype: DType = U32, descending: bool = False
) -> Tensor:
    """Where in its row each sorted value came from, as the integer `dtype`."""
    result = builder.new(shape, dtype)
    order = Order(x.dtype, descending, has_values=False, has_places=True)
    _add_task(builder, order, x, shape, shape[1], result, lambda whole: (None, whole))
    return result


def sort_both(
    builder: Builder, x: Formula, shape: Rows, kept: int | None = None, descending: bool = False
) -> tuple[Tensor, Tensor]:
    """The first `kept` values of each sorted row, or all, and their places as u32.

    A task has one result, so the two are parts of one slot.
    """
    rows, kept = shape[0], shape[1] if kept is None else kept
    start = round_up(rows * kept * U32.itemsize, builder.target.alignment)

    def parts(whole: Tensor) -> tuple[Tensor, Tensor]:
        values = Tensor(whole.slot, whole.offset + start, (rows, kept), x.dtype)
        return values, Tensor(whole.slot, whole.offset, (rows, kept), U32)

    result = builder.new([ceil_div(start + rows * kept * x.dtype.itemsize, C128.itemsize)], C128)
    order = Order(x.dtype, descending, has_values=True, has_places=True)
    _add_task(builder, order, x, shape, kept, result, parts)
    return parts(result)


def _add_task(
    builder: Builder,
    order: Order,
    x: Formula,
    shape: Rows,
    kept: int,
    result: Tensor,
    parts: _Parts,
) -> None:
    def expand(builder: Builder, output: Output, x: Formula) -> None:
        assert isinstance(output.place, Tensor)
        values, places = parts(output.place)
        bits = values and values.reinterpret(bits_of(order.dtype.itemsize))
        longest = blocks.longest_block(builder, order, x)
        fits = places is None or kept <= splitting.longest_run(builder.target, places)
        sort = _sort_whole_rows if shape[1] <= longest and fits else _sort_long_rows
        sort(builder, order, x, shape, kept, bits, places)

    builder.task(expand, Output.to(result), {"x": x}, _takes_head, takes_tail=False, own_bindings=1)


def _takes_head(name: str, formula: Formula) -> bool:
    return as_bits(formula) is not None and not is_scattered(formula)


def _sort_whole_rows(
    builder: Builder,
    order: Order,
    x: Formula,
    shape: Rows,
    kept: int,
    bits: Tensor | None,
    places: Tensor | None,
) -> None:
    def compute(block: Block, _: Output, x: Part) -> None:
        rows = len(block["rows"])
        own_bits, own_places = (
            each and each.part(block["rows"].start * kept, rows * kept) for each in (bits, places)
        )
        # Single narrow elements would be stored atomically.
        is_narrow = own_bits is not None and own_bits.dtype != order.moved_dtype
        wide = builder.new([rows * kept], order.moved_dtype) if is_narrow else own_bits
        outputs = Outputs(
            Output(wide, order.to_bits(Argument(wide.dtype))) if wide else None,
            Output(own_places, cast(Argument(U32), own_places.dtype)) if own_places else None,
        )
        passes.sort_rows(builder, order, x.formula, (rows, shape[1]), kept, outputs)
        if is_narrow and wide and own_bits:
            builder.store(cast(wide, own_bits.dtype), own_bits)

    # The values need no more room than what is read, so it is the places that may need a cut.
    result = places or bits
    assert result is not None
    splitting.split(
        builder,
        compute,
        {"rows": shape[0]},
        (Output.to(result), Footprint((shape[0], kept), ("rows", None))),
        {"x": (x, Footprint(shape, ("rows", None), itemsize=order.moved_dtype.itemsize))},
    )


def _sort_long_rows(
    builder: Builder,
    order: Order,
    x: Formula,
    shape: Rows,
    kept: int,
    bits: Tensor | None,
    places: Tensor | None,
) -> None:
    rows, length = shape
    values = x if isinstance(x, Tensor) else builder.evaluate(x, shape)
    for row in range(rows):
        start, stop = row * kept, (row + 1) * kept
        for items, held in blocks.sort_row(builder, order, values.part(row * length, length), kept):
            count = min(held, stop - start)
            wanted = View.of((count,))
            if count and bits:
                sorted_bits = order.to_bits(view_of(items.moved, wanted))
                builder.store(cast(sorted_bits, bits.dtype), bits.part(start, count))
            if count and places and items.places:
                sorted_places = view_of(items.places, wanted)
                builder.store(cast(sorted_places, places.dtype), places.part(start, count))
            start += count
