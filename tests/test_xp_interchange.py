"""Arrays, the host and other libraries."""

import copy
import enum
import operator
import pickle

import numpy as np
import pytest
from support import held

import wgrt
from wgrt import xp
from wgrt.dtypes import DTYPES

pytestmark = pytest.mark.one_driver
needs_numpy_2_1 = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="its DLPack cannot ask for a device"
)

VALUES = np.arange(24, dtype="f4").reshape(4, 6) / 8
# Each with the name that its errors have.
BLOCKING = {
    "read": lambda x: x.read().result(),
    "numpy": lambda x: x.T.numpy(),
    "to_numpy": lambda x: x.to_numpy(),
    "tolist": lambda x: x.tolist(),
    "item": lambda x: x[0, 0].item(),
    "bool": lambda x: bool(x[0, 0]),
    "int": lambda x: int(x[0, 0]),
    "float": lambda x: float(x[0, 0]),
    "complex": lambda x: complex(x[0, 0]),
    "operator.index": lambda x: range(x[0, 0]),
    "format": lambda x: f"{x[0, 0]:d}",
    "contains": lambda x: 3 in x,
    "np.asarray": np.asarray,
    "__dlpack__": lambda x: x.__dlpack__(dl_device=(1, 0)),
    "pickle": pickle.dumps,
    "np.cbrt": np.cbrt,
    "np.add.reduce": np.add.reduce,
}


def assert_same(actual, expected):
    np.testing.assert_array_equal(np.asarray(actual), expected, strict=True)


@pytest.mark.parametrize("dtype", ["bool", "f2", "f4", "i8", "c16"])
def test_views_are_read_in_row_order(dtype, each_device):
    values = (np.arange(61 * 47).reshape(61, 47) % 5).astype(dtype)
    x = xp.asarray(values)
    for pick in (lambda a: a.T, lambda a: a[::-2, 3], lambda a: a[3:5], lambda a: a[:, :0]):
        result = pick(x).numpy()
        assert_same(result, pick(values))
        assert result.flags.c_contiguous and result.flags.writeable


async def test_reading_a_view_is_one_command_that_can_be_cancelled():
    x, stream = xp.asarray(VALUES), wgrt.Stream()
    with stream.use(), held():
        x[:, 1].read()
        assert stream.cancel() == 1
    assert_same(await x[:, 1].read(), VALUES[:, 1])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_0d_array_converts_as_numpys_does(dtype):
    value = np.array(3, dtype)
    x = xp.asarray(value)
    for convert in (bool, int, float, complex, operator.index):
        try:
            expected = convert(value.item() if dtype.kind == "c" else value)
        except TypeError:
            with pytest.raises(wgrt.DTypeError, match=str(dtype)):
                convert(x)
        else:
            assert (convert(x), type(convert(x))) == (expected, type(expected))
    assert (x.item(), type(x.item())) == (value.item(), type(value.item()))
    assert f"{x:6.2f}" == f"{value:6.2f}"


def test_special_values_convert_as_pythons_do():
    x = xp.asarray([np.nan, np.inf, -0.0])
    assert [bool(each) for each in x] == [True, True, False]
    with pytest.raises(ValueError, match="NaN"):
        int(x[0])
    with pytest.raises(OverflowError):
        int(x[1])


def test_describing_and_refusing_wait_for_nothing():
    x = xp.asarray(VALUES)
    with wgrt.Stream(), held():
        x += 1
        assert repr(x.T) == str(x.T) == f"{x.T}"
        assert "float32 (6, 4)" in repr(x.T)
        for convert in (bool, lambda a: a.item()):
            for array in (x, x[:0]):
                with pytest.raises(ValueError, match=r"shape \(\d, 6\)"):
                    convert(array)
        for convert in (int, float, complex, operator.index, "{:f}".format):
            with pytest.raises(TypeError, match=r"must be 0-d, and has shape \(1, 1\); use .item"):
                convert(x[:1, :1])
        with pytest.raises(ValueError, match="copy=False"):
            np.asarray(x, copy=False)
    assert x[:1, :1].item() == 1 and 1.125 in x and 0 not in x


