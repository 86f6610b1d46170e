"""Scans along an axis, in passes between which no workgroup waits for another.

One pass totals each part of the axis, a smaller scan turns those totals into what comes before each
part, and a last pass scans the parts from there.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from wgrt.dtypes import C128
from wgrt.gpu.pacing import FULL_LOAD
from wgrt.ops import rules
from wgrt.ops.reduction.passes import Combination, takes_head
from wgrt.ops.teams import MOST_THREADS, Teams
from wgrt.planning import costs, splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, Formula, nodes
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Part
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div

SHADERS = ("scan/tiles", "scan/runs", "scan/columns")
# How many values are combined one after another before they join the total.
_RUN = 32
# What an invocation of a tile holds: enough to hide the barriers, and one cache line.
_HELD_BYTES = 64
# How often a tile inlines its rule, at most.
_STEPS_IN_TILES = 5
# The values that an invocation of a software driver takes, which is slow to start one.
_SOFTWARE_WALK = 1024


def scan(
    builder: Builder,
    values: Formula,
    shape: Shape,
    axis: int,
    rule: Combination,
    *,
    exclusive: bool = False,
    finish: Formula | None = None,
) -> Tensor:
    """The running totals of `values` along `axis`, put through `finish`, over an `Argument`.

    An `exclusive` total leaves out its own element, so the first is the identity. The order of
    the elements is kept, so `rule` need not commute.
    """
    finish = finish or Argument(values.dtype)
    result = builder.new(shape, finish.dtype)
    expand = partial(_scan, rules.split_at(shape, axis), rule, exclusive)
    builder.task(expand, Output(result, finish), {"values": values}, takes_head, own_bindings=1)
    return result


class _Pass(NamedTuple):
    shader: str
    workgroups: int
    params: dict[str, int]
    constants: dict[str, int]


class _Cut(NamedTuple):
    """How one level of a scan divides its values among invocations or workgroups."""

    # The axes of the work, of which "parts" lies along the scan.
    lengths: dict[str, int]
    # The values in a part, along the scan.
    chunk: int
    has_carries: bool
    # Takes a block, and the shape of its values.
    launch: Callable[[Block, Shape], _Pass]


def _scan(
    shape: Shape,
    rule: Combination,
    exclusive: bool,
    builder: Builder,
    output: Output,
    values: Formula,
    unit: int = 1,
) -> None:
    """Scans the middle axis of three. Each of `values` is the total of `unit` along it."""
    (outer, length, inner), dtype = shape, values.dtype
    if inner == 1:
        own: Shape = (ceil_div(outer * length, unit),)
        cut = _along_rows(builder, rule, outer, length, unit)
    else:
        own = (outer, ceil_div(length, unit), inner)
        cut = _down_columns(builder.target, *own)
    each_part = Footprint(tuple(cut.lengths.values()), tuple(cut.lengths))

    def box(block: Block) -> list[range]:
        parts = range(block["parts"].start * cut.chunk, block["parts"].stop * cut.chunk)
        return [parts if name == "parts" else block[name] for name in cut.lengths]

    each_value = Footprint(own, tuple(cut.lengths), box)

    def run_pass(target: Output, carries: Formula, only_totals: bool) -> None:
        def compute(block: Block, y: Output, x: Part, carries: Part) -> None:
            shader, groups, params, constants = cut.launch(block, x.shape)
            builder.launch(
                shader,
                grid=(groups, 1, 1),
                work=3 * math.prod(x.shape) * (len(nodes(x.formula)) + len(nodes(y.tail))),
                inputs={"x": x.formula, "carries": carries.formula, "identity": rule.identity},
                outputs={"y": y},
                params=params | {"is_exclusive": exclusive},
                constants=constants | {"ONLY_TOTALS": only_totals, "IN_RUNS": rule.adds_floats},
                types={"T": dtype},
                functions={"combine": rule.step},
            )

        y = target, each_part if only_totals else each_value
        inputs = {"x": (values, each_value), "carries": (carries, each_part)}
        splitting.split(builder, compute, cut.lengths, y, inputs)

    if not cut.has_carries:
        return run_pass(output, rule.identity, only_totals=False)
    totals, carries = (builder.new(each_part.shape, dtype) for _ in range(2))
    run_pass(Output.to(totals), rule.identity, only_totals=True)
    above = partial(_scan, shape, rule, True, unit=unit * cut.chunk)
    builder.task(above, Output.to(carries), {"values": totals})
    return run_pass(output, carries, only_totals=False)


def _along_rows(builder: Builder, rule: Combination, rows: int, length: int, unit: int) -> _Cut:
    target, dtype, size = builder.target, rule.identity.dtype, ceil_div(rows * length, unit)
    held = 1 if costs.is_software_f64(target, dtype) else max(_HELD_BYTES // 4 // dtype.itemsize, 1)
    threads = _tile_threads(target, 4 * held)
    # A short row is soon walked alone, and its neighbours' loads share its cache lines.
    prefers_runs = target.software or math.lcm(length, 4) <= 4 * held
    variants = ["runs", "tiles"] if prefers_runs else ["tiles", "runs"]
    fits_tiles = rule.fits(target, _STEPS_IN_TILES)
    kind = builder.choose("scan_rows", [size, length], variants if fits_tiles else ["runs"])
    if kind == "tiles":
        per_group, chunk = 1, 4 * held * threads
        most = chunk
    else:
        threads = per_group = Teams.alone(target).threads
        most = _longest_walk(target) if target.software else 4 * _RUN
        chunk = min(_SOFTWARE_WALK, most) if target.software else 4 * held
    # Parts that are whole rows, and whole quads, need nothing from each other.
    period = math.lcm(length, 4)
    is_whole_rows = unit == 1 and period <= most
    if is_whole_rows:
        chunk = max(chunk // period, 1) * period

    def launch(block: Block, shape: Shape) -> _Pass:
        params = {
            "quads": ceil_div(shape[0], 4),
            "chunk": chunk // 4,
            "length": length,
            "unit": unit,
            "stride": unit % length,
            "skipped": block["parts"].start * chunk * unit % length,
        }
        constants = {"THREADS": threads, "IN_ROWS": rows > 1, "HELD": held, "RUN": _RUN // 4}
        return _Pass(f"scan/{kind}", ceil_div(len(block["parts"]), per_group), params, constants)

    return _Cut({"parts": ceil_div(size, chunk)}, chunk, size > chunk and not is_whole_rows, launch)


def _largest_part(target: Target) -> int:
    """A part is never cut, so it must fit a binding in any dtype."""
    return (splitting.capacity(target) - target.alignment) // C128.itemsize


def _tile_threads(target: Target, each: int) -> int:
    threads = MOST_THREADS
    while threads > 1 and not (
        target.fits_workgroup(threads, shared_bytes=2 * threads * C128.itemsize)
        and threads * each <= _largest_part(target)
    ):
        threads //= 2
    return threads


def _longest_walk(target: Target) -> int:
    """A fused formula may have loops, whose turns count towards the invocation's limit."""
    return min(1024 if target.cuts_long_loops else 4096, _largest_part(target))


def _down_columns(target: Target, outer: int, length: int, inner: int) -> _Cut:
    # A walk down all of a column saves a pass, if there are enough columns to fill the device.
    walkers = outer * inner // (1 if inner % 4 else 4)
    is_one_walk = walkers >= FULL_LOAD[target.kind] and length <= _longest_walk(target) // 4
    walk = max(_SOFTWARE_WALK // inner, _RUN) if target.software else _RUN
    chunk = length if is_one_walk else min(length, walk, _largest_part(target))
    threads = 64

    def launch(block: Block, shape: Shape) -> _Pass:
        (blocks, rows, width), parts = shape, len(block["parts"])
        lanes, columns = 1 if width % 4 else 4, blocks * parts * width
        params = {
            "columns": columns,
            "block": rows * width,
            "chunk": chunk * width,
            "width": width,
            "parts": parts,
        }
        constants = {"THREADS": threads, "LANES": lanes, "IN_QUADS": lanes == 4, "RUN": _RUN}
        return _Pass("scan/columns", ceil_div(columns, threads * lanes), params, constants)

    lengths = {"outer": outer, "parts": ceil_div(length, chunk), "inner": inner}
    return _Cut(lengths, chunk, length > chunk, launch)
