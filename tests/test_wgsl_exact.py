"""The library's exact functions against NumPy, bit for bit, with subnormals and signed zeros."""

import math
import re
from collections import Counter
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from test_wgsl_math import (  # noqa: F401 (the fixtures)
    DTYPES,
    assert_same,
    edges,
    evaluate,
    features,
    pairs,
    skip_builds_that_cannot_run,
    values,
    variants,
)

from wgrt.planning.library import ALL_IN_SOFTWARE
from wgrt.wgsl import loader

pytestmark = pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning")

INTEGERS = pytest.mark.parametrize(("name", "build"), variants("i32", "u32", "I64", "U64"))
FLOATS = pytest.mark.parametrize(("name", "build"), variants("f32", "F64"))


def some_pairs(dtype):
    """Every pair of edges, a share of the random pairs, and exact multiples with neighbours."""
    count, rng = len(edges(dtype)) ** 2, np.random.default_rng(4)
    a, b = (np.concatenate([x[:count], x[count::13]]) for x in pairs(dtype))
    bits = 4 * np.dtype(dtype).itemsize
    factors, divisors = rng.integers(-(2**bits), 2**bits, (2, 9000)) >> rng.integers(0, bits, 9000)
    products = (factors * divisors + rng.integers(-1, 2, 9000)).astype(dtype)
    return np.concatenate([a, products]), np.concatenate([b, divisors.astype(dtype)])


def check(function, reference, build, *inputs):
    call = f"{function}({', '.join('ab'[: len(inputs)])})"
    actual = evaluate(call, inputs[0].dtype, *inputs, build=build)
    assert_same(actual, reference(*inputs), *inputs)


@INTEGERS
def test_integers_divide_as_in_numpy(name, build):
    a, b = some_pairs(DTYPES[name])
    check(f"floor_divide_{name}", np.floor_divide, build, a, b)
    check(f"remainder_{name}", np.remainder, build, a, b)


@INTEGERS
def test_a_shift_may_have_any_count(name, build):
    counts = np.concatenate([np.arange(-2, 67).astype(DTYPES[name]), edges(DTYPES[name])])
    a, b = (grid.ravel() for grid in np.meshgrid(values(DTYPES[name])[::2001], counts))
    check(f"shift_left_{name}", np.left_shift, build, a, b)
    check(f"shift_right_{name}", np.right_shift, build, a, b)


@INTEGERS
def test_integer_powers_wrap_and_negative_ones_truncate(name, build):
    def power(a, b):
        return np.where(b < 0, np.where(abs(a) == 1, a ** (b & 1), 0), a ** np.maximum(b, 0))

    check(f"pow_{name}", power, build, *some_pairs(DTYPES[name]))


@pytest.mark.parametrize(("name", "build"), variants("i32", "U64", "I64", "f32", "F64"))
def test_signs(name, build):
    check(f"sign_{name}", np.sign, build, values(DTYPES[name])[::5])
    check(f"sign_{name}", np.sign, build, edges(DTYPES[name]))


@FLOATS
@pytest.mark.parametrize("function", ["floor", "ceil", "trunc", "round"])
def test_whole_numbers(function, name, build):
    dtype = DTYPES[name]
    ties = np.concatenate(
        [np.arange(9) + 0.5, 2.0 ** np.arange(54) + 0.5, 2.0 ** np.arange(54) - 0.5]
    )
    a = np.concatenate([edges(dtype), values(dtype)[::5], ties, -ties], dtype=dtype)
    check(f"{function}_{name}", getattr(np, function), build, a)


@FLOATS
def test_neighbours(name, build):
    check(f"next_after_{name}", np.nextafter, build, *some_pairs(DTYPES[name]))


def test_neighbours_of_every_f16():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    a, b = np.tile(every, 3), np.repeat(np.float16([-np.inf, 0, np.inf]), 2**16)
    # NumPy's f16 gives the first of two zeros, and the standard asks for the second.
    expected = np.where(a == b, b, np.nextafter(a, b)).astype(np.float32)
    inputs = a.astype(np.float32), b.astype(np.float32)
    assert_same(evaluate("next_f16_after_f32(a, b)", np.float32, *inputs), expected, a, b)


def test_f32_is_ordered_with_its_subnormals():
    a, b = some_pairs(np.float32)
    flags = "u32(exact_less_T) + 2u * u32(exact_equal_T) + 4u * u32(exact_at_most_T)"
    actual = evaluate(flags.replace("_T", "_f32(a, b)"), np.uint32, a, b)
    assert_same(actual, ((a < b) + 2 * (a == b) + 4 * (a <= b)).astype(np.uint32), a, b)
    check("exact_max_f32", lambda a, b: np.where(a == b, a, np.maximum(a, b)), None, a, b)
    check("exact_min_f32", lambda a, b: np.where(a == b, a, np.minimum(a, b)), None, a, b)


def test_an_ordinal_sorts_as_its_float_and_gives_it_back():
    a, b = some_pairs(np.float32)
    is_less = evaluate("u32(ordinal_f32(a) < ordinal_f32(b))", np.uint32, a, b)
    expected = (a < b) | ((a == b) & (np.signbit(a) > np.signbit(b)))
    assert (is_less == expected)[~np.isnan(a) & ~np.isnan(b)].all()
    assert_same(evaluate("f32_from_ordinal(ordinal_f32(a))", np.float32, a), a, a)


def test_f32_division_is_correctly_rounded():
    check("exact_div_f32", np.divide, None, *some_pairs(np.float32))


@pytest.mark.one_driver
@pytest.mark.parametrize("ulps", [-3, 3])
def test_f32_division_mends_the_worst_that_a_driver_may_give(ulps):
    def skewed(files, source):
        text, exact = loader.used_part(files, source), "1.0 / f32(bitcast<i32>(divisor))"
        assert exact in text
        return text.replace(exact, f"bitcast<f32>(bitcast<i32>({exact}) + {ulps})")

    with mock.patch("test_wgsl_math.used_part", skewed):
        check("exact_div_f32", np.divide, None, *some_pairs(np.float32))


@FLOATS
def test_float_remainders_are_exact(name, build):
    check(f"remainder_{name}", np.remainder, build, *some_pairs(DTYPES[name]))


def exact_floor_divide(a, b):
    """NumPy rounds twice, which shows in the last place of large quotients."""
    result, quotient, whole = a // b, a / b, 2.0 ** (np.finfo(a.dtype).nmant + 1)
    is_large = abs(quotient) >= whole / 8
    # Beside an infinity the standard prefers the quotient too.
    result = np.where(is_large | np.isinf(b), quotient, result)
    for at in np.flatnonzero(is_large & (abs(quotient) <= whole)):
        result[at] = math.floor(Fraction(float(a[at])) / Fraction(float(b[at])))
    return result


@pytest.mark.parametrize(("name", "build"), [*variants("f32", "F64"), ("F64", "processor")])
def test_float_floor_division_is_that_of_the_exact_quotient(name, build):
    check(f"floor_divide_{name}", exact_floor_divide, build, *some_pairs(DTYPES[name]))


@pytest.mark.one_driver
def test_no_name_in_the_library_hides_another():
    source = loader.without_comments(loader.load(*ALL_IN_SOFTWARE))
    counts = Counter(re.findall(r"(?m)^(?:fn|const|struct|alias) (\w+)", source))
    assert [name for name, count in counts.items() if count > 1] == []