@pytest.mark.parametrize("name", BLOCKING)
def test_what_blocks_is_refused_by_name_while_recording(name):
    x = xp.asarray([[1, 2], [3, 4]])
    with pytest.raises(wgrt.CaptureError, match=f"^{name} cannot be used in a traced"):
        wgrt.pipeline(lambda a: BLOCKING[name](a))(x)
    with pytest.raises(wgrt.CaptureError, match=f" {name} was used"), wgrt.Stream() as stream:  # noqa: SIM117
        with stream.capture():
            BLOCKING[name](x)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_has_its_own_memory(duplicate):
    x = xp.asarray(VALUES)
    other = duplicate(x.T)
    x += 1
    assert type(other) is xp.Array
    assert_same(other, VALUES.T)


def test_a_pickle_keeps_the_dtype_and_goes_to_the_current_device():
    for values in (np.array(0.1), np.zeros((0, 2), bool), np.arange(3, dtype=np.uint8)):
        saved = pickle.dumps(xp.asarray(values))
        assert_same(pickle.loads(saved), values)
    with wgrt.Device(baseline=True) as other:
        loaded = pickle.loads(saved)
        assert loaded.device is other
        assert_same(loaded, values)
    # Saved models name this function, so it must not move.
    assert b"wgrt.xp.creation\nasarray\n" in pickle.dumps(xp.zeros(1), protocol=0)


def test_only_arrays_have_a_namespace():
    x = xp.zeros(2)
    assert x.__array_namespace__() is xp
    assert x.__array_namespace__(api_version="2023.12") is xp
    assert x.__array_namespace__(api_version=xp.__array_api_version__) is xp
    with pytest.raises(ValueError, match=r"2025\.12, not '2020\.10'"):
        x.__array_namespace__(api_version="2020.10")
    assert not hasattr(wgrt.Buffer, "__array_namespace__") and not hasattr(wgrt.Buffer, "mean")


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@needs_numpy_2_1
def test_dlpack_goes_both_ways_through_the_cpu(dtype):
    values = VALUES.astype(dtype)[::-1]
    x = xp.from_dlpack(values)
    result = np.from_dlpack(x, device="cpu")
    assert_same(result, values)
    result[...] = 0
    assert_same(x, values)


@needs_numpy_2_1
def test_dlpack_never_passes_a_copy_off_as_shared_memory():
    x = xp.asarray(VALUES)
    assert x.__dlpack_device__()[0] in (7, 8, 15)
    with pytest.raises(BufferError, match='device="cpu"'):
        np.from_dlpack(x)
    with pytest.raises(BufferError, match="copy=False"):
        np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(ValueError, match="stream"):
        x.__dlpack__(dl_device=(1, 0), stream=1)
    for kind in (BufferError, ValueError):
        with pytest.raises(kind, match=r"^from_dlpack: copy=False"):
            xp.from_dlpack(VALUES, copy=False)
    with pytest.raises(AttributeError, match="list does not support DLPack"):
        xp.from_dlpack([1.0])


@needs_numpy_2_1
def test_dlpack_takes_the_consumers_own_enumeration():
    cpu = enum.Enum("DeviceType", {"CPU": 1}).CPU
    assert "dltensor" in repr(xp.zeros(2).__dlpack__(dl_device=(cpu, 0)))


def test_from_dlpack_shares_an_array_unless_it_must_copy(kernel_devices):
    x, other = xp.asarray(VALUES), kernel_devices["baseline"]
    shared, copied = xp.from_dlpack(x.T, copy=False), xp.from_dlpack(x, copy=True)
    moved = xp.from_dlpack(x.T, device=other)
    x += 1
    assert_same(shared, VALUES.T + 1)
    assert_same(copied, VALUES)
    assert_same(moved, VALUES.T)
    assert moved.device is other
    with pytest.raises(BufferError, match="another device"):
        xp.from_dlpack(x, device=other, copy=False)


@needs_numpy_2_1
def test_from_dlpack_asks_another_device_for_a_copy_on_the_cpu():
    class OnCuda:
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, *, dl_device=None, **options):
            assert dl_device == (1, 0)
            return VALUES.__dlpack__(**options)

    assert_same(xp.from_dlpack(OnCuda()), VALUES)


