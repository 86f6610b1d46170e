"""Reduces axis by axis, each in as many passes as it takes to keep an invocation's work short."""

import itertools
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from wgrt.dtypes import I64, U32, DType, accumulator_of, carrier_of, part_of
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import OPERATIONS
from wgrt.ops.reduction import pairs
from wgrt.ops.teams import Teams, share_to_fill
from wgrt.planning import costs, splitting
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import (
    Apply,
    Argument,
    Code,
    Formula,
    Index,
    Scalar,
    broadcast,
    has_loops,
    nodes,
    rewrite,
    scalar,
    view_of,
)
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Part, Sum
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.transposing import is_scattered
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div, round_up

# How many values are added one after another, at each level of a sum.
_RUN = 16
# A first pass leaves fewer bytes than this for each element of its input.
_MOST_LEFT = 2
# How often a pass along rows inlines its rule, where one down columns does so once.
_STEPS_IN_ROWS = 6
# A row of a few elements is better read as a column than as quads that are mostly surplus.
_LONGEST_COLUMN = 8
# Each length is a shader of its own, which only many results repay.
_MOST_WRITTEN_OUT, _LEAST_WRITTEN_OUT_RESULTS = 4, 2**14


class Combination(NamedTuple):
    """`combine` must be associative and commutative. `identity` may come in any number of times."""

    combine: Callable[[Formula, Formula], Formula]
    identity: Scalar

    @property
    def step(self) -> Formula:
        """`combine`, as the function of two arguments that a shader calls."""
        return self.combine(*(Argument(self.identity.dtype, place) for place in (0, 1)))

    @property
    def adds_floats(self) -> bool:
        return self.combine is OPERATIONS["add"] and self.identity.dtype.kind in "fc"

    def fits(self, target: Target, copies: int) -> bool:
        """Whether a shader that inlines so many of its steps compiles in good time."""
        if not costs.is_software_f64(target, self.identity.dtype):
            return True
        return copies * costs.size(target, self.step) <= 2 * costs.MAX_SIZE


class Search(NamedTuple):
    """A reduction to the place of the first largest, or smallest, value."""

    largest: bool
    identity: Scalar


def summing(dtype: DType) -> Combination:
    return Combination(OPERATIONS["add"], scalar(0, dtype))


def share(total: Formula, count: float) -> Formula:
    """`total / count`, for floats or complex numbers."""
    function = "scale_down" if total.dtype.kind == "c" else "div"
    code = Code(f"{function}_{carrier_of(total.dtype)}({{0}}, {{1}})")
    return Apply(code, (total, scalar(count, part_of(total.dtype))), total.dtype)


