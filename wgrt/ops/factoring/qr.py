"""Householder QR. Panels of columns are factored in turn, and products do all the rest."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import BOOL, U32, DType
from wgrt.ops import rules
from wgrt.ops.construction import diagonals_mask
from wgrt.ops.factoring import scaling, stacks, workspaces
from wgrt.ops.factoring.grouping import in_groups
from wgrt.ops.factoring.reflectors import (
    PANEL_WIDTH,
    Panel,
    adjoint_of,
    block_of,
    factor_panel,
    multiply,
    reflected,
    sums_size,
)
from wgrt.ops.linalg import products
from wgrt.ops.linalg.tilings import Sizes
from wgrt.ops.reduction.passes import combine_axes, extreme
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, Index, broadcast, scalar, select, view_of
from wgrt.planning.operations import Claim, place_in
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

SHADERS = ("factor/panel", *products.SHADERS)


def plan_qr(builder: Builder, x: Tensor, mode: Any = "reduced") -> tuple[Tensor, Tensor]:
    is_complete = rules.one_of(mode, "mode", ("reduced", "complete")) == "complete"
    stack = stacks.stack_of(x)
    inner = stack.rows if is_complete else min(stack.rows, stack.columns)
    q, r = _plan(builder, x, [(stack.rows, inner), (inner, stack.columns)])
    return q, r


def plan_r(builder: Builder, x: Tensor) -> Tensor:
    """The R of a reduced QR, without the work of Q."""
    stack = stacks.stack_of(x)
    (r,) = _plan(builder, x, [(min(stack.rows, stack.columns), stack.columns)])
    return r


def _plan(builder: Builder, x: Tensor, shapes: Sequence[Shape]) -> list[Tensor]:
    """The factors of those shapes: Q and R, or R alone."""
    stack = stacks.stack_of(x)
    rows, columns, dtype = stack.rows, stack.columns, stack.working_dtype
    if not x.size:
        empty = [(*stack.batch, *shape) for shape in shapes]
        return [builder.evaluate(_identity(shape, stack.dtype), shape) for shape in empty]
    width = min(rows, columns, PANEL_WIDTH)
    size = max(rows * columns, rows * shapes[0][1], sums_size(builder.target, rows, width))
    factor = partial(_factor, builder, shapes)
    return in_groups(builder, x, size * dtype.itemsize, factor, shapes, stack.dtype)


def _identity(shape: Shape, dtype: DType) -> Formula:
    return scalar(0, dtype) if 0 in shape else workspaces.identity(shape, dtype)


def _factor(builder: Builder, shapes: Sequence[Shape], x: Tensor) -> list[Formula]:
    count, _, columns = x.shape
    entries = cast(x, stacks.stack_of(x).working_dtype)
    dtype, largest = entries.dtype, extreme(U32, largest=True)
    # Scaling a column scales that of R, and changes nothing else.
    of_columns = combine_axes(builder, scaling.binades(entries), x.shape, (1,), True, largest)
    of_matrices = combine_axes(builder, of_columns, of_columns.shape, (2,), True, largest)
    working = scalar(scaling.working_binade(dtype), U32)
    scaled = scaling.moved(entries, broadcast(of_columns, x.shape), working)
    panels, triangles = _triangulate(builder, builder.evaluate(scaled, x.shape))

    shape = (count, *shapes[-1])
    r = view_of(triangles, block_of(triangles, range(shape[1]), range(columns)))
    r = scaling.moved(r, working, broadcast(of_columns, shape))
    r = scaling.nan_unless_finite(r, broadcast(of_matrices, shape))
    r = select(diagonals_mask(shape, range(columns)), r, scalar(0, dtype))
    return [r] if len(shapes) == 1 else [_form_q(builder, panels, shapes[0][1], of_matrices), r]


def _triangulate(builder: Builder, matrices: Tensor) -> tuple[list[Panel], Tensor]:
    """The panels, and matrices whose upper triangles are R."""
    count, rows, columns = matrices.shape
    steps = min(rows, columns)
    if columns <= min(rows, PANEL_WIDTH):
        only = factor_panel(builder, matrices, 0, columns)
        return [only], only.r
    panels, triangles = [], builder.new((count, steps, columns), matrices.dtype)
    builder.add(Claim(triangles))

    def keep(source: Tensor, own_rows: range, own_columns: range) -> None:
        top = block_of(source, range(len(own_rows)), range(len(own_columns)))
        place = place_in(triangles, block_of(triangles, own_rows, own_columns))
        builder.store(view_of(source, top), place)

    # `matrices` has the columns that are left, and above them the rows of the latest panel.
    done_rows = 0
    for start in range(0, steps, PANEL_WIDTH):
        own = range(start, min(start + PANEL_WIDTH, steps))
        panel = factor_panel(builder, matrices, done_rows, len(own))
        panels.append(panel)
        keep(panel.r, own, own)
        if own.stop < columns:
            _, height, width = matrices.shape
            view = block_of(matrices, range(done_rows, height), range(len(own), width))
            rest = builder.evaluate(view_of(matrices, view), view.shape)
            matrices = reflected(builder, rest, panel.y, panel.v, (count, rows, columns))
            done_rows = len(own)
            keep(matrices, own, range(own.stop, columns))
    return panels, triangles


def _form_q(builder: Builder, panels: Sequence[Panel], columns: int, binades: Tensor) -> Tensor:
    """From the last panel back, so that each acts only on the corner that it can change."""
    count, all_rows, widest = panels[0].v.shape
    q, like = None, Sizes(count, all_rows, widest, columns)
    for panel in reversed(panels):
        _, rows, width = panel.v.shape
        shape = (count, rows, columns - (all_rows - rows))
        entries = _identity(shape, panel.v.dtype)
        if q is not None:
            corner = block_of(q, range(-width, q.shape[1]), range(-width, q.shape[2]))
            entries = select(Index((corner.simplify(),), BOOL), view_of(q, corner), entries)
        if panel is panels[0]:
            entries = scaling.nan_unless_finite(entries, broadcast(binades, shape))
        start = builder.evaluate(entries, shape)
        if q is None:
            # On the identity, the first of the two products is only a copy.
            q = multiply(builder, panel.v, adjoint_of(builder, panel.y, shape[2]), like, start)
        else:
            q = reflected(builder, start, panel.v, panel.y, (count, all_rows, columns))
    assert q is not None
    return q


@builtin(plan_qr, *SHADERS, listed=False)
def qr(
    x: Input, mode: str = "reduced", *, out: tuple[Buffer, Buffer] | None = None
) -> tuple[Buffer, Buffer]:
    """`xp.linalg.qr`."""
