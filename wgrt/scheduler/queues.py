"""Decides which job runs next. It knows no threads and no GPU.

Jobs in a lane run in order. A job also follows the last writer of what it reads, and the last
writer and the readers of what it writes, which gives the results of submission order.
"""

from collections import deque
from collections.abc import Generator, Iterator

from wgrt.scheduler.job import Job, Lane

# While priorities are passed over, one batch in this many goes to the one that has waited longest.
AGING_PERIOD = 8


class _Level:
    __slots__ = ("lanes", "served")

    def __init__(self, served: int) -> None:
        self.lanes: deque[Lane] = deque()
        self.served = served


class Queues:
    def __init__(self) -> None:
        self.levels: dict[int, _Level] = {}
        # For each unfinished gate, the lanes that cannot go on.
        self.parked: dict[Job, list[Lane]] = {}
        # Gates that were parked on since the driver last looked. It has them call `unpark`.
        self.new_gates: list[Job] = []
        self.admitted = 0
        # The priority of the latest batch.
        self.serving = 0
        # How many batches there have been, and the last that went to a passed-over priority.
        self._batches = self._aged = 0

    def admit(self, job: Job) -> None:
        """Works out what `job` must follow. It is already in its lane; call this in job order."""
        lane, number, allocations = job.lane, job.number, job.allocations
        self.admitted = number
        for slot, _, _ in job.plan.reads:
            allocation = allocations[slot]
            if allocation.writer is not lane and allocation.writer is not None:
                _follow(job, allocation.writer, allocation.written)
            readers = allocation.readers
            if readers is None:
                allocation.readers = {lane: number}
                continue
            count = len(readers)
            if count >= 8 and not count & (count - 1) and lane not in readers:
                # Weights are read by ever new streams and never written.
                readers = allocation.readers = {r: n for r, n in readers.items() if r.issued < n}
            readers[lane] = number
        for slot, _, _ in job.plan.writes:
            allocation = allocations[slot]
            if allocation.writer is not lane and allocation.writer is not None:
                _follow(job, allocation.writer, allocation.written)
            if allocation.readers is not None:
                for reader, read in allocation.readers.items():
                    if reader is not lane:
                        _follow(job, reader, read)
                allocation.readers = None
            allocation.writer, allocation.written = lane, number
        if job.extras is not None and job.extras.after is not None:
            _follow(job, job.extras.after.lane, job.extras.after.number)
            job.extras.after = None
        if not lane.listed:
            self._list(lane)

    def runnable(self) -> Iterator[Job]:
        """Jobs for one batch. Each is passed to `issue`, or given a `blocker`, or is the last.

        They are of one priority, since urgent work would otherwise finish only with the rest.
        """
        self._batches += 1
        priority = max(self.levels)
        if len(self.levels) > 1:
            longest = min(self.levels, key=lambda each: (self.levels[each].served, each))
            if self._batches - max(self.levels[longest].served, self._aged) >= AGING_PERIOD:
                priority, self._aged = longest, self._batches
        self.levels[priority].served, self.serving = self._batches, priority
        lanes = self.levels[priority].lanes
        while lanes:
            lane = lanes[0]
            # If the batch fills up here, the next one starts with another lane.
            lanes.rotate(-1)
            gate = yield from self._drain(lane)
            lanes.pop()
            if gate is None:
                lane.listed = False
            elif gate in self.parked:
                self.parked[gate].append(lane)
            else:
                self.parked[gate] = [lane]
                self.new_gates.append(gate)
        del self.levels[priority]

    def issue(self, job: Job) -> None:
        lane = job.lane
        lane.jobs.popleft()
        lane.issued = job.number

    def unpark(self, gate: Job) -> None:
        for lane in self.parked.pop(gate, ()):
            self._list(lane)

    def is_behind(self, job: Job, host: Job) -> bool:
        """Whether `job` cannot finish until the host function `host` returns."""
        covered: dict[Lane, int] = {}
        gates, seen = [job], set()
        pending: list[tuple[Lane, int]] = []
        while gates or pending:
            if gates:
                gate = gates.pop()
                if gate is host:
                    return True
                if not gate.done and gate not in seen:
                    seen.add(gate)
                    pending.append((gate.lane, gate.number))
                    if gate.extras is not None and gate.extras.gate is not None:
                        gates.append(gate.extras.gate)
                continue
            lane, number = pending.pop()
            start = covered.get(lane, lane.issued)
            if start >= number:
                continue
            covered[lane] = number
            if lane.gate is not None:
                gates.append(lane.gate)
            for each in lane.jobs.copy():
                if start < each.number <= number:
                    pending += (each.needs or {}).items()
                    if each.extras is not None and each.extras.gate is not None:
                        gates.append(each.extras.gate)
        return False

    def _list(self, lane: Lane) -> None:
        lane.listed = True
        if lane.priority not in self.levels:
            self.levels[lane.priority] = _Level(self._batches)
        self.levels[lane.priority].lanes.append(lane)

    def _drain(self, first: Lane) -> Generator[Job, None, Job | None]:
        """Yields a lane's jobs, each after what it needs, which so inherits the lane's priority.

        Returns the gate that stopped it, if one did.
        """
        goals = [(first, self.admitted)]
        while goals:
            lane, goal = goals[-1]
            if not lane.jobs or lane.jobs[0].number > goal:
                goals.pop()
                continue
            job = lane.jobs[0]
            if lane.gate is not None:
                return lane.gate
            if job.needs:
                other, number = next(iter(job.needs.items()))
                if other.issued < number:
                    goals.append((other, number))
                else:
                    del job.needs[other]
                continue
            gate = job.extras.gate if job.extras is not None else None
            if gate is not None and not gate.done and not job.done:
                return gate
            yield job
            if job.blocker is not None:
                return job.blocker
        return None


def _follow(job: Job, lane: Lane, number: int) -> None:
    if lane.issued < number and lane is not job.lane:
        if job.needs is None:
            job.needs = {}
        job.needs[lane] = max(number, job.needs.get(lane, 0))
