"""The ways to divide a matrix product among workgroups, and which suit a shape and a device."""

from collections.abc import Mapping
from typing import NamedTuple

from wgrt.dtypes import DType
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
    def reuse(self) -> tuple[int, int]:
        """How many multiply-adds one load of an element of a serves, and one of b."""
        if self.shader == "tiles":
            return self.columns, self.rows
        return 4 * self.constants.get("QUADS", 1), self.constants.get("ROWS", self.rows)


def tilings(target: Target, sizes: Sizes, dtype: DType, is_matrix: bool) -> dict[str, Tiling]:
    """Those that suit it, the default first. `is_matrix` says that b is a matrix in memory."""
    _, rows, depth, columns = sizes
    is_tiny = depth < 64 and (rows * columns < 256 or (rows < 32 and columns <= 16))
    is_narrow = is_matrix and columns <= 16
    if dtype.itemsize > 4:
        # Each multiply-add may be hundreds of instructions, and is inlined.
        is_native = target.computes_natively(dtype)
        if is_native and not (is_tiny or columns <= 16):
            return {"strips": _strips(8 if target.software else 64, 4)}
        is_long = is_narrow and columns == 1 and depth >= 64
        return ({"teams": _dots(64, 32, 1, 1)} if is_long else {}) | {"direct": _direct(1)}
    if is_tiny:
        return {"direct": _direct(4 if target.software and rows > 2 else 1)}
    if is_narrow:
        return _narrow(target, sizes)
    for_software, for_hardware = _for_software(target, sizes), _for_hardware(target, sizes)
    first, second = (
        (for_software, for_hardware) if target.software else (for_hardware, for_software)
    )
    return first | second


def has_scalar_loads(target: Target) -> bool:
    """Whether it is a software driver that loads once where all invocations have one address."""
    return target.software and not target.cuts_long_loops


def _narrow(target: Target, sizes: Sizes) -> dict[str, Tiling]:
    _, rows, depth, columns = sizes
    alone = _dots(8, 1, 4, min(columns, 8)) if target.software else _dots(64, 1, 1, min(columns, 8))
    if depth < 64:
        return {"dots": alone}
    teams = _dots(64, 32, 4 if columns > 1 and rows >= 4 else 1, min(columns, 4))
    if target.software and rows >= 16:
        return {"dots": alone, "teams": teams}
    return {"teams": teams, "dots": alone}


def _for_software(target: Target, sizes: Sizes) -> dict[str, Tiling]:
    batches, rows, depth, columns = sizes
    threads = 8 if target.software else 64
    if rows <= 12:
        return {"strips": _strips(threads, 1 if rows == 1 else 4 if rows <= 4 else 8)}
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


def _for_hardware(target: Target, sizes: Sizes) -> dict[str, Tiling]:
    batches, rows, _, columns = sizes
    if rows <= 12:
        return {}
    fitting = {}
    for side, quads in ((16, 2), (16, 1), (8, 1)):
        tile = 4 * side * quads
        is_filled = tile == 32 or min(rows, columns) > tile * 3 // 4
        if is_filled and target.fits_workgroup(side * side, shared_bytes=2 * tile * 16 * 4):
            fitting[f"tiles{tile}"] = Tiling("tiles", {"SIDE": side, "QUADS": quads}, tile, tile)

    def leaves_cores_idle(name: str) -> bool:
        tile = fitting[name].rows
        return tile > 32 and batches * ceil_div(rows, tile) * ceil_div(columns, tile) < tile

    return {name: fitting[name] for name in sorted(fitting, key=leaves_cores_idle)}


def _direct(rows: int) -> Tiling:
    return Tiling("direct", {"THREADS": 64, "ROWS": rows}, rows, 4)


def _strips(threads: int, rows: int, quads: int = 1) -> Tiling:
    constants = {"THREADS": threads, "ROWS": rows, "QUADS": quads}
    return Tiling("strips", constants, rows, 4 * quads * threads)


def _dots(threads: int, team: int, rows: int, columns: int) -> Tiling:
    quads = ceil_div(columns, 4)
    constants = {"THREADS": threads, "TEAM": team, "ROWS": rows, "QUADS": quads}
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
