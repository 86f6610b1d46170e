"""The ways to divide a matrix product among workgroups, and which suit a shape and a device."""

from collections.abc import Mapping
from typing import NamedTuple

from wgrt.dtypes import DType
from wgrt.gpu import pacing
from wgrt.planning import splitting
from wgrt.planning.target import Target
from wgrt.spec import ceil_div, round_up

MOST_HELD_ROWS = 256
# Under this many multiply-adds, no variant but the default repays its compile.
TUNED_WORK = 2**18
# Under this many multiply-adds, what "held" saves does not repay its longer compile.
HELD_WORK = 2**25


class Sizes(NamedTuple):
    batches: int
    rows: int
    depth: int
    columns: int


class Tiling(NamedTuple):
    """A shader of `wgsl/matmul`, and the results of one workgroup ("direct": one invocation)."""

    shader: str
    constants: Mapping[str, int | bool]
    rows: int
    columns: int

    @property
    def threads(self) -> int:
        """The invocations that make `rows` by `columns` results."""
        return 1 if self.shader == "direct" else self.constants["THREADS"]

    def groups(self, sizes: Sizes) -> int:
        down, across = ceil_div(sizes.rows, self.rows), ceil_div(sizes.columns, self.columns)
        return sizes.batches * down * across

    @property
    def reuse(self) -> tuple[int, int]:
        """How many multiply-adds one load of an element of a serves, and one of b."""
        if self.shader == "tiles":
            return self.columns, self.rows
        return 4 * self.constants.get("QUADS", 1), self.constants.get("ROWS", self.rows)


def tilings(
    target: Target, sizes: Sizes, dtype: DType, is_matrix: bool, is_plain: bool
) -> dict[str, Tiling]:
    """Those that suit it, the default first.

    `is_matrix` says that b is a matrix in memory, and `is_plain` that little is fused to its loads.
    """
    _, rows, depth, columns = sizes
    is_tiny = depth < 64 and (rows * columns < 256 or (rows < 32 and columns <= 16))
    is_narrow = is_matrix and columns <= 16
    if dtype.itemsize > 4:
        # Each multiply-add may be hundreds of instructions, and is inlined.
        is_native = target.computes_natively(dtype)
        is_large = is_native and not (is_tiny or columns <= 16)
        is_too_wide = dtype.itemsize > 8 and not target.software
        if is_large and not is_too_wide:
            return {"strips": _strips(8 if target.software else 64, 4)}
        direct = _direct(2 if is_large else 1, in_single_steps=is_too_wide)
        is_long = is_narrow and columns == 1 and depth >= 64
        return ({"teams": _dots(64, 32, 1, 1)} if is_long else {}) | {"direct": direct}
    if is_tiny:
        return {"direct": _direct(4 if target.software and rows > 2 else 1)}
    if is_narrow:
        return _narrow(target, sizes)
    for_software, for_hardware = (
        _for_software(target, sizes, is_matrix and is_plain),
        _for_hardware(target, sizes, is_matrix),
    )
    first, second = (
        (for_software, for_hardware) if target.software else (for_hardware, for_software)
    )
    return first | second


def has_scalar_loads(target: Target) -> bool:
    """Whether it is a software driver that loads once where all invocations have one address."""
    return target.software and not target.cuts_long_loops


def has_many_registers(target: Target) -> bool:
    """Whether an invocation may take 150 or so. A laptop's GPU keeps 3 waves only up to 84."""
    return target.kind == "discrete" and target.vendor in ("amd", "nvidia")


def full_load(target: Target) -> int:
    """The invocations that fill it. Apple's integrated GPUs come as large as discrete ones."""
    return pacing.FULL_LOAD["discrete" if target.vendor == "apple" else target.kind]


def tiled_load(target: Target) -> int:
    """The same for "tiles", which waits little for memory and so needs fewer on a large GPU."""
    return min(full_load(target), 2**15)


def _narrow(target: Target, sizes: Sizes) -> dict[str, Tiling]:
    batches, rows, depth, columns = sizes
    alone = _dots(8, 1, 4, min(columns, 8)) if target.software else _dots(64, 1, 1, min(columns, 8))
    if depth < 64:
        return {"dots": alone}
    own_rows = 4 if columns > 1 and rows >= 4 else 1
    leaves_cores_idle = not target.software and 32 * batches * rows < own_rows * full_load(target)
    team = 128 if leaves_cores_idle and depth >= 1024 and target.fits_workgroup(128) else 32
    teams = _dots(max(team, 64), team, own_rows, min(columns, 4))
    if target.software and rows >= 16:
        return {"dots": alone, "teams": teams}
    return {"teams": teams, "dots": alone}


