"""Seeded random programs over views, dtypes and fusion, beside NumPy on each kind of device.

Values are small whole numbers, so that every step is exact and any difference is a fault.
"""

import os
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgrt
from wgrt import ops
from wgrt.dtypes import DTYPES

SEEDS = range(int(os.environ.get("WGRT_SOAK_SEEDS", "400")) // 10)
SHAPES = [(5,), (7, 9), (8, 12), (3, 4, 8), (2, 5, 3), (67, 84), (3, 2051), (6, 33, 36)]
# Floats hold whole numbers exactly up to here, f16 included.
LARGEST = 2048
NUMPY = SimpleNamespace(
    **{name: getattr(np, name) for name in "abs add maximum minimum less not_equal where".split()},  # noqa: SIM905
    sub=np.subtract,
    mul=np.multiply,
    transpose=np.transpose,
    concatenate=np.concatenate,
    matmul=np.matmul,
    reduce_max=np.max,
    argmin=np.argmin,
    take=np.take,
    reduce_sum=lambda x, axis: x.sum(
        axis, x.dtype if x.dtype.kind in "fc" or x.dtype == "u8" else "i8"
    ),
    pad=lambda x, widths, value: np.pad(x, widths, constant_values=value),
)


def random_index(random, shape):
    def item(length):
        if random.random() < 0.15:
            return int(random.integers(-length, length))
        step = int(random.choice([1, 1, 1, 2, 3, -1, -2]))
        return slice(int(random.integers(min(length, 5))) if step > 0 else None, None, step)

    return tuple(map(item, shape[: random.integers(1, len(shape) + 1)]))


def random_step(random, values):
    """A function of the library and of all values so far, which gives another or assigns."""
    at = max(len(values) - int(random.geometric(0.6)), 0)
    other, third = map(int, random.integers(len(values), size=2))
    x, dtype = values[at], DTYPES[random.integers(len(DTYPES))]
    if not x.ndim:
        return lambda lib, v: v[at].reshape(1)
    if x.dtype.kind == "c":
        dtype = np.dtype(random.choice(["complex64", "complex128", "bool"]))
    axis, number = int(random.integers(x.ndim)), int(random.integers(3))
    order, index = random.permutation(x.ndim).tolist(), random_index(random, x.shape)
    widths = random.integers(0, 4, (x.ndim, 2)).tolist()
    name = random.choice(["add", "sub", "mul", "maximum", "minimum", "less", "not_equal"])
    if x.dtype.kind == "c" and name in ("maximum", "minimum", "less"):
        # NumPy orders complex numbers, and wgrt refuses to.
        name = "mul"
    corner = tuple(slice(0, 1) if random.random() < 0.5 else slice(None) for _ in x.shape)
    flip = tuple(slice(None, None, int(random.choice([1, -1]))) for _ in x.shape)

    def alike(values, place):
        return (
            values[place]
            .astype(x.dtype if values[place].dtype.kind != "c" else bool)
            .astype(x.dtype)
        )

    def assign(_, values):
        # Into a copy, since NumPy's slices are views and these are not.
        result = values[at].copy()
        result[index] = result[flip][index] if number else values[at][index] * values[at][index]
        return result

    steps = [
        lambda lib, v: v[at][index],
        lambda lib, v: v[at][index],
        lambda lib, v: lib.transpose(v[at], order),
        lambda lib, v: v[at].reshape(x.shape[::-1]),
        lambda lib, v: lib.pad(v[at], widths, number % 2),
        lambda lib, v: v[at].astype(dtype),
        lambda lib, v: getattr(lib, name)(v[at], number),
        lambda lib, v: getattr(lib, name)(v[at], alike(v, other)),
        lambda lib, v: getattr(lib, name)(v[at][flip], v[at][corner]),
        lambda lib, v: lib.where(v[other], v[at], alike(v, third)),
        lambda lib, v: lib.concatenate([v[at], v[at][flip]], axis),
        lambda lib, v: lib.take(v[at], [0, -1, 0], axis),
        lambda lib, v: lib.matmul(v[at], lib.transpose(v[at][flip], [*range(x.ndim - 2), -1, -2])),
        lambda lib, v: lib.reduce_sum(v[at], axis),
        lambda lib, v: (lib.reduce_max if number else lib.argmin)(lib.abs(v[at]), axis),
        assign,
    ]
    return steps[random.integers(len(steps))]


def is_exact(values, result):
    """Whether NumPy and wgrt owe the same result."""
    is_small = 0 < result.size < 40_000 and np.abs(result.astype(complex)).max() < LARGEST
    # A float that does not fit an integer saturates, where NumPy's cast is undefined.
    floats = [each for each in values if each.dtype.kind == "f"]
    return is_small and all(each.min() >= 0 and each.max() < 128 for each in floats)


def random_program(seed):
    random = np.random.default_rng(seed)
    shape = SHAPES[seed % len(SHAPES)]
    inputs = [
        random.integers(0, 3, own).astype(DTYPES[random.integers(len(DTYPES))])
        for own in (shape, shape[-1:], shape)
    ]
    values, steps = list(inputs), []
    while len(steps) < 8:
        step = random_step(random, values)
        try:
            result = np.asarray(step(NUMPY, values))
        except (ValueError, TypeError, IndexError, Warning):
            continue
        if is_exact([*values, result], result):
            steps.append(step)
            values.append(result)
    kept = sorted({len(values) - 1, *random.integers(len(values), size=2).tolist()})
    return inputs, steps, kept, values


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_agrees_with_numpy(each_device, seed):
    inputs, steps, kept, expected = random_program(seed)

    @wgrt.pipeline
    def program(*values):
        for step in steps:
            values = (*values, step(ops, values))
        return tuple(values[index] for index in kept)

    for index, result in zip(kept, program(*inputs), strict=True):
        assert_array_equal(result.numpy(), expected[index], strict=True)