@pytest.mark.parametrize(
    "function",
    [
        np.exp,
        lambda a: VALUES + a,
        lambda a: VALUES[0] < a,
        lambda a: np.float32(2) * a,
        lambda a: np.maximum(a, 1),
        lambda a: VALUES.T @ a,
    ],
)
def test_a_ufunc_that_xp_has_runs_on_the_device(function):
    result = wgrt.pipeline(lambda a: function(a))(xp.asarray(VALUES))
    assert type(function(xp.asarray(VALUES))) is xp.Array
    np.testing.assert_allclose(np.asarray(result), function(VALUES), rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    "function",
    [
        np.cbrt,
        np.add.accumulate,
        lambda a: np.multiply.outer(a[0], a[1]),
        lambda a: np.modf(a)[1],
        lambda a: np.add(a, 1, dtype="f8"),
        lambda a: np.add(a, 1, out=np.zeros((4, 6), "f4"), where=a > 1),
        lambda a: np.add(np.ma.masked_less(VALUES, 1), a).filled(-1),
        lambda a: np.multiply(np.timedelta64(8, "s"), a),
    ],
)
def test_numpy_computes_any_other_ufunc(function):
    result = function(xp.asarray(VALUES))
    assert type(result) is np.ndarray
    assert_same(result, function(VALUES))


def test_a_ufunc_writes_where_it_is_told_to():
    def write(a):
        host = total = VALUES.copy()
        total += a
        assert total is host
        column, row = a[:, 1], a[2]
        assert np.add(host[:, 0], a[:, 0], out=column) is column
        assert np.modf(a[1], out=(None, row))[1] is row
        np.negative(a[0, :1], out=a[3])
        np.add.at(a[0], [1, 1, 2], 1)
        np.add(a, 5, out=a, where=VALUES > 2)
        return host, a

    for actual, expected in zip(write(xp.asarray(VALUES)), write(VALUES.copy()), strict=True):
        assert_same(actual, expected)
    x = xp.asarray(VALUES)
    with pytest.raises(wgrt.DTypeError, match=r"^np\.exp: the result is float32, and out is int32"):
        np.exp(x, out=xp.zeros(x.shape, dtype=xp.int32))
    with pytest.raises(wgrt.ShapeError, match=r"^np\.exp: the result has shape \(1, 6\)"):
        np.exp(x[:1], out=x[0])


def test_another_librarys_array_gets_its_turn_at_a_ufunc():
    class Wrapper:
        def __array_ufunc__(self, *arguments, **options):
            return "wrapped"

    assert np.add(xp.zeros(2), Wrapper()) == "wrapped"


@pytest.fixture
def no_walking(monkeypatch):
    """A library may look at the first item, to learn what an array holds."""
    get_item = xp.Array.__getitem__

    def first_only(x, key):
        if key != 0:
            pytest.fail("an array was taken apart")
        return get_item(x, key)

    monkeypatch.setattr(xp.Array, "__iter__", lambda x: map(x.__getitem__, range(len(x))))
    monkeypatch.setattr(xp.Array, "__getitem__", first_only)


@pytest.mark.usefixtures("no_walking")
def test_numpys_functions_take_an_array_whole():
    x = xp.asarray(VALUES).T
    np.testing.assert_allclose(x, VALUES.T)
    with pytest.raises(AssertionError, match="Mismatched elements: 23"):
        np.testing.assert_allclose(x, 2 * x)
    for function in (
        *(np.sum, np.mean, np.max, np.std, np.median, np.cumsum, np.argmax, np.sort, np.transpose),
        lambda a: np.sum(a, axis=1, keepdims=True),
        lambda a: np.concatenate([a, a]),
        lambda a: np.array([a, a]),
        lambda a: np.reshape(a, -1),
        lambda a: np.clip(a, 1, 2),
        lambda a: np.where(a > 1, a, 0),
        lambda a: np.histogram(a)[0],
    ):
        np.testing.assert_allclose(function(x), function(VALUES.T), rtol=1e-6, strict=True)


@pytest.mark.usefixtures("no_walking")
def test_matplotlib_takes_an_array_whole():
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    x, flat = xp.asarray(VALUES), xp.asarray(VALUES.ravel())
    assert_same(axes.hist(flat)[0], axes.hist(VALUES.ravel())[0])
    assert_same(axes.plot(flat)[0].get_ydata(), VALUES.ravel())
    assert_same(axes.imshow(x.T).get_array(), VALUES.T)
    np.testing.assert_array_equal(axes.scatter(flat, flat).get_offsets()[:, 1], VALUES.ravel())


def test_round_gives_a_python_number():
    total = xp.asarray([1.25, 1.5]).sum()
    assert [repr(round(total)), repr(round(total, 1))] == ["3", "2.8"]
    with pytest.raises(TypeError, match=r"round: the array must be 0-d, and has shape \(2,\)"):
        round(xp.zeros(2))
