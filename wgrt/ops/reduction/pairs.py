"""Reductions of each row of one operand with each of another, as in `(x[:, None] - c) ** 2`.

A pass would load both operands for every term. Here a load serves a tile of results, as in a
product of matrices. Terms are combined in a pass's order, so the bits are the same.
"""

import math
from typing import NamedTuple

from wgrt.dtypes import TRAITS
from wgrt.ops.teams import Teams
from wgrt.planning import costs, splitting
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import (
    Apply,
    Argument,
    Code,
    Formula,
    Scalar,
    Strided,
    Table,
    has_loops,
    nodes,
    rewrite,
    steps_in,
    view_of,
)
from wgrt.planning.operations import Output
from wgrt.planning.splitting import Block, Footprint, Part
from wgrt.planning.target import Target
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div

_TILES = (8, 4)
# With fewer, most of a workgroup would idle.
_LEAST_ROWS = 32


class Pairs(NamedTuple):
    """The values are `term(a[row, at], b[column, at])`, with no fewer rows than columns."""

    a: Formula
    b: Formula
    term: Formula
    rows: int
    columns: int
    length: int
    # Whether the results have their columns first.
    is_transposed: bool

    def tile(self, target: Target, step: Formula, tail: Formula) -> int | None:
        """The most columns that an invocation can take, in a shader that compiles in good time."""
        if not costs.fits_bindings(target, [self.a, self.b, tail], 1):
            return None
        quad = 4 * sum(costs.size(target, part) for part in (self.b, self.term, step))
        room = costs.MAX_SIZE - 4 * costs.size(target, self.a)
        return next((n for n in _TILES if n * (quad + costs.size(target, tail)) <= room), None)


def find(values: Formula, outer: Shape, length: int) -> Pairs | None:
    """If `values`, whose axes are `outer` and then `length`, are such pairs."""
    kinds = set(map(type, nodes(values)))
    if Strided not in kinds or Table in kinds or has_loops(values):
        return None
    for cut in range(1, len(outer)):
        shape = math.prod(outer[:cut]), math.prod(outer[cut:]), length
        columns, rows = sorted(shape[:2])
        if columns < min(_TILES) or rows < _LEAST_ROWS:
            continue
        is_transposed = shape[0] < rows
        # The first column has all of a, and the first row all of b.
        boxes = [(shape[0], 1, length), (1, shape[1], length)][:: -1 if is_transposed else 1]
        views = [View.of(shape).select([*map(range, box)]) for box in boxes]
        a, b = (_only_part(values, view.broadcast(shape)) for view in views)
        if a and b and a != b and (term := _term(values, [a, b])):
            a, b = view_of(a, views[0]), view_of(b, views[1])
            return Pairs(a, b, term, rows, columns, length, is_transposed)
    return None


def _only_part(values: Formula, view: View) -> Formula | None:
    """The largest part of `values` that is the same through `view`, unless there are several."""
    unchanged: set[Formula] = set()
    for node in nodes(values):
        if isinstance(node, Apply):
            if unchanged.issuperset(node.arguments):
                unchanged.add(node)
        elif view_of(node, view) == node:
            unchanged.add(node)
    parts = {
        part
        for step in steps_in(values)
        for part in step.arguments
        if step not in unchanged and part in unchanged and not _is_constant(part)
    }
    return parts.pop() if len(parts) == 1 else None


def _is_constant(formula: Formula) -> bool:
    return all(isinstance(node, Apply | Scalar) for node in nodes(formula))


def _term(values: Formula, sides: list[Formula]) -> Formula | None:
    """`values` as a function of its two `sides`, if it reads nothing else."""
    term = rewrite(
        values, lambda node: Argument(node.dtype, sides.index(node)) if node in sides else None
    )
    if not all(isinstance(node, Apply | Scalar | Argument) for node in nodes(term)):
        return None
    # The steps of a shader's functions are not rounded as those of its inputs are.
    settled: dict[Formula, Formula] = {}
    for step in steps_in(term):
        own = Apply(step.code, tuple(settled.get(n, n) for n in step.arguments), step.dtype)
        settle = Code(TRAITS[step.dtype].settle.replace("{}", "({0})"))
        settled[step] = own if step.code.is_inner else Apply(settle, (own,), step.dtype)
    return settled[term]


def reduce(
    builder: Builder,
    pairs: Pairs,
    output: Output,
    step: Formula,
    identity: Scalar,
    constants: dict[str, int],
) -> None:
    """`constants` has all of the shader's but THREADS."""
    threads = Teams.alone(builder.target).threads
    order = ("columns", "rows") if pairs.is_transposed else ("rows", "columns")

    def compute(block: Block, y: Output, a: Part, b: Part) -> None:
        (rows, length), (columns, _) = a.shape, b.shape
        row_stride, column_stride = (1, rows) if pairs.is_transposed else (columns, 1)
        builder.launch(
            "reduce/pairs",
            grid=(ceil_div(columns, constants["TILE"]), ceil_div(rows, threads), 1),
            work=rows * columns * length * (len(nodes(pairs.term)) + 2 * len(nodes(b.formula))),
            inputs={"a": a.formula, "b": b.formula, "identity": identity},
            outputs={"y": y},
            params={
                "rows": rows,
                "columns": columns,
                "length": length,
                "row_stride": row_stride,
                "column_stride": column_stride,
            },
            constants=constants | {"THREADS": threads},
            types={"T": identity.dtype},
            functions={"term": pairs.term, "combine": step},
        )

    lengths = {"rows": pairs.rows, "columns": pairs.columns}
    splitting.split(
        builder,
        compute,
        lengths,
        (output, Footprint(tuple(lengths[name] for name in order), order)),
        {
            "a": (pairs.a, Footprint((pairs.rows, pairs.length), ("rows", None))),
            "b": (pairs.b, Footprint((pairs.columns, pairs.length), ("columns", None))),
        },
    )
