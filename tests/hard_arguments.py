"""Arguments for measuring the rounded functions: every scale, and where each is hardest."""

import functools
import math
from fractions import Fraction

import numpy as np

from wgrt.checks.accuracy import FUNCTIONS, REFERENCE_ULPS, exact_values, last_places


def exact_pi(bits=1300):
    """By Machin's formula."""

    def arccot(n):
        return sum(
            (-1) ** k * (2**bits // n ** (2 * k + 1) // (2 * k + 1)) for k in range(bits // 4)
        )

    return Fraction(16 * arccot(5) - 4 * arccot(239), 2**bits)


@functools.cache
def near_quarter_turns(dtype):
    """The first multiples of pi / 2, and for each exponent the float that best approaches one."""
    info, quarter = np.finfo(dtype), exact_pi() / 2
    angles = [count * quarter.numerator / quarter.denominator for count in range(1, 2700)]
    for power in range(-info.nmant, info.maxexp - info.nmant):
        ratio = Fraction(2) ** power / quarter % 1
        angles.append(
            math.ldexp(ratio.limit_denominator(2 ** (info.nmant + 1) - 1).denominator, power)
        )
    return np.array(angles).astype(dtype)


def special_values(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.smallest_subnormal, info.tiny, 0.25, 0.5, 1 - info.epsneg, 1, 1 + info.eps]
    sizes += [1.5, 2, 3, 4, 5, 2 / info.eps - 1, 2 / info.eps, 1 / info.eps - 0.5, info.max]
    sizes = np.array([*sizes, np.inf, np.nan], dtype)
    return np.concatenate([sizes, -sizes])


def _one_operand(name, dtype, count, rng):
    info, function = np.finfo(dtype), FUNCTIONS[name]
    reach = -math.log(info.smallest_subnormal)
    signs = rng.choice([-1, 1], count)
    # Where a function is zero or has a pole, leaves the range, or changes its method.
    ends = [math.log(info.max), math.log(info.max) + math.log(2), math.log(info.tiny), 4096]
    centres = rng.choice([0.5, 1, 2**0.5, 2**-0.5, math.log(2) / 2, math.pi / 4, *ends], count)
    offsets = rng.standard_normal(count) * 2 ** rng.uniform(-info.nmant, 0, count)
    parts = [
        rng.integers(0, 256, count * info.bits // 8, np.uint8).view(dtype),
        rng.uniform(function.low, function.high, 2 * count),
        rng.uniform(-1, 1, count) * rng.choice([1, (2 * reach) ** 0.5, reach], count),
        signs * 2 ** rng.uniform(-64, 64, count),
        signs * centres * (1 + offsets),
    ]
    return np.concatenate([part.astype(dtype) for part in parts])


def _partners(name, a, rng):
    """Second operands that keep both in play."""
    if name == "pow":
        # The results cover the whole range. Half are whole, as a negative base needs.
        reach = -math.log(np.finfo(a.dtype).smallest_subnormal)
        b = rng.uniform(-reach, reach, len(a)) / np.log(np.abs(a))
        return np.where(rng.random(len(a)) < 0.5, np.round(b), b)
    if name == "logaddexp":
        return a + rng.uniform(-1, 1, len(a)) * rng.choice([1, 50, 800], len(a))
    return a * rng.standard_normal(len(a))


def hard_arguments(name, dtype, count, seed=0):
    """Each operand of a function, with six times `count` random values or, for two, twice that."""
    rng, specials = np.random.default_rng(seed), special_values(dtype)
    with np.errstate(all="ignore"):
        a = _one_operand(name, dtype, count, rng)
        if FUNCTIONS[name].operands == 1:
            # At these, NumPy's sine in f64 is itself thousands of units off.
            has_reference = dtype != np.float64 or not REFERENCE_ULPS
            is_periodic = name in ("sin", "cos", "tan")
            angles = [near_quarter_turns(dtype)] if is_periodic and has_reference else []
            return [np.concatenate([specials, a, *angles, *map(np.negative, angles)])]
        left, right = (grid.ravel() for grid in np.meshgrid(specials, specials))
        others = _one_operand(name, dtype, count, rng), _partners(name, a, rng).astype(dtype)
    return [np.concatenate([left, a, a]), np.concatenate([right, *others])]


def errors_in_ulps(name, actual, *inputs, exact=None):
    """Infinite for a wrong NaN, infinity or sign. A subnormal result may have been flushed."""
    info = np.finfo(actual.dtype)
    with np.errstate(all="ignore"):
        exact = exact_values(name, *inputs) if exact is None else exact
        units = last_places(name, exact, *inputs)
        # Infinity is the float after the largest.
        end = exact.dtype.type(info.max) * (1 + exact.dtype.type(info.epsneg))
        errors = np.abs(np.clip(actual.astype(exact.dtype), -end, end) - np.clip(exact, -end, end))
        if actual.dtype != np.float16:
            errors = np.where(actual == 0, np.maximum(errors - info.tiny, 0), errors)
        is_wrong = np.isnan(actual) != np.isnan(exact)
        is_wrong |= np.isinf(exact) & (actual != exact)
        if name != "logaddexp":
            is_wrong |= (np.signbit(actual) != np.signbit(exact)) & ~np.isnan(exact)
        return np.where(is_wrong, np.inf, np.nan_to_num(errors / units)).astype(np.float64)
