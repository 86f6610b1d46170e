"""When a pipeline is traced again, and what a long trace does."""

import contextvars
import dataclasses

import numpy as np
import pytest
from support import held

import wgrt
from wgrt import ops
from wgrt.core import repeats
from wgrt.runtime import script


@dataclasses.dataclass(frozen=True)
class Settings:
    gain: object


class Slotted:
    __slots__ = ("gain",)

    def __init__(self, gain):
        self.gain = gain

    def __eq__(self, other):
        return self.gain == other.gain

    def __hash__(self):
        return hash(self.gain)


@pytest.mark.parametrize(
    ("wrap", "unwrap"),
    [
        (Settings, lambda settings: settings.gain),
        (lambda gain: Settings((Settings(gain),)), lambda settings: settings.gain[0].gain),
        (lambda gain: frozenset([gain]), max),
    ],
)
def test_equal_objects_that_hold_other_numbers_are_traced_apart(wrap, unwrap):
    traces = []
    scale = wgrt.pipeline(lambda x, settings: traces.append(1) or x * unwrap(settings))
    results = [scale(np.uint8([200]), wrap(gain)).numpy()[0] for gain in (2, 2.0, 2, 0.0, -0.0)]
    assert results == [144, 400, 144, 0, 0] and np.signbit(results[4]) and len(traces) == 4


def test_another_class_is_told_apart_by_the_kinds_of_its_numbers():
    scale = wgrt.pipeline(lambda x, settings: x * settings.gain)
    assert [scale(np.uint8([200]), Slotted(gain)).numpy()[0] for gain in (2, 2.0)] == [144, 400]


def test_what_an_object_does_not_compare_causes_no_trace():
    @dataclasses.dataclass(unsafe_hash=True)
    class Counting:
        frames: list = dataclasses.field(compare=False)

    traces, settings = [], Counting([])
    double = wgrt.pipeline(lambda x, settings: traces.append(1) or x * 2)
    for frame in range(3):
        settings.frames += [frame, settings]
        double(np.uint8([1]), settings)
    assert len(traces) == 1


def test_a_context_variable_that_a_trace_sets_stays_set():
    variable = contextvars.ContextVar("variable")
    wgrt.pipeline(lambda x: variable.set(1) and x + 1)(wgrt.zeros(1))
    assert variable.get() == 1


def test_a_mistake_late_in_a_long_trace_raises_at_its_call():
    def work(x):
        with pytest.raises(wgrt.ArgumentError, match="256 does not fit"):
            _ = x + 255, x + 254, x + 256
        with pytest.raises(IndexError):
            _ = ops.take(x, 2), ops.take(x, 3)

    wgrt.pipeline(work)(wgrt.zeros(3, "u8"))


def test_a_spoiled_row_that_is_not_read_causes_no_trace():
    rows, traces = wgrt.zeros((2, 64)), []
    add_first = wgrt.pipeline(lambda x: traces.append(1) or x + rows[0])
    with held():
        assert rows[1].fill(1).cancel()
    for _ in range(3):
        assert add_first(wgrt.zeros(64)).numpy().sum() == 0
    assert len(traces) == 1


def test_releasing_a_method_on_its_class_drops_every_instance_s_traces():
    class Model:
        traces = 0

        @wgrt.pipeline
        def forward(self, x):
            self.traces += 1
            return x + 1

    models, x = [Model(), Model()], wgrt.zeros(1)
    for release in (lambda: None, models[0].forward.release, Model.forward.release):
        release()
        for model in models:
            model.forward(x)
    assert [model.traces for model in models] == [3, 2]


def test_a_trace_that_is_too_long_is_refused_with_like_calls_planned_once(monkeypatch):
    plans, plan = [], ops.add._plan
    monkeypatch.setattr(ops.add, "_plan", lambda *call: plans.append(1) or plan(*call))

    monkeypatch.setattr(script, "MAX_STEPS", 3000)

    def count(x):
        for step in range(3001):
            x = x + step / 2
        return x

    with pytest.raises(wgrt.LimitError, match="3,000 steps"):
        wgrt.pipeline(count)(wgrt.zeros(4))
    assert len(plans) == 1


def test_repeated_calls_give_the_same_steps_and_results_as_if_each_were_planned(monkeypatch):
    tally = wgrt.Kernel("""
        @group(0) @binding(0) var<storage, read> x: array<f32>;
        @group(0) @binding(1) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1) fn main() { y[1] += x[0]; }""")

    def work(x):
        total = wgrt.zeros((4, 4))
        for step in range(4):
            x = ops.relu(ops.transpose(x) - step) + wgrt.array([1.0, 0, 2, step])
            total += x + ops.reduce_sum(x, axis=step % 2, keepdims=True)
            total[step] = tally(x[step], threads=1)
        return total, x

    x, early, late = np.eye(4, dtype=np.float32) * 9, wgrt.pipeline(work), wgrt.pipeline(work)
    expected = [each.numpy().tolist() for each in early(x)]
    monkeypatch.setattr(repeats, "find_scalars", lambda *arguments: None)
    assert [each.numpy().tolist() for each in late(x)] == expected
    assert late.steps == early.steps
