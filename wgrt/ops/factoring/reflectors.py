"""Blocks of Householder reflectors: those of a panel of columns, and products with them.

Every tensor here is a stack with one batch axis, which can be bound whole.
"""

import math
from typing import NamedTuple

from wgrt.ops.elementwise.rows import apply
from wgrt.ops.factoring import numbers, scaling
from wgrt.ops.factoring.phases import Roster, most_threads, most_turns, updating
from wgrt.ops.linalg import products
from wgrt.ops.linalg.tilings import Sizes
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, Formula, tensor_of, view_of
from wgrt.planning.operations import Output
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape, ceil_div, round_up

PANEL_WIDTH = 32
# A workgroup takes a whole panel, in one dispatch, if that leaves an invocation so few rows.
_MOST_OWN_ROWS = 64
_LEAST_OWN_ROWS = 8


class Panel(NamedTuple):
    """Its Q is `I - v @ adjoint(y)`. Only the upper triangle of `r` is set."""

    y: Tensor
    v: Tensor
    r: Tensor


def block_of(matrices: Tensor, rows: range, columns: range) -> View:
    return View.of(matrices.shape).select([range(matrices.shape[0]), rows, columns])


def adjoint_of(builder: Builder, matrices: Tensor, rows: int) -> Tensor:
    """That of their first `rows`."""
    view = block_of(matrices, range(rows), range(matrices.shape[2])).transpose((0, 2, 1))
    return builder.evaluate(numbers.conjugate(view_of(matrices, view)), view.shape)


def multiply(
    builder: Builder,
    a: Tensor,
    b: Tensor,
    like: Sizes | None = None,
    taken_from: Tensor | None = None,
) -> Tensor:
    """`a @ b`, or `taken_from - a @ b`. Products that are `like` a larger one share its shader."""
    (count, rows, depth), columns, dtype = a.shape, b.shape[2], a.dtype

    def expand(
        builder: Builder, output: Output, a: Formula, b: Formula, whole: Formula | None = None
    ) -> None:
        if whole is not None:
            output = output.after(apply("sub", whole, Argument(dtype)))
        axes = [(count, rows, depth * columns)]
        product = products.Product(a, b, rows, depth, columns, axes, dtype)
        products.multiply(builder, product, output, like)

    result = builder.new((count, rows, columns), dtype)
    inputs = {"a": a, "b": b} | ({} if taken_from is None else {"whole": taken_from})
    builder.task(expand, Output.to(result), inputs, takes_tail=False)
    return result


def reflected(
    builder: Builder, matrices: Tensor, left: Tensor, right: Tensor, largest: Shape
) -> Tensor:
    """`(I - left @ adjoint(right)) @ matrices`, as one of a series on shapes up to `largest`."""
    (count, rows, columns), width = largest, min(*largest[1:], PANEL_WIDTH)
    adjoint = adjoint_of(builder, right, right.shape[1])
    weights = multiply(builder, adjoint, matrices, Sizes(count, width, rows, columns))
    return multiply(builder, left, weights, Sizes(count, rows, width, columns), matrices)


def sums_size(target: Target, rows: int, width: int) -> int:
    """The elements that `factor_panel` needs for each matrix, besides those of its `Panel`."""
    return 2 * (ceil_div(rows, _chunk_rows(target, rows, width)) + 1) * (width + 1)


def factor_panel(builder: Builder, matrices: Tensor, first_row: int, width: int) -> Panel:
    """QR of their first `width` columns, from `first_row` down. They are scaled by `scaling`."""
    target, dtype = builder.target, matrices.dtype
    shape = count, rows, _ = matrices.shape[0], matrices.shape[1] - first_row, width
    # A task has one output, whose parts are bound apart.
    part_size = round_up(math.prod(shape), target.alignment // dtype.itemsize)
    work = builder.new([2 * part_size + count * width * width], dtype)

    def parts_of(whole: Tensor) -> Panel:
        r = whole.part(2 * part_size, count, width, width)
        return Panel(whole.part(0, *shape), whole.part(part_size, *shape), r)

    def expand(builder: Builder, output: Output, source: Formula) -> None:
        sums = builder.new([count * sums_size(target, rows, width)], dtype)
        _launch_panel(builder, source, matrices.shape, parts_of(tensor_of(output.place)), sums)

    builder.task(expand, Output.to(work), {"source": matrices}, takes_tail=False)
    return parts_of(work)


def _chunk_rows(target: Target, rows: int, width: int) -> int:
    in_one_workgroup = ceil_div(rows, most_threads(target) // width)
    if target.software and rows <= 4 * _MOST_OWN_ROWS:
        return rows
    if in_one_workgroup <= _MOST_OWN_ROWS:
        return max(in_one_workgroup, _LEAST_OWN_ROWS)
    # Each invocation also adds the sums of all chunks. A CPU has no idle cores to do that.
    return math.isqrt(rows) * (4 if target.software and not target.cuts_long_loops else 1)


def _launch_panel(
    builder: Builder, source: Formula, source_shape: Shape, panel: Panel, sums: Tensor
) -> None:
    (count, rows, width), (_, source_rows, stride), dtype = panel.v.shape, source_shape, sums.dtype
    chunk_rows, phases = _chunk_rows(builder.target, rows, width), 2 * width + 1
    chunks = ceil_div(rows, chunk_rows)
    tensors = {**panel._asdict(), "sums": sums}
    is_one_team = chunks * width <= most_threads(builder.target)
    team = chunks * width if is_one_team else width
    roster = Roster.choose(builder, "qr panel", dtype, count * chunks * width, team)
    most = most_turns(builder.target, dtype) // (chunk_rows + chunks + 8)
    if not is_one_team:
        # A chunk's products need only its own reflections, and the reflections every product.
        most = 2
    roster.launch(
        builder,
        "factor/panel",
        roster.runs(phases, most),
        4 * chunk_rows + chunks,
        {
            "rows": rows,
            "width": width,
            "chunks": chunks,
            "chunk_rows": chunk_rows,
            "source_start": (source_rows - rows) * stride,
            "source_stride": stride,
            "source_size": source_rows * stride,
        },
        inputs={"source": source, **tensors},
        outputs=updating(**tensors),
        types=scaling.entry_types(dtype),
        imports=scaling.entry_files(dtype),
    )
