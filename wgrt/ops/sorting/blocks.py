"""Sorts a row that is past the binding limit: in blocks, which are then merged two at a time.

Where a merged block's items come from depends on the data, and bindings cannot. So the blocks go
through a sorting network, in which a merge gives one block the lower items and one the higher.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from wgrt.ops.sorting import passes
from wgrt.ops.sorting.launches import Items, Order, Outputs, new_items
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, Index, pad, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import ceil_div, round_up

# Two blocks, each with its places, and the same for a result.
_BINDINGS_OF_MERGE = 6


class Run(NamedTuple):
    items: Items
    length: int


def longest_block(builder: Builder, order: Order, values: Formula) -> int:
    return min(splitting.longest_run(builder.target, order.to_moved(values)), passes.LONGEST_ROW)


def sort_row(builder: Builder, order: Order, row: Tensor, kept: int) -> list[Run]:
    """Runs that follow one another, and hold at least the first `kept` items of the sorted row."""
    longest = longest_block(builder, order, row)
    step = ceil_div(row.size, ceil_div(row.size, longest))
    step = min(round_up(step, builder.target.alignment), longest)
    runs = []
    for start in range(0, row.size, step):
        length = min(step, row.size - start)
        items, outputs = new_items(builder, order, count := min(kept, length))
        passes.sort_rows(
            builder, order, row.part(start, length), (1, length), count, outputs, start
        )
        runs.append(Run(items, count))
    if kept <= step:
        best, *others = runs
        for other in others:
            best = _merge(builder, order, best, other, range(kept))
        return [best]
    # A network moves equal keys past one another, which shows where their bits differ.
    if len(runs) > 2 and not (order.has_places or order.moves_keys):
        order = replace(order, has_places=True)
        runs = [
            Run(Items(items.moved, Index((View.of((length,), number * step),))), length)
            for number, (items, length) in enumerate(runs)
        ]
    for low, high in network(len(runs)):
        pair = runs[low], runs[high]
        runs[low] = _merge(builder, order, *pair, range(step))
        runs[high] = _merge(builder, order, *pair, range(step, step + pair[1].length))
    return runs


def network(count: int) -> Iterator[tuple[int, int]]:
    """The pairs of Batcher's odd-even merge sort, as in `sort/network.wgsl`."""
    for level in range((count - 1).bit_length()):
        for turn in range(level + 1):
            gap = 1 << (level - turn)
            for low in range(count - gap):
                if (low & gap == 0) == (turn == 0) and low ^ (low + gap) < 2 << level:
                    yield low, low + gap


def _merge(builder: Builder, order: Order, first: Run, second: Run, ranks: range) -> Run:
    def join(before: Formula, after: Formula) -> Formula:
        later = view_of(
            after, View.of((second.length,)).select([range(-first.length, second.length)])
        )
        return pad(before, View.of((first.length,)).select([range(sum(lengths))]), later)

    lengths, (a, b) = (first.length, second.length), (first.items, second.items)
    both = Items(join(a.moved, b.moved), a.places and b.places and join(a.places, b.places))
    items, outputs = new_items(builder, order, len(ranks))
    launches = [outputs]
    if outputs.places and builder.target.max_bindings < _BINDINGS_OF_MERGE:
        launches = [Outputs(moved=outputs.moved), Outputs(places=outputs.places)]
    for own in launches:
        passes.merge_pair(builder, order, both, lengths, ranks, own)
    return Run(items, len(ranks))
