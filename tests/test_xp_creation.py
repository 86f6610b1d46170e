"""Making arrays: their values, dtypes and devices."""

import array

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import held

import wgrt
from wgrt import xp

pytestmark = pytest.mark.one_driver


def assert_same(actual, expected):
    assert isinstance(actual, xp.Array)
    assert_array_equal(actual.numpy(), expected, strict=True)


@pytest.mark.parametrize(
    ("data", "dtype"),
    [
        (True, np.bool),
        ([], np.float32),
        ([[True, 2]], np.int64),
        (range(3), np.int64),
        ([1, 2**63], np.uint64),
        ([1, 2.5], np.float32),
        ([2**70, 0.5], np.float32),
        ((1, 2j), np.complex64),
        ([np.float32(1), 2.5], np.float32),
        ([np.int64(1), 2.5], np.float32),
        ([2.5, np.float64(0.1)], np.float64),
        ([np.arange(2, dtype=np.int8), [3, 1000]], np.int64),
        ([array.array("h", [1, 2]), np.ones(2, np.uint8)], np.int16),
        (np.float64(0.1), np.float64),
        (np.arange(4.0)[::-2], np.float64),
    ],
    ids=str,
)
def test_only_pythons_own_floats_become_float32(data, dtype):
    assert_same(xp.asarray(data), np.array(data, dtype))


def test_asarray_shares_memory_unless_it_must_copy():
    buffer = wgrt.array([1, 2], "i32")
    shared = xp.asarray(buffer, copy=False)
    copies = xp.asarray(buffer, copy=True), xp.asarray(buffer, dtype=xp.int64)
    assert xp.asarray(shared, dtype=xp.int32, device=shared.device) is shared
    buffer.fill(9)
    assert [each.tolist() for each in (shared, *copies)] == [[9, 9], [1, 2], [1, 2]]


def test_lists_that_hold_arrays_are_stacked_without_waiting():
    x = xp.asarray([[1, 2], [3, 4]], dtype=xp.int16)
    with held():
        stacked = xp.asarray([[x[0, 0], 0.5], x[:, 1], np.array([7, 8], np.uint8)])
    assert_same(stacked, np.array([[1, 0.5], [2, 4], [7, 8]], np.float32))


MAKERS = {
    "asarray": (lambda **place: xp.asarray([1, 2], **place), [1, 2]),
    "zeros": (lambda **place: xp.zeros(2, **place), [0, 0]),
    "empty": (lambda **place: xp.empty((2,), **place), [0, 0]),
    "ones": (lambda **place: xp.ones(2, **place), [1, 1]),
    "full": (lambda **place: xp.full((1, 2), [3, 4], **place), [[3, 4]]),
    "full_like": (lambda **place: xp.full_like([1, 2], 2.5, **place), [2, 2]),
    "arange": (lambda **place: xp.arange(2, **place), [0, 1]),
    "linspace": (lambda **place: xp.linspace(0, 1, 3, **place), [0, 0.5, 1]),
    "eye": (lambda **place: xp.eye(1, 2, k=1, **place), [[0, 1]]),
}


@pytest.mark.parametrize("name", MAKERS)
def test_arrays_are_made_on_the_device_that_is_named_and_in_traces(name, kernel_devices):
    (make, expected), other = MAKERS[name], kernel_devices["baseline"]
    made = make(device=other)
    assert (made.device, made.tolist()) == (other, expected)
    assert {like(made).device for like in (xp.zeros_like, xp.ones_like, xp.empty_like)} == {other}

    @wgrt.pipeline
    def increase(x):
        own = make(device=x.device)
        own += x
        return own

    for _ in range(2):
        assert_array_equal(increase(made).numpy(), 2 * np.array(expected))
    with pytest.raises(wgrt.ArgumentError, match="another device"):
        wgrt.pipeline(lambda x: make(device=other))(xp.zeros(1))


