"""A plain call with new numbers reuses a plan, and gives what a plan of its own would."""

import numpy as np
import pytest

import wgrt
from wgrt import ops, xp
from wgrt.core import refills, work

FLOATS = [0.5, 1.5, -0.0, 3.25, float("inf"), float("nan"), 1e300, 1e-42, 65520.0, -6.1094761e-05]
INTEGERS = [
    64,
    65,
    127,
    100,
    -65,
    -128,
    -100,
    -66,
    0,
    1,
    300,
    301,
    302,
    2**40,
    2**40 + 1,
    2**40 + 2,
]
scaled = wgrt.elementwise("x * gain + lift", params={"gain": 1.0, "lift": 0})
CALLS = {
    "add": lambda x, n: x + n,
    "reversed": lambda x, n: n - x,
    "in place, unaligned": lambda x, n: ops.mul(x[1:], n, out=x[1:]),
    "compared": lambda x, n: ops.less(x, n),
    "clip": lambda x, n: ops.clip(x, n, max=101),
    "where": lambda x, n: ops.where(ops.less(x, 1), n, 100),
    "condition": lambda x, n: ops.where(n, x, 7),
    "NumPy's": lambda x, n: x * np.float64(n),
    "custom": lambda x, n: scaled(x, gain=n, lift=2),
}


def outcome(call, values, number):
    try:
        result = call(wgrt.array(values), number).numpy()
    except wgrt.Error as error:
        return str(error)
    return result.dtype, result.tobytes()


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "i4", "u8"])
@pytest.mark.parametrize("name", CALLS)
@pytest.mark.one_driver
def test_a_refilled_plan_is_as_good_as_a_new_one(name, dtype, monkeypatch):
    values, engine = np.arange(7).astype(dtype) * 20, wgrt.device()._engine
    results = []
    for is_refilled in (True, False):
        # A new target has no plans.
        engine.use_winners({})
        if not is_refilled:
            monkeypatch.setattr(refills.Refill, "with_numbers", lambda self, numbers: None)
        results.append([outcome(CALLS[name], values, each) for each in FLOATS + INTEGERS])
    assert results[0] == results[1]


def test_only_the_first_number_is_planned(fresh_device, monkeypatch):
    lowered, lower = [], work.lower
    monkeypatch.setattr(work, "lower", lambda *each: lowered.append(each) or lower(*each))
    x = wgrt.zeros(4)
    assert [(x + (n + 0.5)).numpy()[0] for n in range(20)] == [n + 0.5 for n in range(20)]
    assert len(lowered) == 1
    array, indices = xp.asarray(x), xp.asarray([1, 3])
    lowered.clear()
    for n in range(20):
        array[indices] = n + 0.5
    assert len(lowered) == 1 and x.numpy().tolist() == [0, 19.5, 0, 19.5]


@pytest.mark.parametrize("wrap", [lambda function: function, wgrt.pipeline])
@pytest.mark.parametrize("dtype", ["f2", "f4", "i8"])
@pytest.mark.one_driver
def test_each_number_lands_at_its_indices(dtype, wrap):
    def fill(x, *indices):
        for number, where in enumerate(indices, 64):
            x[where] = number
            xp.add_at(x, where, number + 8)

    x = xp.zeros(4, dtype=np.dtype(dtype))
    wrap(fill)(x, *(xp.asarray([place, place]) for place in range(4)))
    assert x.tolist() == [3 * number + 16 for number in range(64, 68)]


def test_a_refilled_plan_falls_back_with_its_own_number(fresh_device, monkeypatch):
    from wgrt.gpu import native

    create, sources = native.create_shader_module, []

    def refuse_the_first(device, source, trusted):
        sources.append(source)
        if source == sources[0]:
            raise native.GPUError("no, thank you")
        return create(device, source, trusted)

    monkeypatch.setattr(native, "create_shader_module", refuse_the_first)
    x = wgrt.zeros(4)
    assert [(x + (n + 0.5)).numpy()[0] for n in range(5)] == [n + 0.5 for n in range(5)]


@pytest.mark.parametrize("wrap", [lambda function: function, wgrt.pipeline])
def test_a_number_is_not_taken_for_an_equal_one_beside_it(wrap):
    def calls(x, u):
        picks = [ops.where(c, x, other) for other in (True, np.int32(0)) for c in (2.0, 1.0, 0.0)]
        return picks + [ops.clip(u, np.uint8(255), most) for most in (255, 128)]

    results = wrap(calls)(wgrt.array([5.0]), wgrt.array(np.uint8([250])))
    assert [each.numpy()[0] for each in results] == [5, 5, 1, 5, 5, 0, 255, 128]
