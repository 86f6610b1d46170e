"""Complex arithmetic in WGSL against NumPy and long double. platforms/metal runs this too.

Errors are relative to the result's magnitude, in units of the part's epsilon. A rounding is 0.5,
and WGSL allows an f32 division 2.5 and a square root 4.5.
"""

import functools

import numpy as np
import pytest
from test_wgsl_math import (
    COMPLEX,
    assert_all,
    assert_same,
    edges,
    evaluate,
    features,  # noqa: F401
    in_hardware,
    is_subnormal,
    random_values,
    skip_builds_that_cannot_run,  # noqa: F401
    variants,
)

from wgrt.checks.complex_functions import join

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")
BOTH_TYPES = pytest.mark.parametrize(("name", "build"), variants(*COMPLEX))
PARTS = {"C64": np.float32, "C128": np.float64}
SAMPLES = 20_000


def parts_of(z):
    return z.view(z.real.dtype)


def grid(values):
    return tuple(each.ravel() for each in np.meshgrid(values, values))


def specials(name):
    magnitudes = np.array([0, 1, 2.5, np.inf, np.nan], PARTS[name])
    return join(*grid(np.concatenate([magnitudes, -magnitudes])))


@functools.cache
def numbers(name, seed):
    """Edges, unrelated parts, and parts of like size at every scale, at the ends and near 1."""
    part, rng = PARTS[name], np.random.default_rng(seed)
    info = np.finfo(part)
    ends = [*range(info.minexp - 4, info.minexp + 30), *range(info.maxexp - 4, info.maxexp)]
    powers = [range(info.minexp, info.maxexp), ends, range(-3, 4)]
    powers = np.concatenate([rng.choice(each, SAMPLES) for each in powers])
    alike = np.ldexp(rng.uniform(-2, 2, (2, len(powers))), powers).astype(part)
    unrelated = rng.choice(random_values(part, seed), (2, SAMPLES))
    return np.concatenate(
        [rng.permutation(join(*grid(edges(part)))), join(*unrelated), join(*alike)]
    )


def operands(name):
    left, right = grid(specials(name))
    return np.concatenate([left, numbers(name, 0)]), np.concatenate([right, numbers(name, 1)])


def without_subnormals(z, name, build):
    """Hardware may read them as zero."""
    parts = parts_of(z)
    return np.where(is_subnormal(parts) & in_hardware(name, build), 0, parts).view(z.dtype)


def assert_same_parts(actual, expected, *inputs, hardware=False):
    for part in (np.real, np.imag):
        pair = part(actual).copy(), part(expected).copy()
        assert_same(*pair, *(f(x) for x in inputs for f in (np.real, np.imag)), hardware=hardware)


def widen(z):
    """To a type with more range and more digits."""
    if z.real.dtype == np.float32:
        return z.astype(np.result_type(z.dtype, np.float64))
    if np.finfo(np.longdouble).nmant < 63:
        pytest.skip("needs a long double")
    return z.astype(np.result_type(z.dtype, np.longdouble))


def assert_near(actual, exact, errors, *inputs, hardware):
    """Each part is near the exact one or overflows with it. Special parts are the same."""
    info = np.finfo(actual.dtype)
    size = np.hypot(*(np.where(np.isfinite(part), part, 0) for part in (exact.real, exact.imag)))
    bound = errors * info.eps * size + (info.tiny if hardware else info.smallest_subnormal)
    good = np.ones(len(actual), bool)
    for ours, true in [(actual.real, exact.real), (actual.imag, exact.imag)]:
        overflows = np.isinf(ours) & (np.sign(ours) * true + bound >= info.max)
        same = (ours == true) | (np.isnan(ours) & np.isnan(true))
        good &= (np.abs(ours - true) <= bound) | overflows | same
    assert_all(good, actual, exact, inputs)


@BOTH_TYPES
def test_parts_come_apart_and_join_unchanged(name, build):
    a = numbers(name, 0)
    swapped = evaluate(
        f"{name}_from_parts(imag_{name}(a), real_{name}(a))", a.dtype, a, build=build
    )
    assert swapped.tobytes() == join(a.imag, a.real).tobytes()
    expression = "select(select(T(), one_T(), a == 1u), neg_T(one_T()), a == 2u)".replace("T", name)
    constants = evaluate(expression, a.dtype, np.arange(3, dtype=np.uint32), build=build)
    assert_same_parts(constants, np.array([0, 1, complex(-1, -0.0)], a.dtype))


