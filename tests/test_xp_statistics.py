"""Reductions, scans, differences, nonzero and repeat in `wgrt.xp`, and the methods like them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import held

import wgrt
from wgrt import xp
from wgrt.checks.case import variants
from wgrt.dtypes import DTYPES

pytestmark = pytest.mark.one_driver


def integers(shape, dtype="int32", low=-99, high=99):
    return np.random.default_rng(0).integers(low, high, shape).astype(dtype)


def assert_same(actual, expected):
    assert isinstance(actual, xp.Array)
    assert_array_equal(actual.numpy(), expected, strict=True)


def steps_of(function, *arguments):
    pipeline = wgrt.pipeline(function)
    fused, plain = pipeline(*arguments).numpy(), function(*arguments).numpy()
    assert fused.tobytes() == plain.tobytes()
    return len(pipeline.steps)


def random_shapes(count):
    generator = np.random.default_rng(1)
    for _ in range(count):
        length = int(2 ** generator.uniform(0, 13))
        rows = int(generator.integers(1, 30000 // length + 1))
        yield from [((rows, length), 1), ((length, rows), 0)]


def test_running_sums_of_any_shape_in_every_variant(each_device):
    for shape, axis in [*random_shapes(6), ((5, 1024), 1), ((3, 700, 5), 1), ((1, 1), 0)]:
        values = integers(shape)
        for _ in variants(each_device):
            result = xp.cumulative_sum(values, axis=axis, dtype=xp.int32)
            assert_same(result, values.cumsum(axis, np.int32))


@pytest.mark.parametrize("each_device", ["cramped"], indirect=True)
def test_a_scan_of_three_levels_restarts_at_each_row(each_device):
    values = integers((3, 360001))
    for _ in variants(each_device):
        assert_same(xp.asarray(values).cumsum(1, xp.int32), values.cumsum(1, np.int32))


@pytest.mark.parametrize("each_device", ["native", "cramped"], indirect=True)
def test_the_initial_value_comes_first(each_device):
    for shape, axis in [((9000,), 0), ((3, 2999), 1), ((0,), 0), ((2, 0), 1), ((2, 0), 0)]:
        values = integers(shape)
        options = {"axis": axis, "dtype": np.int32, "include_initial": True}
        assert_same(xp.cumulative_sum(values, **options), np.cumulative_sum(values, **options))
    assert_same(xp.cumulative_prod(xp.zeros(0), include_initial=True), np.ones(1, np.float32))


@pytest.mark.parametrize("shape", [(2**20,), (2**18, 4)])
def test_the_error_of_a_running_sum_does_not_follow_the_length(shape):
    values = np.full(shape, 0.1, np.float32)
    exact = values.cumsum(0, np.float64)
    assert np.abs(values.cumsum(0) / exact - 1).max() > 1e-3
    for _ in variants(wgrt.device()):
        assert_allclose(xp.cumulative_sum(values, axis=0).numpy(), exact, rtol=3e-6)


def test_special_values_reach_only_what_follows_them():
    values = np.ones((3, 5001), np.float32)
    values[0, 2500], values[0, 4200], values[1, 1024], values[2, :3] = np.inf, -np.inf, np.nan, -0.0
    with np.errstate(invalid="ignore"):
        expected = values.cumsum(1)
    for _ in variants(wgrt.device()):
        result = xp.cumulative_sum(values, axis=1).numpy()
        assert_array_equal(result, expected)
        assert np.signbit(result[2, :3]).all()


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_a_zero_absorbs_factors_whose_own_product_overflows(dtype):
    values = np.arange(3000).astype(dtype)
    assert_same(xp.prod(values), dtype(0))
    assert_same(xp.cumulative_prod(values), np.zeros_like(values))
    values[-1] = np.inf
    assert np.isnan(xp.prod(values).numpy())


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_real_product_overflows_and_underflows_only_at_the_end(dtype):
    values = np.repeat([-2.0, 0.5, 2.0], [1501, 3000, 1502]).astype(dtype)
    assert_same(xp.prod(values), dtype(-8))
    with np.errstate(over="ignore"):
        expected = np.ldexp(np.sign(values).cumprod(), np.log2(np.abs(values)).cumsum().astype(int))
    assert_allclose(xp.cumulative_prod(values).numpy(), expected, 0, np.finfo(dtype).tiny)


def test_an_infinite_complex_factor_meets_no_identity():
    values = np.array([complex(np.inf, 2)], np.complex64)
    assert_same(xp.cumulative_prod(values), values)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_result_dtypes(dtype):
    x, values = xp.zeros((0, 2), dtype=dtype), np.zeros((0, 2), dtype)
    fractions = dtype if dtype.kind in "fc" else np.dtype(np.float32)
    for name in ("sum", "prod", "cumulative_sum", "cumulative_prod", "any", "count_nonzero"):
        assert getattr(xp, name)(x, axis=1).dtype == getattr(np, name)(values, axis=1).dtype
    assert xp.mean(x, axis=1).dtype == fractions
    assert xp.var(x, axis=1).dtype == xp.std(x, axis=1).dtype == np.finfo(fractions).dtype


def test_values_are_cast_to_the_dtype_before_they_are_added():
    assert_same(xp.sum(np.float32([1.9, 2.9, 200]), dtype=xp.uint8), np.uint8(203))
    assert_same(xp.sum(np.uint8([200, 200]), dtype=xp.uint8), np.uint8(144))
    assert_same(xp.cumulative_sum(np.array([True, False, True])), np.int64([1, 1, 2]))


def test_empty_reductions():
    x = xp.zeros((0, 2))
    for name in ("sum", "prod", "all", "any"):
        assert_same(getattr(xp, name)(x, axis=0), getattr(np, name)(x.numpy(), axis=0))
    for result in (xp.mean(x), xp.var(x), xp.std(xp.ones(2), correction=2)):
        assert_same(result, np.float32(np.nan))
    assert np.isnan(xp.mean(xp.zeros(0, dtype=xp.complex64)).numpy().imag)


@pytest.mark.parametrize(
    "values",
    [
        (1e6 + np.sin(np.arange(3000))).astype(np.float32),
        integers(3000, np.int64, 0, 9) + 2**62,
        integers(3000, np.int64, -(2**63), 2**63),
    ],
    ids=["far from zero", "finer than f64", "squares past f32"],
)
def test_a_spread_keeps_its_digits(values):
    exact = np.array(values.tolist(), object)
    assert_allclose(xp.std(values).numpy(), (exact - exact[0]).astype(float).std(), rtol=2e-6)


@pytest.mark.parametrize("name", ["max", "min", "argmax", "argmin"])
def test_extremes_of_subnormals_zeros_and_nans(name):
    rows = [
        [0, 1e-45, 3e-45, -1e-45],
        [-0.0] * 4,
        [np.inf, -np.nan, np.nan, -np.inf],
        [-np.inf] * 4,
    ]
    values = np.float32([*rows, [-1, -0.0, 0, -1], [1, 0, -0.0, 1]])
    result, expected = getattr(xp, name)(values, axis=1), getattr(np, name)(values, axis=1)
    assert_same(result, expected)
    assert np.signbit(result.numpy()[1]) == np.signbit(expected[1])


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_means_and_decimals_do_not_rest_on_the_division_of_the_driver(dtype, fresh_device):
    """A GPU's may be 2.5 units off, where a software driver's gives the right values too."""
    assert_same(xp.mean(np.full(3, 6, dtype)), dtype(6))
    assert_same(xp.asarray(dtype(1.234)).round(2), dtype(1.23))
    sources = [shader.source for shader in fresh_device._engine.gpu.compiled]
    assert sum("fn exact_div_f32" in source for source in sources) == 2
    assert not any("fn div_f32" in source for source in sources)


def test_equal_values_have_no_spread_at_all():
    assert_same(xp.std(xp.full(3000, 0.1)), np.float32(0))


@pytest.mark.parametrize("each_device", ["cramped"], indirect=True)
@pytest.mark.parametrize("axis", [0, (0, 2)])
def test_a_variance_past_the_binding_limit(each_device, axis):
    values = integers((40, 9, 36), np.float32)
    result = xp.var(values, axis=axis, correction=1.5, keepdims=True)
    assert_allclose(result.numpy(), values.var(axis, np.float64, None, 1.5, True), rtol=2e-6)


def test_views_and_elementwise_steps_fuse_into_reductions_and_scans():
    x = xp.asarray(integers((12, 40), np.float32) / np.float32(7))
    assert steps_of(lambda x: (x[::2, 1:] * 3).sum(axis=1) + 1, x) == 1
    assert steps_of(lambda x: xp.count_nonzero(x.T > 0, axis=1), x) == 1
    assert steps_of(lambda x: xp.cumulative_sum(x[::-1] * 3, axis=1) / 5, x) == 1
    assert steps_of(lambda x: x[1:].var(axis=1), x) == 2
    assert steps_of(lambda x: xp.diff(x, prepend=0) * 3, x) == 1


@pytest.mark.parametrize("n", [0, 1, 3, 9, 10**12])
def test_differences(n):
    values, before = integers((5, 3)), integers((2, 3), np.int8)
    joined = np.concatenate([before, values, np.full((1, 3), 7, np.int32)])
    result = xp.diff(values, axis=0, n=n, prepend=before, append=7)
    assert_same(result, np.diff(joined, min(n, 9), axis=0))


def test_differences_with_empty_pieces():
    assert_same(xp.diff(xp.zeros(0), prepend=1, append=[3.0, 4.0]), np.float32([2, 1]))
    assert_same(xp.diff(xp.zeros((0, 3)), append=1), np.zeros((0, 3), np.float32))
    assert_same(xp.diff(xp.zeros(0), append=xp.zeros(0)), np.zeros(0, np.float32))


def test_differences_are_taken_on_the_device_of_any_piece(kernel_devices):
    result = xp.diff([3.0, 7.0], prepend=xp.ones(1, device=kernel_devices["baseline"]))
    assert result.device is kernel_devices["baseline"] and result.tolist() == [2, 4]


@pytest.mark.parametrize("each_device", ["native", "cramped"], indirect=True)
def test_nonzero(each_device):
    generator = np.random.default_rng(0)
    for shape, share in [((0, 3), 1), ((33,), 0), ((64,), 1), ((170001,), 0.05), ((9, 7, 5), 0.5)]:
        values = generator.random(shape) < share
        for actual, expected in zip(xp.nonzero(values), values.nonzero(), strict=True):
            assert_same(actual, expected)


def test_only_zeros_are_false():
    x = xp.asarray(np.float32([0, -0.0, np.nan, 1e-45, -np.inf]))
    assert_same(x[::-1].nonzero()[0], np.int64([0, 1, 2]))
    assert (bool(x[:2].any()), bool(x[2:].all()), int(xp.count_nonzero(x))) == (False, True, 3)


@pytest.mark.parametrize("each_device", ["native", "cramped"], indirect=True)
def test_repeat(each_device):
    for shape, axis in [((6000,), None), ((3, 5, 2), 1), ((4, 0), 0), ((4, 0), 1), ((), None)]:
        values = integers(shape)
        counts = integers(values.size if axis is None else shape[axis], low=0, high=4)
        for repeats in (0, 3, [2], counts):
            expected = np.repeat(values, repeats, axis)
            assert_same(xp.repeat(values, repeats, axis=axis), expected)
        assert_same(xp.repeat(values, xp.asarray(counts), axis=axis), expected)


def test_repeats_on_the_host_never_block():
    x = xp.asarray(np.int32([4, 5]))
    with held():
        results = [xp.repeat(x, 2), wgrt.pipeline(lambda x: xp.repeat(x, [2, 2]))(x)]
    for result in results:
        assert_same(result, np.int32([4, 4, 5, 5]))


@pytest.mark.parametrize("place", [np.asarray, xp.asarray], ids=["host", "device"])
def test_bad_repeats(place):
    x = xp.zeros(2)
    with pytest.raises(ValueError, match=r"^repeat: .*negative, and has -1"):
        xp.repeat(x, place([3, -1]))
    with pytest.raises(wgrt.LimitError, match=r"^repeat: "):
        xp.repeat(x, place(np.uint64([2**64 - 1, 2])))
    with pytest.raises(wgrt.ShapeError, match=r"^repeat: repeats has shape \(3,\)"):
        xp.repeat(x, place([1, 1, 1]))
    with pytest.raises(wgrt.DTypeError, match=r"^repeat: repeats must be integers"):
        xp.repeat(x, place([1.0, 1.0]))


@pytest.mark.parametrize(
    ("name", "function"),
    [("nonzero", xp.nonzero), ("repeat", lambda x: xp.repeat(x, x))],
)
def test_a_shape_that_depends_on_the_data_cannot_be_traced(name, function):
    with pytest.raises(wgrt.CaptureError, match=name):
        wgrt.pipeline(lambda x: function(x))(xp.asarray([1, 2]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.sum(x, axis=2), IndexError, r"^sum: axis 2 .* \(2, 0\)"),
        (lambda x: x.max(), ValueError, r"^max: axis 1 of shape \(2, 0\) is empty"),
        (lambda x: xp.argmin(x, axis=1), ValueError, "^argmin: axis 1"),
        (xp.cumulative_sum, ValueError, r"^cumulative_sum: x has shape \(2, 0\)"),
        (lambda x: xp.var(x, correction="1"), TypeError, "^var: the correction"),
        (lambda x: x.mean(dtype=xp.int32), TypeError, "^mean: dtype must be .* not int32$"),
        (lambda x: xp.prod([1j], dtype=xp.float32), TypeError, "^prod: .* imaginary"),
        (lambda x: xp.diff(x, n=-1), ValueError, "^diff: n must be at least 0"),
        (lambda x: xp.diff(x, append=[1]), ValueError, r"^diff: append has shape \(1,\)"),
        (lambda x: xp.nonzero(1), ValueError, r"^nonzero: x has shape \(\)"),
        (lambda x: xp.repeat(x, -1), ValueError, "^repeat: repeats must not be negative"),
        (lambda x: xp.repeat(x, 2**70, axis=0), wgrt.LimitError, "^repeat: "),
        (lambda x: x.cumsum(2), IndexError, "^cumsum: axis 2"),
        (lambda x: x.round(1, x[0]), ValueError, "^round: out has shape"),
        (lambda x: np.sum(x, where=x > 0), TypeError, r"^sum: where= .* xp.where\(mask"),
        (lambda x: np.max(x, initial=0), TypeError, "^max: initial= is not supported"),
        (lambda x: x.sort(order="a"), ValueError, "^sort: order"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message) as caught:
        call(xp.zeros((2, 0)))
    assert isinstance(caught.value, wgrt.Error)


@pytest.mark.parametrize(
    "name",
    [
        "sum",
        "prod",
        "mean",
        "var",
        "std",
        "max",
        "min",
        "argmax",
        "argmin",
        "all",
        "any",
        "cumsum",
        "cumprod",
        "argsort",
    ],
)
def test_numpy_calls_the_methods(name):
    values = np.random.default_rng(0).uniform(1, 2, (4, 6)).astype(np.float32)
    for arguments in [(), (0,)]:
        result, expected = (getattr(np, name)(x, *arguments) for x in (xp.asarray(values), values))
        assert isinstance(result, xp.Array) and result.dtype == expected.dtype
        assert_allclose(result.numpy(), expected, rtol=3e-6)


def test_methods_write_to_out_and_sort_in_place():
    values = integers((4, 6), np.float32)
    x = xp.asarray(values)
    for array in (x, values):
        array.sum(1, None, array[:, 0])
        array.cumsum(0, out=array)
        array.clip(-150, np.full(6, 150, np.float32), array)
        assert array[:, ::-2].sort(0) is None
        array.sort()
    assert_same(x, values)


@pytest.mark.parametrize("decimals", [0, 2, -1])
@pytest.mark.parametrize("dtype", [np.float32, np.complex64, np.int32])
def test_round(dtype, decimals):
    values = np.array([0.125, -2.5, 25, 35, 1234.5678]).astype(dtype)
    assert_same(np.round(xp.asarray(values), decimals), values.round(decimals))


def test_rounding_never_overflows_on_the_way():
    values = np.float32([0, 1.5, 3e38, np.inf, np.nan])
    assert_same(xp.asarray(values).round(50), values)
    assert_same(xp.asarray(values).round(-50), np.float32([0, 0, 0, np.inf, np.nan]))
