"""Reductions on any axes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import F32, I32, I64, U64, DType, accumulator_of
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import OPERATIONS, apply
from wgrt.ops.linalg import plan_matmul
from wgrt.ops.reduction import passes
from wgrt.ops.reduction.passes import combine_axes, extreme, summing, without_axes
from wgrt.planning import costs
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Argument, Code, Formula, scalar
from wgrt.planning.operations import Output
from wgrt.planning.tensor import Tensor
from wgrt.spec import Shape

Axes: TypeAlias = int | tuple[int, ...] | None
SHADERS = ("reduce/rows", "reduce/columns", "team/shared")


def _sum(
    builder: Builder,
    values: Formula,
    shape: Shape,
    axes: tuple[int, ...],
    keepdims: Any,
    dtype: DType,
) -> Tensor:
    finish = cast(Argument(values.dtype), dtype)
    return combine_axes(builder, values, shape, axes, keepdims, summing(values.dtype), finish)


def fractions_for(dtype: DType) -> DType:
    return dtype if dtype.kind in "fc" else F32


def _require_values(x: Tensor, axes: tuple[int, ...]) -> None:
    rules.require_kind(x.dtype, "x", "biuf")
    for axis in axes:
        if not x.shape[axis]:
            raise ShapeError(f"axis {axis} of shape {x.shape} is empty, so it has no extreme value")


def _plan_sum(builder: Builder, x: Tensor, axis: Any, keepdims: Any) -> Tensor:
    dtype = x.dtype if x.dtype.kind in "fc" or x.dtype == U64 else I64
    axes = rules.axes_of(axis, x.shape)
    return _sum(builder, cast(x, accumulator_of(dtype)), x.shape, axes, keepdims, dtype)


@builtin(_plan_sum, *SHADERS, "reduce/values")
def reduce_sum(
    x: Input, axis: Axes = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The sum over `axis`: one axis, a tuple of them, or all. An empty sum is 0.

    Bool and integers give i64, and u64 itself; both wrap around. f16 is added up in f32 and
    rounded once.
    """


def plan_mean(
    builder: Builder,
    x: Tensor,
    axis: Any,
    keepdims: Any,
    dtype: DType | None = None,
    share: Callable[[Formula, int], Formula] = passes.share,
) -> Tensor:
    dtype = fractions_for(x.dtype) if dtype is None else dtype
    axes = rules.axes_of(axis, x.shape)
    count, wide = math.prod(x.shape[axis] for axis in axes), accumulator_of(dtype)
    if not count:
        nan = complex(np.nan, np.nan) if dtype.kind == "c" else np.nan
        return builder.evaluate(scalar(nan, dtype), without_axes(x.shape, axes, keepdims))
    # Narrow integers add up exactly, where a sum of 64-bit ones could wrap around.
    values = cast(x, I64 if x.dtype.kind in "biu" and x.dtype.itemsize < 8 else wide)
    finish = cast(share(cast(Argument(values.dtype), wide), count), dtype)
    return combine_axes(builder, values, x.shape, axes, keepdims, summing(values.dtype), finish)


@builtin(plan_mean, *SHADERS, "reduce/values")
def reduce_mean(
    x: Input, axis: Axes = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The mean over `axis`: one axis, a tuple of them, or all. Integers give f32.

    An empty mean is NaN.
    """


def _contenders(x: Tensor, largest: bool, key: str) -> Formula:
    """An f32 is compared by its integer `key`, since a driver may take subnormals for zero."""
    if x.dtype != F32:
        return cast(x, accumulator_of(x.dtype))
    winner = "highest_i32()" if largest else "lowest_i32()"
    return Apply(Code(f"select({key}({{0}}), {winner}, is_nan_f32({{0}}))"), (x,), I32)


def plan_extreme(largest: bool, builder: Builder, x: Tensor, axis: Any, keepdims: Any) -> Tensor:
    axes = rules.axes_of(axis, x.shape)
    _require_values(x, axes)
    values = _contenders(x, largest, "ordinal_f32")
    best = Argument(values.dtype)
    finish = Apply(Code("f32_from_ordinal({0})"), (best,), F32) if x.dtype == F32 else best
    rule = extreme(values.dtype, largest)
    return combine_axes(builder, values, x.shape, axes, keepdims, rule, cast(finish, x.dtype))


@builtin(partial(plan_extreme, True), *SHADERS, "reduce/values")
def reduce_max(
    x: Input, axis: Axes = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The largest value over `axis`: one axis, a tuple of them, or all; none empty. NaN wins."""


@builtin(partial(plan_extreme, False), *SHADERS, "reduce/values")
def reduce_min(
    x: Input, axis: Axes = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The least value over `axis`: one axis, a tuple of them, or all; none empty. NaN wins."""


def plan_search(largest: bool, builder: Builder, x: Tensor, axis: Any, keepdims: Any) -> Tensor:
    axes = tuple(range(x.ndim)) if axis is None else (rules.axis_of(axis, x.shape),)
    _require_values(x, axes)
    result = builder.new(without_axes(x.shape, axes, keepdims), I64)
    shape = (1, x.size, 1) if axis is None else rules.split_at(x.shape, axes[0])
    # The two zeros have one rank, so the first of them wins.
    inputs = {"values": _contenders(x, largest, "rank_f32")}
    builder.task(
        partial(passes.search, shape, largest),
        Output.to(result),
        inputs,
        passes.takes_head,
        own_bindings=2,
    )
    return result


@builtin(partial(plan_search, True), *SHADERS, "reduce/places")
def argmax(
    x: Input, axis: int | None = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The i64 index of the first largest value along `axis`, or in flattened `x`. NaN wins."""


@builtin(partial(plan_search, False), *SHADERS, "reduce/places")
def argmin(
    x: Input, axis: int | None = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The i64 index of the first least value along `axis`, or in flattened `x`. NaN wins."""


def _plan_dot(builder: Builder, a: Any, b: Any) -> Tensor:
    dtype = rules.result_dtype(a, b)
    if not all(isinstance(each, Tensor) and each.ndim for each in (a, b)):
        return OPERATIONS["mul"].plan(builder, a=a, b=b)
    if a.ndim > 1 and b.ndim > 2:
        raise ShapeError(
            f"for shapes {a.shape} and {b.shape} NumPy's dot pairs every matrix of a with every "
            "one of b, which is not supported; matmul multiplies stacks of matrices"
        )
    if a.ndim > 1 or b.ndim > 1:
        return plan_matmul(builder, a, b)
    if a.shape != b.shape:
        raise ShapeError(f"a has shape {a.shape} and b {b.shape}; their lengths must be equal")
    products = apply("mul", *(cast(each, accumulator_of(dtype)) for each in (a, b)))
    if not costs.fits_beside(builder.target, [products], dtype):
        products = builder.evaluate(products, a.shape)
    return _sum(builder, products, a.shape, (0,), False, dtype)


@builtin(_plan_dot, *SHADERS, "reduce/values", inputs=2)
def dot(a: Operand, b: Operand, *, out: Buffer | None = None) -> Buffer:
    """The inner product of two vectors, in their promoted dtype. Integers wrap around.

    As in NumPy, it is `mul` if either is a scalar, and `matmul` if `a` is a vector or `b` has at
    most two axes. Other shapes are refused.
    """
