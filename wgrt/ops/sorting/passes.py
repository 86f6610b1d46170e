"""The launches of a merge sort, on rows that can be bound whole. See `sort/items.wgsl`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wgrt.dtypes import C128, U32, DType
from wgrt.gpu.pacing import FULL_LOAD
from wgrt.ops.sorting import keys
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, Formula
from wgrt.planning.operations import Output
from wgrt.planning.target import Target
from wgrt.spec import ceil_div

# Shaders multiply the length of a run by the ways, in u32.
LONGEST_ROW = 2**28
# The most items that an invocation goes through.
_LONGEST_SHARE = 2**14
# Picking pays once most items of a row lose at first sight.
_ITEMS_PER_PICK = 32
# Shorter runs would leave most of a tile's workgroup idle.
_SHORTEST_RUN_IN_TILES = 64
# More would leave room for few workgroups on a core.
_TILE_BYTES = 2**14


@dataclass(frozen=True)
class Order:
    """How values of `dtype` are sorted, and whether they and their places are wanted afterwards."""

    dtype: DType
    descending: bool
    has_values: bool
    has_places: bool

    @property
    def moves_keys(self) -> bool:
        """Otherwise passes move the values' bits, and make the keys anew."""
        return keys.is_reversible(self.dtype) or not self.has_values

    @property
    def moved_dtype(self) -> DType:
        return keys.key_dtype(self.dtype)

    @property
    def seats(self) -> int:
        """How many items an invocation keeps in registers. It merges half as many runs."""
        return 8 if self.moved_dtype == C128 else 16

    def to_moved(self, values: Formula) -> Formula:
        """What passes move for `values`."""
        bits = keys.bits_in(values)
        return keys.key_of(bits, self.dtype, self.descending) if self.moves_keys else bits

    def to_bits(self, moved: Formula) -> Formula:
        return keys.key_of(moved, self.dtype, self.descending) if self.moves_keys else moved


class Items(NamedTuple):
    """What one pass hands to the next."""

    moved: Formula
    places: Formula | None = None


class Outputs(NamedTuple):
    moved: Output | None
    places: Output | None


def new_items(builder: Builder, order: Order, count: int) -> tuple[Items, Outputs]:
    moved = builder.new([count], order.moved_dtype)
    places = builder.new([count], U32) if order.has_places else None
    return Items(moved, places), Outputs(Output.to(moved), Output.to(places) if places else None)


class Groups(NamedTuple):
    """Rows cut into groups of `span`. A pass keeps `kept` items of each, after `skipped`."""

    rows: int
    length: int
    span: int
    kept: int
    skipped: int = 0

    @staticmethod
    def of(rows: int, length: int, span: int, kept: int) -> "Groups":
        return Groups(rows, length, min(span, length), min(kept, span, length))

    @property
    def in_row(self) -> int:
        return ceil_div(self.length, self.span)

    @property
    def kept_in_row(self) -> int:
        whole, rest = divmod(self.length, self.span)
        return whole * self.kept + min(rest, self.kept)


