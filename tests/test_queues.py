"""The scheduler's decisions, with no thread and no GPU."""

import itertools
from collections import deque

from wgrt.gpu.pacing import next_box
from wgrt.plan import Plan, Region
from wgrt.scheduler.job import Allocation, Extras, Job, Lane
from wgrt.scheduler.promise import signal
from wgrt.scheduler.queues import AGING_PERIOD, Queues


class Bench:
    def __init__(self):
        self.queues, self.numbers = Queues(), itertools.count(1)

    def add(self, name, lane, reads=(), writes=(), **extras):
        regions = [Region(slot, 0, 4) for slot in range(len(reads) + len(writes))]
        plan = Plan((), tuple(regions[: len(reads)]), tuple(regions[len(reads) :]))
        job = Job(name, lane, plan, [*reads, *writes], Extras(**extras) if extras else None)
        job.number = next(self.numbers)
        lane.jobs.append(job)
        self.queues.admit(job)
        return job

    def drain(self):
        return [name for _ in iter(lambda: len(self.queues.levels), 0) for name in self.batch()]

    def batch(self, size=None):
        names = []
        for job in itertools.islice(self.queues.runnable(), size):
            self.queues.issue(job)
            names.append(job.name)
        return names


def memory():
    return Allocation(4, deque())


def test_higher_priority_goes_first():
    bench = Bench()
    for priority in (0, -5, 9):
        bench.add(priority, Lane(0, priority))
    assert [bench.batch() for _ in range(3)] == [[9], [0], [-5]]


def test_what_urgent_work_needs_inherits_its_priority():
    bench, low, x = Bench(), Lane(0, -1), memory()
    bench.add("needed", low, writes=[x])
    bench.add("unneeded", low)
    bench.add("normal", Lane(0, 0))
    bench.add("urgent", Lane(0, 1), reads=[x])
    assert bench.drain() == ["needed", "urgent", "normal", "unneeded"]


def test_a_write_follows_earlier_readers_and_readers_do_not_follow_each_other():
    bench, x = Bench(), memory()
    bench.add("slow read", Lane(0, -1), reads=[x])
    bench.add("quick read", Lane(0, 2), reads=[x])
    bench.add("normal", Lane(0, 0))
    bench.add("write", Lane(0, 1), writes=[x])
    assert bench.drain() == ["quick read", "slow read", "write", "normal"]


def test_streams_of_one_priority_take_turns():
    bench, first, second = Bench(), Lane(0, 0), Lane(0, 0)
    for lane, name in [(first, "a")] * 4 + [(second, "b")] * 4:
        bench.add(name, lane)
    assert [bench.batch(2) for _ in range(4)] == [["a", "a"], ["b", "b"]] * 2


def test_no_priority_starves():
    bench = Bench()
    for priority in range(3):
        lane = Lane(0, priority)
        for _ in range(100):
            bench.add(priority, lane)
    served = [name for _ in range(2 * AGING_PERIOD) for name in bench.batch(1)]
    assert (served.count(0), served.count(1)) == (1, 1)


def test_a_gate_holds_only_what_depends_on_it():
    bench, gate, x = Bench(), signal(), memory()
    bench.add("gated", Lane(0, 0), writes=[x], gate=gate)
    reader = bench.add("reader", Lane(0, 1), reads=[x])
    free = bench.add("free", Lane(0, 0))
    assert bench.queues.is_behind(reader, gate)
    assert not bench.queues.is_behind(free, gate)
    assert bench.drain() == ["free"]
    gate.done = True
    bench.queues.unpark(gate)
    assert bench.drain() == ["gated", "reader"]


def test_a_chain_through_thousands_of_streams_needs_no_recursion():
    bench, x = Bench(), memory()
    for index in range(5000):
        bench.add(index, Lane(0, index), writes=[x])
    assert bench.batch() == list(range(5000))


def test_memory_that_is_only_read_forgets_finished_streams():
    bench, weights = Bench(), memory()
    for _ in range(1000):
        bench.add("read", Lane(0, 0), reads=[weights])
        bench.batch()
    assert len(weights.readers) <= 8


def test_boxes_cover_a_grid_once_and_keep_their_limits():
    for grid, wanted, longest in itertools.product(
        [(1, 1, 1), (7, 1, 1), (5, 4, 3), (2, 9, 2), (1, 1, 8)], [1, 3, 11, 999], [2, 5, 99]
    ):
        covered = []
        while len(covered) < grid[0] * grid[1] * grid[2]:
            first, size = next_box(grid, len(covered), wanted, longest)
            assert max(size) <= longest and size[0] * size[1] * size[2] <= wanted
            sides = [range(start, start + side) for start, side in zip(first, size, strict=True)]
            covered += itertools.product(*reversed(sides))
        assert covered == list(itertools.product(*map(range, reversed(grid))))
