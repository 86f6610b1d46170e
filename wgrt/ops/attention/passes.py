"""Cuts attention into blocks that can be bound, launches them, and merges their parts."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from wgrt.dtypes import DType, carrier_of
from wgrt.ops.attention import methods
from wgrt.ops.attention.methods import Method, Sizes
from wgrt.planning import costs, splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import (
    Apply,
    Formula,
    Scalar,
    Strided,
    nodes,
    scalar,
    substitute,
    view_of,
)
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Part
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div, round_up

SHADERS = tuple(f"attention/{name}" for name in ("tiles", "teams", "alone", "looped", "merge"))
_BATCH_AXES = 6
_MERGE_SPAN = 32
# Queries go in groups whose parts' states take no more, so that memory never grows as L * S.
_MOST_STATE_BYTES = 2**24


class Problem(NamedTuple):
    """Each operand's shape has all of the batch's axes, of length 1 where it is broadcast."""

    shapes: Mapping[str, Shape]
    # If it is causal, the last key that its first query sees.
    diagonal: int | None

    @staticmethod
    def of(shapes: Mapping[str, Shape], is_causal: bool) -> "Problem":
        rank = max(map(len, shapes.values()))
        padded = {name: (1,) * (rank - len(own)) + own for name, own in shapes.items()}
        return Problem(padded, 0 if is_causal else None)

    @property
    def rows(self) -> dict[str, int]:
        """The axes that count the queries."""
        batch = map(max, *(shape[:-2] for shape in self.shapes.values()))
        return {f"batch{n}": each for n, each in enumerate(batch)} | {
            "queries": self.shapes["q"][-2]
        }

    @property
    def sizes(self) -> Sizes:
        *batch, queries = self.rows.values()
        keys, depth = self.shapes["k"][-2:]
        return Sizes(math.prod(batch), queries, keys, depth, self.shapes["v"][-1])

    def footprint(self, name: str, chunk: int) -> Footprint:
        """That of an operand, where each step along the axis "parts" is `chunk` keys."""
        *batch, _ = self.rows
        last = {"q": ("queries", None), "mask": ("queries", "parts")}.get(name, ("parts", None))
        shape = self.shapes[name]
        axes = [axis if n > 1 else None for axis, n in zip((*batch, *last), shape, strict=True)]

        def box(block: Block) -> list[range]:
            keys = range(block["parts"].start * chunk, block["parts"].stop * chunk)
            ranges = {**block, "parts": keys}
            return [ranges[axis] if axis else range(n) for axis, n in zip(axes, shape, strict=True)]

        return Footprint(shape, axes, box)

    def within(self, block: Block, parts: Mapping[str, Part]) -> "Problem":
        """The problem of a block, which has those parts of the operands."""
        shift = block["queries"].start - parts["k"].box[-2].start
        shapes = {name: part.shape for name, part in parts.items()}
        return Problem(shapes, None if self.diagonal is None else self.diagonal + shift)


def attend(problem: Problem, builder: Builder, output: Output, **inputs: Formula) -> None:
    sizes, rows, dtype = problem.sizes, problem.rows, inputs["q"].dtype
    method = methods.choose(builder, sizes, dtype)
    bindable = splitting.longest_run(builder.target, *inputs.values())
    chunk = methods.chunk_of(builder.target, method, sizes, bindable)
    parts = ceil_div(sizes.keys, chunk)
    # In software f64 one shader with the last division too would be slow to compile.
    merges = parts > 1 or costs.is_software_f64(builder.target, dtype)
    # A state's sums are whole quads, and one more has its peak and total.
    state_size = round_up(sizes.width, 4) + 4

    def sweep(own: Problem, formulas: Mapping[str, Formula], y: Output) -> None:
        def compute(block: Block, y: Output, **operands: Part) -> None:
            shares = len(block["parts"]) if merges else None
            ready = {name: part.formula for name, part in operands.items()}
            _launch(builder, own.within(block, operands), method, ready, shares, y)

        lengths = own.rows | {"parts": parts}
        shape = (*lengths.values(), state_size if merges else sizes.width)
        operands = {name: (each, own.footprint(name, chunk)) for name, each in formulas.items()}
        splitting.split(
            builder, compute, lengths, (y, Footprint(shape, (*lengths, None))), operands
        )

    def sweep_and_merge(block: Block, y: Output) -> None:
        operands = {}
        for name, formula in inputs.items():
            box = problem.footprint(name, chunk).ranges({**block, "parts": range(parts)})
            operands[name] = Part(view_of(formula, View.of(problem.shapes[name]).select(box)), box)
        states = builder.new([math.prod(map(len, block.values())), parts, state_size], dtype)
        formulas = {name: part.formula for name, part in operands.items()}
        sweep(problem.within(block, operands), formulas, Output.to(states))
        _merge(builder, states, sizes.width, y)

    if not merges:
        return sweep(problem, inputs, output)
    results = Footprint((*rows.values(), sizes.width), (*rows, None))
    most = _at_most(rows, _MOST_STATE_BYTES // (parts * state_size * dtype.itemsize))
    return splitting.split(builder, sweep_and_merge, rows, (output, results), {}, most=most)


def _at_most(lengths: Mapping[str, int], count: int) -> dict[str, int]:
    """The sides of a block of at most `count` places, or of one, with its inner axes whole."""
    steps = {}
    for name, length in reversed([*lengths.items()]):
        steps[name] = length if length <= count else max(count // 64 * 64 or count, 1)
        count //= steps[name]
    return steps


def _launch(
    builder: Builder,
    problem: Problem,
    method: Method,
    inputs: Mapping[str, Formula],
    parts: int | None,
    y: Output,
) -> None:
    """Stores the states of that many `parts` of each query, or without them its result."""
    sizes, dtype, (*batch, _) = problem.sizes, inputs["q"].dtype, problem.rows.values()
    _, queries, keys, depth, width = sizes
    reach = keys if problem.diagonal is None else max(min(problem.diagonal + 1, keys), -queries)
    placed = {name: _with_strides(inputs[name], shape) for name, shape in problem.shapes.items()}
    views = [placed[name][1] for name in ("q", "k", "v", "mask") if name in placed]
    axes = [axis for axis in reversed(range(len(batch))) if batch[axis] > 1]
    spare = [()] * (_BATCH_AXES - len(axes))

    def strides(axis: int) -> list[int]:
        return [view.axes[axis].stride if view.axes[axis].length > 1 else 0 for view in views]

    builder.launch(
        f"attention/{method.shader}",
        grid=method.grid(sizes, parts or 1),
        work=method.work(sizes._replace(keys=max(min(keys, reach + queries), 1))),
        inputs={name: formula for name, (formula, _) in placed.items()}
        | {"scale": scalar(1 / math.sqrt(depth), dtype)},
        outputs={"y": y},
        params={
            **sizes._asdict(),
            "lengths": [(batch[axis],) for axis in axes] + spare,
            "strides": [*map(strides, axes), *spare],
            "outermost": max(len(axes) - 1, 0),
            "offsets": [view.offset for view in views],
            "row_strides": strides(-2),
            "reach": reach,
            "parts": parts or 1,
            "bands": ceil_div(queries, method.queries),
        },
        constants={
            **method.constants,
            "HAS_MASK": "mask" in inputs,
            "IS_PARTIAL": parts is not None,
            "IN_QUADS_y": width % 4 == 0,
            "IN_QUADS_mask": False,
            **{f"IN_QUADS_{name}": _is_in_quads(view) for name, (_, view) in placed.items()},
        },
        types={"T": dtype},
        imports=_decay(dtype),
    )


def _with_strides(formula: Formula, shape: Shape) -> tuple[Formula, View]:
    """The operand as the shader's own strides read it, which saves divisions at every load."""
    ends = [node for node in nodes(formula) if not isinstance(node, Apply | Scalar)]
    if len(ends) == 1 and isinstance(leaf := ends[0], Strided) and len(leaf.views) == 1:
        view = View.of(shape).through(leaf.views[0])
        if view and view.shape == shape and not view.is_masked and view.axes[-1].stride == 1:
            return substitute(formula, leaf, leaf.tensor), view
    return formula, View.of(shape)


