"""Formulas on single floats and complex numbers, with one spelling for both."""

from functools import cache

import numpy as np

from wgrt.dtypes import BOOL, F32, I32, U32, DType, carrier_of, part_of
from wgrt.planning.casts import cast
from wgrt.planning.formulas import Apply, Argument, Code, Formula
from wgrt.wgsl import loader

# The doublings that scaling leaves above a column's largest entry, for elimination's growth.
_HEADROOM = 16


@cache
def _code(expression: str, dtype: DType) -> Code:
    carriers = {"T": carrier_of(dtype), "R": carrier_of(part_of(dtype))}
    return Code(loader.with_types(expression, carriers))


def _step(real: str, complex: str | None, result: DType, x: Formula, *more: Formula) -> Formula:
    """In the expressions, T is the carrier of `x` and R that of its parts."""
    expression = complex if complex is not None and x.dtype.kind == "c" else real
    return Apply(_code(expression, x.dtype), (x, *more), result)


def _highest_exponent(dtype: DType) -> int:
    return int(np.finfo(dtype).maxexp) - 1


def real(x: Formula) -> Formula:
    return x if x.dtype.kind == "f" else _step("real_T({0})", None, part_of(x.dtype), x)


def conjugate(x: Formula) -> Formula:
    return x if x.dtype.kind == "f" else _step("conj_T({0})", None, x.dtype, x)


def negated(x: Formula, subtracts: bool) -> Formula:
    """Zero stays positive. A subtraction does that quickest, unless it is in software."""
    by_bits = "select(neg_T({0}), T(), is_zero_T({0}))"
    # Fast-math would take a subtraction from a zero that it knows for a negation.
    return _step("sub_T(fenced_T(T()), {0})" if subtracts else by_bits, by_bits, x.dtype, x)


def is_nan(x: Formula) -> Formula:
    return _step("u32(is_nan_T({0}))", None, BOOL, x)


def nan_where(condition: Formula, x: Formula) -> Formula:
    complex = "select({0}, T_from_parts(nan_R(), nan_R()), {1} != 0u)"
    return _step("pick_T({0}, nan_T(), {1} != 0u)", complex, x.dtype, x, condition)


def exponent(x: Formula) -> Formula:
    """That of the larger part. It is the lowest for zero, and past the highest if not finite."""
    return _step("exponent_T({0})", None, I32, x)


def power_of_two(power: Formula, dtype: DType) -> Formula:
    """It must be a normal number of the real `dtype`."""
    return Apply(_code("power_of_two_T({0})", dtype), (power,), dtype)


def scaled(x: Formula, factor: Formula) -> Formula:
    """`x` times a real factor. Fast-math cannot merge two of these, which could overflow."""
    return _step("fenced_T(mul_T({0}, {1}))", "scale_T({0}, {1})", x.dtype, x, factor)


def times_power(x: Formula, power: Formula) -> Formula:
    """`x * 2**power`, for an `x` near 1 and any power."""
    most, part = 2 * _highest_exponent(x.dtype) - 4, part_of(x.dtype)
    bounded = Apply(Code(f"clamp({{0}}, -{most}, {most})"), (power,), I32)
    for half in ("({0} >> 1u)", "({0} - ({0} >> 1u))"):
        x = scaled(x, power_of_two(Apply(Code(half), (bounded,), I32), part))
    return x


def unscaled(x: Formula, factor: Formula) -> Formula:
    """`x` over a factor that is a power of two."""
    return scaled(x, _step("power_of_two_T(-exponent_T({0}))", None, factor.dtype, factor))


def rescaled(x: Formula, above: Formula, below: Formula) -> Formula:
    """`x` times the ratio of two results of `column_factor`."""
    ratio = _step(
        "power_of_two_T(exponent_T({0}) - exponent_T({1}))", None, above.dtype, above, below
    )
    return scaled(x, ratio)


def column_factor(largest: Formula, dtype: DType) -> Formula:
    """A power of two that keeps a column away from the ends of the range, or NaN if not finite.

    `largest` is its largest exponent. Small columns come up to 1, since devices flush the
    subnormals that LAPACK relies on. Large ones barely come down, which keeps their small entries.
    """
    top = _highest_exponent(dtype)
    power = f"clamp(-{{0}}, 0, {top - 1 - _HEADROOM}) - max({{0}} - {top - _HEADROOM}, 0)"
    expression = f"pick_T(power_of_two_T({power}), nan_T(), {{0}} > {top})"
    return Apply(_code(expression, part_of(dtype)), (largest,), part_of(dtype))


def diagonal_factor(x: Formula) -> Formula:
    """A power of two whose square brings the real `x` near 1."""
    least = 1 - _highest_exponent(x.dtype)
    power = f"-(clamp(exponent_T({{0}}), {least}, {-least}) >> 1u)"
    return _step(f"power_of_two_T({power})", None, x.dtype, x)


def for_running_products(dtype: DType) -> dict[str, Formula]:
    """What `factor/running_product.wgsl` needs: `x` is `near_one(x) * 2**size_of(x)`."""
    x, most = Argument(dtype), _highest_exponent(dtype) - 1
    size = _step(f"clamp(exponent_T({{0}}), -{most}, {most})", None, I32, x)
    inverse = power_of_two(Apply(Code("(-{0})"), (size,), I32), part_of(dtype))
    return {"size_of": size, "near_one": scaled(x, inverse)}


def rank_of(x: Formula) -> Formula:
    """Integers in the order of the larger part's magnitude, with NaN last. Pivots go by them."""
    bits = "magnitude_bits_f32({})" if part_of(x.dtype) == F32 else "magnitude_words_F64({}).y"
    parts = bits.format("real_T({0})"), bits.format("imag_T({0})")
    return _step(bits.format("{0}"), f"max({', '.join(parts)})", U32, x)


def divided(x: Formula, pivot: Formula, divides_exactly: bool) -> Formula:
    """`x / pivot`, or NaN for a pivot of zero. From there it reaches all of a solution."""
    # With a GPU's own division, equal rows would not cancel.
    function = "exact_div" if x.dtype == F32 and not divides_exactly else "div"
    quotient = _step(f"{function}_T({{0}}, {{1}})", None, x.dtype, x, pivot)
    return nan_where(_step("u32(is_zero_T({0}))", None, BOOL, pivot), quotient)


def divided_by_real(x: Formula, root: Formula) -> Formula:
    """For a complex `x`, and a result of `pivot_root`."""
    return _step("scale_down_T({0}, real_T({1}))", None, x.dtype, x, root)


def pivot_root(x: Formula) -> Formula:
    """The root of the real part, or NaN unless that is positive and finite."""
    value = real(x)
    fails = _step("u32(is_zero_T({0}) | !is_finite_T({0}))", None, BOOL, value)
    return cast(nan_where(fails, _step("sqrt_T({0})", None, value.dtype, value)), x.dtype)
