"""The rows of `wgrt.xp` that are arithmetic, comparisons, or work on a number's bits."""

from functools import partial

from wgrt.core.buffer import Buffer
from wgrt.core.builtin import Input, builtin
from wgrt.dtypes import BOOL, DType, part_of
from wgrt.errors import DTypeError
from wgrt.ops.elementwise import table  # noqa: F401 (it fills OPERATIONS)
from wgrt.ops.elementwise.promotion import to_fractions
from wgrt.ops.elementwise.rows import ALL, FLOATS, FRACTIONS, NUMBERS, OPERATIONS, ORDERED, REALS
from wgrt.ops.elementwise.standard import function, kernel_of
from wgrt.planning.builder import Builder
from wgrt.planning.casts import cast
from wgrt.planning.tensor import Tensor

predicate = partial(function, result=lambda dtype: BOOL)

abs = kernel_of("abs", OPERATIONS["abs"])
add = kernel_of("add", OPERATIONS["add"])
divide = kernel_of("divide", OPERATIONS["div"])
equal = kernel_of("equal", OPERATIONS["equal"])
greater = kernel_of("greater", OPERATIONS["greater"])
greater_equal = kernel_of("greater_equal", OPERATIONS["greater_equal"])
less = kernel_of("less", OPERATIONS["less"])
less_equal = kernel_of("less_equal", OPERATIONS["less_equal"])
maximum = kernel_of("maximum", OPERATIONS["maximum"])
minimum = kernel_of("minimum", OPERATIONS["minimum"])
multiply = kernel_of("multiply", OPERATIONS["mul"])
negative = kernel_of("negative", OPERATIONS["neg"])
not_equal = kernel_of("not_equal", OPERATIONS["not_equal"])
subtract = kernel_of("subtract", OPERATIONS["sub"])
where = kernel_of("where", OPERATIONS["where"])

positive = function("positive", "x", NUMBERS, lambda x: x)
square = function("square", "x", NUMBERS, "mul_T(x, x)")
reciprocal = function("reciprocal", "x", FRACTIONS, "div_T(one_T(), x)", promote=to_fractions)
floor_divide = function("floor_divide", "ab", REALS, "floor_divide_T(a, b)")
remainder = function("remainder", "ab", REALS, "remainder_T(a, b)")
sign = function("sign", "x", NUMBERS, "sign_T(x)")
copysign = function("copysign", "ab", FLOATS, "copy_sign_T(a, b)", promote=to_fractions)
nextafter = function("nextafter", "ab", FLOATS, "next_after_T(a, b)", promote=to_fractions)
ceil = function("ceil", "x", ORDERED, "ceil_T(x)")
floor = function("floor", "x", ORDERED, "floor_T(x)")
trunc = function("trunc", "x", ORDERED, "trunc_T(x)")
round = function("round", "x", ALL, "round_T(x)")

real = function("real", "x", ALL, lambda x: x, c="real_T(x)", result=part_of)
imag = function("imag", "x", ALL, "T()", c="imag_T(x)", result=part_of)
conj = function("conj", "x", ALL, lambda x: x, c="conj_T(x)")

isnan = predicate("isnan", "x", ALL, "u32(is_nan_T(x))")
isinf = predicate("isinf", "x", ALL, "0u", f="u32(is_infinite_T(x))", c="u32(has_infinity_T(x))")
isfinite = predicate(
    "isfinite", "x", ALL, "1u", f="u32(is_finite_T(x))", c="u32(!(is_nan_T(x) | has_infinity_T(x)))"
)
signbit = predicate("signbit", "x", FLOATS, "u32(has_sign_T(x))", promote=to_fractions)

logical_not = predicate("logical_not", "x", ALL, "u32(is_zero_T(x))")
logical_and = predicate("logical_and", "ab", ALL, "u32(!is_zero_T(a) & !is_zero_T(b))")
logical_or = predicate("logical_or", "ab", ALL, "u32(!is_zero_T(a) | !is_zero_T(b))")
logical_xor = predicate("logical_xor", "ab", ALL, "u32(is_zero_T(a) != is_zero_T(b))")

bitwise_invert = function("bitwise_invert", "x", "biu", "(~x)", b="(x ^ 1u)")
bitwise_and = function("bitwise_and", "ab", "biu", "(a & b)")
bitwise_or = function("bitwise_or", "ab", "biu", "(a | b)")
bitwise_xor = function("bitwise_xor", "ab", "biu", "(a ^ b)")
bitwise_left_shift = function("bitwise_left_shift", "ab", "iu", "shift_left_T(a, b)")
bitwise_right_shift = function("bitwise_right_shift", "ab", "iu", "shift_right_T(a, b)")


def _plan_astype(builder: Builder, x: Tensor, dtype: DType) -> Tensor:
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        raise DTypeError(f"{x.dtype} would lose its imaginary part as {dtype}; take xp.real first")
    return x if dtype == x.dtype else builder.evaluate(cast(x, dtype), x.shape)


@builtin(_plan_astype, "elementwise", listed=False)
def astype(x: Input, dtype: DType, *, out: Buffer | None = None) -> Buffer:
    """`xp.astype`."""
