"""Sorts, searches and distinct values, against NumPy and bit for bit."""

import itertools

import numpy as np
import pytest

import wgrt
from wgrt import xp
from wgrt.checks.case import choosing
from wgrt.checks.sorting import stable_order, with_ties
from wgrt.dtypes import BOOL, C64, DTYPES, F16, F32, I8, U8, dtype_name
from wgrt.ops.sorting import pruning
from wgrt.ops.sorting.blocks import network

pytestmark = [pytest.mark.one_driver, pytest.mark.filterwarnings("ignore:invalid value")]


def assert_same(actual, expected):
    actual, expected = actual.numpy(), np.asarray(expected)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert actual.tobytes() == expected.tobytes()


def check_sort(x, axis=-1, descending=False):
    expected = np.take_along_axis(x, stable_order(x, axis, descending), axis)
    assert_same(xp.sort(x, axis=axis, descending=descending), expected)


def check_top_k(x, k, axis=-1, mode="largest"):
    places = stable_order(x, axis, mode == "largest").take(range(k), axis)
    result = xp.top_k(x, k, axis=axis, mode=mode)
    assert_same(result.indices, places)
    assert_same(result.values, np.take_along_axis(x, places, axis))


def check_unique(x):
    values, indices, inverse, counts = np.unique(x, True, True, True, equal_nan=False)
    result = xp.unique_all(x)
    assert_same(result.values, values)
    assert_same(result.indices, indices)
    assert_same(result.inverse_indices, inverse.reshape(x.shape))
    assert_same(result.counts, counts)


@pytest.fixture(params=["alone", "tiles"])
def variant(request):
    return lambda device: choosing(device, lambda *_: request.param)


@pytest.fixture
def native(kernel_devices):
    with kernel_devices["native"].use() as device:
        yield device


@pytest.fixture
def cramped(kernel_devices):
    with kernel_devices["cramped"].use() as device:
        yield device


@pytest.mark.parametrize("dtype", DTYPES, ids=dtype_name)
def test_every_dtype_has_numpys_order_with_nans_last_both_ways(dtype, native):
    for descending in (False, True):
        check_sort(with_ties((500, 4), dtype), descending=descending)


def test_rows_of_any_length(variant, native):
    generator = np.random.default_rng(0)
    lengths = [1, 5, 7, 32, 33, 64, 257, 896, 897, 1792, 1793, 2049, 3585, 40001]
    with variant(native):
        for length in lengths + list(generator.integers(2, 5000, 10)):
            rows = int(generator.integers(1, 2 + 8000 // length))
            check_sort(with_ties((rows, length), F32, length), descending=bool(length % 2))


@pytest.mark.parametrize(
    ("shape", "dtype"), [((7, 2051), BOOL), ((2, 2**14 + 3), F16), ((2**20 + 5,), F32)], ids=str
)
def test_long_rows_are_sorted_by_their_digits(shape, dtype, native):
    offers = []
    with choosing(native, lambda family, _, names: offers.append(names[0])):
        check_top_k(with_ties(shape, dtype), shape[-1])
    assert ("digits" in offers) == (native._engine.target.kind == "software")


def test_digits_count_places_on_from_block_to_block(cramped):
    x = with_ties((9001,), I8)
    assert_same(xp.argsort(xp.asarray(x)[::-1]), stable_order(x[::-1]))


def test_bytes_are_counted_also_past_the_binding_limit(cramped):
    with choosing(cramped, lambda *_: "counts"):
        check_sort(with_ties((3, 2**14 + 1), I8), descending=True)
        x = with_ties((2**14,), U8)
        assert_same(xp.unique_counts(x).counts, np.unique_counts(x).counts)


def test_top_k_is_the_start_of_the_sort(variant, native):
    with variant(native):
        for (rows, length), k in [((3, 9001), k) for k in (1, 16, 17, 100, 2000, 9001)]:
            check_top_k(with_ties((rows, length), F32, k), k, mode=("largest", "smallest")[k % 2])
        check_top_k(with_ties((300, 30), F32), 9)
        # Each value displaces all before it.
        check_top_k(np.arange(9001, dtype=F32), 16)


def test_any_axis_and_views(native):
    x = with_ties((3, 4, 2), F32)
    for axis in (0, 1, -1):
        check_sort(x, axis)
        check_top_k(x, 2, axis)
        assert_same(xp.argsort(x, axis=axis), stable_order(x, axis))
    assert_same(xp.argsort(xp.asarray(x)[::-1, 1, 1:], axis=None), stable_order(x[::-1, 1, 1]))


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0)])
def test_nothing_is_sorted_into_nothing(shape, native):
    x = np.zeros(shape, F32)
    check_sort(x)
    check_top_k(x, 0, axis=0)
    check_unique(x)
    assert_same(xp.argsort(x, axis=0), np.zeros(shape, np.int64))
    assert_same(xp.searchsorted(x.ravel(), [1.0]), [0])
    assert_same(xp.isin([1.0], x, invert=True), [True])
    assert_same(xp.isin(x, [1.0]), np.zeros(shape, bool))


