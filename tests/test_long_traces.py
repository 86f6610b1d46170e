"""Like steps of a trace are planned and lowered once, and its cost is linear in its length."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import wgrt
from wgrt import ops
from wgrt.planning import prelude

SHIFT = wgrt.elementwise("x * gain + by", params={"gain": 2, "by": 1})
DOUBLE = wgrt.pipeline(lambda x: ops.softmax(x * 2))


def chain(xs, n):
    x = xs[0]
    for step in range(n):
        x = x * 0.5 + step
    return x


def state_in_place(xs, n):
    for x in xs[1:]:
        xs[0] += x * xs[0]


def readers_of_copies(xs, n):
    x = xs[0]
    for _ in range(n):
        x = x.copy()
    return [x + 1 for _ in range(n)]


WORKLOADS = {
    "readers of copies": readers_of_copies,
    "chain": chain,
    "state in place": state_in_place,
    "sum": lambda xs, n: sum(xs[1:], xs[0]),
    "many results": lambda xs, n: [ops.softmax(x + 1) for x in xs],
    "nested": lambda xs, n: [DOUBLE(x) for x in xs],
}


def plan_only(function, *arguments, fuse=True, **options):
    wgrt.Pipeline().add(wgrt.pipeline(function, fuse=fuse), *arguments, **options)


def count_calls(function, n, with_out):
    xs, calls = [wgrt.zeros(8) for _ in range(n)], []
    out = tuple(wgrt.zeros(8) for _ in range(n)) if with_out else None
    sys.setprofile(lambda frame, event, argument: calls.append(None))
    try:
        plan_only(function, xs, n, out=out)
    finally:
        sys.setprofile(None)
    return len(calls)


@pytest.mark.parametrize(
    ("name", "with_out"), [*((name, False) for name in WORKLOADS), ("many results", True)]
)
def test_four_times_the_steps_take_four_times_the_calls(name, with_out):
    _, short, long = (count_calls(WORKLOADS[name], n, with_out) for n in (4, 30, 120))
    assert long < 4.2 * short


def test_like_steps_are_lowered_once_whatever_their_scalars(monkeypatch):
    launches, dispatch = [], prelude.dispatch
    monkeypatch.setattr(prelude, "dispatch", lambda *call: launches.append(1) or dispatch(*call))

    def layers(x, weights):
        for step, each in enumerate(weights):
            x = ops.softmax(x @ each + step / 2)
        return x

    counts = []
    for length in (3, 30):
        plan_only(layers, wgrt.zeros((8, 8)), [wgrt.zeros((8, 8)) for _ in range(length)])
        counts.append(len(launches))
        launches.clear()
    assert counts[0] == counts[1]


CALLS = {
    "add": lambda x, n: x + n,
    "clip": lambda x, n: ops.clip(x, n, 100),
    "choice": lambda x, n: ops.where(n, x, n + 1),
    "pick": lambda x, n: ops.where(ops.less(x, n * 50), n, x),
    "pad": lambda x, n: ops.pad(x, 1, n),
    "custom": lambda x, n: SHIFT(x, gain=n),
}


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *(("add", dtype) for dtype in ("f16", "f32", "f64", "u8", "i32", "i64", "c64")),
        *((name, dtype) for name in list(CALLS)[1:] for dtype in ("f16", "u8")),
    ],
)
def test_each_repeat_has_its_own_numbers(name, dtype):
    def calls(x):
        return [CALLS[name](x, n) for n in (2, 3, 0, 1, 2, 7, 4, 6, 100, 101)]

    x = wgrt.array(np.arange(0, 250, 10), dtype)
    for traced, plain in zip(wgrt.pipeline(calls, fuse=False)(x), calls(x), strict=True):
        assert_array_equal(traced.numpy(), plain.numpy(), strict=True)


def test_equal_scalars_need_no_other_shader_than_unequal_ones(fresh_device):
    pipeline, x = (
        wgrt.pipeline(lambda x, a, b: ops.scalar_mul(ops.scalar_mul(x, a), b)),
        wgrt.zeros(4),
    )
    pipeline(x, 2, 3).numpy()
    compiles = fresh_device.stats().compiles
    pipeline(x, 2, 2).numpy()
    assert fresh_device.stats().compiles == compiles


def test_a_repeat_on_other_aliases_is_planned_again():
    def turn(x, y):
        ops.transpose(x, out=y)
        ops.transpose(x, out=x)
        return x + y, x + x

    values = np.arange(36, dtype=np.float32).reshape(6, 6)
    for result in wgrt.pipeline(turn)(wgrt.array(values), wgrt.zeros((6, 6))):
        assert_array_equal(result.numpy(), 2 * values.T)
