"""The norms, diagonals and small products of `xp.linalg`, against NumPy in float64."""

from math import inf, nan

import numpy as np
import pytest

import wgrt
from wgrt import xp
from wgrt.checks.case import Random, widen

pytestmark = pytest.mark.one_driver

ORDERS = [0, 1, 2, inf, -inf, 2.5, -1.5, 0.25]


def random(*shape, dtype="f32"):
    return Random(shape, dtype).values(np.random.default_rng(shape))


def assert_close(actual, expected, dtype=np.float32, ulps=8):
    assert (actual.shape, actual.dtype) == (np.shape(expected), dtype)
    np.testing.assert_allclose(widen(actual.numpy()), expected, rtol=ulps * np.finfo(dtype).eps)


@pytest.mark.parametrize("order", ORDERS)
def test_vector_norms_have_numpy_s_special_values_and_never_overflow_on_the_way(order):
    rows = [[3, -4, 12], [0, 0, 0], [1, 0, 2], [1, -inf, 2], [inf] * 3, [nan, inf, 0], [1, 2, nan]]
    rows += [[3e30, -4e30, 1e29], [3e-30, -4e-30, 1e-31], [1e-30, 1, 1e30]]
    x = np.array(rows, np.float32)
    with np.errstate(all="ignore"):
        expected = np.linalg.vector_norm(widen(x), axis=1, ord=order)
    assert_close(xp.linalg.vector_norm(x, axis=1, ord=order), expected)


@pytest.mark.parametrize(
    ("dtype", "size"), [("f2", 9e3), ("f4", 3e37), ("f4", 2e-38), ("f8", 1e307), ("f8", 3e-308)]
)
def test_a_euclidean_norm_spans_the_whole_range(dtype, size):
    x = np.full(36, size, dtype)
    assert_close(xp.linalg.norm(x), 6 * float(x[0]), dtype, ulps=2)


def test_a_high_order_is_near_the_largest_magnitude():
    x = np.array([[3, -7, 7], [1e-9, 3e-9, 2e-9]], np.float32)
    assert_close(xp.linalg.norm(x, 1e4, 1), [7 * 2**1e-4, 3e-9])
    assert_close(xp.linalg.norm(x, 1e300, 1), [7, 3e-9])


@pytest.mark.parametrize("axis", [None, (2, 0), 1, ()])
def test_vector_norms_take_any_axes_of_complex_views(axis):
    x = random(6, 5, 4, dtype="c64")
    expected = np.sqrt((abs(widen(x.T)) ** 2).sum(axis, keepdims=True))
    assert_close(xp.linalg.vector_norm(xp.asarray(x).T, axis=axis, keepdims=True), expected)


def test_the_norm_of_integers_does_not_wrap():
    assert_close(xp.linalg.norm(np.array([-128, 0], np.int8), 1), 128)


def test_empty_vectors_have_the_norms_of_empty_sums():
    for order, expected in [(0, 0), (2, 0), (inf, 0), (-1, inf)]:
        assert_close(xp.linalg.norm(xp.zeros((2, 0)), order, 1), [expected] * 2)
    assert xp.linalg.norm(xp.zeros((0, 2)), -inf, 1).shape == (0,)


def test_a_distance_is_one_dispatch_in_a_pipeline():
    a, b = random(2, 100, 3)
    distance = wgrt.pipeline(lambda a, b: 2 * xp.linalg.norm(a - b, axis=1))
    arguments = xp.asarray(a), xp.asarray(b)
    wgrt.synchronize().result()
    before = wgrt.device().stats().dispatches
    assert_close(distance(*arguments), 2 * np.linalg.norm(widen(a) - b, axis=1))
    assert wgrt.device().stats().dispatches - before == 1


@pytest.mark.parametrize("order", ["fro", None, 1, -1, inf, -inf, 2, -2, "nuc"])
def test_matrix_norms(order):
    x = random(3, 4, 5)
    expected = np.linalg.norm(widen(x), order, (1, 2), keepdims=True)
    assert_close(xp.linalg.matrix_norm(x, ord=order, keepdims=True), expected, ulps=32)
    assert_close(xp.linalg.norm(x, order, (2, 0)), np.linalg.norm(widen(x), order, (2, 0)), ulps=32)


@pytest.mark.parametrize(
    ("first", "second", "axis"),
    [((3,), (3,), -1), ((5, 1, 3), (4, 3), -1), ((2, 3, 4), (3, 1), -2), ((3, 4), (3, 2, 1), 0),
     ((0, 3), (3,), -1)],
)  # fmt: skip
def test_cross_products_broadcast_and_promote(first, second, axis):
    a, b = random(*first, dtype="int8"), random(*second, dtype="u8")
    result = xp.linalg.cross(a, b, axis=axis).numpy()
    np.testing.assert_array_equal(result, np.linalg.cross(a, b, axis=axis), strict=True)


def test_a_vector_crossed_with_itself_is_exactly_zero():
    x = random(50, 3)
    assert not xp.linalg.cross(x, x).numpy().any()


@pytest.mark.parametrize("offset", [0, 2, -1, 4, -9, 10**30])
def test_diagonals_and_traces_of_views(offset):
    x = random(2, 4, 3, dtype="int8")
    own, expected = xp.asarray(x).mT[:, ::-1], x.mT[:, ::-1].diagonal(min(offset, 9), 1, 2)
    diagonal, trace = (f(own, offset=offset) for f in (xp.linalg.diagonal, xp.linalg.trace))
    np.testing.assert_array_equal(diagonal.numpy(), expected, strict=True)
    np.testing.assert_array_equal(trace.numpy(), expected.sum(1), strict=True)


def test_a_write_to_a_diagonal_lands():
    x = xp.linalg.outer([1, 2], [3, 4, 5])
    xp.linalg.diagonal(x, offset=1)[...] = 0
    assert x.tolist() == [[3, 0, 5], [6, 8, 0]]


@pytest.mark.parametrize(
    ("name", "shapes", "options", "message"),
    [
        ("vector_norm", [(3,)], {"ord": "fro"}, "real number"),
        ("vector_norm", [(3,)], {"ord": nan}, "real number"),
        ("vector_norm", [(0,)], {"ord": -inf}, "is empty"),
        ("matrix_norm", [(3,)], {}, r"has shape \(3,\)"),
        ("matrix_norm", [(3, 3)], {"ord": 3}, "for matrices, not 3"),
        ("norm", [(2, 2, 2)], {"ord": 1}, "one axis or two"),
        ("cross", [(2,), (3,)], {}, "3 elements"),
        ("cross", [(2, 3), (4, 3)], {}, "do not broadcast"),
        ("outer", [(2, 2), (3,)], {}, "one axis each"),
        ("trace", [(3,)], {}, r"has shape \(3,\)"),
        ("diagonal", [(3, 3)], {"offset": 1.0}, "offset must be an integer"),
    ],
)
def test_errors_name_the_function(name, shapes, options, message):
    with pytest.raises(wgrt.Error, match=f"^{name}: .*{message}"):
        getattr(xp.linalg, name)(*map(xp.empty, shapes), **options)
