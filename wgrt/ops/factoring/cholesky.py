"""Blocked right-looking Cholesky. It always makes the upper factor, whose rows lie in order."""

from functools import partial
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.ops import rules
from wgrt.ops.construction import diagonals_mask
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.factoring import numbers, tiny, triangles, workspaces
from wgrt.ops.factoring.blocks import (
    Block,
    arithmetic,
    blocking,
    choose_crew,
    padded,
    subtract_product,
)
from wgrt.ops.factoring.stacks import Stack, groups, matrices_per_binding, stack_of
from wgrt.ops.linalg.tilings import Sizes
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, Formula, scalar, select, view_of
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View, axis
from wgrt.spec import Shape, round_up

# Only the upper half is updated, as a staircase of at most this many products.
_STAIRS = 8
# Narrower stairs would save less than their dispatches cost.
_LEAST_STAIR, _LEAST_SOFTWARE_STAIR = 1024, 256


def _factor_block(builder: Builder, work: Tensor, own: range) -> None:
    (count, size, _), dtype = work.shape, work.dtype
    layout = blocking(builder.target, work)
    crew = choose_crew(builder, size, most_busy=layout.width // layout.side)
    builder.launch(
        "factor/cholesky_block",
        grid=crew.grid(count),
        work=count * len(own) ** 2 * (len(own) + 16),
        inputs={"work": work},
        outputs={"work": Output.to(work)},
        params={
            "count": count,
            "size": size,
            "stride": size // layout.side,
            "first": own.start,
            "runs": len(own) // layout.side,
            "steps": len(own) // layout.side,
        },
        constants={**layout.constants, **crew.constants, "IS_UNIT": False, "IS_UPPER": False},
        types={"T": dtype},
        functions={
            **arithmetic(builder.target, dtype, is_cholesky=True),
            "pivot_root": numbers.pivot_root(Argument(dtype)),
        },
        is_partial=True,
    )


def _factor(builder: Builder, work: Tensor) -> None:
    """Replaces the upper halves of `work`. What is in the lower ones never reaches them."""
    count, size, _ = work.shape
    layout = blocking(builder.target, work)
    least = _LEAST_SOFTWARE_STAIR if builder.target.software else _LEAST_STAIR
    stair = max(round_up(size // _STAIRS, layout.width), least)
    like = Sizes(count, size, layout.width, size)
    for own in layout.blocks(size):
        _factor_block(builder, work, own)
        if not (rest := range(own.stop, size)):
            break
        triangle, b = Block(work, own, own), Block(work, own, rest)
        solved = triangles.substitute(builder, "adjoint of upper", triangle, b)
        for start in range(0, len(rest), stair):
            rows, columns = slice(start + stair), slice(start, start + stair)
            left, right = (solved._replace(rows=solved.rows[part]) for part in (rows, columns))
            c = Block(work, rest[rows], rest[columns])
            subtract_product(builder, c, left, right, like, conjugates=True)


def _adjoint(x: Formula, shape: Shape) -> Formula:
    return numbers.conjugate(view_of(x, View.of(shape).transpose((0, 2, 1))))


def _factors(builder: Builder, x: Formula, shape: Shape, upper: bool) -> Formula:
    """Rows and columns are scaled so that the diagonal is near 1, which changes no rounding."""
    count, size, _ = shape
    diagonal = view_of(x, View((axis(count, size * size), axis(size, size + 1))))
    scales = builder.evaluate(numbers.diagonal_factor(numbers.real(diagonal)), (count, size))
    by_row, by_column = workspaces.by_row(scales, shape), workspaces.by_column(scales, shape)
    x = numbers.scaled(x if upper else _adjoint(x, shape), apply("mul", by_row, by_column))
    work = workspaces.to_workspace(builder, x, shape, is_system=True)
    _factor(builder, work)

    u = workspaces.from_workspace(work, shape)
    if upper:
        half, kept = numbers.unscaled(u, by_column), range(size)
    else:
        half, kept = numbers.unscaled(_adjoint(u, shape), by_row), range(1 - size, 1)
    factors = select(diagonals_mask(shape, kept), half, scalar(0, x.dtype))
    # The NaN of a pivot that fails reaches every later one.
    area = work.size // count
    last = view_of(work, View((axis(count, area), axis(size * size, 0)), area - 1))
    return numbers.nan_where(numbers.is_nan(last), factors)


def _expand(stack: Stack, upper: bool, builder: Builder, output: Output, x: Formula) -> None:
    if tiny.suits(builder.target, stack):
        return tiny.cholesky(builder, stack, output, x, upper)
    size, dtype = stack.rows, stack.working_dtype
    most = matrices_per_binding(builder.target, stack, padded(size) ** 2 * dtype.itemsize)
    for group in groups(stack.count, most):
        view = View.of((len(group), size, size), group.start * size * size)
        factors = _factors(builder, cast(view_of(x, view), dtype), view.shape, upper)
        builder.fill(output.part(view), cast(factors, stack.dtype))
    return None


def _plan(builder: Builder, x: Tensor, upper: Any) -> Tensor:
    upper, stack = rules.flag(upper, "upper"), stack_of(x, is_square=True)
    result = builder.new(x.shape, stack.dtype)
    builder.task(partial(_expand, stack, upper), Output.to(result), {"x": x})
    return result


@builtin(_plan, "factor/cholesky_block", *triangles.SHADERS, listed=False)
def cholesky(x: Input, upper: bool = False, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.cholesky`."""