def _for_software(target: Target, sizes: Sizes, is_plain: bool) -> dict[str, Tiling]:
    batches, rows, depth, columns = sizes
    threads = 8 if target.software else 64
    if rows <= 12:
        # A CPU fetches ahead only along a row of b, so a single row of a takes a long piece of it.
        # That unrolls up to 256 loads, which must be quick to compile.
        is_quick = target.software and is_plain and not target.may_use_fxc
        is_wide = rows == 1 and columns >= 512 and depth * columns >= 2**19
        quads = 1 if not (is_wide and is_quick) else 8 if columns < 2048 else 16
        return {"strips": _strips(threads, _few_rows(rows), quads)}
    if not has_scalar_loads(target):
        return {"strips": _strips(threads, 8, 2 if target.software and columns > 32 else 1)}
    strips = {"strips": _strips(threads, 16)}
    held = _held(sizes)
    padded_bytes = batches * rows * round_up(depth, held.constants["HELD"]) * 4
    if (
        not target.native_i64
        or rows < 32
        or depth < 24
        or padded_bytes > splitting.capacity(target)
    ):
        return strips
    is_large = rows >= 48 and batches * rows * depth * columns >= HELD_WORK
    return {"held": held, **strips} if is_large else {**strips, "held": held}


def _for_hardware(target: Target, sizes: Sizes, is_matrix: bool) -> dict[str, Tiling]:
    batches, rows, depth, columns = sizes
    if rows <= 12:
        layers = _layers(_few_rows(rows))
        leaves_cores_idle = batches * columns < 4 * full_load(target)
        is_wanted = leaves_cores_idle and depth >= 128 and target.fits_workgroup(layers.threads)
        return {"layers": layers} if is_wanted else {}
    fitting = {name: tile for name, tile in _TILES.items() if _fits(target, sizes, tile)}
    # Finding an image's pixels takes about as many registers as 16 sums.
    most_sums = 64 if has_many_registers(target) else 32 if is_matrix else 16

    def suits(name: str) -> bool:
        tile = fitting[name]
        is_busy = tile.groups(sizes) * tile.threads >= tiled_load(target)
        is_light = tile.rows * tile.columns <= most_sums * tile.threads
        return is_light and (is_busy or tile.columns == 32)

    return {name: fitting[name] for name in sorted(fitting, key=suits, reverse=True)}


def _fits(target: Target, sizes: Sizes, tile: Tiling) -> bool:
    sides = (sizes.rows, tile.rows), (sizes.columns, tile.columns)
    is_filled = all(side == 32 or length > side * 3 // 4 for length, side in sides)
    shared_bytes = (tile.rows + tile.columns) * tile.constants["DEPTH"] * 4
    return is_filled and target.fits_workgroup(tile.threads, shared_bytes=shared_bytes)


def _few_rows(rows: int) -> int:
    return 1 if rows == 1 else 4 if rows <= 4 else 8


def _tiles(wide: int, high: int, rows: int, quads: int, depth: int) -> Tiling:
    constants = {"WIDE": wide, "HIGH": high, "ROWS": rows, "QUADS": quads, "DEPTH": depth}
    return Tiling("tiles", {**constants, "THREADS": wide * high}, high * rows, 4 * wide * quads)


# Largest first. More sums to an invocation take fewer reads of shared memory, and more registers.
_TILES = {
    "tiles128": _tiles(wide=16, high=16, rows=8, quads=2, depth=8),
    "tiles128x64": _tiles(wide=16, high=16, rows=8, quads=1, depth=16),
    "tiles64": _tiles(wide=16, high=16, rows=4, quads=1, depth=16),
    "tiles64x32": _tiles(wide=8, high=16, rows=4, quads=1, depth=16),
    "tiles32": _tiles(wide=8, high=8, rows=4, quads=1, depth=16),
}


def _layers(rows: int) -> Tiling:
    return Tiling("layers", {"THREADS": 256, "TEAM": 16, "APART": 16, "ROWS": rows}, rows, 64)


def _direct(rows: int, in_single_steps: bool = False) -> Tiling:
    constants = {"THREADS": 64, "ROWS": rows, "IN_SINGLE_STEPS": in_single_steps}
    return Tiling("direct", constants, rows, 4)


def _strips(threads: int, rows: int, quads: int = 1) -> Tiling:
    constants = {"THREADS": threads, "ROWS": rows, "QUADS": quads}
    return Tiling("strips", constants, rows, 4 * quads * threads)


def _dots(threads: int, team: int, rows: int, columns: int) -> Tiling:
    quads = ceil_div(columns, 4)
    constants = {"THREADS": threads, "TEAM": team, "APART": 1, "ROWS": rows, "QUADS": quads}
    constants |= {"IS_VECTOR": columns == 1, "HAS_TEAMS": team > 1}
    return Tiling("dots", constants, threads // team * rows, 4 * quads)


def _held(sizes: Sizes) -> Tiling:
    _, rows, depth, columns = sizes
    # A block of 32 costs two thirds as much as one of 64.
    held = 32 if 2 * ceil_div(depth, 32) < 3 * ceil_div(depth, 64) else 64
    quads = 1 if columns <= 32 else 2
    group_rows, carrying = carried_rows(rows, carries=depth > held)
    constants = {"THREADS": 8, "QUADS": quads, "HELD": held, **carrying}
    return Tiling("held", constants, group_rows, 32 * quads)


def carried_rows(
    rows: int, carries: bool, most: int | None = None
) -> tuple[int, dict[str, int | bool]]:
    """The rows that one workgroup of a "held" shader takes, and the consts of `matmul/carry`."""
    # A long array is slow to compile.
    most = most or (64 if rows <= 64 else MOST_HELD_ROWS)
    group_rows = ceil_div(rows, ceil_div(rows, most))
    return group_rows, {"CARRIES": carries, "MOST_ROWS": most if carries else 1}
