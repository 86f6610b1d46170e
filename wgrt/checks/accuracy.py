"""The error bounds of the rounded functions of real numbers, and how to measure an error."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wgrt.checks.case import Expected
from wgrt.dtypes import F16, F32, F64, DType
from wgrt.spec import Array

# Where long double is only a double, the reference of an f64 is off by as many units itself.
REFERENCE_ULPS = 0 if np.finfo(np.longdouble).nmant > np.finfo(F64).nmant else 4
# f16 is computed in f32, and rounded once.
F16_ULPS = 0.501


def sigmoid(x: Array) -> Any:
    return np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x)))


def logaddexp(a: Array, b: Array) -> Any:
    """NumPy's own magnifies the rounding of `a - b`."""
    low, high = np.minimum(a, b), np.maximum(a, b)
    gap = low - high
    lost = np.where(np.abs(low) > np.abs(high), (low - gap) - high, low - (gap + high))
    return np.where(np.isfinite(gap), high + np.log1p(np.exp(gap) * (1 + lost)), high)


def gelu(x: Array) -> Any:
    """In the precision of `x`: by Taylor's series up to 1, then Laplace's continued fraction."""
    size = np.minimum(np.abs(x), 50)
    # The square of a head is exact.
    head = size.astype(F16).astype(x.dtype)
    decay = np.exp(-head * head / 2) * np.exp((head - size) * (head + size) / 2)
    density = decay / np.sqrt(8 * np.arctan(x.dtype.type(1)))
    series, fraction = np.ones_like(x), size + 25
    for term in range(41, 1, -2):
        series = 1 + series * size * size / term
    for term in range(600, 0, -1):
        fraction = size + term / fraction
    # The tail beyond |x|, times |x|.
    loss = np.where(size < 1, size * (0.5 - density * size * series), density * (size / fraction))
    return np.where(x == -np.inf, np.nan, np.where(np.signbit(x), -loss, x - loss))


class Function(NamedTuple):
    reference: Callable[..., Any]
    # In units in the last place. That of f32 leaves a driver the error that WGSL allows a division.
    f32: float
    f64: float
    # Where it bends.
    low: float
    high: float
    operands: int = 1

    def ulps(self, dtype: DType) -> float:
        return {F16: F16_ULPS, F32: self.f32, F64: self.f64 + REFERENCE_ULPS}[dtype]


FUNCTIONS = {
    "sqrt": Function(np.sqrt, 0.5, 0.5, 0, 100),
    "exp": Function(np.exp, 1.5, 1.5, -10, 10),
    "expm1": Function(np.expm1, 2.5, 3, -3, 3),
    "log": Function(np.log, 2, 2, 0, 4),
    "log1p": Function(np.log1p, 2.5, 2.5, -1, 3),
    "log2": Function(np.log2, 3, 2.5, 0, 4),
    "log10": Function(np.log10, 3, 2.5, 0, 4),
    "sin": Function(np.sin, 2, 2, -10, 10),
    "cos": Function(np.cos, 2, 2, -10, 10),
    "tan": Function(np.tan, 5, 3, -10, 10),
    "asin": Function(np.arcsin, 3, 2.5, -1, 1),
    "acos": Function(np.arccos, 2, 1.5, -1, 1),
    "atan": Function(np.arctan, 5, 2, -4, 4),
    "atan2": Function(np.arctan2, 6, 2, -4, 4, operands=2),
    "sinh": Function(np.sinh, 4, 3, -4, 4),
    "cosh": Function(np.cosh, 2, 1.5, -4, 4),
    "tanh": Function(np.tanh, 5, 3, -4, 4),
    "asinh": Function(np.arcsinh, 3, 2.5, -4, 4),
    "acosh": Function(np.arccosh, 3, 3, 1, 4),
    "atanh": Function(np.arctanh, 3, 2.5, -1, 1),
    "hypot": Function(np.hypot, 1.5, 1.5, -4, 4, operands=2),
    "logaddexp": Function(logaddexp, 3, 3, -20, 20, operands=2),
    "pow": Function(np.power, 2, 2, 0, 10, operands=2),
    "sigmoid": Function(sigmoid, 6, 3, -10, 10),
    "gelu": Function(gelu, 16, 7, -6, 6),
}


def exact_values(name: str, *inputs: Array) -> Array:
    wide = np.longdouble if inputs[0].dtype == F64 else F64
    # A product quiets a signalling NaN, which C's pow and hypot would not ignore.
    return np.asarray(FUNCTIONS[name].reference(*(each.astype(wide) * 1 for each in inputs)))


def last_places(name: str, exact: Array, *inputs: Array) -> Array:
    """The unit of each result's error: the gap between the two floats on either side of it."""
    info, size = np.finfo(inputs[0].dtype), np.abs(exact)
    if name == "logaddexp":
        # It adds a logarithm to the larger operand, and the two may cancel.
        larger = np.maximum(*inputs)
        size = np.where(np.isfinite(exact), np.abs(larger) + (exact - larger), size)
    _, exponents = np.frexp(np.clip(size, info.tiny, info.max))
    gaps = np.ldexp(exact.dtype.type(info.eps), exponents - 1)
    # That logarithm may be subnormal, and flushed, where the sum is not.
    return np.asarray(gaps + info.tiny if name == "logaddexp" and info.bits > 16 else gaps)


def expect(name: str, *inputs: Array) -> Expected:
    """Drivers may flush subnormal results to zero, except those of f16."""
    dtype, exact = inputs[0].dtype, exact_values(name, *inputs)
    allowed = FUNCTIONS[name].ulps(dtype) * last_places(name, exact, *inputs)
    if dtype != F16:
        tiny = np.finfo(dtype).tiny
        allowed = np.where(np.abs(exact) - allowed < tiny, allowed + tiny, allowed)
    return Expected(exact, dtype, allowed)
