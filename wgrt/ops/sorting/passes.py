"""The passes of a sort, on rows that can be bound whole. They merge, or `digits` does the work."""

from typing import NamedTuple

from wgrt.dtypes import U32
from wgrt.gpu.pacing import FULL_LOAD
from wgrt.ops.sorting import digits
from wgrt.ops.sorting.launches import (
    LONGEST_SHARE,
    Groups,
    Items,
    Order,
    Outputs,
    Pass,
    launch,
    new_items,
    threads_alone,
)
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula
from wgrt.planning.target import Target
from wgrt.spec import ceil_div

# Shaders multiply the length of a run by the ways, in u32.
LONGEST_ROW = 2**28
# Picking pays once most items of a row lose at first sight.
_ITEMS_PER_PICK = 32
# Shorter runs would leave most of a tile's workgroup idle.
_SHORTEST_RUN_IN_TILES = 64
# More would leave room for few workgroups on a core.
_TILE_BYTES = 2**14


class _Tile(NamedTuple):
    threads: int
    seats: int

    @property
    def size(self) -> int:
        return self.threads * self.seats


def sort_rows(
    builder: Builder,
    order: Order,
    values: Formula,
    shape: tuple[int, int],
    kept: int,
    outputs: Outputs,
    first_place: int = 0,
) -> None:
    """Gives `outputs` the first `kept` items of each sorted row."""
    target, (rows, length) = builder.target, shape
    variant = _choose(builder, shape, kept == length and digits.suits(target, order, length))
    if variant == "digits":
        digits.sort_rows(builder, order, values, shape, outputs, first_place)
        return
    tile, items = _tile_for(variant, target, order), Items(order.to_moved(values))
    step = _first_pass(target, order, tile, shape, kept)
    while step.groups.in_row > 1:
        run, length = step.groups.kept, step.groups.kept_in_row
        results, temporaries = new_items(builder, order, rows * length)
        launch(builder, order, step, items, temporaries, first_place)
        in_tiles = tile is not None and run >= _SHORTEST_RUN_IN_TILES
        groups = Groups.of(rows, length, run * (2 if in_tiles else order.seats // 2), kept)
        items, step = results, _merge_pass(target, order, tile if in_tiles else None, groups, run)
    launch(builder, order, step, items, outputs, first_place)


def merge_pair(
    builder: Builder,
    order: Order,
    items: Items,
    lengths: tuple[int, int],
    ranks: range,
    to: Outputs,
) -> None:
    """Merges two runs that follow one another in `items`, of which the second is no longer."""
    length = sum(lengths)
    groups = Groups(1, length, length, len(ranks), ranks.start)
    tile = _tile_for(_choose(builder, (1, length)), builder.target, order)
    launch(builder, order, _merge_pass(builder.target, order, tile, groups, lengths[0]), items, to)


def _choose(builder: Builder, shape: tuple[int, int], offers_digits: bool = False) -> str:
    merges = ["alone", "tiles"] if builder.target.software else ["tiles", "alone"]
    return builder.choose("sort", shape, ["digits", *merges] if offers_digits else merges)


def _tile_for(variant: str, target: Target, order: Order) -> _Tile | None:
    """None where each invocation is to work alone."""
    if variant == "alone":
        return None
    itemsize = order.moved_dtype.itemsize + order.has_places * U32.itemsize
    threads = 256 if target.fits_workgroup(256, shared_bytes=_TILE_BYTES) else 64
    return _Tile(threads, next(n for n in (7, 5, 3) if threads * n * itemsize < _TILE_BYTES))


def _first_pass(
    target: Target, order: Order, tile: _Tile | None, shape: tuple[int, int], kept: int
) -> Pass:
    (rows, length), threads = shape, threads_alone(target)
    if kept <= order.seats and length > _ITEMS_PER_PICK * kept:
        span = max(_share_alone(target, rows * length), _ITEMS_PER_PICK * kept)
        groups = Groups.of(rows, length, ceil_div(length, ceil_div(length, span)), kept)
        constants = {"THREADS": threads, "SEATS": 4 if kept <= 4 else order.seats}
        return Pass("sort/pick", groups, kept, threads, {}, constants)
    if tile is None:
        most = 32 if target.software and order.moved_dtype == U32 else order.seats
        seats = next((n for n in (4, order.seats) if length <= n), most)
        groups = Groups.of(rows, length, seats, kept)
        return Pass("sort/sort_alone", groups, seats, threads, {}, _network(threads, seats))
    groups = Groups.of(rows, length, tile.size, kept)
    team = ceil_div(groups.span, tile.seats)
    params = {"team": team, "teams": tile.threads // team}
    return Pass("sort/sort_tiles", groups, tile.size, params["teams"], params, _network(*tile))


def _network(threads: int, seats: int) -> dict[str, int]:
    return {"THREADS": threads, "SEATS": seats, "LEVELS": (seats - 1).bit_length()}


def _merge_pass(target: Target, order: Order, tile: _Tile | None, groups: Groups, run: int) -> Pass:
    if tile is not None:
        constants = {"THREADS": tile.threads, "SEATS": tile.seats}
        return Pass("sort/merge_tiles", groups, tile.size, 1, {"run": run}, constants)
    most, threads = _share_alone(target, groups.rows * groups.kept_in_row), threads_alone(target)
    chunk = ceil_div(groups.kept, ceil_div(groups.kept, most))
    constants = {"THREADS": threads, "WAYS": 2 if groups.span <= 2 * run else order.seats // 2}
    return Pass("sort/merge_alone", groups, chunk, threads, {"run": run}, constants)


def _share_alone(target: Target, total: int) -> int:
    """Long enough to repay finding its start, and short enough to keep the device busy."""
    least = 1024 if target.software else 64
    return min(max(total // FULL_LOAD[target.kind], least), LONGEST_SHARE)
