"""Moves matrices into padded workspaces and out again, scaled by powers of two on the way."""

from wgrt.dtypes import I32, DType
from wgrt.ops.construction import diagonals_mask
from wgrt.ops.factoring import numbers
from wgrt.ops.factoring.blocks import padded
from wgrt.ops.reduction.passes import combine_axes, extreme
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Argument, Formula, pad, scalar, select, view_of
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.spec import Shape


def identity(shape: Shape, dtype: DType) -> Formula:
    return select(diagonals_mask(shape, range(1)), scalar(1, dtype), scalar(0, dtype))


def by_column(values: Tensor, shape: Shape) -> Formula:
    """One value for each column of each matrix, in all of its rows."""
    count, _, columns = shape
    return view_of(values, View.of((count, 1, columns)).broadcast(shape))


def by_row(values: Tensor, shape: Shape) -> Formula:
    count, rows, _ = shape
    return view_of(values, View.of((count, rows, 1)).broadcast(shape))


def column_scales(builder: Builder, x: Formula, shape: Shape) -> Tensor:
    """Each column's `numbers.column_factor`. They change neither the pivots nor any rounding."""
    finish = numbers.column_factor(Argument(I32), x.dtype)
    return combine_axes(
        builder, numbers.exponent(x), shape, (1,), False, extreme(I32, True), finish
    )


def to_workspace(builder: Builder, x: Formula, shape: Shape, is_system: bool) -> Tensor:
    """A system's matrices are padded with the identity, and others with zeros."""
    count, rows, columns = shape
    view = View.of(shape).select([range(count), range(padded(rows)), range(padded(columns))])
    fill = identity(view.shape, x.dtype) if is_system else scalar(0, x.dtype)
    return builder.evaluate(pad(x, view, fill), view.shape)


def from_workspace(work: Tensor, shape: Shape) -> Formula:
    return view_of(work, View.of(work.shape).select([range(length) for length in shape]))
