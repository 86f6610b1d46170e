import array
import copy
import ctypes
import gc
import operator
import pickle
import time

import numpy as np
import pytest
import trio
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import held

import wgrt
from wgrt import ops
from wgrt.dtypes import DTYPES


def noise(shape, dtype, seed=0):
    nbytes = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(np.random.default_rng(seed).bytes(nbytes), dtype).reshape(shape)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (3,), (1, 1, 3), (5, 5), (70001,)], ids=str)
def test_every_dtype_round_trips_bit_for_bit(dtype, shape, each_device):
    data = noise(shape, dtype)
    buffer = wgrt.array(data)
    assert (buffer.shape, buffer.dtype, buffer.size) == (shape, dtype, data.size)
    assert (buffer.nbytes, buffer.ndim, buffer.device) == (data.nbytes, data.ndim, each_device)
    for result in (buffer.numpy(), np.asarray(buffer.copy())):
        assert (result.shape, result.dtype, result.tobytes()) == (shape, dtype, data.tobytes())


def test_a_transfer_larger_than_a_chunk_is_whole():
    data = noise((40 * 2**20 + 3,), np.uint8)
    buffer = wgrt.array(data)
    assert np.array_equal(buffer[1:].numpy(), data[1:])


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("u8", "uint8"), ("s32", "int32"), ("s64", "int64"), ("f16", "float16"), (float, "float64")],
)
def test_dtype_names_count_bits(name, dtype):
    assert wgrt.zeros(1, name).dtype == dtype


@pytest.mark.parametrize("dtype", ["i8", "f4", "c8", object, "M8[s]", "nonsense", None, "U1"])
def test_other_dtypes_are_refused(dtype):
    with pytest.raises(wgrt.DTypeError, match="use one of f16, f32"):
        wgrt.zeros(1, dtype)


def test_arrays_keep_their_dtype_and_python_floats_become_f32():
    assert wgrt.array(np.ones(2)).dtype == np.float64
    assert wgrt.array([np.ones(2)]).dtype == np.float64
    assert wgrt.array([[1.5, 2]]).dtype == wgrt.array(1.5).dtype == np.float32
    assert wgrt.array([1, 2]).dtype == np.int64
    assert wgrt.array([1, 2], "u8").numpy().tolist() == [1, 2]
    assert wgrt.array(np.array([1, 2], ">i4")).numpy().tolist() == [1, 2]
    assert wgrt.array(np.array([True, False]), "u8").numpy().tolist() == [1, 0]


class OnlyDlpack:
    def __init__(self, values):
        self.__dlpack__, self.__dlpack_device__ = values.__dlpack__, values.__dlpack_device__


class OnlyArray:
    def __array__(self, dtype=None, copy=None):
        return np.array([1, 2, 3], np.uint8)


