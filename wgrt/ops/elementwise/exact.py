"""The rows of `wgrt.xp` that are arithmetic, comparisons, or work on a number's bits."""

from dataclasses import replace
from functools import partial

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Builtin
from wgrt.dtypes import BOOL, part_of
from wgrt.ops.elementwise import table  # noqa: F401 (it fills OPERATIONS)
from wgrt.ops.elementwise.promotion import to_flags, to_fractions, to_numbers
from wgrt.ops.elementwise.rows import (
    ALL,
    FLOATS,
    FRACTIONS,
    NUMBERS,
    OPERATIONS,
    ORDERED,
    REALS,
    Definition,
    with_long_loop,
)
from wgrt.ops.elementwise.standard import function, kernel_of

predicate = partial(function, result=lambda dtype: BOOL)
numeric = partial(function, promote=to_numbers)
fractional = partial(function, promote=to_fractions)


def _exact_in_f32(name: str, released: str, f32: str) -> Builtin[..., Buffer]:
    """A row of `wgrt.ops`, whose own f32 form is quicker and depends on the driver."""
    row = OPERATIONS[released]
    return kernel_of(name, replace(row, special={**row.special, "f32": f32}))


def _rounding(name: str, kinds: str, **complex_forms: Definition) -> Builtin[..., Buffer]:
    return function(name, "x", kinds, lambda x: x, f=f"{name}_T(x)", **complex_forms)


# fmt: off
abs = kernel_of("abs", OPERATIONS["abs"])
add = kernel_of("add", OPERATIONS["add"])
multiply = kernel_of("multiply", OPERATIONS["mul"])
negative = kernel_of("negative", OPERATIONS["neg"])
subtract = kernel_of("subtract", OPERATIONS["sub"])
where = kernel_of("where", OPERATIONS["where"])

divide = _exact_in_f32("divide", "div", "exact_div_f32(a, b)")
maximum = _exact_in_f32("maximum", "maximum", "exact_max_f32(a, b)")
minimum = _exact_in_f32("minimum", "minimum", "exact_min_f32(a, b)")
equal = _exact_in_f32("equal", "equal", "u32(exact_equal_f32(a, b))")
not_equal = _exact_in_f32("not_equal", "not_equal", "u32(!exact_equal_f32(a, b))")
less = _exact_in_f32("less", "less", "u32(exact_less_f32(a, b))")
greater = _exact_in_f32("greater", "greater", "u32(exact_less_f32(b, a))")
less_equal = _exact_in_f32("less_equal", "less_equal", "u32(exact_at_most_f32(a, b))")
greater_equal = _exact_in_f32("greater_equal", "greater_equal", "u32(exact_at_most_f32(b, a))")

positive = function("positive", "x", NUMBERS, lambda x: x)
sign = function("sign", "x", NUMBERS, "sign_T(x)")
square = numeric("square", "x", NUMBERS, "mul_T(x, x)")
floor_divide = numeric("floor_divide", "ab", REALS, "floor_divide_T(a, b)")
remainder = numeric("remainder", "ab", REALS, "remainder_T(a, b)", f=with_long_loop("remainder"))
reciprocal = fractional("reciprocal", "x", FRACTIONS, "div_T(one_T(), x)",
                        f32="exact_div_f32(one_f32(), x)")
copysign = fractional("copysign", "ab", FLOATS, "copy_sign_T(a, b)")
nextafter = fractional("nextafter", "ab", FLOATS, "next_after_T(a, b)",
                       f16="next_f16_after_f32(a, b)")

ceil, floor, trunc = (_rounding(name, ORDERED) for name in ("ceil", "floor", "trunc"))
round = _rounding("round", ALL,
                  C64="C64_from_parts(round_f32(real_T(x)), round_f32(imag_T(x)))",
                  C128="C128_from_parts(round_F64(real_T(x)), round_F64(imag_T(x)))")

real = function("real", "x", ALL, lambda x: x, c="real_T(x)", result=part_of)
imag = function("imag", "x", ALL, "T()", c="imag_T(x)", result=part_of)
conj = numeric("conj", "x", NUMBERS, lambda x: x, c="conj_T(x)")

isnan = predicate("isnan", "x", ALL, "u32(is_nan_T(x))")
isinf = predicate("isinf", "x", ALL, "0u", f="u32(is_infinite_T(x))", c="u32(has_infinity_T(x))")
isfinite = predicate("isfinite", "x", ALL, "1u", f="u32(is_finite_T(x))",
                     c="u32(!(is_nan_T(x) | has_infinity_T(x)))")
signbit = predicate("signbit", "x", FLOATS, "u32(has_sign_T(x))", promote=to_fractions)

logical_not = function("logical_not", "x", "b", "(x ^ 1u)", promote=to_flags)
logical_and = function("logical_and", "ab", "b", "(a & b)", promote=to_flags)
logical_or = function("logical_or", "ab", "b", "(a | b)", promote=to_flags)
logical_xor = function("logical_xor", "ab", "b", "(a ^ b)", promote=to_flags)

bitwise_invert = function("bitwise_invert", "x", "biu", "(~x)", b="(x ^ 1u)")
bitwise_and = function("bitwise_and", "ab", "biu", "(a & b)")
bitwise_or = function("bitwise_or", "ab", "biu", "(a | b)")
bitwise_xor = function("bitwise_xor", "ab", "biu", "(a ^ b)")
bitwise_left_shift = numeric("bitwise_left_shift", "ab", "iu", "shift_left_T(a, b)")
bitwise_right_shift = numeric("bitwise_right_shift", "ab", "iu", "shift_right_T(a, b)")
# fmt: on
