"""The order of a plan's steps: its barriers, its memory, and that it changes no result."""

import dataclasses
import itertools
import random

import numpy as np
import pytest

import wgrt
from wgrt import ops
from wgrt.core.device import engine_of
from wgrt.plan import Binding, Clear, Copy, Dispatch, Region, Shader
from wgrt.planning import ordering
from wgrt.planning.lowering import assemble

MIB = 2**20


def dispatch(name, reads, writes):
    accesses = ["read"] * len(reads) + ["read_write"] * len(writes)
    shader = Shader(name, "", tuple(Binding(0, n, access) for n, access in enumerate(accesses)))
    regions = tuple(Region(slot, 0, 4) for slot in (*reads, *writes))
    return Dispatch(shader, regions, (), (1, 1, 1), None, 1, name)


def accesses(step):
    pairs = zip(step.regions, step.shader.bindings, strict=False)
    return {region.slot: binding.access for region, binding in pairs}


def count_barriers(steps):
    """Before dispatches, as wgpu-core 29 records them. Each pass opens with one."""
    starts, count, states = set(ordering.pass_starts(steps)), 0, None
    for index, step in enumerate(steps):
        if not isinstance(step, Dispatch):
            states = None
            continue
        if states is None or index in starts:
            count, states = count + 1, {}
        own = accesses(step)
        count += any("read_write" in (own[slot], states[slot]) for slot in own.keys() & states)
        states |= own
    return count


def run(steps, visible):
    """Each visible slot's history. Reading a temporary that is not yet written raises."""
    memory = {slot: slot for slot in range(visible)}
    for step in steps:
        if isinstance(step, Copy):
            memory[step.target.slot] = memory[step.source.slot]
        elif isinstance(step, Clear):
            memory[step.target.slot] = "zero"
        else:
            own = accesses(step)
            assert len(own) == len(step.regions), "two of its buffers share memory"
            is_update = step.label.startswith("update")
            read = [memory[slot] for slot, access in own.items() if access == "read" or is_update]
            for place, slot in enumerate(slot for slot in own if own[slot] != "read"):
                memory[slot] = hash((step.label, place, *read))
    return [memory[slot] for slot in range(visible)]


def random_steps(rng, visible):
    sizes, steps = [64] * visible, []

    def new():
        sizes.append(rng.choice([64, 100, 120, 5000, MIB, 3 * MIB // 2]))
        return len(sizes) - 1

    for number in range(rng.randrange(80)):
        slots = sorted({*range(visible), *range(len(sizes))[-rng.choice([2, 6, 50]) :]})
        first, second, third = rng.sample(slots, 3)
        steps.append(
            rng.choice(
                [
                    lambda n, a, b, c: dispatch(f"make {n}", [a], [new()]),
                    lambda n, a, b, c: dispatch(f"make {n}", [a, b], [new(), new()]),
                    lambda n, a, b, c: dispatch(f"overwrite {n}", [a, b], [c]),
                    lambda n, a, b, c: dispatch(f"update {n}", [a], [b]),
                    lambda n, a, b, c: Copy(
                        Region(a, 0, 4), Region(rng.choice([b, None]) or new(), 0, 4)
                    ),
                    lambda n, a, b, c: Clear(Region(rng.choice([b, None]) or new(), 0, 4)),
                ]
            )(number, first, second, third)
        )
    return steps, sizes


def count_passes(steps):
    kinds = "".join("d" if isinstance(step, Dispatch) else " " for step in steps)
    return len(kinds.split())


@pytest.mark.parametrize("spare", [0, 3 * MIB])
def test_any_steps_give_the_same_results_in_bounded_memory_and_no_more_passes(spare):
    for seed in range(200):
        steps, sizes = random_steps(random.Random(seed), visible=4)
        plan, lean = (assemble(steps, [], sizes, range(4), each) for each in (spare, 0))
        assert run(plan.steps, 4) == run(steps, 4), seed
        assert sum(plan.temporaries) <= sum(lean.temporaries) + spare
        assert count_passes(plan.steps) <= count_passes(steps)


def chains(count, length, nbytes, spare, clears=False):
    """Each goes from a visible slot, through temporaries, to a visible one."""
    sizes, steps = [nbytes] * 2 * count, []
    for chain in range(count):
        slots = [chain, *range(len(sizes), len(sizes) + length - 1), count + chain]
        sizes += [nbytes] * (length - 1)
        for old, new in itertools.pairwise(slots):
            steps += [Clear(Region(new, 0, 4))] * clears + [dispatch("step", [old], [new])]
    return assemble(steps, [], sizes, range(2 * count), spare)


@pytest.mark.parametrize("length", [1, 2, 10])
def test_independent_chains_have_the_barriers_of_one(length):
    assert count_barriers(chains(20, length, 1024, 16 * MIB).steps) == length


def test_chains_take_turns_where_memory_does_not_allow_them_all():
    lean, roomy = (chains(20, 10, MIB, spare) for spare in (0, 18 * MIB))
    assert (len(lean.temporaries), len(roomy.temporaries)) == (2, 20)
    assert count_barriers(roomy.steps) <= 20 < count_barriers(lean.steps)


def test_one_chain_takes_no_spare_memory_and_one_pass():
    plan = chains(1, 50, 1024, 16 * MIB)
    assert len(plan.temporaries) == 2 and ordering.pass_starts(plan.steps) == []


def test_clears_are_grouped():
    assert count_passes(chains(1, 100, 1024, 16 * MIB, clears=True).steps) == 1
    assert count_passes(chains(1, 100, MIB, 16 * MIB, clears=True).steps) <= 100 // 16 + 1


def test_a_limit_that_a_user_chose_leaves_nothing_spare():
    target = engine_of(wgrt.device()).target
    assert ordering.spare_bytes(dataclasses.replace(target, has_chosen_limit=True)) == 0


def test_a_trace_runs_its_chains_side_by_side():
    pipeline = wgrt.pipeline(lambda xs: [ops.neg(x + 1) for x in xs], fuse=False)
    results = pipeline([np.float32([n]) for n in range(20)])
    assert [each.numpy()[0] for each in results] == [-n - 1 for n in range(20)]
    (prepared,) = pipeline._plans.values()
    assert count_barriers(prepared.plan.steps) == 2