@pytest.mark.parametrize(
    "data",
    [
        b"\1\2\3",
        bytearray(b"\1\2\3"),
        memoryview(b"\1\2\3"),
        array.array("f", [1, 2, 3]),
        (ctypes.c_int32 * 3)(1, 2, 3),
        range(1, 4),
        OnlyArray(),
        OnlyDlpack(np.array([1, 2, 3], np.float32)),
        Image.frombytes("RGB", (1, 1), b"\1\2\3"),
        np.array([[3, 0], [2, 0], [1, 0]], np.int32)[::-1, 0],
    ],
    ids=lambda data: type(data).__name__,
)
def test_array_takes_what_the_ecosystem_offers(data):
    assert wgrt.array(data).numpy().ravel().tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: wgrt.array("text"), wgrt.DTypeError, "not numbers"),
        (lambda: wgrt.array(None), wgrt.DTypeError, "not numbers"),
        (lambda: wgrt.array([[1], [2, 3]]), wgrt.ArgumentError, "cannot be read as an array"),
        (lambda: wgrt.array([300], "u8"), wgrt.ArgumentError, "out of range for u8"),
        (lambda: wgrt.array([1j], "f32"), wgrt.DTypeError, "complex"),
        (lambda: wgrt.array(np.ma.array([1.0], mask=[1])), wgrt.ArgumentError, "mask"),
        (lambda: wgrt.zeros((2, -1)), wgrt.ShapeError, "negative"),
        (lambda: wgrt.zeros(2.5), wgrt.ShapeError, "2.5"),
        (lambda: wgrt.zeros((1,) * 9), wgrt.LimitError, "rank 8"),
        (lambda: wgrt.zeros(2**40), wgrt.LimitError, "elements"),
        (lambda: wgrt.from_bytes(b"abc", (1,), "f32"), wgrt.ShapeError, "4 bytes, not 3"),
        (lambda: wgrt.from_bytes("abc", (3,), "u8"), wgrt.ArgumentError, "expected bytes"),
        (lambda: wgrt.zeros(2).write([1, 2, 3]), wgrt.ShapeError, r"\(3,\).*\(2,\)"),
        (lambda: wgrt.zeros(2).write(np.ones(2)), wgrt.DTypeError, "float64.*f32"),
        (lambda: wgrt.zeros(2, "i32").write([1.5, 2]), wgrt.DTypeError, "i32"),
        (lambda: wgrt.zeros(2, "u8").fill(256), wgrt.ArgumentError, "256 does not fit u8"),
        (lambda: wgrt.zeros(2, "u8").fill(0.5), wgrt.ArgumentError, "0.5 does not fit u8"),
        (lambda: wgrt.zeros(2).fill("1"), wgrt.ArgumentError, "must be a number"),
        (lambda: wgrt.zeros(6).reshape(4, -1), wgrt.ShapeError, r"\(6,\) into \(4, -1\)"),
        (lambda: wgrt.zeros(3, "u8").view("u16"), wgrt.ShapeError, "does not divide"),
        (lambda: wgrt.zeros(3)[3], IndexError, "out of range"),
        (lambda: wgrt.zeros(3).map("x"), wgrt.ArgumentError, "mode"),
        (lambda: wgrt.zeros(3).to("gpu"), wgrt.ArgumentError, "wgrt.Device"),
        (lambda: pickle.dumps(wgrt.zeros(3)), TypeError, "numpy"),
    ],
)
def test_bad_input_names_its_cause(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_data_is_copied_at_the_call():
    data = np.ones(4, np.float32)
    with held():
        made, written, added = wgrt.array(data), wgrt.zeros(4), ops.add(data, 0)
        written.write(data)
        data[:] = 9
    assert [buffer.numpy().tolist() for buffer in (made, written, added)] == [[1] * 4] * 3


def test_a_write_is_read_back_at_once():
    buffer = wgrt.from_bytes(bytes(12), (12,), "u8")
    buffer.write(np.frombuffer(b"twelve bytes", np.uint8))
    assert buffer.numpy().tobytes() == b"twelve bytes"


def test_a_write_does_not_overtake_the_kernel_before_it():
    x = wgrt.zeros(2**16)
    with held():
        results = []
        for value in range(5):
            x.write(np.full(2**16, value, np.float32))
            results.append(-x)
    assert [set(result.numpy()) for result in results] == [{-value} for value in range(5)]


def test_a_read_array_outlives_its_buffer():
    values = wgrt.array(np.arange(1000, dtype=np.int32)).numpy()
    gc.collect()
    wgrt.array(np.zeros(1000, np.int32)).numpy()
    assert values.tolist() == list(range(1000)) and values.flags.writeable


@given(st.sampled_from(["uint8", "uint16", "int32", "int64"]), st.data())
def test_views_read_and_write_as_numpys_do(kernel_devices, dtype, data):
    model = noise((300,), dtype).copy()
    with kernel_devices["baseline"].use():
        buffer = wgrt.array(model)
    length = data.draw(st.integers(0, 300))
    starts = [data.draw(st.integers(0, 300 - length)) for _ in range(4)]
    a, b, out, filled = (slice(start, start + length) for start in starts)
    ops.sub(buffer[a], buffer[b], out=buffer[out])
    model[out] = model[a] - model[b]
    buffer[b] = buffer[a]
    model[b] = model[a].copy()
    assert np.array_equal(buffer[a].numpy(), model[a])
    for target in (buffer, model):
        target[filled][: length // 3] = 0
        target[filled][length // 2 :] = 7
        target[a][: length // 4] = noise((length // 4,), dtype, seed=1)
    assert np.array_equal(buffer.numpy(), model)


def test_reshape_view_and_indexing_share_memory():
    x = wgrt.zeros((3, 4), "u8")
    x.reshape(-1)[4:8].view("u32").fill(0x04030201)
    x[-1] += 9
    assert x.numpy().tolist() == [[0] * 4, [1, 2, 3, 4], [9] * 4]
    assert [row.shape for row in x] == [(4,)] * len(x)
    assert x[1][2].numpy() == 3


@pytest.mark.parametrize("name", ["add", "sub", "mul", "truediv", "matmul"])
def test_operators_are_the_kernels(name):
    a, b = np.array([[1, 2], [4, 8]], np.float32), np.array([[2, 4], [1, 8]], np.float32)
    apply, in_place = getattr(operator, name), getattr(operator, f"i{name}")
    x, y = wgrt.array(a), wgrt.array(b)
    for result in (apply(x, y), apply(x, b), apply(a, y)):
        assert isinstance(result, wgrt.Buffer)
        assert np.array_equal(result.numpy(), apply(a, b))
    view = x.reshape(2, 2)
    assert in_place(x, y) is x
    assert np.array_equal(view.numpy(), apply(a, b))


def test_scalars_are_weak_and_distinct():
    x, counts = wgrt.array([1.0, -2.0]), wgrt.array([1, 2], "u8")
    assert (np.float64(2) * -x).dtype == np.float32
    assert (1 - abs(x)).numpy().tolist() == [0, -1]
    assert [(counts + one).dtype for one in (1, 1.0, np.int64(1))] == ["uint8", "float32", "uint8"]
    assert [np.signbit(ops.mul(x[0], zero).numpy()) for zero in (0.0, -0.0)] == [False, True]
    with pytest.raises(wgrt.ArgumentError, match="add: the scalar 300 does not fit u8"):
        counts + 300
    with pytest.raises(wgrt.DTypeError, match="out has dtype uint8, and the result float32"):
        counts /= 2
    with pytest.raises(TypeError, match="unsupported operand"):
        x + "1"


@pytest.mark.parametrize("use", [bool, lambda x: x == x, lambda x: x < 1, lambda x: 1 != x])  # noqa: SIM300
def test_truth_and_comparisons_are_reserved(use):
    with pytest.raises(TypeError):
        use(wgrt.zeros(1))


def test_repr_never_waits():
    with held():
        assert repr(wgrt.array([1.0, 2.0]) + 1).startswith("<wgrt.Buffer f32 (2,) on ")


def test_copies_are_independent():
    x = wgrt.array([1.0])
    copies = [
        x.copy(),
        copy.copy(x),
        copy.deepcopy(x),
        x.astype("f32"),
        x.to(x.device),
        wgrt.array(x),
    ]
    x.fill(2)
    assert [each.numpy().tolist() for each in copies] == [[1]] * 6


@pytest.mark.parametrize(
    "use",
    [
        lambda x: x.read(),
        lambda x: x + 1,
        lambda x: ops.neg(wgrt.zeros(2), out=x),
        lambda x: x.write([1, 2]),
        lambda x: x.fill(0),
        lambda x: x[:1],
        lambda x: x.map().__enter__(),
        lambda x: wgrt.Pipeline().add("neg", x),
        lambda x: wgrt.current_stream().call(print, x),
    ],
)
def test_a_released_handle_raises_and_its_work_and_views_go_on(use):
    with held():
        x = wgrt.array([1.0, 2.0])
        view, negated = x[1:], -x
        x.release()
        x.release()
    with pytest.raises(wgrt.BufferReleasedError, match="released"):
        use(x)
    assert (view.numpy().tolist(), negated.numpy().tolist()) == ([2], [-1, -2])


@pytest.mark.parametrize("mode", ["r", "w", "rw"])
async def test_map_keeps_the_contents_in_every_mode(mode, each_device):
    x = wgrt.array(np.arange(9, dtype=np.uint8)) + 1
    async with x[1:4].map(mode) as view:
        assert view.tolist() == [2, 3, 4] and view.flags.writeable == (mode != "r")
        if mode != "r":
            view[1] = 50
        for use in (x.read, lambda: x + 1, lambda: x.fill(0), x.map().__enter__):
            with pytest.raises(wgrt.BufferMappedError):
                use()
    assert (await (x + 0).read())[:5].tolist() == [1, 2, 3 if mode == "r" else 50, 4, 5]


def test_a_map_waits_for_readers_on_other_streams():
    x, slow = wgrt.array([1.0]), wgrt.Stream(priority=-1)
    slow.call(time.sleep, 0.05)
    earlier = slow.submit("neg", x).output
    with x.map("w") as view:
        view[0] = 5
    assert (earlier.numpy().tolist(), x.numpy().tolist()) == ([-1], [5])


@pytest.mark.parametrize("as_integrated", [False, True])
def test_a_map_is_zero_copy_where_memory_is_shared(fresh_device, as_integrated):
    if as_integrated:
        fresh_device._engine.gpu._always_mappable = False
    x = wgrt.array(np.arange(1000, dtype=np.float32))
    with x.map() as first, pytest.raises(ValueError, match="read-only"):
        first[0] = 1
    with x.map() as second:
        assert second.tolist() == list(range(1000))
    is_shared = "mappable-primary-buffers" in fresh_device.features
    assert np.shares_memory(first, second) == is_shared
    assert fresh_device.memory().live == 4096


def test_a_kept_view_never_shows_another_buffer():
    with wgrt.Device():
        x = wgrt.array(np.ones(2**20, np.float32))
        with x.map("rw") as view:
            pass
        del x
        others = [wgrt.array(np.full(2**20, 7, np.float32)) for _ in range(3)]
        wgrt.synchronize().result()
        assert 7 not in view
        view[:] = 3
        assert all((other.numpy() == 7).all() for other in others)
    view[:] = 4
    assert view.sum() == 4 * 2**20


async def test_a_cancelled_map_leaves_the_buffer_usable(each_device):
    x = await wgrt.submit("neg", np.ones(2, np.float32))
    with held():
        with trio.move_on_after(0.01):
            async with x.map("rw"):
                pytest.fail("the map did not wait")
        wgrt.current_stream().cancel()
    assert (await x.read()).tolist() == [-1, -1]
