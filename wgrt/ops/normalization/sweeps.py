"""Launches the shaders of `normalize/`: one, or for long rows two or three kinds of them."""

from collections.abc import Mapping
from typing import NamedTuple

from wgrt.dtypes import F64, DType
from wgrt.ops.teams import MOST_THREADS, Teams, share_to_fill
from wgrt.planning import splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, scalar
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Lengths, Part
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape, ceil_div, round_up

# How many batches an invocation merges one after another. Accuracy and loop limits bound it.
_MAX_STEPS = 256
# How many states an invocation that works alone merges into one.
_MERGED = 8


class Statistics(NamedTuple):
    """The files that define a `State`, and the scalars that they load."""

    imports: tuple[str, ...]
    scalars: Mapping[str, Formula]


class _Sweep(NamedTuple):
    """A shader that takes rows in segments of `chunk` elements, each with one of `teams`.

    An invocation holds `batch` elements at once. Without that, it is what suits each block.
    """

    shader: str
    statistics: Statistics
    teams: Teams
    chunk: int
    batch: int | None = None


def _batch(dtype: DType, length: int, inner: int, is_alone: bool) -> int:
    """How many elements an invocation holds at once."""
    if dtype == F64:
        return 4
    if is_alone and length <= 128:
        return 4 if length <= 4 else 8
    return 16 if length % 4 == 0 or inner > 1 else 8


def down_columns(
    builder: Builder, statistics: Statistics, shape: Shape, output: Output, x: Formula
) -> bool:
    """Normalizes with an invocation for each column, unless that cannot run or does not pay."""
    outer, length, inner = shape
    longest = _MAX_STEPS * _batch(x.dtype, length, inner, is_alone=True)
    if length > min(longest, splitting.longest_run(builder.target, x, output.tail)):
        return False
    fills_device = length <= 64 or outer * inner >= (8 if builder.target.software else 2**14)
    variants = ["sweep", "passes"] if fills_device else ["passes", "sweep"]
    if builder.choose("normalize_columns", [outer * inner, length], variants) == "passes":
        return False
    sweep = _Sweep("whole", statistics, Teams.alone(builder.target), length)
    footprint = Footprint(shape, ("outer", None, "inner"))
    _split(
        builder, sweep, {"outer": outer, "inner": inner}, (output, footprint), {"x": (x, footprint)}
    )
    return True


