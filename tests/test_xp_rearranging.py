"""Joining, padding, rolling and multiplying arrays, against NumPy."""

import random

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgrt
from wgrt import xp

pytestmark = pytest.mark.one_driver


def numbered(*shape, dtype=np.int32):
    return np.arange(1, 1 + np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def assert_agree(function, *arrays):
    """`function` takes a namespace and the arrays."""
    actual = function(xp, *map(xp.asarray, arrays))
    assert isinstance(actual, xp.Array)
    assert_array_equal(actual.numpy(), function(np, *arrays), strict=True)


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric", "wrap"])
def test_padding_of_any_width_and_past_the_binding_limit(mode, kernel_devices):
    chance = random.Random(mode)
    for length in (1, 2, 3, 5):
        widths = [(chance.randrange(14), chance.randrange(14)), (0, 0)]
        assert_agree(lambda ns, x, widths=widths: ns.pad(x, widths, mode), numbered(length, 3))
    with kernel_devices["cramped"].use():
        assert_agree(lambda ns, x: ns.pad(x, ((3, 2), (7001, 5)), mode), numbered(2, 6000))


def test_the_forms_of_widths_and_constants():
    x = numbered(2, 3)
    for widths in (1, (1,), (1, 2), [[1], [2]], np.array([[0, 1], [2, 3]])):
        assert_agree(lambda ns, x, widths=widths: ns.pad(x, widths, constant_values=(8, 9)), x)
    assert_agree(lambda ns, x: ns.pad(x.T, 1, constant_values=x[1, 1]), x)
    assert_agree(lambda ns, x: ns.pad(x[:0], 1, constant_values=2.5), x)
    assert_array_equal(xp.pad(x, {-1: (1, 2)}).numpy(), np.pad(x, ((0, 0), (1, 2))))


@pytest.mark.parametrize(
    "function",
    [
        lambda ns, x: ns.roll(x, 5),
        lambda ns, x: ns.roll(x.T, (1, -1, 10**6 + 1, 1), axis=(0, 1, 2, -2)),
        lambda ns, x: ns.roll(x, 1, axis=(0, 1, 2)),
        lambda ns, x: ns.tile(x[:, ::2], (2, 1, 1, 2)),
        lambda ns, x: ns.tile(x, 0),
        lambda ns, x: ns.tril(x),
        lambda ns, x: ns.pad(x, 1, "wrap"),
        lambda ns, x: ns.stack([x, x[::-1]], axis=-1),
        lambda ns, x: ns.concat(x, axis=1),
        lambda ns, x: ns.concat([x.T, x[0]], axis=None),
    ],
)
def test_elements_move_bit_for_bit(function):
    """They are subnormals, and NaNs with payloads."""
    x = (numbered(2, 3, 4, dtype=np.uint32) | np.uint32([0, 0x7F800000] * 2)).view(np.float32)
    assert_agree(lambda ns, x: function(ns, x).view(np.uint32), x)


def test_joining_promotes_as_numpy_does():
    parts = numbered(2, 9), numbered(2, 0, dtype=np.uint8), numbered(2, 9, dtype=np.float32)
    assert_agree(lambda ns, *parts: ns.concat(parts, axis=1), *parts)


@pytest.mark.parametrize(
    "function",
    [
        lambda ns, x: ns.concat([x, [0.1]]),
        lambda ns, x: ns.stack([x[0], 0.1, 2]),
        lambda ns, x: ns.vecdot(x, [0.1]),
        lambda ns, x: x.dot([0.1]) + ns.matmul([0.1], x),
    ],
)
def test_pythons_floats_keep_their_digits_beside_float64(function):
    assert_agree(function, np.ones(1))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_thousand_parts_need_no_dispatch_each(axis, fresh_device):
    assert_agree(lambda ns, x: ns.stack(ns.unstack(x), axis=axis), numbered(1000, 5))
    assert fresh_device.stats().dispatches == axis


@pytest.mark.parametrize(
    ("function", "a", "b"),
    [
        (lambda ns, a, b: ns.tensordot(a, b, axes=0), (2,), ()),
        (lambda ns, a, b: ns.tensordot(a, b), (5, 2, 3), (2, 3)),
        (lambda ns, a, b: ns.tensordot(a, b, axes=(0, -1)), (0, 2), (3, 0)),
        (lambda ns, a, b: ns.vecdot(a, b, axis=-2), (2, 1, 3, 4), (5, 3, 4)),
        (lambda ns, a, b: ns.vecdot(a, b, axis=0), (3, 2), (3,)),
        (lambda ns, a, b: ns.vecdot(a, b), (0, 1, 3), (2, 3)),
        (lambda ns, a, b: a.dot(b), (2, 3), (4, 3, 2)),
        (lambda ns, a, b: a.dot(b), (2, 3), ()),
    ],
)
def test_the_axes_of_products(function, a, b):
    assert_agree(function, numbered(*a), numbered(*b))


def test_products_promote_and_conjugate():
    assert_agree(lambda ns, a, b: ns.matmul(a, b), numbered(2, 3), numbered(3, dtype=np.float32))
    z = (numbered(2, 3) * (1 + 2j)).astype(np.complex64)
    assert_agree(lambda ns, z: ns.vecdot(z, z[0]), z)


def test_transposed_operands_are_not_copied(fresh_device):
    assert_agree(lambda ns, a: ns.matmul(a.T, ns.matrix_transpose(a)), numbered(5, 5))
    assert_agree(lambda ns, a: ns.tensordot(a, a, axes=(0, 1)), numbered(5, 5))
    assert fresh_device.stats().dispatches == 2


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: xp.concat(x[0, 0]), IndexError, "concat: axis 0"),
        (lambda x: xp.concat([]), ValueError, "concat: .* at least one"),
        (lambda x: xp.concat([x, x.T]), ValueError, r"concat: arrays\[1\] has shape \(3, 2\)"),
        (lambda x: xp.stack([x, x[0]]), ValueError, r"stack: arrays\[1\] has shape \(3,\)"),
        (lambda x: xp.stack([x], axis=3), IndexError, "stack: axis 3"),
        (lambda x: xp.roll(x, (1, 2, 3), axis=(0, 1)), ValueError, "roll: .* differ in length"),
        (lambda x: xp.tile(x, (-1,)), ValueError, "tile: repetitions"),
        (lambda x: xp.tile(x, (2**40,)), wgrt.LimitError, "tile: .* limit"),
        (lambda x: xp.pad(x, 1, "median"), ValueError, "pad: mode must be .* not 'median'"),
        (lambda x: xp.pad(x, 1, "reflect", reflect_type="odd"), ValueError, "pad: reflect_type"),
        (lambda x: xp.pad(x, 1, "edge", constant_values=1), ValueError, "pad: constant_values"),
        (lambda x: xp.pad(x, -1), ValueError, "pad: pad_width"),
        (lambda x: xp.pad(x, (1, 2, 3)), ValueError, r"pad: pad_width .* \(2, 3\)"),
        (lambda x: xp.pad(x[:0], 1, "wrap"), ValueError, "pad: axis 0 .* empty"),
        (lambda x: xp.matmul(x, x), ValueError, r"matmul: .* \(2, 3\)"),
        (lambda x: xp.tensordot(x, x, axes=1), ValueError, r"tensordot: shapes \(2, 3\)"),
        (lambda x: xp.vecdot(x, x[:, :1]), ValueError, "vecdot: .* not broadcast"),
        (lambda x: x.dot(x), ValueError, r"dot: shapes \(2, 3\)"),
    ],
)
def test_errors_name_the_function(call, error, message):
    with pytest.raises(error, match=f"^{message}") as raised:
        call(xp.zeros((2, 3)))
    assert isinstance(raised.value, wgrt.Error)
