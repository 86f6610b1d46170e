"""The inner half of a stream: where a job is either queued or recorded."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from wgrt.gpu.backend import Observer
from wgrt.plan import Plan
from wgrt.runtime.blocks import Block
from wgrt.runtime.recording import Capturer
from wgrt.scheduler import waiting
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation, Job, Lane
from wgrt.scheduler.scheduler import Scheduler

_ids = itertools.count(1)
# One for each profile. It is given each job, and returns what the driver calls at its start.
watchers: dict[Block, Callable[[Job], Callable[[], Observer]]] = {}


class Channel:
    def __init__(self, scheduler: Scheduler, priority: int = 0) -> None:
        self.scheduler = scheduler
        self.lane = Lane(next(_ids), priority)
        # Ctrl-C can leave one here that is over.
        self.latest_capture: Capturer | None = None

    @property
    def capture(self) -> Capturer | None:
        """The capture that is recording this stream, if any."""
        capture = self.latest_capture
        return capture if capture is not None and capture.is_active else None

    def run(
        self, name: str, plan: Plan, allocations: Sequence[Allocation], output: Any
    ) -> Command[Any]:
        """Queues GPU work, or records it during a capture."""
        if self.latest_capture is not None and (capture := self.capture) is not None:
            return capture.record(name, plan, allocations, output)
        job = Job(name, self.lane, plan, allocations)
        self.queue(job)
        return Command(self.scheduler, job, output)

    def queue(self, job: Job, exempt: bool = False) -> None:
        for allocation in job.allocations:
            if allocation.guard is not None:
                allocation.guard(job.name)
        if not watchers:
            return self.scheduler.submit(job, exempt)
        try:
            job.observer = _watch(job)
            self.scheduler.submit(job, exempt)
        except BaseException:
            if not job.number:
                # It was not queued, and a profile waits for every job that it was shown.
                waiting.finish([job])
            raise


def _watch(job: Job) -> Callable[[], Observer]:
    starts = []
    for block, watcher in watchers.copy().items():
        if block.is_open():
            starts.append(watcher(job))
        else:
            watchers.pop(block, None)

    def start() -> Observer:
        observers = [each() for each in starts]

        def observe(span: Any) -> None:
            for observer in observers:
                observer(span)

        return observe

    return start
