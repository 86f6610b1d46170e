"""`@wgrt.pipeline`: tracing, the ways that replay could surprise, and fusion."""

import collections
import gc
import pickle
import types

import numpy as np
import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

import wgrt
from wgrt import ops


@wgrt.pipeline
def chain(a, b, scale=0.5):
    """Five kernels."""
    return ops.relu((a + b) * a - b) * scale


def floats(*values):
    return wgrt.array(np.array(values, np.float32))


def dispatches(function, *inputs):
    before = wgrt.device().stats().dispatches
    result = function(*inputs)
    wgrt.synchronize().result()
    return result, wgrt.device().stats().dispatches - before


def test_it_is_traced_once_per_shapes_dtypes_and_parameters(fresh_device):
    traces = []

    @wgrt.pipeline
    def scaled(x, amount=1.0):
        traces.append((x.shape, x.dtype, amount))
        return x * amount + 1

    for size, amount in [(2, 2.0), (2, 2.0), (3, 2.0), (2, 3.0), (2, 2.0)]:
        result = wgrt.submit(scaled, np.ones(size, np.float32), amount=amount).result()
        assert result.numpy().tolist() == [amount + 1] * size
    assert len(traces) == 3 and fresh_device.stats().compiles == 1
    for amount in range(200):
        scaled(floats(1), amount=amount)
    assert len(scaled._plans) <= 64


async def test_many_tasks_run_it_at_once():
    async def task(value):
        result = await wgrt.submit(chain, floats(value), floats(1))
        await trio.sleep(0.001)
        assert await result.read() == ((value + 1) * value - 1) / 2

    async with trio.open_nursery() as nursery:
        for value in range(1, 30):
            nursery.start_soon(task, value)


def test_outputs_are_fresh_even_where_the_function_returns_what_it_was_given():
    weights = floats(7)

    @wgrt.pipeline
    def aliases(x):
        doubled = x * 2
        return x, weights, doubled, doubled, doubled[1:]

    x = floats(1, 2)
    results = aliases(x)
    for changed in (x, weights, results[2]):
        changed.fill(0)
    assert [each.numpy().tolist() for each in results] == [[1, 2], [7], [0, 0], [2, 4], [4]]


@pytest.mark.parametrize("fuse", [True, False])
def test_out_may_be_the_inputs(fuse):
    swap = wgrt.pipeline(fuse=fuse)(lambda a, b: (b, a))
    step = wgrt.pipeline(fuse=fuse)(lambda a, b: (a + b, a - b))
    a, b = floats(5), floats(3)
    first, second = swap(a, b, out=(a, b))
    assert first is a and second is b
    step(a, b, out=(a, b))
    assert (a.numpy(), b.numpy()) == (8, -2)


def test_closed_over_buffers_are_live_and_other_values_frozen():
    weights, total, settings = floats(2), floats(0), {"offset": 1.0}

    @wgrt.pipeline
    def accumulate(x):
        ops.add(total, x * weights + settings["offset"], out=total)
        return x + 0

    accumulate(floats(1))
    weights.fill(10)
    settings["offset"] = 1000.0
    accumulate(floats(1))
    assert total.numpy() == 14
    settings["offset"] = 1.0
    # An argument that is also closed over shows the write.
    assert accumulate(total).numpy() == total.numpy() == 155


def test_state_that_is_updated_and_returned_stays_the_callers():
    holder = types.SimpleNamespace(state=(state := floats(10)))

    @wgrt.pipeline
    def step(x):
        holder.state += x
        return holder.state

    out = floats(500)
    assert step(floats(1), out=out).numpy() == 11 and step(floats(1)).numpy() == 12
    assert holder.state is state and state.numpy() == 12


def test_a_constant_that_did_not_fit_is_uploaded_again():
    with wgrt.Device(memory_limit=3 * 2**20):
        hoard, table = wgrt.zeros(2**19), np.ones(2**19, np.float32)
        hoard.fill(1).result()
        first = wgrt.pipeline(lambda x: x + wgrt.array(table)[:1])
        with pytest.raises(wgrt.OutOfMemoryError):
            first(floats(1)).numpy()
        hoard.release()
        assert first(floats(1)).numpy() == 2


def test_buffers_made_inside_start_afresh_on_every_run():
    @wgrt.pipeline
    def run(x):
        total, start, table = wgrt.zeros(2), wgrt.array([1.0, 2.0]), wgrt.array([3.0, 4.0])
        total += x
        start += total
        total[1:].write([100])
        x.fill(5)
        return start + total + np.ones(2, np.float32), table

    for _ in range(2):
        x = floats(1, 1)
        result, table = run(x)
        assert (result.numpy().tolist(), table.numpy().tolist()) == ([4, 104], [3, 4])
        assert x.numpy().tolist() == [5, 5]
        table.fill(0)


class Model:
    def __init__(self, weight):
        self.weight = floats(weight)

    @wgrt.pipeline
    def forward(self, x):
        return chain(x, self.weight, scale=1.0)


def test_it_nests_and_can_be_a_method(fresh_device):
    first, second = Model(1), Model(2)
    assert [model.forward(floats(3)).numpy() for model in (first, second, first)] == [11, 13, 11]
    assert wgrt.submit(second.forward, floats(3)).result().numpy() == 13
    del first, second
    gc.collect()
    assert fresh_device.memory().live == 0


def undecorated(x):
    return -x


def test_it_pickles_and_describes_itself():
    assert pickle.loads(pickle.dumps(chain)) is chain
    assert pickle.loads(pickle.dumps(wgrt.pipeline(undecorated)))(floats(1)).numpy() == -1
    assert pickle.loads(pickle.dumps(ops.add)) is ops.add
    assert isinstance(chain, wgrt.Pipeline) and chain.__doc__ == "Five kernels."


