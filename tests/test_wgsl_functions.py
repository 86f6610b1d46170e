"""Trigonometry in WGSL. Errors are counted as in test_wgsl_complex."""

import math
from fractions import Fraction

import numpy as np
import pytest
from test_wgsl_complex import (
    SAMPLES,
    widen,
)
from test_wgsl_math import (
    DTYPES,
    arguments,
    assert_all,
    assert_close,
    evaluate,
    features,  # noqa: F401
    pairs,
    skip_builds_that_cannot_run,  # noqa: F401
    variants,
)

from wgrt.planning.library import ALL_IN_SOFTWARE
from wgrt.wgsl.loader import inlined_size

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")
BOTH_FLOATS = pytest.mark.parametrize(("name", "build"), variants("f32", "F64"))


def exact_pi(bits=1300):
    """By Machin's formula."""

    def arccot(n):
        return sum(
            (-1) ** k * (2**bits // n ** (2 * k + 1) // (2 * k + 1)) for k in range(bits // 4)
        )

    return Fraction(16 * arccot(5) - 4 * arccot(239), 2**bits)


def near_quarter_turns(dtype):
    """The first multiples of pi / 2, and for each exponent the float that best approaches one."""
    info, quarter = np.finfo(dtype), exact_pi() / 2
    angles = [float(count * quarter) for count in range(1, 500)]
    for power in range(-info.nmant, info.maxexp - info.nmant):
        ratio = Fraction(2) ** power / quarter % 1
        angles.append(
            math.ldexp(ratio.limit_denominator(2 ** (info.nmant + 1) - 1).denominator, power)
        )
    return np.array(angles).astype(dtype)


def assert_same_signs(actual, expected, *inputs):
    good = (np.signbit(actual) == np.signbit(expected)) | np.isnan(expected)
    assert_all(good, actual, expected, inputs)


@BOTH_FLOATS
@pytest.mark.parametrize("function", ["sin", "cos"])
def test_sine_and_cosine_hold_over_the_whole_range(function, name, build):
    dtype = DTYPES[name]
    hard = near_quarter_turns(dtype)
    a = np.concatenate([arguments(dtype), hard, -hard])
    actual = evaluate(f"{function}_{name}(a)", dtype, a, build=build)
    exact = getattr(np, function)(widen(a))
    # The reduced angle and the last sum are rounded. The series is under half of the result, and
    # has four roundings.
    assert_close(actual, exact, 2 * np.finfo(dtype).eps, a)
    assert_same_signs(actual, exact, a)


@BOTH_FLOATS
def test_atan2_is_that_of_c(name, build):
    dtype = DTYPES[name]
    usual = np.random.default_rng(0).standard_normal((2, SAMPLES)).astype(dtype)
    a, b = (
        np.concatenate([each[:60_000], more])
        for each, more in zip(pairs(dtype), usual, strict=True)
    )
    actual = evaluate(f"atan2_{name}(a, b)", dtype, a, b, build=build)
    exact = np.arctan2(widen(a), widen(b))
    assert_close(actual, exact, ANGLE_ERRORS[name] * np.finfo(dtype).eps, a, b)
    assert_same_signs(actual, exact, a, b)


# A division, 1 for the series and its sum, and 1 for pi and the sum with it.
ANGLE_ERRORS = {"f32": 2.5 + 2, "F64": 0.5 + 2}


def test_each_in_software_is_small_enough_for_fxc():
    names = ["sin_F64", "cos_F64", "atan2_F64"]
    assert not [name for name in names if inlined_size(ALL_IN_SOFTWARE, f"{name}(x)") > 2600]
