"""The rounded functions of real numbers, against the bounds in docs/accuracy.md."""

import numpy as np
import pytest
import test_wgsl_math
from hard_arguments import errors_in_ulps, hard_arguments
from test_wgsl_math import (
    DTYPES,
    assert_all,
    assert_close,
    assert_same,
    evaluate,
    features,  # noqa: F401
    shader_for,
    skip_builds_that_cannot_run,  # noqa: F401
    values,
    variants,
)

from wgrt.checks.accuracy import FUNCTIONS, exact_values
from wgrt.plan import Shader

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")
BOTH_FLOATS = pytest.mark.parametrize(("name", "build"), variants("f32", "F64"))
COUNT = 1000


def call_of(function, name):
    return f"{function}_{name}({', '.join('ab'[: FUNCTIONS[function].operands])})"


def evaluate_on_a_poor_gpu(function, inputs, units):
    """In f32, where each quotient is `units` from the nearest, and each first guess at a root."""
    shader = shader_for(call_of(function, "f32"), np.float32, inputs, None)
    source = shader.source.replace("return a / b;", "return spoiled(a / b);")
    source = source.replace("inverseSqrt(near_one)", "spoiled(inverseSqrt(near_one))")
    source += f"""fn spoiled(x: f32) -> f32 {{
        let bits = bitcast<i32>(bits_of_f32(x));
        let exponent = (bits >> 23u) & 255;
        return bitcast<f32>(bits + select(0, {units}, (exponent > 1) & (exponent < 254)));
    }}"""
    output = np.zeros(len(inputs[0]), np.float32)
    return test_wgsl_math.run(Shader("poor", source, shader.bindings), inputs, output, bytes(16))


def assert_within_bound(function, actual, *inputs):
    exact = exact_values(function, *inputs)
    errors = errors_in_ulps(function, actual, *inputs, exact=exact)
    assert_all(errors <= FUNCTIONS[function].ulps(actual.dtype), actual, exact, inputs)


@BOTH_FLOATS
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_keeps_its_bound_and_its_special_values(function, name, build):
    inputs = hard_arguments(function, DTYPES[name], COUNT)
    actual = evaluate(call_of(function, name), DTYPES[name], *inputs, build=build)
    assert_within_bound(function, actual, *inputs)


@pytest.mark.one_driver
@pytest.mark.parametrize("units", [-2, 2])
@pytest.mark.parametrize("function", ["sqrt", "log10", "tan", "atan2", "sinh", "atanh", "pow"])
def test_f32_bounds_leave_room_for_the_worst_division_that_wgsl_allows(function, units):
    inputs = hard_arguments(function, np.float32, COUNT)
    assert_within_bound(function, evaluate_on_a_poor_gpu(function, inputs, units), *inputs)


@pytest.mark.parametrize("build", [None, "processor"])
def test_f32_square_roots_are_correctly_rounded(build):
    # Squares and their neighbours have the roots that are hardest to round.
    a = np.concatenate([values(np.float32), np.square(values(np.float32))])
    a = np.concatenate([a, np.nextafter(a, 0)])
    assert_same(evaluate("sqrt_f32(a)", np.float32, a, build=build), np.sqrt(a), a)


def test_exp2_is_exact_for_whole_numbers_and_close_elsewhere():
    (a,) = hard_arguments("exp", np.float32, COUNT)
    a = np.concatenate([np.arange(-149, 128, dtype=np.float32), a])
    actual = evaluate("exp2_f32(a)", np.float32, a)
    assert_close(actual, np.exp2(a.astype(np.float64)), 2.0**-23, a)
    assert_same(actual[:277], np.ldexp(np.float32(1), np.arange(-149, 128)))


@BOTH_FLOATS
def test_a_power_that_a_float_can_hold_is_exact(name, build):
    dtype, info = DTYPES[name], np.finfo(DTYPES[name])
    whole = [(x, y) for x in range(2, 300) for y in range(1, 54) if x**y < 2 ** (info.nmant + 1)]
    rows = [(-x, y, (-x) ** y) for x, y in whole] + [(x / 8, y, x**y / 8**y) for x, y in whole]
    rows += [(x**y, 1 / y, x) for x, y in whole if y in (2, 4, 8)]
    rows += [(2, y, 2.0**y) for y in range(info.minexp, info.maxexp)]
    rows += [(10, y, 10**y) for y in range(54) if 5**y < 2 ** (info.nmant + 1)]
    a, b, expected = np.array(rows, np.float64).astype(dtype).T
    assert_same(evaluate(f"pow_{name}(a, b)", dtype, a, b, build=build), expected, a, b)


@BOTH_FLOATS
@pytest.mark.parametrize("base", [2, 10])
def test_logarithms_of_whole_powers_are_exact(base, name, build):
    info = np.finfo(DTYPES[name])
    reach = info.maxexp - 1 if base == 2 else int(np.log10(info.max)) - 1
    powers = range(-reach, reach + 1)
    a = np.array([base**n if n > 0 else 1 / base**-n for n in powers], np.float64).astype(
        info.dtype
    )
    actual = evaluate(f"log{base}_{name}(a)", a.dtype, a, build=build)
    assert_same(actual, np.array(powers, a.dtype), a)


@BOTH_FLOATS
@pytest.mark.parametrize(
    ("function", "exponent"), [("half_power", 0.5), ("cube", 3), ("fourth_power", 4)]
)
def test_the_usual_powers_keep_the_bound_of_pow(function, exponent, name, build):
    (a,) = hard_arguments("sqrt", DTYPES[name], COUNT)
    actual = evaluate(f"{function}_{name}(a)", a.dtype, a, build=build)
    assert_within_bound("pow", actual, a, np.full_like(a, exponent))


def test_the_pow_of_expressions_keeps_its_own_bound_and_is_exact_for_small_products():
    a, b = hard_arguments("pow", np.float32, COUNT)
    actual = evaluate("quick_pow_f32(a, b)", np.float32, a, b)
    # With a larger exponent, only a base whose logarithm is small stays in range.
    bound = 4 + 1.04 * np.fmin(np.abs(b), 400)
    assert_all(errors_in_ulps("pow", actual, a, b) <= bound, actual, np.power(a, b), (a, b))
    a, b = np.float32([-3, 3, 1.5, -2, 16, 5]), np.float32([2, 7, 3, 5, 1, 6])
    assert_same(evaluate("quick_pow_f32(a, b)", np.float32, a, b), a**b, a, b)
