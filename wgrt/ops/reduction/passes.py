"""Reduces one axis, in as many passes as it takes to keep each invocation's work short."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from wgrt.dtypes import U32, DType
from wgrt.ops.spans import window
from wgrt.ops.teams import Teams
from wgrt.plan import Grid
from wgrt.planning.builder import Builder
from wgrt.planning.operations import Move
from wgrt.planning.tensor import (
    WGSL_TYPE,
    Broadcast,
    Formula,
    Scalar,
    Tensor,
    as_divisor,
    nodes,
    quads,
    tensors_in,
)
from wgrt.spec import ceil_div, round_up

# How many values are added one after another, at each level of a sum.
_RUN = 16
# (first output, the one past the last) -> the range of the input that they are made of.
_Sources = Callable[[int, int], tuple[int, int]]


@dataclass(frozen=True)
class Combination:
    """A reduction by `combine`, a WGSL expression over `a` and `b`."""

    combine: str
    identity: Scalar
    # The result's dtype, and the expression that makes it of the total `a` and `params.divisor`.
    dtype: DType
    finish: str = "a"
    divisor: int = 1
    definitions: str = ""

    def unfinished(self) -> "Combination":
        return replace(self, dtype=self.identity.dtype, finish="a")


@dataclass(frozen=True)
class Search:
    """A reduction to the place of the first largest, or smallest, value."""

    largest: bool
    identity: Scalar


@dataclass(frozen=True)
class Partial:
    """Values in the shape (outer, length, inner), of which `length` is still to be reduced."""

    values: Formula
    outer: int
    length: int
    inner: int
    # Where a search found each value. Without it, each is at its own flat index.
    places: Tensor | None = None

    @property
    def size(self) -> int:
        return self.outer * self.length * self.inner


@dataclass(frozen=True)
class _Pass:
    """How one launch divides its work. It leaves an axis of `length`."""

    shader: str
    teams: Teams
    length: int
    outputs_per_group: int
    # The most elements of the input between the first and the last that one workgroup reads.
    span: int
    sources: _Sources
    params: dict[str, Any]
    constants: dict[str, int]
    definitions: str = ""


def reduce_axis(
    builder: Builder,
    partial: Partial,
    rule: Combination | Search,
    result: Callable[[Partial, Partial], Tensor],
) -> Tensor:
    """Reduces `length` away. `result` takes the first pass's input and the last one's output."""
    target = builder.target
    leaves = [node.tensor for node in nodes(partial.values) if isinstance(node, Broadcast)]
    if any(leaf.nbytes > target.max_binding for leaf in leaves):
        partial = replace(partial, values=builder.evaluate(partial.values, [partial.size]))
    widest = max(each.dtype.itemsize for each in (partial.values, *tensors_in(partial.values)))
    limit = window(target, max(widest, 4))
    if partial.size > limit and partial.inner > limit // 4:
        return _in_strips(builder, partial, limit // 16 * 4, rule, result)
    first = partial
    while True:
        # A row of a few elements is better read as a column than as quads that are mostly surplus.
        is_row = partial.inner == 1 and partial.length > 8
        step = (_along_rows if is_row else _down_columns)(builder, partial, limit)
        partial = _launch(builder, partial, step, rule)
        if partial.length == 1:
            return result(first, partial)


def _in_strips(
    builder: Builder,
    partial: Partial,
    strip: int,
    rule: Combination | Search,
    result: Callable[[Partial, Partial], Tensor],
) -> Tensor:
    """For rows so long that no binding holds a few of them: copies them into narrow blocks."""
    source, outer, length, inner = partial.values, partial.outer, partial.length, partial.inner
    if not isinstance(source, Tensor):
        source = builder.evaluate(source, [partial.size])
    pieces = []
    for start in range(0, inner, strip):
        width = min(strip, inner - start)
        block = builder.new([outer * length * width], source.dtype)
        for row in range(outer * length):
            builder.add(
                Move(source.part(row * inner + start, width), block.part(row * width, width))
            )
        narrow = Partial(block, outer, length, width)
        pieces.append((start, width, reduce_axis(builder, narrow, rule, result)))
    whole = builder.new([outer * inner], pieces[0][2].dtype)
    for start, width, piece in pieces:
        for row in range(outer):
            builder.add(
                Move(piece.part(row * width, width), whole.part(row * inner + start, width))
            )
    return whole


def _along_rows(builder: Builder, partial: Partial, limit: int) -> _Pass:
    rows, length = partial.outer, partial.length
    # Several loads for each member hide the cost of merging, and many teams fill a GPU.
    wanted = ceil_div(length, 16)
    teams = Teams.chosen(builder, "reduce_rows", [rows, length], partial.values.dtype, wanted)
    chunk = 4 * _RUN * (_RUN if teams.kind == "alone" else teams.size)
    if partial.size > limit:
        chunk = min(chunk, limit // teams.per_group)
    parts = ceil_div(length, chunk)
    chunk = min(chunk, round_up(ceil_div(length, parts), 4))

    def start(segment: int) -> int:
        return segment // parts * length + segment % parts * chunk

    return _Pass(
        "reduce/rows",
        teams,
        length=parts,
        outputs_per_group=teams.per_group,
        span=teams.per_group * chunk,
        sources=lambda first, stop: (start(first), start(stop)),
        params={
            "length": length,
            "parts": as_divisor(parts),
            "chunk": chunk,
            "segments": rows * parts,
        },
        constants={"RUN": _RUN},
    )


def _down_columns(builder: Builder, partial: Partial, limit: int) -> _Pass:
    length, inner, block = partial.length, partial.inner, partial.length * partial.inner
    teams = Teams("alone", 64)
    # Several rows may be read as one: then odd rows come in whole quads, and narrow ones coalesce.
    fold = 1 << (ceil_div(64, inner) - 1).bit_length()
    fold = max(fold, 4 if inner % 4 else 1)
    if length < fold * _RUN // 2 or (partial.size > limit and fold * inner > limit // 4):
        fold = 1
    width = fold * inner
    lanes = 4 if width % 4 == 0 and (partial.outer == 1 or block % 4 == 0) else 1
    segments_per_group = ceil_div(teams.threads * lanes, width) + 1
    steps = 2 * _RUN
    if partial.size > limit:
        steps = max(min(steps, limit // (segments_per_group * width)), 2)
    parts = ceil_div(block, steps * width)
    chunk = ceil_div(block, parts * width) * width

    def start(segment: int) -> int:
        return segment // parts * block + segment % parts * chunk

    loaded = "load4_x(at / 4u)" if lanes == 4 else "array(load_x(at))"
    kind = WGSL_TYPE[partial.values.dtype]
    return _Pass(
        "reduce/columns",
        teams,
        length=parts * fold,
        outputs_per_group=teams.threads * lanes,
        span=segments_per_group * chunk,
        sources=lambda first, stop: (start(first // width), start(ceil_div(stop, width))),
        params={
            "block": block,
            "width": as_divisor(width),
            "parts": as_divisor(parts),
            "chunk": chunk,
            "outputs": partial.outer * parts * width,
        },
        constants={"LANES": lanes},
        definitions=f"fn load_columns(at: u32) -> array<{kind}, LANES> {{ return {loaded}; }}",
    )


def _launch(builder: Builder, partial: Partial, step: _Pass, rule: Combination | Search) -> Partial:
    dtype, count = partial.values.dtype, partial.outer * step.length * partial.inner
    kind = WGSL_TYPE[dtype]
    inputs: dict[str, Formula] = {"x": partial.values, "identity": rule.identity}
    params = step.params | step.teams.params
    constants = step.constants | {"THREADS": step.teams.threads}
    if isinstance(rule, Search):
        state, fields = "reduce/places", ["value", "place"]
        outputs = {"y": builder.new([count], dtype), "places": builder.new([count], U32)}
        constants["LARGEST"] = rule.largest
        if partial.places is not None:
            inputs["earlier"] = partial.places
        place = "at" if partial.places is None else "load_earlier(at)"
        definitions = f"fn place_of(at: u32) -> u32 {{ return {place}; }}"
    else:
        state, fields = "reduce/values", ["value"]
        rule = rule if step.length == 1 else rule.unfinished()
        outputs = {"y": builder.new([count], rule.dtype)}
        params["divisor"] = rule.divisor
        definitions = (
            f"{rule.definitions}\n"
            f"fn combined_values(a: {kind}, b: {kind}) -> {kind} {{ return {rule.combine}; }}\n"
            f"fn stored_value(a: {kind}) -> {WGSL_TYPE[rule.dtype]} {{ return {rule.finish}; }}"
        )

    def reach(first: Grid, stop: Grid) -> dict[str, tuple[int, int]]:
        made = first[0] * step.outputs_per_group, min(stop[0] * step.outputs_per_group, count)
        read = step.sources(*made)
        return {"x": read, "earlier": read, "y": made, "places": made}

    # A fused formula may read a wider dtype than the one that the span was fitted to.
    takes_head = min(step.span, partial.size) <= window(builder.target, 8)
    builder.launch(
        step.shader,
        grid=(ceil_div(count, step.outputs_per_group), 1, 1),
        work=8 * quads(partial.size) * sum(1 for _ in nodes(partial.values)),
        inputs=inputs,
        outputs=outputs,
        params=params,
        constants=constants,
        types={"T": dtype},
        imports=(state, step.teams.file),
        definitions=f"{definitions}\n{step.definitions}\n{step.teams.definitions(fields)}",
        reach=reach,
        fusable=frozenset("xy" if takes_head else ""),
    )
    return Partial(outputs["y"], partial.outer, step.length, partial.inner, outputs.get("places"))
