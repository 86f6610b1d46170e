"""The ways to update an array at slots that may repeat. No result depends on the order of threads.

Nor does any invocation wait for another: WebGPU has only 32-bit integer atomics, and a loop around
a compare-exchange would be quadratic under contention.
"""

from dataclasses import replace

from wgrt.dtypes import BOOL, U32, bits_of
from wgrt.ops.scatter.launches import Places, Update, add_update
from wgrt.ops.sorting.rows import sort_both, sort_values
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import (
    Apply,
    Code,
    Formula,
    Index,
    Scalar,
    Strided,
    Table,
    as_bits,
    in_units,
    pad,
    scalar,
    select,
    tensor_of,
)
from wgrt.planning.operations import Zero, place_in
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View, axis

# A table of owners is cleared faster than the entries are sorted, unless it is far larger.
_SLOTS_PER_ENTRY, _FREE_SLOTS = 16, 2**18
# From here it pays to visit every slot. It may take a copy more, which few entries do not make up.
_DENSE_SLOTS_PER_ENTRY, _LEAST_DENSE_ENTRIES = 2, 2**14
_LEAST_UNCACHED_ENTRIES = 2**18
_ENTRY, _OWNERS_VALUE = Code("entry_{0}({1})"), Code("entry_{0}(max({1}, 1u) - 1u)")
_IS_OWNER = Code("u32(entry_{0}({1}) == {2})")
_DIFFER = Code("u32({0} != {1})")


def assign(
    builder: Builder, x: Tensor, places: Places, slots: Formula, values: Formula, may_clash: bool
) -> None:
    """Where entries share a slot the last wins. Without `may_clash` their values are the same."""
    method = _store_last if may_clash else _store
    add_update(builder, method, x, places, slots, values, own_bindings=may_clash)


def add(
    builder: Builder, x: Tensor, places: Places, slots: Formula, values: Formula, may_repeat: bool
) -> None:
    """Sums are made in the dtype of `values`, which is an accumulator."""
    if x.dtype.kind in "iu" and x.dtype.itemsize >= 4:
        add_update(builder, _add_atomically, x, places, slots, values)
    else:
        method = _add_in_order if may_repeat else Update.add_runs
        add_update(builder, method, x, places, slots, values, own_bindings=2)


def counting(count: int, first: int = 0) -> Index:
    return Index((View.of((count,), first),))


def _store(update: Update, slots: Formula, values: Formula) -> None:
    if (bits := as_bits(values)) is not None:
        update, values = replace(update, x=update.x.reinterpret(bits.dtype)), bits
        while wider := _in_pairs(update, values):
            update, values = wider
    update.put(slots, values)


def _in_pairs(update: Update, values: Formula) -> tuple[Update, Formula] | None:
    """The same on elements of twice the size, if neighbours in its rows are so in memory.

    Rows then move in fewer stores, and narrow elements without atomics.
    """
    x, places = update.x, update.places
    size = 2 * x.dtype.itemsize
    if size > 16 or x.offset % size or places.inner % 2 or (places.step % 2 and places.slots > 1):
        return None
    if not isinstance(values, Tensor | Strided):
        return None
    starts = [view.in_units(2) for view in places.starts.views]
    pairs = in_units(values, bits_of(size))
    if pairs is None or None in starts or tensor_of(pairs).offset % size:
        return None
    halved = Index(tuple(view.simplify() for view in starts if view))
    places = places._replace(inner=places.inner // 2, starts=halved, step=places.step // 2)
    return Update(update.builder, x.reinterpret(pairs.dtype), places), pairs


def _store_last(update: Update, slots: Formula, values: Formula) -> None:
    builder, entries, dropped = update.builder, update.places.entries, update.places.slots
    room = splitting.capacity(builder.target) // U32.itemsize
    if dropped >= min(max(_SLOTS_PER_ENTRY * entries, _FREE_SLOTS), room):
        return _store(update, _last_by_sorting(builder, slots, entries, dropped), values)
    # For each slot, the last entry that has it. They count from 1, so 0 means none.
    owners, numbers = builder.new([dropped + 1], U32), counting(entries, 1)
    builder.add(Zero(owners))
    Update(builder, owners, Places.in_row(entries, dropped)).put(slots, numbers, "max")
    is_dense = entries >= _LEAST_DENSE_ENTRIES and dropped <= _DENSE_SLOTS_PER_ENTRY * entries
    if is_dense and update.places.is_one_column and isinstance(values, Tensor):
        return _fetch_for_each_slot(update, owners.part(0, dropped), values)
    is_last = Apply(_IS_OWNER, (Table(owners), slots, numbers), BOOL)
    return _store(update, select(is_last, slots, scalar(dropped, U32)), values)


def _last_by_sorting(builder: Builder, slots: Formula, entries: int, dropped: int) -> Tensor:
    """`slots`, with `dropped` for each that comes again later."""
    ordered, order = sort_both(builder, slots, (1, entries))
    following = View.of((entries,)).select([range(1, entries + 1)])
    is_last = Apply(_DIFFER, (ordered, pad(ordered, following, scalar(dropped, U32))), BOOL)
    winners = builder.new([entries], U32)
    Update(builder, winners, Places.in_row(entries, entries)).put(
        order, select(is_last, ordered, scalar(dropped, U32))
    )
    return winners


def _fetch_for_each_slot(update: Update, owners: Tensor, values: Tensor) -> None:
    """It goes through `x` in order, with one random read where an entry has a read and a write."""
    bits, places = bits_of(values.dtype.itemsize), update.places
    column = View((axis(places.slots, places.step),), places.reach.start)
    place = place_in(update.x.reinterpret(bits), column)
    fetched = Apply(_OWNERS_VALUE, (Table(values.reinterpret(bits)), owners), bits)
    update.builder.store(select(owners, fetched, place), place)


def _add_atomically(update: Update, slots: Formula, values: Formula) -> None:
    unsigned = bits_of(update.x.dtype.itemsize)
    update, values = replace(update, x=update.x.reinterpret(unsigned)), cast(values, unsigned)
    variants = ["tally"] * update.can_tally + ["direct"]
    if update.can_use_tables:
        # A software driver runs an atomic lane by lane.
        variants.insert(0 if update.builder.target.software else len(variants), "tables")
    match _choose(update, "scatter_integers", variants):
        case "tally":
            update.tally(slots, values)
        case "tables":
            update.add_by_tables(slots, values)
        case _:
            update.put(slots, values, "add")


def _add_in_order(update: Update, slots: Formula, values: Formula) -> None:
    builder, places = update.builder, update.places
    if _choose(update, "scatter_sums", ["tables"] * update.can_use_tables + ["sorted"]) == "tables":
        return update.add_by_tables(slots, values)
    if isinstance(values, Scalar):
        return update.add_runs(sort_values(builder, slots, (1, places.entries)), values)
    ordered, order = sort_both(builder, slots, (1, places.entries))
    is_far = builder.target.software and places.entries >= _LEAST_UNCACHED_ENTRIES
    if is_far and places.is_one_column and isinstance(values, Tensor):
        # A CPU overlaps its cache misses only in a loop that does little else.
        fetched = Apply(_ENTRY, (Table(values), order), values.dtype)
        return update.add_runs(ordered, builder.evaluate(fetched, [places.entries]))
    return update.add_runs(ordered, values, order)


def _choose(update: Update, family: str, variants: list[str]) -> str:
    return update.builder.choose(family, [update.places.entries, update.places.slots], variants)