def test_rows_past_the_binding_limit(cramped):
    x = with_ties((2, 11001), F32)
    with choosing(cramped, lambda *_: "tiles"):
        check_top_k(x, 40)
        check_top_k(x[0], 5000)
        check_top_k(x.reshape(-1, 114), 40)
        check_sort(with_ties((6001,), I8), descending=True)


@pytest.mark.parametrize("count", range(1, 11))
def test_the_network_of_blocks_sorts_all_zeros_and_ones(count):
    rows = np.array(list(itertools.product([0, 1], repeat=count)))
    for low, high in network(count):
        rows[:, [low, high]] = np.sort(rows[:, [low, high]])
    assert (np.diff(rows) >= 0).all()


def test_searches_past_the_binding_limit(cramped):
    table, needles = with_ties((11001,), F32), with_ties((6003,), F32, seed=1)
    needles[::2] = table[:3002]
    found = xp.searchsorted(table, needles, side="right", sorter=np.argsort(table))
    assert_same(found, np.searchsorted(np.sort(table), needles, "right"))
    assert_same(xp.isin(needles, table), np.isin(needles, table))
    with choosing(cramped, lambda *_: "tiles"):
        check_unique(table)


def test_integers_are_compared_exactly(native):
    unsigned, signed = np.uint64([0, 2**63 - 2, 2**63, 2**64 - 1]), np.int64([-1, 2**63 - 1, 0])
    assert xp.searchsorted(unsigned, signed).tolist() == [0, 2, 0]
    assert xp.isin(signed, unsigned).tolist() == [False, False, True]
    # As f32 the two would be equal.
    assert xp.searchsorted(np.int32([2**24]), 2**24 + 0.5).item() == 1


@pytest.mark.parametrize(
    ("number", "place"), [(-1, 0), (255, 1), (256, 2), (2**63, 2), (2**70, 2), (-(2**70), 0)]
)
def test_a_number_need_not_fit_the_dtype(number, place, native):
    x = np.uint8([0, 255])
    assert_same(xp.searchsorted(x, number), place)
    assert_same(xp.isin(x, number), [False, number == 255])


def test_a_python_float_takes_the_dtype_of_floats(native):
    x = np.float32([0.1, np.nan])
    assert xp.isin(0.1, x).item() and not xp.isin(np.nan, x).item()
    assert xp.searchsorted(x, 0.1, side="right").item() == 1


@pytest.mark.parametrize(("dtype", "number"), [(F16, 70000), (F32, 1e300), (C64, 1e300 + 0j)])
def test_a_number_past_the_largest_float_is_no_infinity(dtype, number, native):
    x = np.array([np.finfo(dtype).max, np.inf], dtype)
    assert xp.isin(x, number).tolist() == [False, False]
    assert xp.searchsorted(x, number, side="right").item() == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_list_of_floats_is_as_precise_as_the_array_beside_it(dtype, native):
    assert xp.isin(np.array([0.1, 0.3], dtype), [0.1]).tolist() == [True, False]