def test_constructions_fuse_into_their_readers(fresh_device):
    @wgrt.pipeline
    def grid(x):
        across, down = xp.meshgrid(xp.linspace(0, 1, 5), xp.arange(3.0))
        return xp.tril(across + down) + xp.eye(3, 5) + xp.roll(x, 1, axis=1) + xp.zeros_like(x)

    x = np.arange(15, dtype=np.float32).reshape(3, 5)
    expected = np.tril(np.linspace(0, 1, 5) + np.arange(3)[:, None]) + np.eye(3, 5)
    assert_array_equal(grid(xp.asarray(x)).numpy(), expected + np.roll(x, 1, axis=1))
    assert fresh_device.stats().dispatches == 1


@pytest.mark.parametrize(
    "arguments", [(5,), (-3,), (2, 11, 3), (5, 0, -2), (1, 2, 0.1), (0, 1, np.inf), (-0.5, 3.0)]
)
def test_arange_is_numpys(arguments):
    expected = np.arange(*arguments)
    assert_same(xp.arange(*arguments, dtype=expected.dtype), expected)
    assert xp.arange(*arguments).dtype == (xp.int64 if expected.dtype == np.int64 else xp.float32)


def test_arange_keeps_every_bit_of_wide_integers_and_wraps_narrow_ones():
    ends = -(2**63), 2**63, 2**62 + 1
    assert xp.arange(*ends).tolist() == list(range(*ends))
    assert_same(xp.arange(300, dtype=xp.uint8), np.arange(300, dtype=np.uint8))
    assert xp.arange(xp.asarray(3)).tolist() == [0, 1, 2]


def test_ramps_are_right_where_float32_cannot_count():
    count = 2**24 + 9
    tails = wgrt.pipeline(lambda: (xp.arange(0.5, count)[-9:], xp.linspace(0, 3, count)[-9:]))()
    last = np.arange(count - 9, count)
    assert_same(tails[0], (last + 0.5).astype(np.float32))
    assert_same(tails[1], (last * (3 / (count - 1))).astype(np.float32))


@pytest.mark.parametrize("endpoint", [True, False])
@pytest.mark.parametrize("num", [0, 1, 2, 50])
def test_linspace_is_numpys_bit_for_bit(num, endpoint):
    for ends in [(-0.1, 0.7), (3, 3), (np.array([1.0, 2.5]), np.array([[7.1], [-3]]))]:
        actual = xp.linspace(*ends, num, dtype=xp.float64, endpoint=endpoint)
        assert_same(actual, np.linspace(*ends, num, endpoint=endpoint))


def test_linspace_keeps_the_digits_of_lists():
    assert_same(xp.linspace([0.1], [0.7], 4, dtype=xp.float64), np.linspace([0.1], [0.7], 4))
    assert_same(xp.linspace([0.1], [0.7], 4), np.linspace([0.1], [0.7], 4, dtype=np.float32))


def test_an_end_that_linspace_leaves_out_need_not_fit():
    assert xp.linspace(0, 256, 4, dtype=xp.uint8, endpoint=False).tolist() == [0, 64, 128, 192]
    assert xp.linspace(0, 2**64, 2, dtype=xp.uint64, endpoint=False).tolist() == [0, 2**63]
    with pytest.raises(OverflowError, match="linspace: the last value 256"):
        xp.linspace(0, 512.5, 2, dtype=xp.uint8, endpoint=False)


