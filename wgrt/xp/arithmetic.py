"""Arithmetic, rounding, comparisons and logic, element by element, with broadcasting."""

from typing import overload

from wgrt.errors import ArgumentError
from wgrt.ops.elementwise import clipping, exact
from wgrt.xp.array_object import Array, ArrayLike, apply, as_array
from wgrt.xp.compaction import nonzero_indices
from wgrt.xp.operands import naming_errors, with_options


def abs(x: ArrayLike, /) -> Array:
    """The magnitude, which is real."""
    return apply(exact.abs, x)


def add(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 + x2`. Integers wrap around."""
    return apply(exact.add, x1, x2)


def bitwise_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 & x2`."""
    return apply(exact.bitwise_and, x1, x2)


def bitwise_invert(x: ArrayLike, /) -> Array:
    """`~x`."""
    return apply(exact.bitwise_invert, x)


def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 << x2`. A count that is negative, or the dtype's width or more, gives 0."""
    return apply(exact.bitwise_left_shift, x1, x2)


def bitwise_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 | x2`."""
    return apply(exact.bitwise_or, x1, x2)


def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 >> x2`. A count that is negative, or the dtype's width or more, leaves only the sign."""
    return apply(exact.bitwise_right_shift, x1, x2)


def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 ^ x2`."""
    return apply(exact.bitwise_xor, x1, x2)


def ceil(x: ArrayLike, /) -> Array:
    """The least whole number that is not below `x`."""
    return apply(exact.ceil, x)


@naming_errors
def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """`minimum(maximum(x, min), max)`, in the dtype of `x` unless a bound is of a higher kind.

    Either bound may be left out. NaN wins.
    """
    return as_array(clipping.clip(*with_options(Array, x, min, max)))


def conj(x: ArrayLike, /) -> Array:
    """The complex conjugate."""
    return apply(exact.conj, x)


def copysign(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The magnitude of `x1` with the sign of `x2`."""
    return apply(exact.copysign, x1, x2)


def divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 / x2`, which is correctly rounded if both are real. Integers give float32."""
    return apply(exact.divide, x1, x2)


def equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 == x2`. NaN equals nothing."""
    return apply(exact.equal, x1, x2)


def floor(x: ArrayLike, /) -> Array:
    """The largest whole number that is not above `x`."""
    return apply(exact.floor, x)


def floor_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 // x2`: the floor of the exact quotient. An integer divided by 0 gives 0."""
    return apply(exact.floor_divide, x1, x2)


def greater(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 > x2`."""
    return apply(exact.greater, x1, x2)


def greater_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 >= x2`."""
    return apply(exact.greater_equal, x1, x2)


def imag(x: ArrayLike, /) -> Array:
    """The imaginary part, as a new array."""
    return apply(exact.imag, x)


def isfinite(x: ArrayLike, /) -> Array:
    """Where `x` is neither infinite nor NaN."""
    return apply(exact.isfinite, x)


def isinf(x: ArrayLike, /) -> Array:
    """Where `x`, or either of its parts, is infinite."""
    return apply(exact.isinf, x)


def isnan(x: ArrayLike, /) -> Array:
    """Where `x`, or either of its parts, is NaN."""
    return apply(exact.isnan, x)


def less(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 < x2`."""
    return apply(exact.less, x1, x2)


def less_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 <= x2`."""
    return apply(exact.less_equal, x1, x2)


def logical_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Where neither is zero."""
    return apply(exact.logical_and, x1, x2)


def logical_not(x: ArrayLike, /) -> Array:
    """Where `x` is zero."""
    return apply(exact.logical_not, x)


def logical_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Where either is not zero."""
    return apply(exact.logical_or, x1, x2)


def logical_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Where exactly one is zero."""
    return apply(exact.logical_xor, x1, x2)


def maximum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The larger. NaN wins."""
    return apply(exact.maximum, x1, x2)


def minimum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The smaller. NaN wins."""
    return apply(exact.minimum, x1, x2)


def multiply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 * x2`. Integers wrap around."""
    return apply(exact.multiply, x1, x2)


def negative(x: ArrayLike, /) -> Array:
    """`-x`. Integers wrap around."""
    return apply(exact.negative, x)


def nextafter(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The float that follows `x1` in the direction of `x2`."""
    return apply(exact.nextafter, x1, x2)


def not_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 != x2`."""
    return apply(exact.not_equal, x1, x2)


def positive(x: ArrayLike, /) -> Array:
    """`+x`, which is a copy."""
    return apply(exact.positive, x)


def real(x: ArrayLike, /) -> Array:
    """The real part, as a new array."""
    return apply(exact.real, x)


def reciprocal(x: ArrayLike, /) -> Array:
    """`1 / x`. Integers give float32."""
    return apply(exact.reciprocal, x)


def remainder(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 % x2`, with the sign of `x2`. An integer divided by 0 leaves 0."""
    return apply(exact.remainder, x1, x2)


def round(x: ArrayLike, /) -> Array:
    """The nearest whole number. A tie goes to the even one."""
    return apply(exact.round, x)


def sign(x: ArrayLike, /) -> Array:
    """-1, 0 or 1; for a complex number, `x / abs(x)`. NaN stays NaN."""
    return apply(exact.sign, x)


def signbit(x: ArrayLike, /) -> Array:
    """Where the sign bit is set, as it is in -0.0."""
    return apply(exact.signbit, x)


def square(x: ArrayLike, /) -> Array:
    """`x * x`. Integers wrap around."""
    return apply(exact.square, x)


def subtract(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 - x2`. Integers wrap around."""
    return apply(exact.subtract, x1, x2)


def trunc(x: ArrayLike, /) -> Array:
    """`x` rounded towards zero."""
    return apply(exact.trunc, x)


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Array | tuple[Array, ...]:
    """`x1` where `condition` is not zero, and elsewhere `x2`.

    With neither it is `nonzero(condition)`, as in NumPy, and blocks.
    """
    if x1 is not None and x2 is not None:
        return apply(exact.where, condition, x1, x2)
    if x1 is not None or x2 is not None:
        raise ArgumentError("where: give both of x1 and x2, or neither")
    return _where(condition)


@naming_errors
def _where(condition: ArrayLike) -> tuple[Array, ...]:
    return nonzero_indices("where", as_array(condition))
