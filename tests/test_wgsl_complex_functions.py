"""Functions of complex numbers in WGSL. Errors are counted as in test_wgsl_complex."""

import functools
import math
from fractions import Fraction

import numpy as np
import pytest
from hard_arguments import near_quarter_turns
from test_wgsl_complex import (
    BOTH_TYPES,
    PARTS,
    assert_near,
    assert_same_parts,
    grid,
    multiply,
    numbers,
    parts_of,
    specials,
    widen,
    without_subnormals,
)
from test_wgsl_math import (
    assert_close,
    assert_same,
    evaluate,
    features,  # noqa: F401
    in_hardware,
    skip_builds_that_cannot_run,  # noqa: F401
)

from wgrt.checks.complex_functions import allowed_errors, join, reference
from wgrt.dtypes import BOOL, C64, carrier_of
from wgrt.ops.elementwise.complex_stages import STAGED
from wgrt.planning.formulas import Argument, steps_in

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")
SAMPLES = 500
FUNCTIONS = [
    "sqrt",
    "exp",
    "expm1",
    "sinh",
    "cosh",
    "tanh",
    "log",
    "log1p",
    "asin",
    "acos",
    "atanh",
]
# The standard defines each as f(i z), divided by i if it is odd.
ROTATED = {"sin": "sinh", "cos": "cosh", "tan": "tanh", "asin": "asinh", "atan": "atanh"}
ODD, EVEN = ("sinh", "tanh", "asinh", "atanh"), ("cosh",)
PERIODIC = ("exp", "expm1", "sinh", "cosh", "tanh")


def compute(function, build, *inputs):
    """c128 goes a stage at a time, as it does in software."""
    dtype, names = inputs[0].dtype, "abcd"
    if dtype == C64 or function not in STAGED:
        call = f"{function}_{carrier_of(dtype)}({', '.join(names[: len(inputs)])})"
        return evaluate(call, dtype, *inputs, build=build)
    values = {Argument(dtype, place): each for place, each in enumerate(inputs)}
    for step in steps_in(STAGED[function](*values)):
        own = [values[argument] for argument in step.arguments]
        result = np.uint32 if step.dtype == BOOL else step.dtype
        values[step] = evaluate(step.code.expression.format(*names), result, *own, build=build)
    return values[step]


def times_i(z):
    return join(-z.imag, z.real)


def over_i(z):
    return join(z.imag, -z.real)


@functools.cache
def hard_arguments(name, count=SAMPLES):
    """Around 0, 1, the axes and the unit circle, near poles, and where exp leaves the range."""
    part, rng = PARTS[name], np.random.default_rng(2)
    info = np.finfo(part)
    usual = rng.uniform(-1, 1, (2, count))
    small = usual * 2.0 ** rng.integers(-info.nmant - 20, 1, usual.shape)
    any_size = np.ldexp(usual[1], rng.integers(info.minexp - info.nmant, info.maxexp, count))
    circle = np.exp(small[0] + 3j * usual[1])
    rows = [
        *(scale * usual for scale in (1, 3, 20, 2.0**31, 2.0**61)),
        small,
        (circle.real, circle.imag),
        (circle.real - 1, circle.imag),
        (1 + small[0], small[1]),
        (np.ones(count), any_size),
        (3 * usual[0], any_size),
        (small[0], rng.choice(near_quarter_turns(part), count)),
        (math.log(info.max) + 2 * usual[0], 4 * usual[1]),
    ]
    z = np.concatenate([numbers(name, 0)[::23], *(join(*np.array(row, part)) for row in rows)])
    return np.concatenate([z, times_i(z)])


def kinds(z):
    """With 1 or -1 for each part that is not zero, infinite or NaN."""
    parts = parts_of(z)
    return np.where(np.isfinite(parts) & (parts != 0), np.sign(parts), parts).view(z.dtype)


