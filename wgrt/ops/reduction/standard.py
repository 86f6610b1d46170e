"""The reductions of `wgrt.xp`, with the standard's names and result dtypes."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Builtin, Input, builtin
from wgrt.dtypes import (
    BOOL,
    C64,
    F32,
    F64,
    I64,
    U32,
    U64,
    DType,
    accumulator_of,
    bits_of,
    carrier_of,
    part_of,
)
from wgrt.errors import ArgumentError, DTypeError
from wgrt.ops import rules
from wgrt.ops.elementwise.rows import OPERATIONS, apply, renamed
from wgrt.ops.reduction import SHADERS, plan_extreme, plan_mean, plan_search, totals
from wgrt.ops.reduction.passes import Combination, combine_axes, share, summing, without_axes
from wgrt.planning import costs
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import (
    Apply,
    Argument,
    Code,
    Formula,
    broadcast,
    scalar,
    select,
    view_of,
)
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View

_EXACT_SHARES = {
    F32: Code("exact_div_f32({0}, {1})"),
    C64: Code(
        "C64_from_parts(exact_div_f32(real_C64({0}), {1}), exact_div_f32(imag_C64({0}), {1}))"
    ),
}


def _plain(x: Input, axis: Any = None, keepdims: bool = False, *, out: Any = None) -> Buffer:
    """For a reduction whose result's dtype is fixed."""


def _typed(
    x: Input, axis: Any = None, keepdims: bool = False, dtype: Any = None, *, out: Any = None
) -> Buffer:
    """For one that can be asked for a dtype."""


def _corrected(
    x: Input,
    axis: Any = None,
    keepdims: bool = False,
    dtype: Any = None,
    correction: float = 0,
    *,
    out: Any = None,
) -> Buffer:
    """For a measure of spread."""


def _kernel(
    name: str,
    signature: Callable[..., Buffer],
    planner: Callable[..., Tensor],
    state: str = "reduce/values",
) -> Builtin[..., Buffer]:
    declare = builtin(planner, *SHADERS, state, listed=False)
    return declare(renamed(signature, name, f"`xp.{name}`."))


def _plan_total(
    total: Callable[..., Tensor], builder: Builder, x: Tensor, axis: Any, keepdims: Any, dtype: Any
) -> Tensor:
    axes = rules.axes_of(axis, x.shape)

    def fold(values: Formula, rule: Combination, finish: Formula) -> Tensor:
        return combine_axes(builder, values, x.shape, axes, keepdims, rule, finish)

    return total(builder, fold, x, totals.total_dtype(x, dtype))


def _plan_flags(
    rule: Combination, dtype: DType, builder: Builder, x: Tensor, axis: Any, keepdims: Any
) -> Tensor:
    flags, axes = cast(cast(x, BOOL), U32), rules.axes_of(axis, x.shape)
    return combine_axes(builder, flags, x.shape, axes, keepdims, rule, cast(Argument(U32), dtype))


def _fractions(x: Tensor, wanted: Any) -> DType:
    if wanted is None:
        return rules.numpy_dtype(x, 0.0)
    dtype = totals.total_dtype(x, wanted)
    if dtype.kind not in "fc":
        raise DTypeError(f"dtype must be a float or complex one, not {dtype}")
    return dtype


def _exact_share(total: Formula, count: int) -> Formula:
    """As `share`, but rounded as `xp.divide` is, so the mean of three sixes is six on any GPU."""
    if total.dtype not in _EXACT_SHARES:
        return share(total, count)
    return Apply(_EXACT_SHARES[total.dtype], (total, scalar(count, F32)), total.dtype)


def _plan_mean(builder: Builder, x: Tensor, axis: Any, keepdims: Any, dtype: Any) -> Tensor:
    return plan_mean(builder, x, axis, keepdims, _fractions(x, dtype), _exact_share)


