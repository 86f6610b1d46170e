"""Evenly spaced numbers, each computed from its index, so that no error adds up.

Fractions are computed in f64, as NumPy's `linspace` does, unless f32 gives the same bits.
"""

import math
import sys
from typing import Any

import numpy as np

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Operand, builtin
from wgrt.dtypes import BOOL, C128, F32, F64, U64, DType, bits_of, carrier_of, part_of
from wgrt.errors import ArgumentError, DTypeError, LimitError
from wgrt.ops import rules
from wgrt.ops.assignment import as_assigned
from wgrt.ops.elementwise import exact  # noqa: F401 (it adds the rows that round, and take parts)
from wgrt.ops.elementwise.rows import apply, as_formulas
from wgrt.planning import views
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Code, Formula, Index, broadcast, scalar, select
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import Axis, View
from wgrt.spec import MAX_ELEMENTS, Shape, ceil_div

# Up to these, every integer is an f32, and an f64.
_EXACT_IN_F32, _EXACT_IN_F64 = 2**24, 2**53


def _line(index: Formula, start: Formula, step: Formula) -> Formula:
    return apply("add", apply("mul", cast(index, step.dtype), step), start)


def _integers(count: int, start: int, step: int, dtype: DType) -> Formula:
    """They wrap around, so a step need not fit the dtype."""
    unsigned = bits_of(dtype.itemsize)
    numbers = (scalar(each % 256**dtype.itemsize, unsigned) for each in (start, step))
    return cast(_line(Index((View.of((count,)),)), *numbers), dtype)


def _fractions(count: int, start: float, step: float) -> Formula:
    reach, dtype = abs(start) + abs(step) * count, F64
    if max(reach, count) <= _EXACT_IN_F32:
        units = max(each.as_integer_ratio()[1] for each in (start, step))
        dtype = F32 if units <= _EXACT_IN_F32 / max(reach, 1) else F64
    return _line(Index((View.of((count,)),)), scalar(start, dtype), scalar(step, dtype))


def _as_float(number: Any, name: str) -> float:
    return float(hostdata.as_scalar(number, F64, name))


def _count_steps(start: Any, stop: Any, step: Any) -> int:
    if all(isinstance(each, int) for each in (start, stop, step)):
        steps: float = ceil_div(stop - start, step)
    else:
        distance = _as_float(stop, "stop") - _as_float(start, "start")
        steps = distance / _as_float(step, "step")
        if math.isnan(steps):
            raise ArgumentError(f"from {start} to {stop} by {step} gives no length")
        if distance and not steps:
            # The quotient has underflowed, and only its sign is left.
            steps = math.copysign(1, steps)
    if steps > MAX_ELEMENTS:
        raise LimitError(
            f"from {start} to {stop} by {step} is past the limit of {MAX_ELEMENTS:,} elements"
        )
    return math.ceil(max(steps, 0))


def _plan_arange(builder: Builder, start: Any, stop: Any, step: Any, dtype: Any) -> Tensor:
    if not step:
        raise ArgumentError("step must not be zero")
    count, is_default = _count_steps(start, stop, step), dtype is None
    if is_default:
        dtype = rules.numpy_dtype(0, start, stop, step)
    if dtype == BOOL and count > 2:
        raise DTypeError(f"bool has two values, and not {count}")
    if count <= 1:
        return builder.evaluate(as_assigned(start if count else 0, (), dtype), [count])
    if dtype.kind in "iu":
        # As in NumPy, the first two must fit, and their distance is the step.
        first, second = int(start), int(start + step)
        for value in (first, second, *[first + (count - 1) * step] * is_default):
            hostdata.as_scalar(value, dtype, "the value")
        return builder.evaluate(_integers(count, first, second - first, dtype), [count])
    start, step = _as_float(start, "start"), _as_float(step, "step")
    if part_of(dtype) == F64:
        # The step that NumPy takes, so that the values are the very same.
        step = (start + step) - start
    return builder.evaluate(cast(_fractions(count, start, step), dtype), [count])


@builtin(_plan_arange, "elementwise", inputs=0, listed=False)
def arange(
    start: float, stop: float, step: float, dtype: DType | None, *, out: Buffer | None = None
) -> Buffer:
    """`xp.arange` of Python's own numbers."""


def _between_numbers(count: int, start: float, stop: float, gaps: int) -> Formula:
    step = (stop - start) / gaps
    if math.isinf(step) and math.isfinite(start) and math.isfinite(stop):
        scale = 0.25
    elif abs(step) < sys.float_info.min and start != stop:
        scale = 2.0**64
    else:
        return _fractions(count, start, step)
    # The distance overflows, or the step is subnormal, which a driver may flush.
    scaled = cast(_between_numbers(count, start * scale, stop * scale, gaps), F64)
    return apply("mul", scaled, scalar(1 / scale, F64))