def assert_listed_values(function, z, actual):
    """NumPy's are the standard's, except for those that are put right here."""
    x, y, expected = z.real, z.imag, reference(function, z)
    if function == "tanh":
        expected.real = np.where(x == 0, x, expected.real)
        expected.imag = np.where(np.isinf(x), np.copysign(0, y), expected.imag)
    if function in ("expm1", "log1p"):  # The standard lists the first. The second is as for reals.
        expected.real = np.where(z == 0, 0 if function == "expm1" else x, expected.real)
    sizes = [abs(parts_of(each)) for each in (actual, expected)]
    assert_close(*sizes, 1e-5, z.repeat(2))

    # Outside the first quadrant, these inputs leave signs open.
    is_open = np.isnan(z) | (np.isinf(y) & (function in PERIODIC))
    is_open &= np.signbit(x) | np.signbit(y) | ((function == "acos") & np.isinf(x))
    actual, expected = kinds(actual), kinds(expected)
    for parts in map(parts_of, (actual, expected)):
        np.abs(parts, out=parts, where=is_open.repeat(2))
    assert_same_parts(actual, expected, z)


def check_function(function, apply, name, build):
    """Its special values, its symmetries, and its accuracy."""
    base = ROTATED.get(function, function)

    def run(z):
        """The value of `base`, by way of the function under test."""
        if function not in ROTATED:
            return apply(z)
        return times_i(apply(over_i(z))) if base in ODD else apply(over_i(z))

    listed = specials(name)
    z = without_subnormals(np.concatenate([listed, hard_arguments(name)]), name, build)
    z = z[~np.isnan(z)]
    results = run(np.concatenate([listed, z, z.conj(), -z]))
    assert_listed_values(base, listed, results[: len(listed)])

    actual, of_conjugate, of_negative = np.split(results[len(listed) :], 3)
    assert_same_parts(of_conjugate, actual.conj(), z)
    if base in ODD + EVEN:
        assert_same_parts(of_negative, -actual if base in ODD else actual, z)

    # The reference must not overflow.
    kept = np.isfinite(z) & ((abs(z.real) < 4 * np.finfo(z.dtype).maxexp) | (base not in PERIODIC))
    exact, errors = reference(base, widen(z[kept])), allowed_errors(function, z.dtype)
    assert_near(actual[kept], exact, errors, z[kept], hardware=in_hardware(name, build))


@BOTH_TYPES
@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function_has_its_special_values_symmetries_and_accuracy(function, name, build):
    def apply(z):
        values = compute(function, build, z)
        if function != "tanh":
            return values
        return evaluate(f"standard_tanh_{name}(a, b)", z.dtype, z, values, build=build)

    check_function(function, apply, name, build)


@BOTH_TYPES
@pytest.mark.parametrize("base", [2, 10])
def test_a_change_of_base_scales_each_part(base, name, build):
    z = specials(name)
    actual = evaluate(f"in_base_{base}_{name}(a)", z.dtype, z, build=build)
    exact = parts_of(widen(z)) / np.log(np.longdouble(base))
    assert_close(parts_of(actual), exact, np.finfo(z.dtype).eps, z.repeat(2))


@BOTH_TYPES
def test_sign_is_exact_on_the_axes_and_near_elsewhere(name, build):
    z = np.concatenate([specials(name), hard_arguments(name)])
    actual = evaluate(f"sign_{name}(a)", z.dtype, z, build=build)
    expected = reference("sign", widen(z))
    for own, other, part in [(z.real, z.imag, expected.real), (z.imag, z.real, expected.imag)]:
        part[np.isinf(own)] = np.sign(own[np.isinf(own)])
        part[np.isnan(z) | (np.isinf(own) & np.isinf(other))] = np.nan
    is_exact = (z.real == 0) | (z.imag == 0) | ~np.isfinite(z)
    errors = np.where(is_exact, 0, allowed_errors("sign", z.dtype))
    assert_near(actual, expected, errors, z, hardware=in_hardware(name, build))
    assert not parts_of(actual[z == 0]).view(np.uint32).any()


@BOTH_TYPES
@pytest.mark.parametrize("function", ["sqrt", "log"])
def test_subnormal_parts_are_not_read_as_zero(function, name, build):
    steps = np.random.default_rng(0).integers(-(2**24), 2**24, (2, SAMPLES)).astype(PARTS[name])
    z = join(*steps * np.finfo(steps.dtype).smallest_subnormal)
    actual = compute(function, build, z)
    exact = reference(function, widen(z))
    assert_near(actual, exact, allowed_errors(function, z.dtype), z, hardware=False)