def multiply(a, b):
    # NumPy's own fuses a product with the sum on some processors.
    return join(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": multiply}


@BOTH_TYPES
@pytest.mark.parametrize("operation", ARITHMETIC)
def test_complex_arithmetic_is_that_of_the_parts(operation, name, build):
    a, b = operands(name)
    hardware = in_hardware(name, build)
    if hardware and operation == "mul":  # A product may be flushed before it is added.
        products = np.array([x * y for x in (a.real, a.imag) for y in (b.real, b.imag)])
        kept = ~((products != 0) & (np.abs(products) <= np.finfo(a.dtype).tiny)).any(axis=0)
        a, b = a[kept], b[kept]
    actual = evaluate(f"{operation}_{name}(a, b)", a.dtype, a, b, build=build)
    assert_same_parts(actual, ARITHMETIC[operation](a, b), a, b, hardware=hardware)


@BOTH_TYPES
def test_complex_mul_add_is_a_product_and_a_sum(name, build):
    # These products are exact, so neither fusing nor order makes a difference.
    parts = np.random.default_rng(0).integers(-1024, 1024, (3, 2, SAMPLES)).astype(PARTS[name])
    a, b, c = (join(*each / 8) for each in parts)
    left, right = grid(specials(name))
    a, b, c = np.concatenate([a, left]), np.concatenate([b, right]), np.concatenate([c, left[::-1]])
    actual = evaluate(f"mul_add_{name}(a, b, c)", a.dtype, a, b, c, build=build)
    assert_same_parts(actual, multiply(a, b) + c, a, b, c, hardware=in_hardware(name, build))


@BOTH_TYPES
def test_complex_predicates_match_numpy(name, build):
    a, b = (without_subnormals(z, name, build) for z in operands(name))
    flags = "u32(equal_T(a, b)) + 2u * u32(is_zero_T(c)) + 4u * u32(is_nan_T(c))"
    c, _ = operands(name)
    actual = evaluate(flags.replace("_T", f"_{name}"), np.uint32, a, b, c, build=build)
    assert_same(actual, ((a == b) + 2 * (c == 0) + 4 * np.isnan(c)).astype(np.uint32), a, b, c)


@BOTH_TYPES
def test_complex_division_by_zero_and_infinity_is_numpy_s(name, build):
    a, b = grid(specials(name))
    actual = evaluate(f"div_{name}(a, b)", a.dtype, a, b, build=build)
    kept = ~(np.isfinite(a) & np.isfinite(b) & (a != 0) & (b != 0))
    a, b = a[kept], b[kept]
    assert_same_parts(actual[kept], a / b, a, b, hardware=in_hardware(name, build))


@BOTH_TYPES
def test_complex_division_holds_over_the_whole_range(name, build):
    a, b = (without_subnormals(numbers(name, seed), name, build) for seed in (0, 1))
    kept = np.isfinite(a) & np.isfinite(b)
    a, b = a[kept], b[kept]
    exact = widen(a) / widen(b)
    actual = evaluate(f"div_{name}(a, b)", a.dtype, a, b, build=build)
    # Two divisions, the first of which counts 1 / sqrt(2) at most, and four roundings.
    errors = 1.71 * (2.5 if name == "C64" else 0.5) + 2
    # Where the larger part overflows, the other one may too.
    kept = (np.abs(exact) < 2 * widen(np.finfo(a.dtype).max)) | (b == 0)
    hardware = in_hardware(name, build)
    assert_near(actual[kept], exact[kept], errors, a[kept], b[kept], hardware=hardware)
    assert not np.isfinite(actual[~kept]).any()


@BOTH_TYPES
def test_scaling_down_divides_each_part(name, build):
    a = without_subnormals(np.concatenate([specials(name), numbers(name, 0)]), name, build)
    counts = np.random.default_rng(0).integers(0, 100, len(a)).astype(PARTS[name])
    actual = evaluate(f"scale_down_{name}(a, b)", a.dtype, a, counts, build=build)
    if name == "C128":
        assert_same_parts(actual, join(a.real / counts, a.imag / counts), a, counts)
    else:
        exact = join(widen(a.real) / counts, widen(a.imag) / counts)
        assert_near(actual, exact, 2.5, a, counts, hardware=True)


@BOTH_TYPES
def test_complex_magnitude_holds_over_the_whole_range(name, build):
    a = without_subnormals(np.concatenate([specials(name), numbers(name, 0)]), name, build)
    actual = evaluate(f"abs_{name}(a)", PARTS[name], a, build=build)
    # The root halves two roundings, and adds its own error.
    errors = 0.5 + (4.5 if name == "C64" else 0.5)
    exact = np.hypot(widen(a.real) * 1, widen(a.imag) * 1)
    assert_near(actual, exact, errors, a, hardware=in_hardware(name, build))
    on_axis = (a.real == 0) | (a.imag == 0)
    assert_same(actual[on_axis], exact[on_axis].astype(actual.dtype), a[on_axis])
