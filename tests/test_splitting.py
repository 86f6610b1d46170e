"""Work past the binding limit is cut into few pieces, and fusion leaves it enough bindings."""

import functools
import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgrt
from wgrt import ops

pytestmark = pytest.mark.one_driver


def swap(x):
    return ops.transpose(x, (1, 0, 2))


def count_steps(function, *shapes):
    """It is only planned, so its buffers take no memory."""
    with wgrt.Device(limits={"max-storage-buffer-binding-size": 2**27}):
        pipeline = wgrt.pipeline(function)
        wgrt.Pipeline().add(pipeline, *map(wgrt.zeros, shapes))
        return len(pipeline.steps)


@pytest.mark.parametrize("shape", [(50, 101, 103, 105), (3, 4001, 5003)])
def test_a_transpose_takes_at_most_the_square_of_its_windows(shape):
    # Each side is two windows, which halving by round numbers may make three or four.
    for axes in itertools.permutations(range(len(shape))):
        assert count_steps(lambda x, axes=axes: ops.transpose(x, axes), shape) <= 16, axes


@pytest.mark.parametrize(
    ("function", "shapes"),
    [
        (lambda x: ops.softmax(swap(x)), [(300, 1000, 128)]),
        (lambda x, w: swap(x).reshape(-1, 128) @ w, [(300, 1000, 128), (128, 8)]),
        (lambda x: ops.argmin(x[::7, ::-3], 0), [(6001, 7001)]),
        (lambda x: ops.reduce_sum(swap(x)), [(301, 1001, 127)]),
        (lambda x: ops.take(ops.transpose(x), [0, 1, 5]), [(6001, 7001)]),
        (lambda x: ops.reduce_sum(ops.pad(x, (0, 3)), 0), [(3, 11_200_001)]),
        (lambda x: ops.transpose(ops.transpose(x).reshape(6001, 7001)) + 1, [(6001, 7001)]),
    ],
)
def test_views_fused_into_split_work_take_few_steps(function, shapes):
    assert count_steps(function, *shapes) <= 32


@pytest.mark.parametrize(
    "function",
    [
        lambda lib, x: lib.transpose(x, (2, 1, 0)),
        lambda lib, x: lib.argmax(lib.transpose(x, (1, 0, 2)).reshape(-1, 33), 1),
        lambda lib, x: lib.take(lib.transpose(x, (2, 0, 1)), [0, 9001, -1]),
        lambda lib, x: lib.transpose(lib.transpose(x, (2, 1, 0)).reshape(31, -1), (1, 0)) + 1,
        lambda lib, x: lib.transpose(x, (2, 1, 0)).reshape(x.shape) + x[::-1, :, ::-1],
        lambda lib, x: lib.pad(x, 2).reshape(35, -1)[:, ::-1] * 2,
    ],
)
def test_views_that_do_not_compose_are_split_too(kernel_devices, function):
    x = np.random.default_rng(0).random((30, 31, 33), np.float32)
    with kernel_devices["cramped"].use():
        result = wgrt.pipeline(functools.partial(function, ops))(x)
    assert_array_equal(result.numpy(), function(np, x))


@pytest.mark.parametrize(
    ("kernel", "x"),
    [
        (lambda x: ops.argmax(x, 1), np.arange(4000, dtype=np.float32).reshape(2, -1)),
        (lambda x: ops.sharpen(x, 1, 9), np.ones((20, 21, 3), np.float32)),
        (lambda x: ops.softmax(x), np.ones((1, 40_000), np.float32)),
        (lambda x: x @ ops.transpose(x), np.ones((90, 90), np.float32)),
    ],
)
@pytest.mark.parametrize("each_device", ["baseline", "cramped"], indirect=True)
def test_a_tail_leaves_a_kernel_the_bindings_that_it_needs(each_device, kernel, x):
    plain = kernel(wgrt.array(x))
    for count in range(1, 8):
        terms = [wgrt.zeros(plain.shape, plain.dtype) for _ in range(count)]
        fused = wgrt.pipeline(lambda x, *terms: sum(terms, kernel(x)))
        assert_array_equal(fused(x, *terms).numpy(), plain.numpy())


def test_a_long_chain_of_views_that_do_not_compose_is_cut():
    def shuffle(lib, x):
        for shape in [(6, 35), (10, 21), (14, 15)] * 20:
            x = lib.transpose(x.reshape(shape))
        return x

    x, fused = np.arange(210, dtype=np.float32), wgrt.pipeline(functools.partial(shuffle, ops))
    assert_array_equal(fused(x).numpy(), shuffle(np, x))
    assert len(fused.steps) == 20
