"""Reductions on any axes."""

import itertools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from wgrt.core import registry
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, Operand, builtin
from wgrt.dtypes import F16, F32, I64, U8, U16, U32, DType
from wgrt.errors import ShapeError
from wgrt.ops import rules
from wgrt.ops.arithmetic import called, operands
from wgrt.ops.reduction.passes import Combination, Partial, Search, reduce_axis
from wgrt.planning.builder import Builder
from wgrt.planning.tensor import WGSL_TYPE, Apply, Formula, Scalar, Tensor, converted, scalar
from wgrt.spec import Shape

Axes: TypeAlias = int | tuple[int, ...] | None
_SHADERS = ("reduce/rows", "reduce/columns", "team/shared")


def reduced(
    builder: Builder,
    formula: Formula,
    shape: Shape,
    axis: Any,
    keepdims: Any,
    combine: str,
    identity: Scalar,
    definitions: str = "",
) -> Tensor:
    """`formula`, which has `shape` and the accumulator's dtype, reduced over `axis`.

    `combine` is a WGSL expression over `a` and `b`. It must be associative and commutative, and
    `identity` may be combined in any number of times.
    """
    rule = Combination(combine, identity, formula.dtype, definitions=definitions)
    return combined(builder, formula, shape, rules.axes_of(axis, shape), keepdims, rule)


def combined(
    builder: Builder,
    formula: Formula,
    shape: Shape,
    axes: tuple[int, ...],
    keepdims: Any,
    rule: Combination,
) -> Tensor:
    result_shape = _without(shape, axes, keepdims)
    if 0 in shape:
        return builder.evaluate(converted(rule.identity, rule.dtype), result_shape)
    # Neighbouring axes that are all reduced, or all kept, act as one.
    long_axes = (axis for axis, length in enumerate(shape) if length > 1)
    lengths: list[int] = []
    pending = []
    for is_reduced, run in itertools.groupby(long_axes, axes.__contains__):
        pending += [len(lengths)] if is_reduced else []
        lengths.append(math.prod(shape[axis] for axis in run))
    if not pending:
        lengths, pending = [*lengths, 1], [len(lengths)]
    # The longest first, which leaves the least for the others.
    pending.sort(key=lengths.__getitem__, reverse=True)
    for axis in pending:
        own_rule = rule if axis == pending[-1] else rule.unfinished()
        partial = Partial(formula, *split_at(tuple(lengths), axis))
        formula = total = reduce_axis(builder, partial, own_rule, _values)
        lengths[axis] = 1
    return total.reshape(*result_shape)


def _values(first: Partial, last: Partial) -> Tensor:
    assert isinstance(last.values, Tensor)
    return last.values


def split_at(shape: Shape, axis: int) -> tuple[int, int, int]:
    """The number of elements before `axis`, along it and after it."""
    return math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :])


def _without(shape: Shape, axes: tuple[int, ...], keepdims: Any) -> Shape:
    if rules.flag(keepdims, "keepdims"):
        return tuple(1 if axis in axes else length for axis, length in enumerate(shape))
    return tuple(length for axis, length in enumerate(shape) if axis not in axes)


def computed_in(dtype: DType) -> DType:
    """The dtype that holds values of `dtype` between passes."""
    return {F16: F32, U8: U32, U16: U32}.get(dtype, dtype)


def summing(accumulator: DType, dtype: DType, divisor: int | None = None) -> Combination:
    kind, result = WGSL_TYPE[accumulator], WGSL_TYPE[dtype]
    finish = "a"
    if divisor is not None:
        finish = f"div_{result}({result}_from_{kind}(a), {result}_from_u32(params.divisor))"
    return Combination(f"add_{kind}(a, b)", scalar(0, accumulator), dtype, finish, divisor or 1)


def _worst(dtype: DType, largest: bool) -> Scalar:
    if dtype.kind == "f":
        return scalar(-np.inf if largest else np.inf, dtype)
    return scalar(np.iinfo(dtype).min if largest else np.iinfo(dtype).max, dtype)


def extreme(dtype: DType, largest: bool) -> Combination:
    combine = f"{'max' if largest else 'min'}_{WGSL_TYPE[dtype]}(a, b)"
    return Combination(combine, _worst(computed_in(dtype), largest), dtype)


def _require_values(x: Tensor, axes: tuple[int, ...]) -> None:
    for axis in axes:
        if not x.shape[axis]:
            raise ShapeError(f"axis {axis} of shape {x.shape} is empty, so it has no extreme value")


def _plan_sum(builder: Builder, x: Tensor, axis: Any, keepdims: Any) -> Tensor:
    dtype = x.dtype if x.dtype.kind == "f" else I64
    values, axes = converted(x, computed_in(dtype)), rules.axes_of(axis, x.shape)
    return combined(builder, values, x.shape, axes, keepdims, summing(values.dtype, dtype))


