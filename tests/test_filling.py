"""A few long rows are spread over a large GPU, in no more passes than they need."""

import dataclasses

import numpy as np
import pytest

import wgrt
from wgrt.checks import normalization, reduction
from wgrt.checks.case import Case, Random, upload
from wgrt.gpu.pacing import FULL_LOAD
from wgrt.plan import Dispatch

pytestmark = pytest.mark.one_driver

REFERENCES = normalization.REFERENCES | reduction.REFERENCES
# Of a workgroup of teams.
THREADS = 256


def run_as(kind, monkeypatch, case):
    """Checks `case` as it is planned for that kind of GPU, and gives each dispatch's threads."""
    engine, threads = wgrt.device()._engine, []
    run = engine.default_channel.run

    def watch(name, plan, allocations, output):
        threads.extend(THREADS * step.grid[0] for step in plan.steps if isinstance(step, Dispatch))
        return run(name, plan, allocations, output)

    values = case.values()
    inputs = upload(values)
    monkeypatch.setattr(engine.default_channel, "run", watch)
    with engine.planning_for(dataclasses.replace(engine.target, kind=kind)):
        result = case.run(inputs)
    assert case.expected(values).mismatch(result.numpy()) is None
    return threads


@pytest.mark.parametrize("kind", ["integrated", "discrete"])
@pytest.mark.parametrize(
    ("kernel", "shape", "dispatches"),
    [
        ("reduce_sum", (2**20,), 2),
        ("reduce_sum", (1000,), 1),
        ("argmax", (50257,), 2),
        ("softmax", (1, 50257), 2),
        ("softmax", (3, 1000), 1),
        ("layer_norm", (128, 384), 1),
        ("layer_norm", (2, 300_000), 2),
    ],
)
def test_threads_fill_the_gpu_or_have_a_quad_each(monkeypatch, kind, kernel, shape, dispatches):
    case = Case(kernel, [Random(shape)], reference=REFERENCES[kernel])
    threads = run_as(kind, monkeypatch, case)
    assert len(threads) == dispatches
    assert threads[0] >= min(FULL_LOAD[kind], np.prod(shape) / 4)


def test_a_row_of_more_segments_than_a_team_has_members_is_merged_first(monkeypatch):
    case = Case("softmax", [Random((270_001,), "f32", -9, 9)], reference=REFERENCES["softmax"])
    assert len(run_as("discrete", monkeypatch, case)) == 3