def _is_in_quads(view: View) -> bool:
    strides = (axis.stride for axis in view.axes[:-1] if axis.length > 1)
    return math.gcd(view.offset, view.shape[-1], *strides) % 4 == 0


def _decay(dtype: DType) -> tuple[str]:
    return (f"normalize/decay_{carrier_of(dtype)}",)


def _merge(builder: Builder, states: Tensor, width: int, output: Output) -> None:
    """`states` is [query][part][state]. Each pass leaves fewer parts, and the last the results."""
    rows, count, state_size = states.shape
    parts = ceil_div(count, _MERGE_SPAN)
    fewer = builder.new([rows, parts, state_size], states.dtype) if parts > 1 else None

    def reach(block: Block) -> list[range]:
        merged = range(block["parts"].start * _MERGE_SPAN, block["parts"].stop * _MERGE_SPAN)
        return [block["rows"], merged, range(state_size)]

    def compute(block: Block, y: Output, states: Part) -> None:
        rows, count, _ = states.shape
        parts = len(block["parts"])
        builder.launch(
            "attention/merge",
            grid=(ceil_div(rows * parts * ceil_div(width, 4), 64), 1, 1),
            work=8 * math.prod(states.shape),
            inputs={"states": states.formula},
            outputs={"y": y},
            params={"rows": rows, "count": count, "parts": parts, "width": width},
            constants={
                "THREADS": 64,
                "SPAN": _MERGE_SPAN,
                "IS_PARTIAL": fewer is not None,
                "IN_QUADS_y": width % 4 == 0,
            },
            types={"T": states.formula.dtype},
            imports=_decay(states.formula.dtype),
        )

    axes = ("rows", "parts", None)
    results = Footprint((rows, parts, width if fewer is None else state_size), axes)
    splitting.split(
        builder,
        compute,
        {"rows": rows, "parts": parts},
        (output if fewer is None else Output.to(fewer), results),
        {"states": (states, Footprint(states.shape, axes, reach))},
    )
    if fewer is not None:
        _merge(builder, fewer, width, output)
