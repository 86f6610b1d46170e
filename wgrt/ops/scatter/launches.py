"""Runs the scatter shaders: on blocks of the values, and on stretches of the array they update."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias

from wgrt.dtypes import U32
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, Formula, Index, only_views, view_of
from wgrt.planning.operations import Output, Zero
from wgrt.planning.splitting import Footprint
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import ceil_div

_THREADS, _TALLY_THREADS = 64, 128
# The sorted entries that an invocation sums.
_CHUNK = 16
# The sizes of a workgroup's table of sums, and the largest that each invocation may have.
_TALLY_SLOTS, _MOST_TABLE_SLOTS = (512, 4096), 1024


class Places(NamedTuple):
    """values[outer, entry, inner] goes to the address `starts[outer, inner] + slot * step`.

    Each entry has a slot below `slots`, or exactly `slots` if it is to be dropped.
    """

    outer: int
    entries: int
    inner: int
    starts: Index
    step: int
    slots: int

    @staticmethod
    def in_row(entries: int, slots: int) -> "Places":
        return Places(1, entries, 1, Index((View.of((1,)),)), 1, slots)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.outer, self.entries, self.inner

    @property
    def is_one_column(self) -> bool:
        return self.outer == self.inner == 1

    @property
    def reach(self) -> range:
        """It holds every address."""
        span = range(self.outer * self.inner)
        for view in self.starts.views:
            span = view.span(span)
        return range(span.start, span.stop + (self.slots - 1) * self.step)


@dataclass(frozen=True)
class Update:
    """One of `x`, whose slots and values can each be bound whole."""

    builder: Builder
    x: Tensor
    places: Places

    def put(
        self, slots: Formula, values: Formula, how: Literal["store", "add", "max"] = "store"
    ) -> None:
        """The last two are atomic, on unsigned integers."""
        places, count = self.places, math.prod(self.places.shape)
        threads, run = self._interleaved, 128 if self.builder.target.software else 1
        columns = View.of((places.outer, 1, places.inner)).broadcast(places.shape)
        entries = View.of((places.entries, 1)).broadcast(places.shape)
        inputs = {"starts": view_of(places.starts, columns), "slots": view_of(slots, entries)}
        switches = {"IS_ATOMIC": how != "store", "ADDS": how == "add"}
        for x, params in self._stretches():
            self.builder.launch(
                "scatter/put",
                grid=(ceil_div(count, threads * run), 1, 1),
                work=8 * count,
                inputs=inputs | {"values": values},
                outputs={"x": Output.to(x)},
                params=params | {"count": count},
                constants={"THREADS": threads, "RUN": run, **switches},
                is_partial=True,
            )

    @property
    def can_tally(self) -> bool:
        places = self.places
        is_crowded = places.is_one_column and places.entries >= 4 * places.slots
        fits = self.builder.target.fits_workgroup(_TALLY_THREADS, shared_bytes=4 * _TALLY_SLOTS[-1])
        return self.x.dtype == U32 and is_crowded and places.slots <= _TALLY_SLOTS[-1] and fits

    def tally(self, slots: Formula, values: Formula) -> None:
        builder, places, threads, run = self.builder, self.places, _TALLY_THREADS, 64
        table = next(size for size in _TALLY_SLOTS if places.slots <= size)
        for x, params in self._stretches():
            builder.launch(
                "scatter/tally",
                grid=(ceil_div(places.entries, threads * run), 1, 1),
                work=8 * places.entries,
                inputs={"starts": places.starts, "slots": slots, "values": values},
                outputs={"x": Output.to(x)},
                params=params | {"count": places.entries},
                constants={"THREADS": threads, "RUN": run, "SLOTS": table},
                is_partial=True,
            )

    @property
    def can_use_tables(self) -> bool:
        """Then they take no more room than the values."""
        slots, entries = self.places.slots, self.places.entries
        return slots <= _MOST_TABLE_SLOTS and entries >= 2 * _THREADS * max(slots, _CHUNK)

    def add_by_tables(self, slots: Formula, values: Formula) -> None:
        builder, places, target = self.builder, self.places, self.builder.target
        outer, entries, inner = places.shape
        # A GPU wants many invocations, and a software driver few tables to add up.
        run = max(places.slots, _CHUNK) * (16 if target.software else 2)
        group = self._interleaved
        if target.cuts_long_loops:
            # Fused functions have loops of their own, which would share the 65,535 turns.
            slots = builder.evaluate(slots, [entries])
            values = values if only_views(values) else builder.evaluate(values, places.shape)
        tables = ceil_div(entries, group * run) * group
        sums, invocations = (
            builder.new([outer, tables, places.slots, inner], values.dtype),
            outer * tables * inner,
        )
        builder.add(Zero(sums))
        sizes = {"entries": entries, "slots": places.slots, "tables": tables, "inner": inner}
        builder.launch(
            "scatter/tables",
            grid=(ceil_div(invocations, _THREADS), 1, 1),
            work=8 * outer * entries * inner,
            inputs={"slots": slots, "values": values, "old": sums},
            outputs={"sums": Output.to(sums)},
            params=sizes | {"invocations": invocations, "run": run},
            constants={"THREADS": _THREADS, "GROUP": group},
            types={"T": values.dtype},
            is_partial=True,
        )
        by_slot = view_of(sums, View.of(sums.shape).transpose((0, 2, 1, 3)))
        own_slots = Index((View.of((places.slots, 1)).broadcast((places.slots, tables)),))
        # A slot that no entry has is not written, since adding 0 would change -0 or a subnormal.
        self._with_entries(places.slots * tables).add_runs(own_slots, by_slot, skips_zeros=True)

    def add_runs(
        self,
        slots: Formula,
        values: Formula,
        order: Tensor | None = None,
        skips_zeros: bool = False,
    ) -> None:
        """For entries whose equal slots are neighbours. `order` says where their values are."""
        builder, dtype, threads = self.builder, values.dtype, _THREADS
        (outer, entries, inner), chunks = self.places.shape, ceil_div(self.places.entries, _CHUNK)
        invocations = outer * chunks * inner
        carries = builder.new([invocations if chunks > 1 else 1], dtype)
        inputs = {"starts": self.places.starts, "slots": slots, "values": values}
        sizes = {"invocations": invocations, "entries": entries, "chunks": chunks, "inner": inner}
        for x, params in self._stretches():
            builder.launch(
                "scatter/runs",
                grid=(ceil_div(invocations, threads), 1, 1),
                work=8 * outer * entries * inner,
                inputs=inputs | {"old": cast(x, dtype)} | ({"order": order} if order else {}),
                outputs={
                    "x": Output(x, cast(Argument(dtype), x.dtype)),
                    "carries": Output.to(carries),
                },
                params=params | sizes | {"skips_zeros": skips_zeros},
                constants={"THREADS": threads, "RUN": _CHUNK, "IS_REORDERED": order is not None},
                types={"T": dtype},
                is_partial=True,
            )
        if chunks > 1:
            firsts = view_of(slots, View.of((entries,)).select([range(0, entries, _CHUNK)]))
            self._with_entries(chunks).add_runs(firsts, carries, skips_zeros=skips_zeros)

    @property
    def _interleaved(self) -> int:
        """The invocations that take turns along a row. On a software driver it is one vector."""
        target = self.builder.target
        return (target.simd_lanes or 8) if target.software else _THREADS

    def _with_entries(self, entries: int) -> "Update":
        return replace(self, places=self.places._replace(entries=entries))

    def _stretches(self) -> Iterator[tuple[Tensor, dict[str, Any]]]:
        """The parts of `x` to bind in turn, each with the parameters of `scatter/stretch`."""
        slots, step = self.places.slots, self.places.step
        for first, x in splitting.stretches(self.builder.target, self.x, self.places.reach):
            yield x, {"first": first, "size": x.size, "slots": slots, "step": step}


# Takes the update of one block, its slots and its values.
Method: TypeAlias = Callable[[Update, Formula, Formula], None]


def add_update(
    builder: Builder,
    method: Method,
    x: Tensor,
    places: Places,
    slots: Formula,
    values: Formula,
    own_bindings: int = 0,
) -> None:
    """Adds the task that updates `x`. Later entries come in later blocks."""

    def takes_head(name: str, formula: Formula) -> bool:
        # Each column computes the slots again.
        return name == "values" or places.is_one_column

    builder.task(
        partial(_in_blocks, method, places),
        Output.to(x),
        {"slots": slots, "values": values},
        takes_head,
        takes_tail=False,
        own_bindings=own_bindings,
        is_partial=True,
    )


def _in_blocks(
    method: Method,
    places: Places,
    builder: Builder,
    output: Output,
    slots: Formula,
    values: Formula,
) -> None:
    place = output.place
    assert isinstance(place, Tensor)
    # A view of bytes may start inside an element, where no binding can find it.
    x = builder.evaluate(place, place.shape) if place.offset % place.dtype.itemsize else place
    lengths = dict(zip(("outer", "entries", "inner"), places.shape, strict=True))

    def footprint(*axes: str, itemsize: int = 1) -> Footprint:
        return Footprint(tuple(lengths[name] for name in axes), axes, itemsize=itemsize)

    inputs = {
        "starts": (places.starts, footprint("outer", "inner")),
        "slots": (slots, footprint("entries", itemsize=U32.itemsize)),
        "values": (values, footprint(*lengths, itemsize=values.dtype.itemsize)),
    }
    for _, parts in splitting.blocks_of(builder, lengths, inputs):
        outer, entries, inner = parts["values"].shape
        starts = parts["starts"].formula
        assert isinstance(starts, Index)
        own = Places(outer, entries, inner, starts, places.step, places.slots)
        method(Update(builder, x, own), parts["slots"].formula, parts["values"].formula)
    if x is not place:
        builder.store(x, place)