def _offsets(x: Tensor, axes: tuple[int, ...], dtype: DType) -> Formula:
    """How far each element is from the first along `axes`, with one rounding to `dtype`."""
    box = [range(1 if axis in axes else length) for axis, length in enumerate(x.shape)]
    first = view_of(x, View.of(x.shape).select(box).broadcast(x.shape))
    if x.dtype.kind not in "iu" or x.dtype.itemsize < 4:
        return apply("sub", cast(x, dtype), cast(first, dtype))
    gap = apply("sub", apply("maximum", x, first), apply("minimum", x, first))
    distance = cast(cast(gap, bits_of(x.dtype.itemsize)), dtype)
    return select(apply("less", x, first), apply("neg", distance), distance)


def _scaled(values: Formula, factor: float) -> Formula:
    return values if factor == 1 else apply("mul", values, scalar(factor, values.dtype))


def _squared(values: Formula) -> Formula:
    if values.dtype.kind != "c":
        return apply("mul", values, values)
    codes = (Code(f"{part}_{carrier_of(values.dtype)}({{0}})") for part in ("real", "imag"))
    return apply("add", *(_squared(Apply(c, (values,), part_of(values.dtype))) for c in codes))


def _plan_spread(
    takes_root: bool,
    builder: Builder,
    x: Tensor,
    axis: Any,
    keepdims: Any,
    dtype: Any,
    correction: Any,
) -> Tensor:
    """In two passes. A mean of offsets loses no digits to what all the elements share."""
    if not hostdata.is_real(correction):
        raise ArgumentError(f"the correction must be a real number, not {correction!r}")
    axes, dtype = rules.axes_of(axis, x.shape), _fractions(x, dtype)
    count, wide = math.prod(x.shape[axis] for axis in axes), accumulator_of(dtype)
    freedom = count - float(hostdata.as_scalar(correction, F64, "the correction"))
    shape = without_axes(x.shape, axes, keepdims)
    if not (x.size and freedom > 0):
        return builder.evaluate(scalar(np.nan, part_of(dtype)), shape)

    def held(values: Formula, finish: Formula) -> Formula:
        fits = costs.fits_beside(builder.target, [values, finish], values.dtype)
        return values if fits else builder.evaluate(values, x.shape)

    # The squares of 64-bit integers could add up to more than an f32 holds.
    unit = 2**20 if x.dtype in (I64, U64) else 1
    average = share(Argument(wide), count)
    offsets = held(_scaled(_offsets(x, axes, wide), 1 / unit), average)
    means = combine_axes(builder, offsets, x.shape, axes, True, summing(wide), average)
    squares = _squared(apply("sub", offsets, broadcast(means, x.shape)))
    variance = share(Argument(squares.dtype), freedom)
    spread = _scaled(apply("sqrt", variance), unit) if takes_root else _scaled(variance, unit**2)
    finish = cast(spread, part_of(dtype))
    rule = summing(squares.dtype)
    return combine_axes(builder, held(squares, finish), x.shape, axes, keepdims, rule, finish)


_ALL = Combination(OPERATIONS["minimum"], scalar(1, U32))
_ANY = Combination(OPERATIONS["maximum"], scalar(0, U32))

sum = _kernel("sum", _typed, partial(_plan_total, totals.add_up))
prod = _kernel("prod", _typed, partial(_plan_total, totals.multiply_up))
mean = _kernel("mean", _typed, _plan_mean)
var = _kernel("var", _corrected, partial(_plan_spread, False))
std = _kernel("std", _corrected, partial(_plan_spread, True))
max = _kernel("max", _plain, partial(plan_extreme, True))
min = _kernel("min", _plain, partial(plan_extreme, False))
argmax = _kernel("argmax", _plain, partial(plan_search, True), "reduce/places")
argmin = _kernel("argmin", _plain, partial(plan_search, False), "reduce/places")
all = _kernel("all", _plain, partial(_plan_flags, _ALL, BOOL))
any = _kernel("any", _plain, partial(_plan_flags, _ANY, BOOL))
count_nonzero = _kernel("count_nonzero", _plain, partial(_plan_flags, summing(U32), I64))