def test_linspace_spans_the_whole_of_a_dtype():
    wide = xp.linspace(-1.5e308, 1.5e308, 5, dtype=xp.float64)
    assert wide.tolist() == [-1.5e308, -7.5e307, 0, 7.5e307, 1.5e308]
    tiny = xp.linspace(2.0**-1022, 2.0**-1021, 5, dtype=xp.float64)
    assert tiny.tolist() == [n * 2.0**-1024 for n in range(4, 9)]
    start, stop = 2**63 - 1, -(2**63)
    expected = [start + (stop - start) * n // 7 for n in range(8)]
    assert xp.linspace(start, stop, 8, dtype=xp.int64).tolist() == expected


@pytest.mark.parametrize("k", [-(10**30), -3, -2, 0, 3, 4, 10**30])
def test_diagonals_near_and_past_the_corners(k):
    x, near = np.arange(1, 13, dtype=np.float32).reshape(3, 4), min(max(k, -9), 9)
    assert_same(xp.eye(3, 4, k=k), np.eye(3, 4, near, np.float32))
    assert_same(xp.tril(x, k=k), np.tril(x, near))
    assert_same(xp.triu(x[0], k=k), np.triu(x[0], near))


@pytest.mark.parametrize("indexing", ["xy", "ij"])
@pytest.mark.parametrize("count", range(4))
def test_meshgrid(count, indexing):
    vectors = [np.arange(n + 2, dtype=np.int32) for n in range(count)]
    grids = xp.meshgrid(*vectors, indexing=indexing)
    for actual, expected in zip(grids, np.meshgrid(*vectors, indexing=indexing), strict=True):
        assert_same(actual, expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: xp.asarray([1], copy=False), ValueError, "asarray: copy=False"),
        (lambda: xp.asarray(xp.zeros(1), dtype="f64", copy=False), ValueError, "asarray: copy="),
        (lambda: xp.asarray([300], dtype=xp.uint8), OverflowError, "asarray: .* uint8"),
        (lambda: xp.asarray([-1, 2**63]), OverflowError, "asarray: .* out of range"),
        (lambda: xp.asarray([1j], dtype=xp.float32), TypeError, "asarray: complex"),
        (lambda: xp.asarray(["1"], dtype=xp.float32), TypeError, "asarray: str"),
        (lambda: xp.asarray([[1], [2, 3]]), ValueError, "asarray: .* ragged"),
        (lambda: xp.asarray([1, range(10**15)]), ValueError, "asarray: .* ragged"),
        (lambda: xp.asarray([xp.zeros(2), xp.zeros(3)]), ValueError, "asarray: .* ragged"),
        (lambda: xp.asarray([range(2**20)] * 2**12), wgrt.LimitError, "asarray: .* limit"),
        (lambda: xp.asarray(xp.asarray(1j), dtype=float), TypeError, "asarray: complex64 would"),
        (lambda: xp.full(2, [[1], []]), ValueError, "full: the lists are ragged"),
        (lambda: xp.zeros(-1), ValueError, "zeros: .* negative"),
        (lambda: xp.ones(1, device="gpu"), TypeError, "ones: device must be"),
        (lambda: xp.full(1, 256, dtype=xp.uint8), OverflowError, "full: the value 256"),
        (lambda: xp.arange(0, 1, 0), ValueError, "arange: step"),
        (lambda: xp.arange(np.nan), ValueError, "arange: .* no length"),
        (lambda: xp.arange(1e30), wgrt.LimitError, "arange: .* limit"),
        (lambda: xp.arange(2**63 - 2, 2**63 + 1), OverflowError, "arange: .* does not fit"),
        (lambda: wgrt.pipeline(xp.arange)(xp.asarray(3)), wgrt.CaptureError, "arange: .* stop"),
        (lambda: xp.linspace(0, 1, -1), ValueError, "linspace: num"),
        (lambda: xp.linspace(0, 1j, 2, dtype=xp.float32), TypeError, "linspace: complex"),
        (lambda: xp.tril(1), ValueError, "tril: a 0-d"),
        (lambda: xp.meshgrid([1], indexing="yx"), ValueError, "meshgrid: indexing"),
    ],
)
def test_errors_name_the_function(call, error, message):
    with pytest.raises(error, match=f"^{message}") as raised:
        call()
    assert isinstance(raised.value, wgrt.Error)
