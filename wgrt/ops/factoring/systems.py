"""What follows from LU: solutions, inverses and determinants."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import F64, DType, part_of
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise import exact  # noqa: F401 (it adds the row "sign")
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.factoring import lu, numbers, tiny, workspaces
from wgrt.ops.factoring.blocks import MOST_ALONE, padded
from wgrt.ops.factoring.stacks import Stack, groups, matrices_per_binding, stack_of
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Formula, scalar, view_of
from wgrt.planning.operations import Output
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View

# Makes a result of a determinant's fraction and its power of two.
_Finish: TypeAlias = Callable[[Formula, Formula], Formula]


def _most_matrices(target: Target, stack: Stack, columns: int = 0) -> int:
    """How many can be factored at once, each with a right side of that many columns."""
    size = padded(stack.rows)
    nbytes = size * max(size, padded(columns)) * stack.working_dtype.itemsize
    pivots = 4 * lu.MOST_PIVOT_WORDS if size > MOST_ALONE else 0
    return matrices_per_binding(target, stack, max(nbytes, pivots))


def _matrices(stack: Stack, a: Formula, group: range) -> Formula:
    area = stack.rows * stack.columns
    return view_of(a, View.of((len(group), area), group.start * area))


def _factor(builder: Builder, stack: Stack, a: Formula, group: range) -> tuple[lu.Factors, Tensor]:
    """The factors of some matrices, and the scales that their columns were first given."""
    shape = len(group), stack.rows, stack.columns
    a = cast(_matrices(stack, a, group), stack.working_dtype)
    scales = workspaces.column_scales(builder, a, shape)
    a = numbers.scaled(a, workspaces.by_column(scales, shape))
    return lu.factor(builder, workspaces.to_workspace(builder, a, shape, is_system=True)), scales


def _solve(
    stack: Stack, builder: Builder, output: Output, a: Formula, b: Formula | None = None
) -> None:
    """`b` has a matrix for each of `a`. Without it, they are the identity."""
    solve = tiny.solve if tiny.suits(builder.target, stack) else _solve_by_blocks
    solve(builder, stack, output, a, b)


def _solve_by_blocks(
    builder: Builder, stack: Stack, output: Output, a: Formula, b: Formula | None
) -> None:
    size, dtype, target = stack.rows, stack.working_dtype, builder.target
    whole = View.of((stack.count, size, output.place.size // (stack.count * size)))
    # At least a square's worth, so the columns of an inverse are never cut.
    width = min(whole.shape[2], _most_matrices(target, stack) * padded(size))
    for group in groups(stack.count, _most_matrices(target, stack, width)):
        factors, a_scales = _factor(builder, stack, a, group)
        for columns in groups(whole.shape[2], width):
            view = whole.select([group, range(size), columns])
            shape = view.shape
            b_scale: Formula = scalar(1, part_of(dtype))
            if b is None:
                padding = (len(group), padded(size), padded(len(columns)))
                work = builder.evaluate(workspaces.identity(padding, dtype), padding)
            else:
                own = cast(view_of(b, view), dtype)
                b_scale = workspaces.by_column(workspaces.column_scales(builder, own, shape), shape)
                own = numbers.scaled(own, b_scale)
                work = workspaces.to_workspace(builder, own, shape, is_system=False)
            lu.solve(builder, factors, work)
            x = workspaces.from_workspace(work, shape)
            x = numbers.rescaled(x, workspaces.by_row(a_scales, shape), b_scale)
            builder.fill(output.part(view), cast(x, stack.dtype))


def _rearranged(builder: Builder, x: Tensor, view: View) -> Tensor:
    if view.is_contiguous:
        return x.reshape(*view.shape)
    return builder.evaluate(view_of(x, view), view.shape)


def _plan_solve(builder: Builder, x1: Tensor, x2: Tensor) -> Tensor:
    stack = replace(stack_of(x1, "x1", is_square=True), dtype=rules.numpy_dtype(x1, x2, 0.0))
    shapes, size = f"x1 has shape {x1.shape} and x2 has shape {x2.shape}", stack.rows
    b = x2.reshape(x2.size, 1) if x2.ndim == 1 else x2
    if b.ndim < 2 or b.shape[-2] != size:
        raise ShapeError(f"{shapes}, but x2 must have shape ({size},) or (..., {size}, K)")
    try:
        batch = rules.broadcast_shape(stack.batch, b.shape[:-2])
    except ShapeError:
        raise ShapeError(f"{shapes}, whose batch axes do not broadcast") from None
    shape = (*batch, *b.shape[-2:])
    result_shape = shape[:-1] if x2.ndim == 1 else shape
    if 0 in shape:
        return builder.new(result_shape, stack.dtype)

    # Right sides that share their matrix become more of its columns, so it is factored once.
    rank = len(batch)
    lengths = (1,) * (rank - len(stack.batch)) + stack.batch
    own = [axis for axis in range(rank) if lengths[axis] > 1]
    order = [*own, rank, *(axis for axis in range(rank) if axis not in own), rank + 1]
    b = _rearranged(builder, b, View.of(b.shape).broadcast(shape).transpose(order))
    x = builder.new(b.shape, stack.dtype)
    builder.task(partial(_solve, stack), Output.to(x), {"a": x1, "b": b})
    back = View.of(x.shape).transpose(map(order.index, range(rank + 2)))
    return _rearranged(builder, x, back).reshape(*result_shape)


@builtin(_plan_solve, *lu.SHADERS, inputs=2, listed=False)
def solve(x1: Input, x2: Input, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.solve`."""


