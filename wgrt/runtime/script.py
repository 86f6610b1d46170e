"""The inner half of a pipeline on fixed buffers: submissions that are kept, to run as one plan."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from wgrt.errors import BufferReleasedError, LimitError
from wgrt.plan import Plan, Region, Step, Variant, renumber
from wgrt.planning.lowering import assemble
from wgrt.planning.ordering import spare_bytes
from wgrt.runtime.engine import Engine, mixed_devices
from wgrt.scheduler.job import Allocation

MAX_STEPS = 100_000
# A plan, the allocations of its slots, and what its caller gets.
Runnable: TypeAlias = tuple[Plan, Sequence[Allocation], Any]


class Submission(NamedTuple):
    name: str
    plan: Plan
    allocations: Sequence[Allocation]
    output: Any


def check_usable(name: str, allocations: Sequence[Allocation]) -> None:
    """Refuses memory that is released, mapped or only a stand-in."""
    for allocation in allocations:
        if allocation.guard is not None:
            allocation.guard(name)


def check_length(steps: int) -> None:
    if steps > MAX_STEPS:
        raise LimitError(f"a pipeline is limited to {MAX_STEPS:,} steps")


class Script:
    def __init__(self) -> None:
        self.engine: Engine | None = None
        self.submissions: list[Submission] = []
        self._joined: Runnable | None = None
        self._is_released = False

    def check_runs_on(self, engine: Engine) -> None:
        if self._is_released:
            raise BufferReleasedError("pipeline: the pipeline was released")
        if self.engine is not None and self.engine is not engine:
            raise mixed_devices("pipeline", engine, self.engine)

    def extend(self, engine: Engine, submissions: Sequence[Submission]) -> None:
        self.check_runs_on(engine)
        check_length(len(self.submissions) + len(submissions))
        self.engine, self._joined = engine, None
        self.submissions += submissions

    def join(self) -> Runnable:
        if self._joined is None:
            self._joined = _join(
                self.submissions, 0 if self.engine is None else spare_bytes(self.engine.target)
            )
        return self._joined

    def release(self) -> None:
        self.submissions, self._joined, self._is_released = [], None, True


def _join(submissions: Sequence[Submission], spare: int) -> Runnable:
    slots: dict[Allocation, int] = {}
    for each in submissions:
        for allocation in each.allocations:
            slots.setdefault(allocation, len(slots))
    sizes = [allocation.nbytes for allocation in slots]
    steps: list[Step] = []
    uses = []
    for _, plan, allocations, _ in submissions:
        numbers = [slots[allocation] for allocation in allocations]
        numbers += range(len(sizes), len(sizes) + len(plan.temporaries))
        sizes += plan.temporaries
        steps += (renumber(step, numbers.__getitem__) for step in plan.steps)
        reads, writes = (
            [Region(numbers[slot], start, stop) for slot, start, stop in regions]
            for regions in (plan.reads, plan.writes)
        )
        uses.append((reads, writes))
    plan = assemble(steps, uses, sizes, range(len(slots)), spare)
    if any(each.plan.replan for each in submissions):
        plan = replace(plan, replan=partial(_rejoin, tuple(submissions)))
    return plan, tuple(slots), submissions[-1].output if submissions else None


def _rejoin(submissions: Sequence[Submission], avoided: frozenset[Variant]) -> Plan:
    plans = {each.plan: each.plan.replan for each in submissions}
    others = {plan: replan(avoided) for plan, replan in plans.items() if replan is not None}
    replanned = [each._replace(plan=others.get(each.plan, each.plan)) for each in submissions]
    return _join(replanned, spare=0)[0]