@BOTH_TYPES
@pytest.mark.parametrize("function", ["log", "log1p"])
def test_a_logarithm_keeps_its_real_part_on_the_unit_circle(function, name, build):
    rng, centre = np.random.default_rng(0), int(function == "log1p")
    angles = rng.uniform(-4, 4, SAMPLES) * rng.choice([1, 1, 1e-2, 1e-3, 1e-7], SAMPLES)
    points = [1 - centre - 2 * np.sin(angles / 2) ** 2, np.sin(angles)]
    z = join(*np.array(points, PARTS[name]))
    excess = [(Fraction(w.real) + centre) ** 2 + Fraction(w.imag) ** 2 - 1 for w in z.tolist()]
    exact = np.log1p(np.array(excess, float)) / 2
    actual = compute(function, build, z)
    assert_close(actual.real, exact, allowed_errors(function, z.dtype) * np.finfo(z.dtype).eps, z)


@BOTH_TYPES
@pytest.mark.parametrize("function", ["expm1", "sinh", "tanh", "asin", "acos", "atanh"])
def test_each_part_is_accurate_beside_an_axis(function, name, build):
    rng = np.random.default_rng(0)
    along, across = rng.uniform(-3, 3, SAMPLES), 10 ** rng.uniform(-30, -12, SAMPLES)
    z = join(*np.array([along, across], PARTS[name]))
    z = np.concatenate([z, times_i(z)])
    actual = compute(function, build, z)
    exact, errors = reference(function, widen(z)), allowed_errors(function, z.dtype)
    assert_close(parts_of(actual), parts_of(exact), errors * np.finfo(z.dtype).eps, z.repeat(2))


@BOTH_TYPES
@pytest.mark.parametrize("function", ["exp", "sinh"])
def test_a_part_overflows_only_if_it_should(function, name, build):
    info = np.finfo(PARTS[name])
    z = join(np.linspace(1, 1.9, 50, dtype=PARTS[name]) * np.log(info.max), info.tiny)
    actual = compute(function, build, z)
    exact = reference(function, widen(z))
    assert_close(actual.imag, exact.imag, allowed_errors(function, z.dtype) * info.eps, z)


def power(name, build, a, b):
    a, b = (np.array(each, np.result_type(PARTS[name], 1j)) for each in np.broadcast_arrays(a, b))
    return compute("pow", build, a, b)


@pytest.mark.one_driver
@BOTH_TYPES
def test_small_whole_powers_are_products(name, build):
    z = np.concatenate([specials(name), numbers(name, 0)[-SAMPLES:]])
    square = multiply(z, z)
    expected = np.concatenate([np.ones_like(z), z, square, multiply(square, z)])
    actual = power(name, build, np.tile(z, 4), np.arange(4).repeat(len(z)))
    assert_same_parts(actual, expected, np.tile(z, 4))

    exact = np.cumprod([1, *[1 + 1j] * 99])
    assert (power(name, build, 1 + 1j, np.arange(-99, 100)) == [*1 / exact[:0:-1], *exact]).all()


def hard_powers(a):
    """Those bases that stay in range, exponents, exact powers, and how much errors grow."""
    rng, info = np.random.default_rng(0), np.finfo(a.dtype)
    a = a[np.isfinite(a) & (a != 0)]
    choices = [0.5, -2.5, 100, -100, 1j, 2 + 1e-9j, 1.5 - 0.7j, 1e-9, -1, -2, -7, -99]
    b = rng.choice(choices, len(a)).astype(a.dtype)
    exponent = widen(b) * np.log(widen(a))
    kept = exponent.real < np.log(info.max)
    a, b, exponent = a[kept], b[kept], exponent[kept]
    # Each of the products that make a whole power adds an error.
    return a, b, np.exp(exponent), 1 + np.maximum(abs(exponent), abs(b))


@pytest.mark.one_driver
@BOTH_TYPES
def test_other_powers_are_as_accurate_as_their_logarithms(name, build):
    a, b, exact, growth = hard_powers(without_subnormals(hard_arguments(name), name, build))
    actual, errors = power(name, build, a, b), allowed_errors("pow", a.dtype) * growth
    assert_near(actual, exact, errors, a, b, hardware=in_hardware(name, build))


@pytest.mark.one_driver
@BOTH_TYPES
def test_special_powers_are_exp_of_a_product(name, build):
    a, b = grid(specials(name))
    is_special = ~(np.isfinite(a) & (a != 0) & np.isfinite(b)) & (b != 0) & (b != 1)
    a, b = a[is_special], b[is_special]
    actual, expected = power(name, build, a, b), np.exp(multiply(b, np.log(a)))
    assert_same(abs(parts_of(actual)), abs(parts_of(expected)), a.repeat(2), b.repeat(2))
