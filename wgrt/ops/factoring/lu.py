"""Blocked right-looking LU with partial pivoting, and solving with it.

Each block of columns takes three dispatches: its panel, its rows of U, and one product for all that
is left. A block's swaps never reach the columns before it, since a right side takes them block by
block too.
"""

from typing import NamedTuple

from wgrt.dtypes import I32, U32
from wgrt.ops.factoring import numbers, triangles
from wgrt.ops.factoring.blocks import (
    LARGEST_CREW,
    WIDEST_BLOCK,
    Block,
    arithmetic,
    blocking,
    choose_crew,
    subtract_product,
)
from wgrt.ops.linalg.tilings import Sizes
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.spec import ceil_div

SHADERS = ("factor/lu_panel", *triangles.SHADERS)
# The most words that a matrix has in `Panel.pivots`: a block's, and two for each member of a crew.
MOST_PIVOT_WORDS = WIDEST_BLOCK + 2 * LARGEST_CREW


class Panel(NamedTuple):
    """Some columns of the factors: U down to the diagonal, and L below."""

    columns: range
    work: Tensor
    pivots: Tensor

    def rows(self, rows: range) -> Block:
        return Block(self.work, rows, range(len(self.columns)))


class Factors(NamedTuple):
    panels: list[Panel]
    # For each matrix, the pivots with signs that make their product its determinant.
    diagonal: Tensor


def factor(builder: Builder, work: Tensor) -> Factors:
    """It uses up the square matrices of `work`."""
    count, size, _ = work.shape
    factors = Factors([], builder.new((count, size), work.dtype))
    for columns in blocking(builder.target, work).blocks(size):
        panel = _factor_panel(builder, work, columns, factors.diagonal)
        factors.panels.append(panel)
        if columns.stop < size:
            _eliminate(builder, panel, work, range(columns.stop, size))
    return factors


def solve(builder: Builder, factors: Factors, b: Tensor) -> None:
    """Replaces the workspace `b` by the solutions."""
    columns = range(b.shape[2])
    for panel in factors.panels:
        _eliminate(builder, panel, b, columns)
    for panel in reversed(factors.panels):
        own, above = panel.columns, range(panel.columns.start)
        solved = triangles.substitute(
            builder, "upper", panel.rows(own), Block(b, own, columns), keeps_solved=bool(above)
        )
        subtract_product(
            builder, Block(b, above, columns), panel.rows(above), solved, _typical(builder, b)
        )


def _typical(builder: Builder, work: Tensor) -> Sizes:
    count, rows, columns = work.shape
    return Sizes(count, rows, blocking(builder.target, work).width, columns)


def _eliminate(builder: Builder, panel: Panel, work: Tensor, columns: range) -> None:
    """Takes some columns of `work` through the swaps and the L of `panel`."""
    own, below = panel.columns, range(panel.columns.stop, work.shape[1])
    solved = triangles.substitute(
        builder, "unit lower", panel.rows(own), Block(work, own, columns), panel.pivots, bool(below)
    )
    subtract_product(
        builder, Block(work, below, columns), panel.rows(below), solved, _typical(builder, work)
    )


def _factor_panel(builder: Builder, work: Tensor, columns: range, diagonal: Tensor) -> Panel:
    (count, size, _), dtype = work.shape, work.dtype
    layout, crew = blocking(builder.target, work), choose_crew(builder, size, most_busy=size)
    height, width = size - columns.start, len(columns)
    block, scratch = (builder.new((count, size, width), dtype) for _ in range(2))
    pivots = builder.new((count, width + 2 * crew.threads * crew.is_shared), U32)
    outputs = {"panel": scratch, "block": block, "pivots": pivots, "diagonal": diagonal}
    builder.launch(
        "factor/lu_panel",
        grid=crew.grid(count),
        work=count * height * width * (width + 16),
        inputs={"work": work, "panel": scratch, "pivots": pivots},
        outputs={name: Output.to(tensor) for name, tensor in outputs.items()},
        params={
            "count": count,
            "size": size,
            "stride": size // layout.side,
            "first": columns.start,
            "runs": width // layout.side,
            "steps": width // layout.side,
            "pivots_step": pivots.shape[1],
        },
        constants={**layout.constants, **crew.constants, "IS_UNIT": True, "IS_UPPER": False},
        types={"T": dtype},
        functions={
            **arithmetic(builder.target, dtype),
            "rank_of": numbers.rank_of(Argument(dtype)),
        },
        is_partial=True,
    )
    return Panel(columns, block, pivots)


def determinants(builder: Builder, factors: Factors, scales: Tensor) -> tuple[Tensor, Tensor]:
    """Their fractions and powers of two, as they were before `scales` multiplied the columns."""
    (count, size), diagonal = scales.shape, factors.diagonal
    fraction, power = builder.new([count], diagonal.dtype), builder.new([count], I32)
    builder.launch(
        "factor/determinant",
        grid=(ceil_div(count, 64), 1, 1),
        work=16 * count * size,
        inputs={"diagonal": diagonal, "scales": scales},
        outputs={"fraction": Output.to(fraction), "power": Output.to(power)},
        params={"count": count, "size": size, "stride": diagonal.shape[1]},
        constants={"THREADS": 64},
        types={"T": diagonal.dtype, "R": scales.dtype},
        functions=numbers.for_running_products(diagonal.dtype),
    )
    return fraction, power
