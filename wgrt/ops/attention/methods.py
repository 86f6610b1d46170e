"""The ways to divide attention among workgroups, and which suit a shape and a device."""

from collections.abc import Mapping
from typing import NamedTuple

from wgrt.dtypes import F32, DType
from wgrt.errors import LimitError
from wgrt.ops.linalg.tilings import full_load, has_scalar_loads, tiled_load
from wgrt.plan import Grid
from wgrt.planning.builder import Builder
from wgrt.planning.target import Target
from wgrt.spec import ceil_div, round_up

# The most keys that one invocation adds up, which bounds its error and its time.
_MOST_KEYS = 4096
# Of the 65,535 loop turns that some drivers allow an invocation, and what a key takes of them
# besides its product.
_MOST_TURNS, _TURNS_PER_KEY = 60000, 40
_TILE_BYTES = 2 * 4 * 66 * 16 + 8


class Sizes(NamedTuple):
    # Of the batch.
    items: int
    queries: int
    keys: int
    depth: int
    # Of the values.
    width: int


class Method(NamedTuple):
    """A shader of `wgsl/attention`, in which `threads` invocations make a tile of the results."""

    shader: str
    constants: Mapping[str, int | bool]
    threads: int
    queries: int
    columns: int
    # The keys that a part takes at a time.
    stretch: int

    def tiles(self, sizes: Sizes) -> tuple[int, int]:
        """Down the whole batch, and across."""
        down = sizes.items * ceil_div(sizes.queries, self.queries)
        return down, ceil_div(sizes.width, self.columns)

    def grid(self, sizes: Sizes, parts: int) -> Grid:
        down, across = self.tiles(sizes)
        if self.shader in ("alone", "looped"):
            return ceil_div(down * parts * self.threads, self.constants["THREADS"]), across, 1
        return down, across, parts

    def work(self, sizes: Sizes) -> int:
        """As if nothing were masked. Each tile across computes the scores again."""
        down, across = self.tiles(sizes)
        return down * self.queries * across * sizes.keys * (sizes.depth + self.columns + 32)


def choose(builder: Builder, sizes: Sizes, dtype: DType) -> Method:
    target = builder.target
    if not target.computes_natively(dtype):
        constants = {"THREADS": 8 if target.software else 64, "COLUMNS": 64}
        return Method("looped", constants, threads=1, queries=1, columns=64, stretch=4)
    alone = {"alone": _alone(target, sizes, dtype)}
    shared = _with_shared_memory(target, sizes) if dtype == F32 else {}
    # So few keys would leave most of a workgroup idle.
    choices = alone | shared if target.software or sizes.keys <= 16 else shared | alone
    return choices[builder.choose("attention", sizes[:4], list(choices))]


def _with_shared_memory(target: Target, sizes: Sizes) -> dict[str, Method]:
    if sizes.queries >= 16 and target.fits_workgroup(256, shared_bytes=_TILE_BYTES):
        return {"tiles": Method("tiles", {"SIDE": 16}, 256, queries=64, columns=64, stretch=64)}
    if not target.fits_workgroup(128):
        return {}
    quads = 2 if sizes.width <= 64 else 4
    constants = {"TEAM": 8, "TEAMS": 16, "QUADS": quads}
    return {"teams": Method("teams", constants, 128, queries=1, columns=32 * quads, stretch=64)}


def _alone(target: Target, sizes: Sizes, dtype: DType) -> Method:
    threads = 8 if target.software else 64
    shares_keys = target.software and sizes.queries >= 6
    holds = shares_keys and has_scalar_loads(target) and dtype == F32 and sizes.depth in (32, 64)
    # Even a scalar load costs as much as a dozen multiply-adds, so each serves several queries.
    rows = 4 if holds and sizes.queries >= 32 else 1
    # On a GPU the sums take 32 registers.
    most_quads = 16 if target.software else 32 // dtype.itemsize
    quads = min(16 if sizes.width > 32 else 8, most_quads)
    constants = {
        "THREADS": threads,
        "ROWS": rows,
        "QUADS": quads,
        "HELD": sizes.depth // 4 if holds else 1,
        "SHARES_KEYS": shares_keys,
        "HOLDS_QUERIES": holds,
    }
    together = threads if shares_keys else 1
    return Method("alone", constants, together, together * rows, 4 * quads, stretch=4)


def chunk_of(target: Target, method: Method, sizes: Sizes, bindable: int) -> int:
    """How many keys there are for each part of a query. `bindable` elements fit a binding."""
    down, across = method.tiles(sizes)
    if target.software:
        wanted, least = 32, 128
    else:
        wanted = tiled_load(target) if method.shader == "tiles" else full_load(target)
        least = 256 if method.shader == "tiles" else 64
    parts = ceil_div(wanted, down * across * method.threads)
    chunk = min(max(ceil_div(sizes.keys, parts), least), _MOST_KEYS)
    if target.cuts_long_loops:
        # "tiles" and "teams" take fewer turns for a stretch than "alone" does for four keys.
        turns = 4 * (sizes.depth + method.columns) if method.shader == "looped" else sizes.depth
        stretches = _MOST_TURNS // (turns + 4 * _TURNS_PER_KEY)
        if not stretches:
            raise LimitError(f"D is {sizes.depth:,}, and this driver cuts so long a loop short")
        chunk = min(chunk, stretches * method.stretch)
    fitting = max(bindable // max(sizes.depth, sizes.width), 1)
    return min(round_up(chunk, method.stretch), fitting // 4 * 4 or fitting)
