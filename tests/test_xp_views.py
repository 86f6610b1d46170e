"""Views lie where NumPy's do, and copies are made where NumPy makes them."""

import copy
import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import held

import wgrt
from wgrt import xp
from wgrt.core.handles import allocation_of, layout_of
from wgrt.xp.base import view_in

pytestmark = pytest.mark.one_driver


def random_shape(chance, size):
    shape = [1] * chance.randint(1, 4)
    for factor in (2, 2, 2, 2, 2, 3, 3, 3, 5):
        if size and size % factor == 0:
            shape[chance.randrange(len(shape))] *= factor
            size //= factor
    shape[-1] *= size
    return tuple(shape)


def random_step(chance, x):
    """A function of a namespace and an array like `x`. It may be one that must be refused."""
    rank = x.ndim
    first, second = (chance.randint(-rank - 1, rank) for _ in range(2))
    order = chance.sample(range(rank), rank)
    some = tuple(axis - rank * chance.randrange(2) for axis in order[: chance.randint(0, rank)])
    places = tuple(chance.sample(range(rank), len(some)))
    shape = random_shape(chance, x.size)
    wider = (2,) * chance.randrange(2) + tuple(3 if n == 1 else n for n in x.shape)
    index = tuple(slice(chance.randrange(2), None, chance.choice([1, 1, 2])) for _ in some)
    dtype = chance.choice([np.uint8, np.int16, np.float32, np.complex64, np.complex128])
    steps = [
        lambda ns, x: x[(..., *index)],
        lambda ns, x: x.T,
        lambda ns, x: x.mT,
        lambda ns, x: x.transpose(order),
        lambda ns, x: x.swapaxes(first, second),
        lambda ns, x: x.squeeze(),
        lambda ns, x: x.real,
        lambda ns, x: x.imag if x.dtype.kind == "c" else x,
        lambda ns, x: x.view(dtype),
        lambda ns, x: ns.reshape(x, shape, **({"copy": False} if ns is xp else {})),
        lambda ns, x: ns.permute_dims(x, some),
        lambda ns, x: ns.moveaxis(x, some, places),
        lambda ns, x: ns.expand_dims(x, (first, second)) if rank < 5 else x,
        lambda ns, x: ns.squeeze(x, some),
        lambda ns, x: ns.flip(x, axis=some) if rank else x,
        lambda ns, x: ns.broadcast_to(x, wider) if rank < 5 else x,
    ]
    return chance.choice(steps)


def placement(x, whole):
    """Its shape and dtype, and in bytes its first element and the strides that count."""
    if isinstance(x, np.ndarray):
        first, strides = x.ctypes.data - whole.ctypes.data, x.strides
    else:
        first = layout_of(x).offset + view_in(x).offset * x.itemsize
        strides = [axis.stride * x.itemsize for axis in view_in(x).axes]
    strides = [stride for stride, length in zip(strides, x.shape, strict=True) if length > 1]
    return x.shape, x.dtype, x.size and (first, strides)


@pytest.mark.parametrize("seed", range(4))
def test_chains_of_views_lie_where_numpys_do(seed):
    chance = random.Random(seed)
    for _ in range(150):
        expected = whole = np.zeros(random_shape(chance, 240), np.complex64)
        actual = memory = xp.zeros(whole.shape, dtype=whole.dtype)
        for _ in range(6):
            step = random_step(chance, expected)
            try:
                following = step(np, expected)
            except ValueError:
                following = None
            if following is None or (following.size and not np.shares_memory(following, whole)):
                with pytest.raises(ValueError):
                    step(xp, actual)
                continue
            if any(stride % following.itemsize for stride in following.strides):
                continue
            expected, actual = following, step(xp, actual)
            assert placement(actual, whole) == placement(expected, whole)
            assert allocation_of(actual) is allocation_of(memory)


def shares(first, second):
    return allocation_of(first) is allocation_of(second)