def extreme(dtype: DType, largest: bool) -> Combination:
    least, most = (
        (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    )
    combine = OPERATIONS["maximum" if largest else "minimum"]
    return Combination(combine, scalar(least if largest else most, dtype))


def without_axes(shape: Shape, axes: tuple[int, ...], keepdims: Any) -> Shape:
    if rules.flag(keepdims, "keepdims"):
        return tuple(1 if axis in axes else length for axis, length in enumerate(shape))
    return tuple(length for axis, length in enumerate(shape) if axis not in axes)


def takes_head(name: str, formula: Formula) -> bool:
    return not is_scattered(formula)


def combine_axes(
    builder: Builder,
    values: Formula,
    shape: Shape,
    axes: tuple[int, ...],
    keepdims: Any,
    rule: Combination,
    finish: Formula | None = None,
) -> Tensor:
    """`values` reduced over `axes`, and then put through `finish`, a formula over an `Argument`."""
    finish = finish or Argument(values.dtype)
    result = builder.new(without_axes(shape, axes, keepdims), finish.dtype)
    if 0 in shape:
        builder.fill(Output(result, finish), rule.identity)
    elif total := _written_out(builder.target, values, shape, axes, rule, finish):
        builder.store(total, result)
    else:
        expand = partial(_combine_axes, shape, axes, rule)
        builder.task(expand, Output(result, finish), {"values": values}, takes_head)
    return result


def _written_out(
    target: Target,
    values: Formula,
    shape: Shape,
    axes: tuple[int, ...],
    rule: Combination,
    finish: Formula,
) -> Formula | None:
    """Many reductions of a few values each, such as coordinates, as a formula with no loop.

    It makes whole quads of results, and fuses into what reads them. A GPU keeps its pass, in which
    neighbouring invocations load four times as close together.
    """
    if not target.software:
        return None
    count = math.prod(shape[axis] for axis in axes)
    if count > _MOST_WRITTEN_OUT or math.prod(shape) < count * _LEAST_WRITTEN_OUT_RESULTS:
        return None
    # The steps of a formula are rounded to their dtype, and those of a pass are not.
    if values.dtype != accumulator_of(values.dtype) or costs.is_software_f64(target, values.dtype):
        return None
    choices = (
        [range(at, at + 1) for at in range(length)] if axis in axes else [range(length)]
        for axis, length in enumerate(shape)
    )
    terms = (view_of(values, View.of(shape).select(box)) for box in itertools.product(*choices))
    total: Formula = reduce(rule.combine, [rule.identity, *terms])
    formula = rewrite(finish, lambda node: total if isinstance(node, Argument) else None)
    return formula if costs.fits_alone(target, formula) and not has_loops(formula) else None


def _combine_axes(
    shape: Shape,
    axes: tuple[int, ...],
    rule: Combination,
    builder: Builder,
    output: Output,
    values: Formula,
) -> None:
    # Neighbouring axes that are all reduced, or all kept, act as one.
    long_axes = (axis for axis, length in enumerate(shape) if length > 1)
    lengths: list[int] = []
    pending = []
    for is_reduced, run in itertools.groupby(long_axes, axes.__contains__):
        pending += [len(lengths)] if is_reduced else []
        lengths.append(math.prod(shape[axis] for axis in run))
    if not pending:
        lengths, pending = [*lengths, 1], [len(lengths)]
    if pending == [len(lengths) - 1]:
        kept = without_axes(shape, axes, False)
        if _reduce_pairs(builder, values, kept, lengths[-1], rule, output):
            return
    # The longest first, which leaves the least for the others.
    pending.sort(key=lambda axis: -lengths[axis])
    for axis in pending:
        outer, length, inner = rules.split_at(tuple(lengths), axis)
        is_last = axis == pending[-1]
        totals = output if is_last else Output.to(builder.new([outer * inner], values.dtype))
        footprint = Footprint(
            (outer, length, inner), ("outer", "length", "inner"), itemsize=_MOST_LEFT
        )
        splitting.split(
            builder,
            lambda block, y, x: _reduce(builder, x.formula, x.shape, rule, y),
            {"outer": outer, "length": length, "inner": inner},
            (totals, Footprint((outer, inner), ("outer", "inner"), itemsize=values.dtype.itemsize)),
            {"x": (values, footprint)},
            summed=Sum(["length"], values.dtype, rule.combine),
            least={"length": 64},
        )
        values, lengths[axis] = totals.place, 1


def _reduce_pairs(
    builder: Builder, values: Formula, outer: Shape, length: int, rule: Combination, output: Output
) -> bool:
    """Adds the launches of `reduce/pairs`, if it suits `values` and one pass would do."""
    target, in_quads = builder.target, length > _LONGEST_COLUMN
    # Where quads straddle rows, each row has an order of its own.
    if (in_quads and length % 4) or length > 4 * _RUN * _RUN:
        return False
    found = pairs.find(values, outer, length)
    tile = found and found.tile(target, rule.step, output.tail)
    if not (found and tile):
        return False
    # Each invocation walks a row of its own, which a GPU does not coalesce.
    variants = ["tiles", "pass"] if target.software else ["pass", "tiles"]
    if builder.choose("reduce_pairs", [found.rows, found.columns, length], variants) == "pass":
        return False
    constants = {"TILE": tile, "RUN": _RUN, "IN_QUADS": in_quads}
    pairs.reduce(builder, found, output, rule.step, rule.identity, constants)
    return True


def search(shape: Shape, largest: bool, builder: Builder, output: Output, values: Formula) -> None:
    """Finds the position of an extreme along the middle axis of three."""
    outer, length, inner = shape
    rule, carrier = extreme(values.dtype, largest), carrier_of(values.dtype)

    def compute(block: Block, y: Output, x: Part) -> None:
        arguments = (Argument(U32), scalar(x.shape[2], U32), scalar(length, U32))
        position = Apply(Code("I64_from_u32({0} / {1} % {2})"), arguments, I64)
        _reduce(builder, x.formula, x.shape, Search(largest, rule.identity), y.after(position))

    if length * inner <= splitting.longest_run(builder.target, values, output.tail):
        y = output, Footprint((outer, inner), ("outer", None), itemsize=I64.itemsize)
        x = values, Footprint(shape, ("outer", None, None), itemsize=_MOST_LEFT)
        splitting.split(builder, compute, {"outer": outer}, y, {"x": x})
        return
    # Blocks are combined by value alone, so it takes two: the extreme, then its least position.
    extremes = combine_axes(builder, values, shape, (1,), True, rule)
    positions = Index((View.of((length, 1)).broadcast(shape).simplify(),))
    loses = f"less_{carrier}({{0}}, {{1}})" if largest else f"less_{carrier}({{1}}, {{0}})"
    code = Code(
        f"select({{2}}, ~0u, {loses} | (is_nan_{carrier}({{1}}) & !is_nan_{carrier}({{0}})))"
    )
    candidates = Apply(code, (values, broadcast(extremes, shape), positions), U32)
    output = output.after(cast(Argument(U32), I64))
    _combine_axes(shape, (1,), extreme(U32, largest=False), builder, output, candidates)


class _Pass(NamedTuple):
    """How one launch divides its work. It leaves an axis of `length`."""

    shader: str
    teams: Teams
    length: int
    outputs_per_group: int
    params: dict[str, int]
    constants: dict[str, int]


def _reduce(
    builder: Builder, values: Formula, shape: Shape, rule: Combination | Search, output: Output
) -> None:
    """Reduces the middle axis of three, with all that it reads bound whole."""
    (outer, length, inner), dtype = shape, values.dtype
    inputs = {"x": values, "identity": rule.identity}
    can_take_rows = isinstance(rule, Search) or rule.fits(builder.target, _STEPS_IN_ROWS)
    while True:
        is_row = inner == 1 and length > _LONGEST_COLUMN and can_take_rows
        step = (
            _along_rows(builder, outer, length, dtype)
            if is_row
            else _down_columns(outer, length, inner)
        )
        count, is_last = outer * step.length * inner, step.length == 1
        constants = step.constants | {"THREADS": step.teams.threads}
        if isinstance(rule, Search):
            places = output if is_last else Output.to(builder.new([count], U32))
            outputs = {"y": Output.to(builder.new([count], dtype)), "places": places}
            constants |= {"LARGEST": rule.largest, "HAS_PLACES": "earlier" in inputs}
            state, functions = "reduce/places", {}
        else:
            outputs = {"y": output if is_last else Output.to(builder.new([count], dtype))}
            state = "reduce/values"
            functions = {"combine": rule.step}
        builder.launch(
            step.shader,
            grid=(ceil_div(count, step.outputs_per_group), 1, 1),
            work=2 * outer * length * inner * len(nodes(inputs["x"])),
            inputs=inputs,
            outputs=outputs,
            params=step.params | step.teams.params,
            constants=constants,
            types={"T": dtype},
            imports=(state, step.teams.file),
            functions=functions,
        )
        if is_last:
            return
        earlier = {"earlier": outputs["places"].place} if "places" in outputs else {}
        inputs, length = {**inputs, "x": outputs["y"].place, **earlier}, step.length


def _along_rows(builder: Builder, rows: int, length: int, dtype: DType) -> _Pass:
    # Several loads for each member hide the cost of merging, once there are enough to fill a GPU.
    each = share_to_fill(builder.target, rows * length, 4 * _RUN)
    wanted = 1 if length <= 16 else ceil_div(length, min(each, 16))
    teams = Teams.choose(builder, "reduce_rows", [rows, length], dtype, wanted)
    chunk = 4 * _RUN * (_RUN if teams.kind == "alone" else teams.size)
    # More segments cost nothing where a second pass is needed anyway.
    if teams.kind != "alone" and length > chunk:
        chunk = each * teams.size
    parts = ceil_div(length, chunk)
    chunk = min(chunk, round_up(ceil_div(length, parts), 4))
    params = {"length": length, "parts": parts, "chunk": chunk, "segments": rows * parts}
    return _Pass("reduce/rows", teams, parts, teams.per_group, params, {"RUN": _RUN})


def _down_columns(outer: int, length: int, inner: int) -> _Pass:
    teams, block = Teams("alone", 64), length * inner
    # Several rows may be read as one: then odd rows come in whole quads, and narrow ones coalesce.
    fold = max(1 << (ceil_div(64, inner) - 1).bit_length(), 4 if inner % 4 else 1)
    if length < fold * _RUN // 2:
        fold = 1
    width = fold * inner
    in_quads = width % 4 == 0 and (outer == 1 or block % 4 == 0)
    lanes, parts = 4 if in_quads else 1, ceil_div(block, 2 * _RUN * width)
    params = {
        "block": block,
        "width": width,
        "parts": parts,
        "chunk": ceil_div(block, parts * width) * width,
        "outputs": outer * parts * width,
    }
    constants = {"LANES": lanes, "IN_QUADS": in_quads}
    return _Pass("reduce/columns", teams, parts * fold, teams.threads * lanes, params, constants)
