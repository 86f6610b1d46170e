"""Trigonometry and complex functions in WGSL. Errors are counted as in test_wgsl_complex."""

import math
from fractions import Fraction

import numpy as np
import pytest
from test_wgsl_complex import (
    BOTH_TYPES,
    PARTS,
    SAMPLES,
    assert_near,
    assert_same_parts,
    join,
    numbers,
    parts_of,
    specials,
    widen,
    without_subnormals,
)
from test_wgsl_math import (
    DTYPES,
    arguments,
    assert_all,
    assert_close,
    evaluate,
    features,  # noqa: F401
    in_hardware,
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
ERRORS = {
    # The second root halves the error of |z| and of a sum. A division makes the smaller part.
    "sqrt": {"C64": 5.5 / 2 + 4.5 + 2.5 / 1.4, "C128": 1.5 / 2 + 0.5 + 0.5 / 1.4},
    # The real exp, a sine, and their product.
    "exp": {"C64": 1.5 + 2 + 0.5, "C128": 1.5 + 2 + 0.5},
    # Just outside the region near 1, the logarithm magnifies two roundings of |z|^2 to 3.4.
    "log": {"C64": 3.4 + 2.5, "C128": 3.4 + 2.5},
    # Near a pole, the cosine's error counts once and the sine's too. Then the decay, five
    # roundings and a division.
    "tanh": {"C64": 4 + 1.5 + 2.5 + 2.5, "C128": 4 + 1.5 + 2.5 + 0.5},
}


def complex_arguments(name):
    """Also around 1 and the unit circle, near zeros and poles, and where exp leaves the range."""
    part, rng = PARTS[name], np.random.default_rng(2)
    info = np.finfo(part)
    usual = rng.uniform(-1, 1, (2, SAMPLES))
    small = usual * 2.0 ** rng.integers(-info.nmant - 20, 1, usual.shape)
    circle = np.exp(small[0] + 3j * usual[1])
    ends = rng.choice([-1, 1], SAMPLES) * math.log(info.max) + 2 * usual[0]
    rows = [
        (circle.real, circle.imag),
        (1 + small[0], small[1]),
        (small[0], rng.choice(near_quarter_turns(part), SAMPLES)),
        20 * usual,
        (ends, 4 * usual[1]),
    ]
    return np.concatenate([numbers(name, 0), *(join(*np.array(row, part)) for row in rows)])


@BOTH_TYPES
@pytest.mark.parametrize("function", ERRORS)
def test_complex_functions_are_within_a_few_ulp(function, name, build):
    a = without_subnormals(complex_arguments(name), name, build)
    a = np.concatenate([a, specials(name)])
    a = a[np.isfinite(a)]
    if function == "exp":  # The reference must not overflow.
        a = a[a.real < 4 * np.finfo(a.dtype).maxexp]
    actual = evaluate(f"{function}_{name}(a)", a.dtype, a, build=build)
    exact = getattr(np, function)(widen(a))
    assert_near(actual, exact, ERRORS[function][name], a, hardware=in_hardware(name, build))


def kinds(z):
    """With 1 or -1 for each part that is not zero, infinite or NaN."""
    parts = parts_of(z)
    return np.where(np.isfinite(parts) & (parts != 0), np.sign(parts), parts).view(z.dtype)


@BOTH_TYPES
@pytest.mark.parametrize("function", ERRORS)
def test_complex_special_values_and_branch_cuts_are_those_of_c(function, name, build):
    a = specials(name)
    actual = evaluate(f"{function}_{name}(a)", a.dtype, a, build=build).copy()
    expected = getattr(np, function)(a)
    if function == "tanh":  # Windows has NaN for the first, and the sign of y for the second.
        on_far_edge = np.isinf(a.real) & np.isfinite(a.imag)
        expected.real = np.where(a.real == 0, a.real, expected.real)
        expected.imag = np.where(on_far_edge, 0 * np.sin(2 * a.imag), expected.imag)
    if function in ("exp", "tanh"):  # C leaves these signs unspecified.
        is_open = np.isinf(a.real) & ~np.isfinite(a.imag)
        is_open = np.stack([is_open & (function == "exp"), is_open], axis=-1).ravel()
        for parts in map(parts_of, (actual, expected)):
            np.abs(parts, out=parts, where=is_open)
    assert_same_parts(kinds(actual), kinds(expected), a)


@BOTH_TYPES
def test_a_part_of_exp_overflows_only_if_it_should(name, build):
    info = np.finfo(PARTS[name])
    a = join(np.linspace(1, 1.9, 50, dtype=PARTS[name]) * np.log(info.max), info.tiny)
    actual = evaluate(f"exp_{name}(a)", a.dtype, a, build=build)
    assert_close(actual.imag, np.exp(widen(a)).imag, ERRORS["exp"][name] * info.eps, a)


def test_every_stage_in_software_is_small_enough_for_fxc():
    whole = ["mul", "mul_add", "div", "abs", "sqrt", "exp"]
    stages = ["log_abs", "angle", "decay", "wave", "tanh_from_terms"]
    names = [*(f"{each}_C128" for each in whole + stages), "sin_F64", "cos_F64", "atan2_F64"]
    assert not [name for name in names if inlined_size(ALL_IN_SOFTWARE, f"{name}(x)") > 2600]