def test_what_is_copied_and_what_is_shared():
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    x = xp.asarray(values)
    same = [x.ravel(), x.conj(), x.astype(x.dtype, copy=False), x.to_device(x.device), x.view()]
    same += [*xp.unstack(x, axis=1), *xp.broadcast_arrays(x, x[0]), xp.matrix_transpose(x)]
    assert all(shares(each, x) for each in same)
    copies = [x.flatten(), x.astype(x.dtype), copy.copy(x), copy.deepcopy(x), xp.tile(x, 1)]
    copies += [xp.reshape(x, 6, copy=True), xp.roll(x, 0), xp.pad(x, 0), xp.concat([x])]
    for each in copies:
        assert not shares(each, x)
        assert_array_equal(each.numpy().ravel(), values.ravel())
    for each in (x.T.ravel(), x.T.reshape(-1)):
        assert not shares(each, x)
        assert_array_equal(each.numpy(), values.T.ravel())
    assert [each.tolist() for each in xp.unstack(x, axis=-1)] == values.T.tolist()


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
def test_the_parts_of_complex_numbers_can_be_written(dtype):
    expected = (np.arange(6) + 10j * np.arange(6)).astype(dtype).reshape(2, 3)
    actual = xp.asarray(expected)
    for z in (expected, actual):
        z.real = z.imag
        z.imag[1] += 1
        z.T[::2].imag.fill(7)
    assert_array_equal(actual.conj().numpy(), expected.conj(), strict=True)


def test_a_real_array_has_zeros_for_imaginary_parts():
    x = xp.asarray([1, 2])
    assert (x.real.tolist(), x.imag.tolist(), x.imag.dtype) == ([1, 2], [0, 0], xp.int64)
    with pytest.raises(TypeError, match="no imaginary part"):
        x.imag = 1


def test_a_view_as_another_dtype_is_written_through():
    expected = np.arange(24, dtype=np.uint8).reshape(2, 12)
    actual = xp.asarray(expected)
    for x in (expected, actual):
        x[:, 1:9].view(np.uint32)[:, 1] += 0x01010101
    assert_array_equal(actual.numpy(), expected)
    with pytest.raises(wgrt.ShapeError, match=r"view: .* not whole elements apart"):
        actual[:, :8].view(np.uint64)


def test_moving_to_another_device_does_not_wait(kernel_devices):
    other, x = kernel_devices["baseline"], xp.asarray([[1, 2], [3, 4]])
    with held():
        moved = [x.T.to_device(other), x.T.to_device(other, stream=wgrt.Stream(device=other))]
        moved.append(xp.asarray(x.T, dtype=xp.int8, device=other))
        moved.append(xp.asarray([x[:, 0], [2, 4]], device=other))
    assert [(each.device, each.tolist()) for each in moved] == [(other, [[1, 3], [2, 4]])] * 4


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x[0].mT, wgrt.ShapeError, r"mT: shape \(3,\)"),
        (lambda x: x.reshape(4), wgrt.ShapeError, r"reshape: cannot reshape \(2, 3\) into \(4,\)"),
        (lambda x: xp.expand_dims(x, 3), IndexError, "expand_dims: axis 3 is out of range"),
        (lambda x: xp.expand_dims(x, range(7)), wgrt.LimitError, "expand_dims: .* rank 8"),
        (lambda x: xp.squeeze(x, 1), wgrt.ShapeError, r"squeeze: axis 1 of shape \(2, 3\)"),
        (lambda x: xp.broadcast_to(x, (3,)), wgrt.ShapeError, r"broadcast_to: shape \(2, 3\)"),
        (lambda x: xp.broadcast_shapes(2, (3,)), wgrt.ShapeError, "broadcast_shapes: shapes"),
        (lambda x: xp.moveaxis(x, (0, 1), 0), wgrt.ShapeError, "moveaxis: .* differ in length"),
        (lambda x: xp.unstack(x, axis=2), IndexError, "unstack: axis 2"),
        (lambda x: x.to_device("cpu"), wgrt.ArgumentError, "to_device: device must be"),
        (lambda x: (x * 1j).astype(x.dtype), wgrt.DTypeError, "astype: complex64 would lose"),
        (lambda x: x.view(">f4"), wgrt.DTypeError, "view: .* big-endian"),
    ],
)
def test_errors_name_the_function(call, error, message):
    with pytest.raises(error, match=f"^{message}"):
        call(xp.zeros((2, 3)))
