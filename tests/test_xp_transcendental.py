"""`xp`'s powers, logarithms and angles as users call them. test_wgsl_accuracy has their errors."""

import re
from pathlib import Path

import numpy as np
import pytest
from hard_arguments import errors_in_ulps, special_values
from numpy.testing import assert_array_equal

import wgrt
from wgrt import xp
from wgrt.checks.accuracy import F16_ULPS, FUNCTIONS
from wgrt.checks.complex_functions import ERRORS, allowed_errors
from wgrt.dtypes import C64, C128
from wgrt.planning.library import ALL_IN_SOFTWARE, with_called_files
from wgrt.wgsl.loader import inlined_size

pytestmark = [
    pytest.mark.one_driver,
    pytest.mark.filterwarnings("ignore:.* encountered in:RuntimeWarning"),
]


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_squares_roots_and_inverses_have_the_bits_of_numpys(dtype):
    x = np.random.default_rng(0).uniform(0.01, 200, 999).astype(dtype)
    for exponent, expected in [(2, x * x), (2.0, x * x), (0.5, np.sqrt(x)), (-1, 1 / x), (1, x)]:
        assert_array_equal(np.asarray(xp.asarray(x) ** exponent), expected, strict=True)


def test_a_number_as_exponent_has_the_special_values_of_pow():
    x = special_values(np.float32)
    for exponent in (-1, 0, 0.5, 1, 2, 3, 4, -2.5):
        actual = np.asarray(xp.asarray(x) ** exponent)
        assert errors_in_ulps("pow", actual, x, np.full_like(x, exponent)).max() <= 2, exponent


@pytest.mark.parametrize("exponents", [(2.0, 2.5, 1.5, 0.5, 3.0), (2.5, 1.5, 2.0), (2, 3, 4, 5, 7)])
def test_no_exponent_is_given_the_plan_of_another(exponents):
    x = np.float32([0.25, 1, 4, 9])
    expected = [(x.astype(np.float64) ** each).tolist() for each in exponents]
    assert [(xp.asarray(x) ** each).tolist() for each in exponents] == expected
    traced = wgrt.pipeline(lambda x: [x**each for each in exponents])
    assert [each.tolist() for each in traced(xp.asarray(x))] == expected


def test_a_new_exponent_or_base_compiles_nothing():
    x = xp.asarray([1.0, 4.0])
    (x**1.25).tolist(), (1.25**x).tolist()
    with wgrt.profile() as report:
        assert (x**1.5).tolist() == [1, 8]
        assert [(base**x).tolist() for base in (2.0, 3.0)] == [[2, 16], [3, 81]]
    assert not [record for record in report.records if record.kind == "compile"]


@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_integer_powers_wrap_and_refuse_a_negative_number(dtype):
    x = np.array([-128, -3, -1, 0, 1, 7, 100], dtype)
    for exponent in (0, 1, 2, 3, 4, 11):
        assert_array_equal(np.asarray(xp.asarray(x) ** exponent), x**exponent, strict=True)
    with pytest.raises(ValueError, match=r"pow: .*negative"):
        xp.asarray(x) ** -1


def test_integers_are_taken_as_float32():
    x = xp.asarray([0, 4, 9])
    assert_array_equal(np.asarray(x**0.5), np.float32([0, 2, 3]), strict=True)
    assert_array_equal(np.asarray(xp.hypot(x, 0)), np.float32([0, 4, 9]), strict=True)


@pytest.mark.parametrize("function", ["tan", "log1p", "cosh"])
def test_every_f16_is_rounded_once(function):
    x = np.arange(2**16, dtype=np.uint16).view(np.float16)
    actual = np.asarray(getattr(xp, function)(x))
    assert errors_in_ulps(function, actual, x).max() <= F16_ULPS


def test_a_shader_reads_only_the_files_that_it_calls():
    assert with_called_files(("math/f32",), "exp_f32(x)") == ("math/f32",)
    assert with_called_files(("math/f32",), "fn sin_f32() {} sin_f32()") == ("math/f32",)
    assert with_called_files(("math/f32",), "sinh_f32(x)")[1:] == ("math/f32_exponentials",)


def test_each_f64_function_or_its_stages_are_small_enough_for_fxc():
    stages = {
        "gelu": ["normal_tail", "normal_decay", "gelu_from_factors"],
        "logaddexp": ["decay_between", "logaddexp_from_decay"],
        **{n: [f"{n}_excess", f"{n}_from_excess"] for n in ("asinh", "acosh", "atanh")},
    }
    names = [stage for name in FUNCTIONS for stage in stages.get(name, [name])]
    assert [n for n in names if not 0 < inlined_size(ALL_IN_SOFTWARE, f"{n}_F64(x)") < 2600] == []


def published_bounds(section):
    """By function, its first and its last bound in that section's table."""
    text = (Path(__file__).parents[1] / "docs/accuracy.md").read_text(encoding="utf-8")
    table = text.partition(f"## {section}")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| (`[^|]+)\| ([\d.]+) \|.*\| ([\d.]+) \| [\d.]+ \|$", table)
    return {
        name: (float(narrow), float(wide))
        for names, narrow, wide in rows
        for name in re.findall(r"`(\w+)`", names)
    }


def test_the_manual_has_the_bounds_that_are_checked():
    assert published_bounds("Real") == {name: (f.f32, f.f64) for name, f in FUNCTIONS.items()}
    checked = {name: (allowed_errors(name, C64), allowed_errors(name, C128)) for name in ERRORS}
    assert published_bounds("Complex") == checked


def test_subnormal_doubles_have_their_roots_and_angles():
    y, x = np.array([[1e-320, 3e-310, 1e-310], [1e-310, -2e-310, 1e-300]])
    assert_array_equal(np.asarray(xp.sqrt(y)), np.sqrt(y))
    np.testing.assert_allclose(np.asarray(xp.atan2(y, x)), np.arctan2(y, x), rtol=1e-15)