def test_arguments_may_be_nested():
    total = wgrt.pipeline(lambda pair, named: pair[0] + pair[1] * named["weight"])
    assert total([floats(1), floats(2)], named={"weight": floats(10)}).numpy() == 21
    layers = type("Layers", (list,), {})([floats(3), floats(4)])
    assert total(layers, collections.OrderedDict(weight=floats(100))).numpy() == 403


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        (lambda x: x.numpy(), wgrt.CaptureError, "read cannot be used in a traced pipeline"),
        (lambda x: wgrt.submit("neg", x).result(), wgrt.CaptureError, "run only after"),
        (lambda x: wgrt.array([x]), wgrt.ArgumentError, "list cannot be read as an array: read"),
        (lambda x: wgrt.synchronize(), wgrt.CaptureError, "synchronize"),
        (lambda x: wgrt.Pipeline()(), wgrt.CaptureError, "fixed buffers"),
        (lambda x: 5, wgrt.ArgumentError, "returns a buffer"),
        (lambda x, missing: x, wgrt.ArgumentError, "missing"),
        (lambda x: x + wgrt.zeros(3), wgrt.ShapeError, "add: shapes"),
    ],
)
def test_what_cannot_be_traced_raises_at_the_call(body, error, message):
    with pytest.raises(error, match=message):
        wgrt.pipeline(body)(floats(1, 2))
    assert (-floats(1)).numpy() == -1


def test_a_stand_in_that_escapes_cannot_be_used():
    escaped = []
    wgrt.pipeline(lambda x: escaped.append(-x))(floats(1))
    for use in (escaped[0].numpy, lambda: escaped[0] + 1):
        with pytest.raises(wgrt.CaptureError, match="stand-in"):
            use()


def test_a_chain_is_one_dispatch_unless_fusion_is_off(fresh_device):
    a, b = floats(1, 2, 3), floats(4, 5, -6)
    fused, count = dispatches(chain, a, b)
    apart, apart_count = dispatches(wgrt.pipeline(chain.__wrapped__, fuse=False), a, b)
    assert (count, apart_count) == (1, 5)
    assert fused.numpy().tolist() == apart.numpy().tolist() == [0.5, 4.5, 0]
    assert [step.name for step in chain.steps] == ["add+mul+sub+relu+mul"]


def test_a_returned_intermediate_is_still_produced(fresh_device):
    both = wgrt.pipeline(lambda x: ((middle := x * 2 + 1), -middle * 2))
    results, count = dispatches(both, floats(1))
    assert [each.numpy() for each in results] == [3, -6] and count == 2


def test_intermediates_share_memory(fresh_device):
    @wgrt.pipeline(fuse=False)
    def long(x):
        for _ in range(40):
            x = x + 1
        return x

    assert (long(wgrt.zeros(2**18)).numpy() == 40).all()
    assert fresh_device.memory().peak <= 4 * 2**20


def test_a_long_chain_splits_into_a_few_shaders(fresh_device):
    @wgrt.pipeline
    def long(x, y):
        for _ in range(1000):
            x = x + y
        return x

    result, count = dispatches(long, floats(0), floats(1))
    assert result.numpy() == 1000 and 2 < count < 20 and fresh_device.stats().compiles <= 2


def test_more_inputs_than_bindings(each_device):
    result, count = dispatches(wgrt.pipeline(lambda *xs: sum(xs)), *map(floats, range(60)))
    assert result.numpy() == sum(range(60)) and 1 < count < 30


def test_fusion_keeps_each_steps_dtype():
    @wgrt.pipeline
    def narrow(counts, halves):
        return ops.maximum(counts + 200, 100), (halves + 2048 - 2048).astype("f32")

    counts, halves = narrow(np.array([100], np.uint8), np.array([0.5], np.float16))
    assert (counts.numpy(), halves.numpy()) == (100, 0)


_STEP = st.tuples(
    st.sampled_from(["add", "sub", "mul", "maximum", "row", "shifted", "in place", "reshaped"]),
    st.integers(0, 99),
    st.integers(0, 99),
)


def _interpret(steps, kernels, *values):
    values = list(values)
    for name, first, second in steps:
        a, b = values[first % len(values)], values[second % len(values)]
        if name == "row":
            values.append(a + b[1])
        elif name == "shifted":
            values.append(a + 0)
            values[-1][1:] = b[:-1]
        elif name == "in place":
            a -= b
        elif name == "reshaped":
            values.append((a.reshape(-1) * 3).reshape(a.shape))
        else:
            values.append(getattr(kernels, name)(a, b))
    return values[-1], values[len(values) // 2]


class NumpyKernels:
    add, sub, mul, maximum = np.add, np.subtract, np.multiply, np.maximum


@settings(max_examples=40)
@given(st.lists(_STEP, min_size=1, max_size=10), st.sampled_from(["uint8", "int32"]))
def test_random_traces_agree_with_numpy(kernel_devices, steps, dtype):
    arrays = list(np.random.default_rng(0).integers(0, 200, (3, 4, 5), dtype))
    with kernel_devices["cramped"].use():
        inputs = [wgrt.array(each) for each in arrays]
    results = wgrt.pipeline(lambda *values: _interpret(steps, ops, *values))(*inputs)
    expected = _interpret(steps, NumpyKernels, *arrays)
    for actual, wanted in zip([*results, *inputs], [*expected, *arrays], strict=True):
        assert np.array_equal(actual.numpy(), wanted)