@pytest.mark.parametrize("dtype", [F32, C64], ids=dtype_name)
def test_nans_are_distinct_and_zeros_are_not(dtype, native):
    check_unique(with_ties((50, 3), dtype))


def test_the_unique_functions_agree(native):
    x = np.float32([[7, -2], [7, 7]])
    assert xp.unique_values(x).tolist() == [-2, 7]
    assert xp.unique_counts(x).counts.tolist() == [1, 3]
    assert xp.unique_inverse(x).inverse_indices.tolist() == [[1, 0], [1, 1]]
    check_unique(np.array(5, F32))


def test_a_trace_gives_the_same_and_refuses_unique(native):
    def work(x):
        best = xp.top_k(-x, 2)
        return xp.searchsorted(xp.sort(x * 2), x + 1) * 3, best.values + 1, best.indices

    x = xp.asarray(np.float32([3, -1, 0.5, 3]))
    for traced, plain in zip(wgrt.pipeline(work)(x), work(x), strict=True):
        assert_same(traced, plain.numpy())
    with pytest.raises(wgrt.CaptureError, match="unique_counts"):
        wgrt.pipeline(xp.unique_counts)(x)


def test_short_rows_take_one_dispatch(variant, native):
    with variant(native):
        traced = wgrt.pipeline(lambda x: xp.sort(x))
        traced(xp.asarray(with_ties((100, 20), F32)))
        assert len(traced.steps) == 1


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.sort(x, axis=2), IndexError, r"sort: axis 2 .* shape \(2, 3\)"),
        (lambda x: xp.argsort(x[0, 0]), IndexError, r"argsort: axis -1 .* shape \(\)"),
        (lambda x: xp.sort(x, stable="yes"), TypeError, "sort: stable must be True or False"),
        (lambda x: xp.top_k(x, 4), ValueError, r"top_k: k is 4, .* \(2, 3\) has only 3"),
        (lambda x: xp.top_k(x, -1), ValueError, "top_k: k must be at least 0"),
        (lambda x: xp.top_k(x, 1, mode="most"), ValueError, "top_k: mode must be 'largest' or"),
        (lambda x: xp.searchsorted(x, 1), ValueError, r"searchsorted: x1 .* shape \(2, 3\)"),
        (lambda x: xp.searchsorted(x[0], 1, side="up"), ValueError, "searchsorted: side must"),
        (lambda x: xp.searchsorted(x[0], 1, sorter=x[0]), TypeError, "searchsorted: sorter must"),
        (lambda x: xp.searchsorted(x[0], 1, sorter=[0]), ValueError, r"sorter has shape \(1,\)"),
    ],
)
def test_errors_name_the_function(call, error, message, native):
    with pytest.raises(error, match=message) as caught:
        call(xp.zeros((2, 3)))
    assert isinstance(caught.value, wgrt.Error)


@pytest.mark.parametrize(
    ("dtype", "shape", "k", "axis"),
    [(F32, (3, 50_001), 17, -1), (I8, (9000, 16), 35, 0), (np.dtype("f8"), (2**17,), 300, 0)],
)
def test_top_k_of_long_rows_sorts_only_their_best_stretches(dtype, shape, k, axis, monkeypatch):
    sizes = []

    def sort_both(builder, x, rows, *arguments):
        sizes.append(rows[1])
        return real(builder, x, rows, *arguments)

    real = pruning.sort_both
    monkeypatch.setattr(pruning, "sort_both", sort_both)
    distinct = np.random.default_rng(0).uniform(-99, 99, shape).astype(dtype)
    # All but the last element are as bad as the padding that follows it.
    worst = np.full(shape, np.nan if dtype.kind == "f" else -128, dtype)
    worst[(-1,) * len(shape)] = 0
    for x in (with_ties(shape, dtype), distinct, worst):
        check_top_k(x, k, axis)
        check_top_k(x, k, axis, "smallest")
    assert 0 < max(sizes) < shape[axis] / 10
