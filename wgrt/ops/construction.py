"""Kernels that make an array from a few numbers, or keep a triangle of one.

Each is a formula of the index, so in a trace it fuses into its readers and takes no memory.
"""

from functools import partial
from typing import Any

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import BOOL, DType
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.assignment import as_assigned
from wgrt.planning import views
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import Formula, Index, scalar, select
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import Axis, View
from wgrt.spec import Shape


def _plan_full(builder: Builder, value: Any, shape: Shape, dtype: DType) -> Tensor:
    return builder.evaluate(as_assigned(value, shape, dtype), shape)


@builtin(_plan_full, "elementwise", listed=False)
def full(value: Operand, shape: Shape, dtype: DType, *, out: Buffer | None = None) -> Buffer:
    """`value`, broadcast and converted as an assignment would."""


def diagonals_mask(shape: Shape, kept: range) -> Formula:
    """Whether the column less the row is in `kept`, for a shape that is not empty."""
    *_, rows, columns = shape
    count = rows + columns - 1
    # A mask of views, and not a comparison, so that the values move as bits.
    diagonals = View((views.axis(rows, -1), views.axis(columns, 1)), rows - 1)
    inside = range(max(kept.start + rows - 1, 0), min(kept.stop + rows - 1, count)) or range(0)
    return Index((diagonals.broadcast(shape).simplify(), View((Axis(count, 1, inside),))), BOOL)


def _on_diagonals(builder: Builder, values: Formula, shape: Shape, kept: range) -> Tensor:
    """`values` where the column less the row is in `kept`, and elsewhere zero."""
    *_, rows, columns = shape
    result = builder.new(shape, values.dtype)
    if result.size:
        keeps_any = max(kept.start, 1 - rows) < min(kept.stop, columns)
        zero = scalar(0, values.dtype)
        mask = diagonals_mask(shape, kept)
        builder.store(select(mask, values, zero) if keeps_any else zero, result)
    return result


def _plan_eye(builder: Builder, shape: Shape, k: Any, dtype: DType) -> Tensor:
    k = rules.integer(k, "k")
    return _on_diagonals(builder, scalar(1, dtype), shape, range(k, k + 1))


@builtin(_plan_eye, "elementwise", inputs=0, listed=False)
def eye(shape: Shape, k: int, dtype: DType, *, out: Buffer | None = None) -> Buffer:
    """Ones on diagonal `k` of a matrix."""


def _plan_triangle(is_lower: bool, builder: Builder, x: Tensor, k: Any) -> Tensor:
    k = rules.integer(k, "k")
    if not x.ndim:
        raise ShapeError("a 0-d array has no diagonals")
    # As in NumPy, a vector stands for the square matrix that has it in every row.
    shape = x.shape if x.ndim > 1 else (x.size, x.size)
    kept = range(-shape[-2], k + 1) if is_lower else range(k, shape[-1])
    return _on_diagonals(builder, as_assigned(x, shape, x.dtype), shape, kept)


@builtin(partial(_plan_triangle, True), "elementwise", listed=False)
def tril(x: Input, k: int = 0, *, out: Buffer | None = None) -> Buffer:
    """`x` with zeros above diagonal `k`."""


@builtin(partial(_plan_triangle, False), "elementwise", listed=False)
def triu(x: Input, k: int = 0, *, out: Buffer | None = None) -> Buffer:
    """`x` with zeros below diagonal `k`."""
