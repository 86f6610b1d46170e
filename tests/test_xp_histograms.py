"""`xp.bincount` and `xp.histogram`, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import held

import wgrt
from wgrt import xp

pytestmark = pytest.mark.one_driver


def assert_same(actual, expected):
    for own, other in zip(actual, expected, strict=True):
        assert_array_equal(own.numpy(), other, strict=True)


def around(edges):
    return np.concatenate([np.nextafter(edges, -np.inf), edges, np.nextafter(edges, np.inf)])


@pytest.mark.parametrize("each_device", ["native", "cramped"], indirect=True)
@pytest.mark.parametrize("bins", [7, 6001])
def test_values_on_and_beside_each_edge_get_numpys_bin(bins, each_device):
    x = around(np.histogram_bin_edges(np.float32([]), bins, (-0.3, 1.1)))
    assert_same(xp.histogram(xp.asarray(x), bins, (-0.3, 1.1)), np.histogram(x, bins, (-0.3, 1.1)))


def test_a_list_of_edges_keeps_its_precision():
    edges = [0.1, 0.3, 0.3, 0.7, np.inf]
    x = np.float32([*around(np.float32(edges[:4])), np.inf, np.nan])
    assert_same(xp.histogram(xp.asarray(x), edges), np.histogram(x, edges))


@pytest.mark.parametrize("values", [[0.1, 7.7, 3.3, 2], [2.5, 2.5, 2.5, 2.5], []])
def test_the_range_is_found_without_blocking(values):
    expected = np.float32(values)
    x = xp.asarray(expected)
    with held():
        plain = xp.histogram(x, 13)
    assert_same(plain, np.histogram(expected, 13))
    assert_same(wgrt.pipeline(lambda x: xp.histogram(x, 13))(x), np.histogram(expected, 13))


def test_a_range_on_the_device():
    x = xp.asarray([1, 2, 4, np.nan])
    expected = np.histogram(x.numpy(), 13, (0.1, np.float32(4)))
    assert_same(xp.histogram(x, 13, (0.1, x[2])), expected)
    assert_same(xp.histogram(x, 13), (np.zeros(13, np.int64), np.full(14, np.nan, np.float32)))


def test_lists_that_hold_arrays_do_not_block():
    x = xp.asarray([1.0, 2, 4])
    with held():
        counted = xp.histogram([x[0], x[2]], [0, x[1], 5], weights=[x[1], 3])
    assert_same(counted, (np.float32([2, 3]), np.float32([0, 2, 5])))


@pytest.mark.parametrize("values", [[0.1, 7.7, 3.3], [True, False, True], np.int8([-100, 100])])
def test_data_on_the_host(values):
    assert_same(xp.histogram(values, 3), np.histogram(np.asarray(values) * np.int8(1), 3))


def test_weights_and_density():
    x, weights = np.float32([[0, 1, 2], [2, 5, 9]]), np.float32([[1, 2, 3], [4, 5, 6]])
    options = {"bins": np.float32([0, 2, 5]), "weights": weights}
    assert_same(xp.histogram(xp.asarray(x), **options), np.histogram(x, **options))
    density = xp.histogram(xp.asarray(x), density=True, **options)[0].numpy()
    assert_allclose(density, np.histogram(x, density=True, **options)[0], 1e-15, strict=True)


def test_bincount_takes_its_length_from_the_data():
    x, weights = np.array([3, 0, 3, 7]), np.float32([0.5, 1, 2, 4])
    for arguments in [(x,), (x, weights), (x, None, 12), (x[:0], None, 2), (x[:0],)]:
        counts = xp.bincount(xp.asarray(arguments[0]), *arguments[1:])
        assert_same([counts], [np.bincount(*arguments)])
    with pytest.raises(wgrt.CaptureError, match="bincount"):
        wgrt.pipeline(xp.bincount)(xp.asarray(x))
    traced = wgrt.pipeline(lambda x: xp.bincount(x, minlength=256))
    assert_same([traced(xp.asarray(x, dtype=xp.uint8))], [np.bincount(x, minlength=256)])


@pytest.mark.parametrize(
    ("call", "error", "problem"),
    [
        (lambda x: xp.bincount(x - 1), ValueError, "bincount: .* holds -1"),
        (lambda x: xp.bincount(x + 2**40), wgrt.LimitError, "bincount: "),
        (lambda x: xp.bincount([0.5]), TypeError, "bincount: x must be integers"),
        (lambda x: xp.bincount(x[None]), ValueError, r"bincount: .*\(1, 3\)"),
        (lambda x: xp.bincount(x, [1, 2]), ValueError, r"bincount: .*\(3,\).*\(2,\)"),
        (lambda x: xp.bincount(x, minlength=-1), ValueError, "bincount: minlength"),
        (lambda x: xp.histogram(x, 0), ValueError, "histogram: bins must be at least 1"),
        (lambda x: xp.histogram(x, 2**40), wgrt.LimitError, "histogram: "),
        (lambda x: xp.histogram(x, 2.5), TypeError, "histogram: .* integer"),
        (lambda x: xp.histogram(x, "auto"), ValueError, "histogram: .*'auto'"),
        (lambda x: xp.histogram(x, [2, 1]), ValueError, "histogram: .* decrease"),
        (lambda x: xp.histogram(x, 2, (1, 0)), ValueError, r"histogram: .*\(1, 0\)"),
        (lambda x: xp.histogram(x, 2, (0, np.inf)), ValueError, "histogram: .* not finite"),
        (lambda x: xp.histogram(x, 2, (x[0], np.inf)), ValueError, "histogram: .* not finite"),
        (lambda x: xp.histogram([1, np.nan]), ValueError, "histogram: .* not finite"),
        (lambda x: xp.histogram(x, 2, (x[0], None)), ValueError, "histogram: .* real numbers"),
        (lambda x: xp.histogram(x, 2, (x[0], 2**70)), OverflowError, "histogram: "),
        (lambda x: xp.histogram(x, 2, 5), ValueError, "histogram: range must be a pair"),
    ],
)
def test_bad_input_is_refused_by_name(call, error, problem):
    with pytest.raises(error, match=problem):
        call(xp.asarray([0, 1, 2]))
