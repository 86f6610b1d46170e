"""The products of `wgrt.xp`, with NumPy's promotion."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import accumulator_of
from wgrt.errors import ArgumentError, AxisError, ShapeError
from wgrt.ops import reduction, rules
from wgrt.ops.elementwise import exact  # noqa: F401 (it adds the row "conj")
from wgrt.ops.elementwise.rows import apply
from wgrt.ops.linalg import plan_matmul, products
from wgrt.ops.reduction.passes import combine_axes, summing
from wgrt.planning import costs, fusion
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Argument, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import as_shape

_SHADERS = (*products.SHADERS, "matmul/matrix")
_plan_matmul = partial(plan_matmul, common=rules.numpy_dtype)


@builtin(_plan_matmul, *_SHADERS, inputs=2, listed=False)
def matmul(a: Input, b: Input, *, out: Buffer | None = None) -> Buffer:
    """`xp.matmul`."""


def _grouped(builder: Builder, x: Tensor, *groups: Sequence[int]) -> Tensor:
    """`x` with one axis for each group of its own. A copy that this takes is left for fusion."""
    shape = [math.prod(x.shape[axis] for axis in group) for group in groups]
    view = View.of(x.shape).transpose(axis for group in groups for axis in group)
    if view.is_contiguous or not x.size:
        return x.reshape(*shape)
    return builder.evaluate(view_of(x, view), shape)


def _plan_tensordot(builder: Builder, a: Tensor, b: Tensor, axes: Any) -> Tensor:
    shapes = f"shapes {a.shape} and {b.shape}"
    if not isinstance(axes, tuple | list):
        count = rules.integer(axes, "axes", least=0)
        if count > min(a.ndim, b.ndim):
            raise AxisError(f"{shapes} do not both have {count} axes to sum over")
        axes = range(-count, 0), range(count)
    if len(axes) != 2 or any(each is None for each in axes):
        raise ArgumentError(f"axes must be a count, or the axes of each of two arrays, not {axes}")
    a_summed, b_summed = rules.axes_of(axes[0], a.shape), rules.axes_of(axes[1], b.shape)
    if [a.shape[axis] for axis in a_summed] != [b.shape[axis] for axis in b_summed]:
        raise ShapeError(f"{shapes} differ on the axes {a_summed} and {b_summed} to sum over")
    rows = [axis for axis in range(a.ndim) if axis not in a_summed]
    columns = [axis for axis in range(b.ndim) if axis not in b_summed]
    shape = as_shape([*(a.shape[axis] for axis in rows), *(b.shape[axis] for axis in columns)])
    since = builder.mark()
    a, b = _grouped(builder, a, rows, a_summed), _grouped(builder, b, b_summed, columns)
    result = _plan_matmul(builder, a, b).reshape(*shape)
    fusion.fuse(builder, since, {result.slot})
    return result


@builtin(_plan_tensordot, *_SHADERS, inputs=2, listed=False)
def tensordot(a: Input, b: Input, axes: Any = 2, *, out: Buffer | None = None) -> Buffer:
    """`xp.tensordot`."""


def _plan_dot(builder: Builder, a: Tensor, b: Tensor) -> Tensor:
    return _plan_tensordot(builder, a, b, (a.ndim - 1, max(b.ndim - 2, 0)))


@builtin(_plan_dot, *_SHADERS, inputs=2, listed=False)
def dot(a: Input, b: Input, *, out: Buffer | None = None) -> Buffer:
    """`Array.dot`, where both have an axis."""


def _with_vectors_last(builder: Builder, x: Tensor, axis: int, rank: int) -> Tensor:
    others = [each for each in range(x.ndim) if each != axis]
    moved = _grouped(builder, x, *([each] for each in others), [axis])
    return moved.reshape(*[1] * (rank - x.ndim), *moved.shape)


def _sum_of_products(builder: Builder, a: Tensor, b: Tensor, axis: int) -> Tensor:
    """Where no element is read twice, a reduction is several times as fast as a matrix product."""
    dtype = rules.numpy_dtype(a, b)
    first, second = (cast(each, accumulator_of(dtype)) for each in (a, b))
    terms = apply("mul", apply("conj", first), second)
    if not costs.fits_beside(builder.target, [terms], dtype):
        terms = builder.evaluate(terms, a.shape)
    finish = cast(Argument(terms.dtype), dtype)
    return combine_axes(builder, terms, a.shape, (axis,), False, summing(terms.dtype), finish)


def _plan_vecdot(builder: Builder, a: Tensor, b: Tensor, axis: Any) -> Tensor:
    shapes, rank = f"shapes {a.shape} and {b.shape}", max(a.ndim, b.ndim)
    a_axis, b_axis = rules.axis_of(axis, a.shape), rules.axis_of(axis, b.shape)
    if a.shape[a_axis] != b.shape[b_axis]:
        raise ShapeError(f"{shapes} differ on axis {axis}, which is not broadcast")
    if a.shape == b.shape:
        return _sum_of_products(builder, a, b, a_axis)
    since = builder.mark()
    if a.dtype.kind == "c":
        a = builder.evaluate(apply("conj", a), a.shape)
    a, b = (_with_vectors_last(builder, x, own, rank) for x, own in ((a, a_axis), (b, b_axis)))
    try:
        shape = as_shape(rules.broadcast_shape(a.shape[:-1], b.shape[:-1]))
    except ShapeError:
        raise ShapeError(f"{shapes} do not broadcast on the axes other than {axis}") from None
    # Where one is broadcast, its vectors meet a whole matrix of the other's.
    batch = [n for n in range(rank - 1) if a.shape[n] == b.shape[n]]
    rows = [n for n in range(rank - 1) if a.shape[n] != b.shape[n] == 1]
    columns = [n for n in range(rank - 1) if b.shape[n] != a.shape[n] == 1]
    a = _grouped(builder, a, batch, rows + columns, [rank - 1])
    b = _grouped(builder, b, batch, [rank - 1], rows + columns)
    order = batch + rows + columns
    sums = _plan_matmul(builder, a, b).reshape(*(shape[n] for n in order))
    result = _grouped(builder, sums, *([order.index(n)] for n in range(rank - 1)))
    fusion.fuse(builder, since, {result.slot})
    return result


@builtin(_plan_vecdot, *_SHADERS, *reduction.SHADERS, "reduce/values", inputs=2, listed=False)
def vecdot(a: Input, b: Input, axis: int = -1, *, out: Buffer | None = None) -> Buffer:
    """`xp.vecdot`."""