def inverse(builder: Builder, x: Tensor, stack: Stack) -> Tensor:
    result = builder.new(x.shape, stack.dtype)
    builder.task(partial(_solve, stack), Output.to(result), {"a": x})
    return result


def _plan_inv(builder: Builder, x: Tensor) -> Tensor:
    return inverse(builder, x, stack_of(x, is_square=True))


@builtin(_plan_inv, *lu.SHADERS, listed=False)
def inv(x: Input, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.inv`."""


def _determine(
    stack: Stack, finishes: Sequence[_Finish], builder: Builder, output: Output, a: Formula
) -> None:
    """The output has a row of results for each of `finishes`."""
    target, is_tiny = builder.target, tiny.suits(builder.target, stack)
    # Tiny matrices are bound as they are, perhaps as integers that are wider than their floats.
    bound = replace(stack, dtype=F64) if is_tiny else stack
    for group in groups(stack.count, _most_matrices(target, bound)):
        if is_tiny:
            fraction, power = tiny.determinants(
                builder, stack, _matrices(stack, a, group), len(group)
            )
        else:
            fraction, power = lu.determinants(builder, *_factor(builder, stack, a, group))
        for row, finish in enumerate(finishes):
            view = View.of((len(group),), row * stack.count + group.start)
            builder.fill(output.part(view), cast(finish(fraction, power), stack.dtype))


def _filled(builder: Builder, stack: Stack, value: int, dtype: DType) -> Tensor:
    return builder.evaluate(scalar(value, dtype), stack.batch)


def _plan_det(builder: Builder, x: Tensor) -> Tensor:
    stack = stack_of(x, is_square=True)
    if not x.size:
        return _filled(builder, stack, 1, stack.dtype)
    result = builder.new(stack.batch, stack.dtype)
    builder.task(partial(_determine, stack, [numbers.times_power]), Output.to(result), {"a": x})
    return result


@builtin(_plan_det, *lu.SHADERS, "factor/determinant", listed=False)
def det(x: Input, *, out: Buffer | None = None) -> Buffer:
    """`xp.linalg.det`."""


def _sign(fraction: Formula, power: Formula) -> Formula:
    return apply("sign", fraction)


def _logarithm(fraction: Formula, power: Formula) -> Formula:
    part = part_of(fraction.dtype)
    whole = apply("mul", cast(power, part), scalar(math.log(2), part))
    return apply("add", apply("log", apply("abs", fraction)), whole)


def _plan_slogdet(builder: Builder, x: Tensor) -> tuple[Tensor, Tensor]:
    stack = stack_of(x, is_square=True)
    if not x.size:
        ones = _filled(builder, stack, 1, stack.dtype)
        return ones, _filled(builder, stack, 0, part_of(stack.dtype))
    both = builder.new((2, stack.count), stack.dtype)
    builder.task(partial(_determine, stack, [_sign, _logarithm]), Output.to(both), {"a": x})
    sign, logarithm = both.part(0, stack.count), numbers.real(both.part(stack.count, stack.count))
    return builder.evaluate(sign, stack.batch), builder.evaluate(logarithm, stack.batch)


@builtin(_plan_slogdet, *lu.SHADERS, "factor/determinant", listed=False)
def slogdet(x: Input, *, out: tuple[Buffer, Buffer] | None = None) -> tuple[Buffer, Buffer]:
    """`xp.linalg.slogdet`."""
