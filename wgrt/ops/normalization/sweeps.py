"""Plans the shaders of `normalize/`: one launch, or for long rows three kinds of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from wgrt.dtypes import F64
from wgrt.ops.spans import window
from wgrt.ops.teams import Teams
from wgrt.plan import Grid
from wgrt.planning.builder import Builder
from wgrt.planning.tensor import WGSL_TYPE, Formula, Tensor, as_divisor, scalar, tensors_in
from wgrt.spec import ceil_div, round_up

# How many batches an invocation merges one after another. Accuracy and loop limits bound it.
_MAX_STEPS = 256


@dataclass(frozen=True)
class Statistics:
    """The files that define a `State` with `fields`, and what they need."""

    imports: tuple[str, ...]
    fields: tuple[str, ...]
    inputs: Mapping[str, Formula] = field(default_factory=dict)


@dataclass(frozen=True)
class Sweep:
    """`values` as `rows` rows of `length` elements, which are `inner` apart."""

    statistics: Statistics
    values: Formula
    rows: int
    length: int
    inner: int = 1

    @property
    def size(self) -> int:
        return self.rows * self.length

    def batch(self, is_alone: bool) -> int:
        """How many elements an invocation holds at once."""
        if self.values.dtype == F64:
            return 4
        if is_alone and self.length <= 128:
            return 4 if self.length <= 4 else 8
        return 16 if self.is_in_quads or self.inner > 1 else 8

    @property
    def is_in_quads(self) -> bool:
        return self.inner == 1 and self.length % 4 == 0


def _limit_for(builder: Builder, *formulas: Formula) -> int:
    """The most elements that one workgroup may span."""
    parts = [part for formula in formulas for part in (formula, *tensors_in(formula))]
    return window(builder.target, max(part.dtype.itemsize for part in parts))


def down_columns(builder: Builder, sweep: Sweep, result: Tensor) -> bool:
    """Normalizes with an invocation for each column, unless that cannot run or does not pay."""
    teams = Teams.alone(builder.target)
    span = min(_span(sweep, teams, sweep.length), sweep.size)
    if span > _limit_for(builder, sweep.values) or sweep.length > _MAX_STEPS * sweep.batch(
        is_alone=True
    ):
        return False
    fills_device = sweep.length <= 64 or sweep.rows >= (8 if builder.target.software else 2**14)
    variants = ["sweep", "passes"] if fills_device else ["passes", "sweep"]
    if builder.choose("normalize_columns", [sweep.rows, sweep.length], variants) == "passes":
        return False
    _launch(builder, "whole", sweep, teams, sweep.length, result)
    return True


def along_rows(builder: Builder, sweep: Sweep, result: Tensor) -> None:
    rows, length = sweep.rows, sweep.length
    family = sweep.statistics.imports[0].removeprefix("normalize/")
    wanted = ceil_div(length, sweep.batch(is_alone=False))
    teams = Teams.chosen(builder, family, [rows, length], sweep.values.dtype, wanted)
    batch = sweep.batch(teams.kind == "alone")
    if teams.kind == "alone":
        longest, chunk = _MAX_STEPS * batch, _MAX_STEPS * batch // 4
    else:
        # A few long rows are cut up sooner, so that they fill the GPU.
        longest, chunk = teams.size * batch * (32 if rows >= 256 else 4), teams.size * batch * 2
    limit = _limit_for(builder, sweep.values)
    if sweep.size > limit:
        longest = min(longest, limit // teams.per_group // 4 * 4)
    if length <= longest:
        _launch(builder, "whole", sweep, teams, length, result)
        return
    chunk = round_up(ceil_div(length, ceil_div(length, min(chunk, longest))), 4)
    totals = _states(builder, "summarize", sweep, teams, chunk)
    while totals.size > 4 * rows:
        partial = replace(sweep, values=totals, length=totals.size // (4 * rows))
        totals = _states(builder, "merge", partial, Teams.alone(builder.target), 8)
    _launch(builder, "apply", sweep, teams, chunk, result, totals)


def _states(builder: Builder, shader: str, sweep: Sweep, teams: Teams, chunk: int) -> Tensor:
    states = builder.new([4 * sweep.rows * ceil_div(sweep.length, chunk)], sweep.values.dtype)
    _launch(builder, shader, sweep, teams, chunk, states)
    return states


def _span(sweep: Sweep, teams: Teams, chunk: int) -> int:
    if sweep.inner == 1:
        return teams.per_group * chunk
    return (ceil_div(teams.per_group, sweep.inner) + 1) * sweep.length * sweep.inner


def _accessors(kind: str, lanes: int, writes: bool) -> str:
    """The functions through which the shaders move one unit."""
    unit = f"array<{kind}, LANES>"
    loads = {"load_unit": "x"} | ({"weights_at": "weight", "biases_at": "bias"} if writes else {})
    load = "load4_{}(at / 4u)" if lanes == 4 else "array(load_{}(at))"
    store = "store4_y(at / 4u, unit)" if lanes == 4 else "store_y(at, unit[0])"
    lines = [f"fn {f}(at: u32) -> {unit} {{ return {load.format(x)}; }}" for f, x in loads.items()]
    return "\n".join(lines + [f"fn store_unit(at: u32, unit: {unit}) {{ {store}; }}"] * writes)


def _launch(
    builder: Builder,
    shader: str,
    sweep: Sweep,
    teams: Teams,
    chunk: int,
    output: Tensor,
    totals: Tensor | None = None,
) -> None:
    statistics, length, inner = sweep.statistics, sweep.length, sweep.inner
    dtype, parts = sweep.values.dtype, ceil_div(length, chunk)
    count, writes = sweep.rows * parts, shader in ("whole", "apply")
    # Merging reads a state at a time, each a quad.
    batch = 4 if shader == "merge" else sweep.batch(teams.kind == "alone")
    lanes = 4 if shader == "merge" or sweep.is_in_quads else 1
    inputs = {"weight": scalar(1, dtype), "bias": scalar(0, dtype), **statistics.inputs}
    if not writes:
        del inputs["weight"], inputs["bias"]

    def reach(first: Grid, stop: Grid) -> dict[str, tuple[int, int]]:
        begin, end = first[0] * teams.per_group, min(stop[0] * teams.per_group, count)
        if inner == 1:
            low, high = (team // parts * length + team % parts * chunk for team in (begin, end))
        else:
            low, high = begin // inner * length * inner, ceil_div(end, inner) * length * inner
        return {
            "x": (4 * low, 4 * high) if shader == "merge" else (low, high),
            "y": (low, high) if writes else (4 * begin, 4 * end),
            "totals": (4 * (begin // parts), 4 * ceil_div(end, parts)),
        }

    # A fused formula may use a wider dtype than the one that the span was fitted to.
    can_fuse = min(_span(sweep, teams, chunk), sweep.size) <= window(builder.target, 8)
    definitions = [
        teams.definitions(statistics.fields),
        _accessors(WGSL_TYPE[dtype], lanes, writes),
    ]
    builder.launch(
        f"normalize/{shader}",
        grid=(ceil_div(count, teams.per_group), 1, 1),
        work=8 * sweep.size,
        inputs={"x": sweep.values, **inputs, **({"totals": totals} if totals else {})},
        outputs={"y": output},
        params={
            **teams.params,
            "teams": count,
            "length": length,
            "chunk": chunk,
            "steps": ceil_div(chunk, teams.size * batch),
            "parts": as_divisor(parts),
            "inner": as_divisor(inner),
        },
        constants={
            "THREADS": teams.threads,
            "SIZE": batch,
            "LANES": lanes,
            "IS_SPLIT": shader != "whole",
        },
        types={"T": dtype},
        imports=(*statistics.imports, teams.file),
        definitions="\n".join(definitions),
        reach=reach,
        fusable=frozenset({"whole": "xy", "apply": "y"}.get(shader, "") if can_fuse else ""),
    )