def _between_wide_integers(count: int, start: int, stop: int, gaps: int) -> Formula:
    """Rounded down exactly, where f64 would skip integers."""
    step, rest = divmod(stop - start, gaps)
    carried = apply("floor_divide", _integers(count, 0, rest, U64), scalar(gaps, U64))
    return apply("add", _integers(count, start, step, U64), carried)


def _between_tensors(
    builder: Builder, shape: Shape, start: Formula, stop: Formula, gaps: int
) -> Formula:
    """The ends are f64, and have all of `shape` but its first axis."""
    count, *inner = shape
    steps = builder.evaluate(apply("div", apply("sub", stop, start), scalar(gaps, F64)), inner)
    starts = builder.evaluate(start, inner)
    index = Index((View((views.axis(count, 1), views.axis(steps.size, 0))).simplify(),))
    return _line(index, broadcast(starts, shape), broadcast(steps, shape))


def _between(builder: Builder, shape: Shape, ends: list[Any], gaps: int, dtype: DType) -> Formula:
    names = ("real", "imag") if dtype.kind == "c" else ("real",)
    if any(isinstance(each, Tensor) for each in ends):
        wide = as_formulas(ends, shape[1:], C128 if dtype.kind == "c" else F64)
        pairs = ([apply(name, each) for each in wide] for name in names)
        parts = [_between_tensors(builder, shape, start, stop, gaps) for start, stop in pairs]
    elif dtype.kind in "iu" and _are_wide_integers(ends):
        return cast(_between_wide_integers(shape[0], int(ends[0]), int(ends[1]), gaps), dtype)
    else:
        numbers = ([_as_float(getattr(each, name), "an end") for each in ends] for name in names)
        parts = [_between_numbers(shape[0], start, stop, gaps) for start, stop in numbers]
    if dtype.kind != "c":
        return _rounded_to(parts[0], dtype)
    joined = Code(f"{carrier_of(dtype)}_from_parts({{0}}, {{1}})")
    return Apply(joined, tuple(cast(part, part_of(dtype)) for part in parts), dtype)


def _are_wide_integers(ends: list[Any]) -> bool:
    are_integers = all(hostdata.kind_of(each) is int for each in ends)
    return are_integers and max(abs(int(each)) for each in ends) > _EXACT_IN_F64


def _rounded_to(values: Formula, dtype: DType) -> Formula:
    """As in NumPy, integers are rounded down."""
    is_floored = dtype.kind in "iu" and values.dtype.kind == "f"
    return cast(apply("floor", values) if is_floored else values, dtype)


def _end_as(end: Any, shape: Shape, dtype: DType) -> Formula:
    if isinstance(end, Tensor):
        return _rounded_to(broadcast(end, shape), dtype)
    is_floored = dtype.kind in "iu" and hostdata.kind_of(end) is float
    return as_assigned(np.floor(end) if is_floored else end, shape, dtype)


def _require_last_fits(start: Any, stop: Any, count: int, dtype: DType) -> None:
    """`stop` is left out, so it need not fit."""
    start, stop = (hostdata.kind_of(each)(each) for each in (start, stop))
    hostdata.as_scalar((start + stop * (count - 1)) // count, dtype, "the last value")


def _plan_linspace(
    builder: Builder, start: Any, stop: Any, num: Any, endpoint: Any, dtype: Any
) -> Tensor:
    count, has_stop = rules.integer(num, "num", least=0), rules.flag(endpoint, "endpoint")
    if rules.numpy_dtype(start, stop).kind == "c" and dtype.kind != "c":
        raise DTypeError(f"complex ends would lose their imaginary parts as {dtype}")
    result = builder.new((count, *rules.shape_of([start, stop])), dtype)
    if not result.size:
        return result
    values = _end_as(start, result.shape, dtype)

    def are_in(rows: range) -> Index:
        inner = views.axis(result.size // count, 0)
        return Index((View((Axis(count, 0, rows), inner)).simplify(),), BOOL)

    if count > 1:
        between = _between(builder, result.shape, [start, stop], count - has_stop, dtype)
        values = select(are_in(range(1)), values, between)
        if has_stop:
            values = select(are_in(range(count - 1)), values, _end_as(stop, result.shape, dtype))
        elif dtype.kind in "iu" and not any(isinstance(each, Tensor) for each in (start, stop)):
            _require_last_fits(start, stop, count, dtype)
    builder.store(values, result)
    return result


@builtin(_plan_linspace, "elementwise", inputs=2, listed=False)
def linspace(
    start: Operand,
    stop: Operand,
    num: int,
    endpoint: bool,
    dtype: DType,
    *,
    out: Buffer | None = None,
) -> Buffer:
    """`xp.linspace`."""