@builtin(_plan_sum, *_SHADERS, "reduce/values")
def reduce_sum(
    x: Input, axis: Axes = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The sum over `axis`: one axis, a tuple of them, or all. An empty sum is 0.

    Integers give i64, which wraps around. f16 is added up in f32 and rounded once.
    """


def _plan_mean(builder: Builder, x: Tensor, axis: Any, keepdims: Any) -> Tensor:
    dtype = x.dtype if x.dtype.kind == "f" else F32
    axes = rules.axes_of(axis, x.shape)
    count = math.prod(x.shape[axis] for axis in axes)
    if not count:
        return builder.evaluate(scalar(np.nan, dtype), _without(x.shape, axes, keepdims))
    # Narrow integers add up exactly, where a sum of i64 could wrap around.
    is_exact = x.dtype.kind != "f" and x.dtype != I64
    values = converted(x, I64 if is_exact else computed_in(dtype))
    return combined(builder, values, x.shape, axes, keepdims, summing(values.dtype, dtype, count))


@builtin(_plan_mean, *_SHADERS, "reduce/values")
def reduce_mean(
    x: Input, axis: Axes = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The mean over `axis`: one axis, a tuple of them, or all. Integers give f32.

    An empty mean is NaN.
    """


def _planning_extreme(largest: bool) -> Callable[..., Tensor]:
    def plan(builder: Builder, x: Tensor, axis: Any, keepdims: Any) -> Tensor:
        values, axes = converted(x, computed_in(x.dtype)), rules.axes_of(axis, x.shape)
        _require_values(x, axes)
        return combined(builder, values, x.shape, axes, keepdims, extreme(x.dtype, largest))

    return plan


@builtin(_planning_extreme(largest=True), *_SHADERS, "reduce/values")
def reduce_max(
    x: Input, axis: Axes = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The largest value over `axis`: one axis, a tuple of them, or all; none empty. NaN wins."""


@builtin(_planning_extreme(largest=False), *_SHADERS, "reduce/values")
def reduce_min(
    x: Input, axis: Axes = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The least value over `axis`: one axis, a tuple of them, or all; none empty. NaN wins."""


def _planning_search(largest: bool) -> Callable[..., Tensor]:
    def plan(builder: Builder, x: Tensor, axis: Any, keepdims: Any) -> Tensor:
        axes = tuple(range(x.ndim)) if axis is None else (rules.axis_of(axis, x.shape),)
        _require_values(x, axes)
        shape = _without(x.shape, axes, keepdims)
        if not x.size:
            return builder.new(shape, I64)

        def positions(first: Partial, last: Partial) -> Tensor:
            assert last.places is not None
            arguments = (last.places, scalar(first.inner, U32), scalar(first.length, U32))
            formula = Apply("I64_from_u32({0} / {1} % {2})", arguments, I64)
            return builder.evaluate(formula, last.places.shape)

        values = converted(x, computed_in(x.dtype))
        lengths = (1, x.size, 1) if axis is None else split_at(x.shape, axes[0])
        rule = Search(largest, _worst(values.dtype, largest))
        return reduce_axis(builder, Partial(values, *lengths), rule, positions).reshape(*shape)

    return plan


@builtin(_planning_search(largest=True), *_SHADERS, "reduce/places")
def argmax(
    x: Input, axis: int | None = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The i64 index of the first largest value along `axis`, or in flattened `x`. NaN wins."""


@builtin(_planning_search(largest=False), *_SHADERS, "reduce/places")
def argmin(
    x: Input, axis: int | None = None, keepdims: bool = False, *, out: Buffer | None = None
) -> Buffer:
    """The i64 index of the first least value along `axis`, or in flattened `x`. NaN wins."""


def _plan_dot(builder: Builder, a: Any, b: Any) -> Any:
    dtype = rules.result_dtype(a, b)
    if not all(isinstance(each, Tensor) and each.ndim for each in (a, b)):
        shape, factors = operands(builder, [a, b], dtype)
        return builder.evaluate(called("mul", *factors), shape)
    if a.ndim > 1 and b.ndim > 2:
        raise ShapeError(
            f"for shapes {a.shape} and {b.shape} NumPy's dot pairs every matrix of a with every "
            "one of b, which is not supported; matmul multiplies stacks of matrices"
        )
    if a.ndim > 1 or b.ndim > 1:
        matmul: Any = registry.builtins["matmul"]
        return matmul._planner(builder, a, b)
    if a.shape != b.shape:
        raise ShapeError(f"a has shape {a.shape} and b {b.shape}; their lengths must be equal")
    products = called("mul", *(converted(each, computed_in(dtype)) for each in (a, b)))
    return combined(builder, products, a.shape, (0,), False, summing(products.dtype, dtype))


@builtin(_plan_dot, *_SHADERS, "reduce/values", inputs=2)
def dot(a: Operand, b: Operand, *, out: Buffer | None = None) -> Buffer:
    """The inner product of two vectors, in their promoted dtype. Integers wrap around.

    As in NumPy, it is `mul` if either is a scalar, and `matmul` if `a` is a vector or `b` has at
    most two axes. Other shapes are refused.
    """
