"""Work that is recorded again, from cached calls, gives what it gave the first time."""

import dataclasses
import random

import numpy as np
import pytest
from fake_gpu import fake_device
from support import held

import wgrt
from wgrt import ops
from wgrt.gpu import bindings, native, pacing, uniforms

X = np.arange(64, dtype=np.uint32)


def tangle(a, b):
    values = [a, b]
    for step in range(30):
        values.append(values[-1] * 3 + values[step // 2] + step)
        if step == 11:
            values.append(values[3].copy())
    return values[-1], values[9]


@pytest.fixture(params=["software", "discrete"])
def fresh_device(request):
    """Only a GPU has its uniforms at dynamic offsets."""
    with wgrt.Device(dataclasses.replace(wgrt.device().adapter, kind=request.param)) as device:
        yield device


@pytest.fixture
def bind_groups(monkeypatch):
    made, create = [], native.create_bind_group
    monkeypatch.setattr(native, "create_bind_group", lambda *a: made.append(a) or create(*a))
    return made


@pytest.mark.parametrize("evicting", [False, True])
def test_runs_follow_their_arguments_whatever_storage_they_get(fresh_device, monkeypatch, evicting):
    if evicting:
        monkeypatch.setattr(bindings, "_MAX_BOUND", 150)
        monkeypatch.setattr(uniforms, "_MAX_PAGES", 40)
        fresh_device._engine.gpu._uniforms._page_bytes = 1024
    chance, traced, kept = random.Random(0), wgrt.pipeline(tangle, fuse=False), []
    for turn in range(40):
        a, b = X + turn, X * turn
        kept.append((chance.choice([traced, traced, tangle])(wgrt.array(a), wgrt.array(b)), a, b))
        wgrt.zeros(64, "u32").fill(turn)
        while len(kept) > chance.randrange(3):
            results, a, b = kept.pop(chance.randrange(len(kept)))
            assert np.array_equal([each.numpy() for each in results], tangle(a, b))


def test_a_replay_makes_no_bind_group(fresh_device, bind_groups):
    traced, x = wgrt.pipeline(tangle, fuse=False), wgrt.array(X)
    for turn in range(12):
        if turn == 8:
            bind_groups.clear()
        traced(x, x)[0].numpy()
    assert not bind_groups


@pytest.mark.parametrize("fresh_device", ["discrete"], indirect=True)
def test_a_new_scalar_makes_no_bind_group(fresh_device, bind_groups):
    x = wgrt.zeros(4)
    ops.add(x, 0.5, out=x).numpy()
    bind_groups.clear()
    for value in range(200):
        x += value + 0.25
    assert (x.numpy() == sum(range(200)) + 50.5).all() and not bind_groups


def test_a_pipeline_that_turns_out_slow_is_cut_again(fresh_device, monkeypatch):
    monkeypatch.setattr(pacing, "learn", lambda *arguments: None)
    traced, x = wgrt.pipeline(tangle, fuse=False), wgrt.array(X)
    for _ in range(3):
        traced(x, x)[0].numpy()
    for program in fresh_device._engine.gpu.compiled.values():
        program.rate.seconds = 1e-5
    before = fresh_device.stats().submissions
    assert (traced(x, x)[0].numpy() == tangle(X, X)[0]).all()
    assert fresh_device.stats().submissions > before + 10


def test_the_next_batch_is_submitted_before_the_last_has_run():
    with fake_device(1) as device:
        gpu, x, in_flight = device._engine.gpu, wgrt.array(X), []
        record, wait = gpu.record, gpu.wait

        def record_briefly(*arguments):
            done = record(*arguments)
            gpu.seconds = pacing.EARLY_SECONDS
            return done

        gpu.record, gpu.should_submit = record_briefly, lambda: True
        gpu.wait = lambda: in_flight.append(len(gpu._flying)) or wait()
        with held():
            reads = [x.read() for _ in range(20)]
        assert all((read.result() == X).all() for read in reads)
        assert in_flight.count(2) >= 19


@pytest.mark.parametrize(("seen", "learnt"), [(0.004, 1), (0.02, 2), (0.001, 1)])
def test_a_batch_behind_another_is_charged_only_what_it_surely_took(seen, learnt):
    from wgrt.gpu.batch import Batch

    batch, rate = Batch(1, None), pacing.Rate(1.0)
    batch.seconds = batch.shares[rate] = 0.01
    rate.has_run = True
    batch.learn(previous_end=0.03, end=0.03 + seen)
    assert rate.seconds == pytest.approx(learnt)


def test_independent_chains_start_a_pass_together(fresh_device, monkeypatch):
    passes, begin = [], native.begin_pass
    monkeypatch.setattr(native, "begin_pass", lambda *each: passes.append(1) or begin(*each))
    chains = wgrt.pipeline(lambda x: [(x + n) * 2 for n in range(20)], fuse=False)
    x = wgrt.array(X)
    for _ in range(3):
        passes.clear()
        assert [each.numpy()[1] for each in chains(x)] == [2 + 2 * n for n in range(20)]
    assert len(passes) >= 2


def test_a_kernel_with_several_uniforms_and_groups_sees_each_new_value(fresh_device):
    kernel = wgrt.Kernel(
        """
        @group(0) @binding(0) var<storage, read_write> y: array<u32>;
        @group(1) @binding(3) var<uniform> first: u32;
        @group(1) @binding(5) var<uniform> second: u32;
        @group(2) @binding(0) var<uniform> third: u32;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) {
          y[id.x] = 100u * first + 10u * second + third;
        }"""
    )
    triples = [(n % 3, n % 4, n % 2) for n in range(36)]
    results = [kernel(out=wgrt.zeros(1, "u32"), first=a, second=b, third=c) for a, b, c in triples]
    assert [y.numpy()[0] for y in results] == [100 * a + 10 * b + c for a, b, c in triples]