class _Pass(NamedTuple):
    shader: str
    groups: Groups
    # The items in a share, and the shares that a workgroup makes.
    chunk: int
    shares: int
    params: Mapping[str, int]
    constants: Mapping[str, int]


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
    tile, items = _choose_tile(builder, order, shape), Items(order.to_moved(values))
    step = _first_pass(target, order, tile, shape, kept)
    while step.groups.in_row > 1:
        run, length = step.groups.kept, step.groups.kept_in_row
        results, temporaries = new_items(builder, order, rows * length)
        _launch(builder, order, step, items, temporaries, first_place)
        in_tiles = tile is not None and run >= _SHORTEST_RUN_IN_TILES
        groups = Groups.of(rows, length, run * (2 if in_tiles else order.seats // 2), kept)
        items, step = results, _merge_pass(target, order, tile if in_tiles else None, groups, run)
    _launch(builder, order, step, items, outputs, first_place)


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
    tile = _choose_tile(builder, order, (1, length))
    _launch(builder, order, _merge_pass(builder.target, order, tile, groups, lengths[0]), items, to)


def _choose_tile(builder: Builder, order: Order, shape: tuple[int, int]) -> _Tile | None:
    """None where each invocation is to work alone."""
    target = builder.target
    variants = ["alone", "tiles"] if target.software else ["tiles", "alone"]
    if builder.choose("sort", shape, variants) == "alone":
        return None
    itemsize = order.moved_dtype.itemsize + order.has_places * U32.itemsize
    threads = 256 if target.fits_workgroup(256, shared_bytes=_TILE_BYTES) else 64
    return _Tile(threads, next(n for n in (7, 5, 3) if threads * n * itemsize < _TILE_BYTES))


def _first_pass(
    target: Target, order: Order, tile: _Tile | None, shape: tuple[int, int], kept: int
) -> _Pass:
    (rows, length), threads = shape, _threads_alone(target)
    if kept <= order.seats and length > _ITEMS_PER_PICK * kept:
        span = max(_share_alone(target, rows * length), _ITEMS_PER_PICK * kept)
        groups = Groups.of(rows, length, ceil_div(length, ceil_div(length, span)), kept)
        constants = {"THREADS": threads, "SEATS": 4 if kept <= 4 else order.seats}
        return _Pass("sort/pick", groups, kept, threads, {}, constants)
    if tile is None:
        most = 32 if target.software and order.moved_dtype == U32 else order.seats
        seats = next((n for n in (4, order.seats) if length <= n), most)
        groups = Groups.of(rows, length, seats, kept)
        return _Pass("sort/sort_alone", groups, seats, threads, {}, _network(threads, seats))
    groups = Groups.of(rows, length, tile.size, kept)
    team = ceil_div(groups.span, tile.seats)
    params = {"team": team, "teams": tile.threads // team}
    return _Pass("sort/sort_tiles", groups, tile.size, params["teams"], params, _network(*tile))


def _network(threads: int, seats: int) -> dict[str, int]:
    return {"THREADS": threads, "SEATS": seats, "LEVELS": (seats - 1).bit_length()}


def _merge_pass(
    target: Target, order: Order, tile: _Tile | None, groups: Groups, run: int
) -> _Pass:
    if tile is not None:
        constants = {"THREADS": tile.threads, "SEATS": tile.seats}
        return _Pass("sort/merge_tiles", groups, tile.size, 1, {"run": run}, constants)
    most, threads = _share_alone(target, groups.rows * groups.kept_in_row), _threads_alone(target)
    chunk = ceil_div(groups.kept, ceil_div(groups.kept, most))
    constants = {"THREADS": threads, "WAYS": 2 if groups.span <= 2 * run else order.seats // 2}
    return _Pass("sort/merge_alone", groups, chunk, threads, {"run": run}, constants)


def _threads_alone(target: Target) -> int:
    # Small workgroups spread a few long shares over a CPU's cores.
    return 16 if target.software else 64


def _share_alone(target: Target, total: int) -> int:
    """Long enough to repay finding its start, and short enough to keep the device busy."""
    least = 1024 if target.software else 64
    return min(max(total // FULL_LOAD[target.kind], least), _LONGEST_SHARE)


def _launch(
    builder: Builder, order: Order, step: _Pass, items: Items, to: Outputs, first_place: int = 0
) -> None:
    groups, dtype = step.groups, order.moved_dtype
    parts = ceil_div(groups.kept, step.chunk)
    shares = groups.rows * groups.in_row * parts
    inputs = {"x": items.moved, "places": items.places}
    outputs = {"y": to.moved, "y_places": to.places}
    functions = {"is_less": keys.is_less(Argument(dtype, 0), Argument(dtype, 1))}
    if not order.moves_keys:
        functions["key_of"] = keys.key_of(Argument(dtype), order.dtype, order.descending)
    builder.launch(
        step.shader,
        grid=(ceil_div(shares, step.shares), 1, 1),
        work=8 * groups.rows * (groups.length + groups.kept_in_row),
        inputs={name: formula for name, formula in inputs.items() if formula is not None},
        outputs={name: output for name, output in outputs.items() if output is not None},
        params={
            "length": groups.length,
            "span": groups.span,
            "skipped": groups.skipped,
            "kept": groups.kept,
            "kept_in_row": groups.kept_in_row,
            "groups": groups.in_row,
            "chunk": step.chunk,
            "parts": parts,
            "shares": shares,
            "first_place": first_place,
            **step.params,
        },
        constants={
            "ARE_KEYS": order.moves_keys,
            "HAS_PLACES": order.has_places,
            "STORES_BITS": to.moved is not None,
            "STORES_PLACES": to.places is not None,
            **step.constants,
        },
        types={"T": dtype},
        functions=functions,
        # It stores single elements, and so nothing past the last.
        is_partial=True,
    )