def along_rows(
    builder: Builder,
    statistics: Statistics,
    shape: Shape,
    output: Output,
    inputs: Mapping[str, Formula],
) -> None:
    """`inputs` has the rows as "x", and may have one row each of "weight" and "bias"."""
    (rows, length), x = shape, inputs["x"]
    family = statistics.imports[0].removeprefix("normalize/")
    usual = _batch(x.dtype, length, 1, is_alone=False)
    # Small batches spread a little work over more of a GPU.
    is_sparse = share_to_fill(builder.target, rows * length, usual) < usual
    has_wide_team = is_sparse and usual < length <= 4 * MOST_THREADS
    wanted = ceil_div(length, 4 if has_wide_team else usual)
    teams = Teams.choose(builder, family, [rows, length], x.dtype, wanted)
    if teams.kind == "alone":
        longest = _MAX_STEPS * _batch(x.dtype, length, 1, is_alone=True)
        chunk = longest // 4
    else:
        # A few long rows are cut up sooner, so that they fill the GPU.
        longest = teams.size * usual * (32 if rows >= 256 else 4)
        chunk = teams.size * share_to_fill(builder.target, rows * length, 2 * usual)
    bindable = splitting.longest_run(builder.target, output.tail, *inputs.values()) // 4 * 4
    is_whole = length <= min(longest, bindable)
    chunk = length if is_whole else min(chunk, bindable)
    batch = 4 if teams.kind != "alone" and (has_wide_team if is_whole else is_sparse) else None
    footprint = Footprint(shape, ("rows", None if is_whole else "columns"))
    row = Footprint((length,), footprint.axes[1:])
    operands = {name: (each, footprint if name == "x" else row) for name, each in inputs.items()}
    if is_whole:
        sweep = _Sweep("whole", statistics, teams, chunk, batch)
    else:
        chunk = round_up(ceil_div(length, ceil_div(length, chunk)), 4)
        sweep = _Sweep("apply", statistics, teams, chunk, batch)
        totals = _gather(builder, sweep._replace(shader="summarize"), x, shape)
        # Each member of a team can load one state, so `apply` does the last merging itself.
        most = min(teams.size, bindable // 4)
        while totals.shape[1] > most:
            merging = _Sweep("merge", statistics, teams, max(most, _MERGED))
            totals = _gather(builder, merging, totals, totals.shape)
        operands["totals"] = totals, Footprint(totals.shape, ("rows", None, None))
    _split(builder, sweep, {"rows": rows, "columns": length}, (output, footprint), operands)


def _gather(builder: Builder, sweep: _Sweep, x: Formula, shape: Shape) -> Tensor:
    """The state of each segment, as a quad. `x` is rows of values, or of such quads."""
    rows, length, *quad = shape
    states = builder.new([rows, ceil_div(length, sweep.chunk), 4], x.dtype)

    def segments(block: Block) -> list[range]:
        columns = range(block["parts"].start * sweep.chunk, block["parts"].stop * sweep.chunk)
        return [block["rows"], columns, *map(range, quad)]

    lengths = {"rows": rows, "parts": states.shape[1]}
    output = Output.to(states), Footprint(states.shape, ("rows", "parts", None))
    _split(
        builder, sweep, lengths, output, {"x": (x, Footprint(shape, ("rows", "parts"), segments))}
    )
    return states


def _split(
    builder: Builder,
    sweep: _Sweep,
    lengths: Lengths,
    output: tuple[Output, Footprint],
    inputs: Mapping[str, tuple[Formula, Footprint]],
) -> None:
    def compute(block: Block, y: Output, **parts: Part) -> None:
        _launch(builder, sweep, y, parts)

    splitting.split(builder, compute, lengths, output, inputs)


def _launch(builder: Builder, sweep: _Sweep, output: Output, blocks: Mapping[str, Part]) -> None:
    (shader, statistics, teams, chunk, batch), shape = sweep, blocks["x"].shape
    inputs = {name: part.formula for name, part in blocks.items()}
    # Merging reads a state at a time, each a quad.
    is_merge, dtype = shader == "merge", inputs["x"].dtype
    outer, length, inner = (*shape[:2], 1) if is_merge or len(shape) == 2 else shape
    batch = 4 if is_merge else batch or _batch(dtype, length, inner, teams.kind == "alone")
    in_quads, parts = is_merge or (inner == 1 and length % 4 == 0), ceil_div(length, chunk)
    count = outer * inner * parts
    builder.launch(
        f"normalize/{shader}",
        grid=(ceil_div(count, teams.per_group), 1, 1),
        work=8 * outer * length * inner,
        inputs={
            "weight": scalar(1, dtype),
            "bias": scalar(0, dtype),
            **statistics.scalars,
            **inputs,
        },
        outputs={"y": output},
        params={
            **teams.params,
            "teams": count,
            "length": length,
            "chunk": chunk,
            "steps": ceil_div(chunk, teams.size * batch),
            "parts": parts,
            "inner": inner,
            "states": blocks["totals"].shape[1] if "totals" in blocks else 0,
        },
        constants={
            "THREADS": teams.threads,
            "SIZE": batch,
            "LANES": 4 if in_quads else 1,
            "IN_QUADS": in_quads,
            "IS_SPLIT": shader != "whole",
            "MERGES": teams.kind != "alone",
        },
        types={"T": dtype},
        imports=(*statistics.imports, teams.file),
    )
