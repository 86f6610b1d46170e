"""Powers, logarithms and angles. Integers are taken as float32, except by `pow`."""

from wgrt.ops.elementwise import transcendental
from wgrt.xp.array_object import Array, ArrayLike, apply


def acos(x: ArrayLike, /) -> Array:
    """The inverse cosine, from 0 to pi."""
    return apply(transcendental.acos, x)


def acosh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic cosine."""
    return apply(transcendental.acosh, x)


def asin(x: ArrayLike, /) -> Array:
    """The inverse sine, from -pi/2 to pi/2."""
    return apply(transcendental.asin, x)


def asinh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic sine."""
    return apply(transcendental.asinh, x)


def atan(x: ArrayLike, /) -> Array:
    """The inverse tangent, from -pi/2 to pi/2."""
    return apply(transcendental.atan, x)


def atan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The angle of the point with y = `x1` and x = `x2`, from -pi to pi."""
    return apply(transcendental.atan2, x1, x2)


def atanh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic tangent."""
    return apply(transcendental.atanh, x)


def cos(x: ArrayLike, /) -> Array:
    """The cosine of an angle in radians, of any size."""
    return apply(transcendental.cos, x)


def cosh(x: ArrayLike, /) -> Array:
    """The hyperbolic cosine."""
    return apply(transcendental.cosh, x)


def exp(x: ArrayLike, /) -> Array:
    """`e ** x`."""
    return apply(transcendental.exp, x)


def expm1(x: ArrayLike, /) -> Array:
    """`exp(x) - 1`, which stays accurate near 0."""
    return apply(transcendental.expm1, x)


def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`sqrt(x1**2 + x2**2)`, with no overflow on the way."""
    return apply(transcendental.hypot, x1, x2)


def log(x: ArrayLike, /) -> Array:
    """The natural logarithm."""
    return apply(transcendental.log, x)


def log10(x: ArrayLike, /) -> Array:
    """The logarithm to base 10."""
    return apply(transcendental.log10, x)


def log1p(x: ArrayLike, /) -> Array:
    """`log(1 + x)`, which stays accurate near 0."""
    return apply(transcendental.log1p, x)


def log2(x: ArrayLike, /) -> Array:
    """The logarithm to base 2."""
    return apply(transcendental.log2, x)


def logaddexp(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`log(exp(x1) + exp(x2))`, with no overflow on the way."""
    return apply(transcendental.logaddexp, x1, x2)


def pow(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1 ** x2`."""
    return apply(transcendental.pow, x1, x2)


def sin(x: ArrayLike, /) -> Array:
    """The sine of an angle in radians, of any size."""
    return apply(transcendental.sin, x)


def sinh(x: ArrayLike, /) -> Array:
    """The hyperbolic sine."""
    return apply(transcendental.sinh, x)


def sqrt(x: ArrayLike, /) -> Array:
    """The square root."""
    return apply(transcendental.sqrt, x)


def tan(x: ArrayLike, /) -> Array:
    """The tangent of an angle in radians, of any size."""
    return apply(transcendental.tan, x)


def tanh(x: ArrayLike, /) -> Array:
    """The hyperbolic tangent."""
    return apply(transcendental.tanh, x)
