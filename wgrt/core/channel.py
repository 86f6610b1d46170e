"""The inner half of a stream: where a job is either queued or recorded."""

import itertools
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from wgrt.core import context
from wgrt.core.blocks import Block
from wgrt.core.device import Device
from wgrt.dtypes import U8
from wgrt.errors import CaptureError
from wgrt.gpu.backend import Observer
from wgrt.plan import Plan
from wgrt.planning.builder import Builder
from wgrt.planning.lowering import lower
from wgrt.planning.operations import Write
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.scheduler import waiting
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation, Extras, Job, Lane
from wgrt.spec import Array

if TYPE_CHECKING:
    from wgrt.core.capture import Capture

_ids = itertools.count(1)
# One for each profile. It is given each job, and returns what the driver calls at its start.
watchers: dict[Block, Callable[[Job], Callable[[], Observer]]] = {}


class Channel:
    def __init__(self, device: Device, priority: int) -> None:
        self._device = device
        self._scheduler = device._scheduler
        self._lane = Lane(next(_ids), priority)
        self._latest_capture: Capture | None = None

    @property
    def _capture(self) -> "Capture | None":
        """The capture that is recording this stream, if any."""
        capture = self._latest_capture
        return capture if capture is not None and capture.is_active else None

    def _run(
        self, name: str, plan: Plan, allocations: Sequence[Allocation], output: Any
    ) -> Command[Any]:
        """Queues GPU work, or records it during a capture."""
        if self._latest_capture is not None and (capture := self._capture) is not None:
            return capture.record(name, plan, allocations, output)
        job = Job(name, self._lane, plan, allocations)
        self._queue(job)
        return Command(self._scheduler, job, output)

    def _run_for_host(self, job: Job, exempt: bool = False) -> Job:
        """Queues work that involves the host, and so cannot be recorded."""
        self._refuse_if_recording(job.name, job.allocations)
        self._queue(job, exempt)
        return job

    def _refuse_if_recording(self, name: str, allocations: Sequence[Allocation] = ()) -> None:
        current = context.current.get()
        if current.tracer is not None:
            raise CaptureError(f"{name} cannot be used in a traced pipeline, which runs later")
        if self._capture is not None:
            raise self._capture.invalidate(f"{name} was used on the stream")
        for capture in current.captures:
            if capture.is_active and not capture.written.isdisjoint(allocations):
                raise capture.invalidate(f"{name} was used on one of its results")

    def _queue(self, job: Job, exempt: bool = False) -> None:
        for allocation in job.allocations:
            if allocation.guard is not None:
                allocation.guard(job.name)
        if not watchers:
            return self._scheduler.submit(job, exempt)
        try:
            job.observer = _watch(job)
            self._scheduler.submit(job, exempt)
        except BaseException:
            if not job.number:
                # It was not queued, and a profile waits for every job that it was shown.
                waiting.finish([job])
            raise

    def _upload(
        self,
        allocation: Allocation,
        offset: int,
        data: Array,
        gate: Job | None = None,
        exempt: bool = False,
    ) -> Command[None]:
        """Queues a write of `data`, which is contiguous and now belongs to the job."""
        plan = _upload_plan(self._device._target, allocation.nbytes, offset, data.nbytes)
        extras = Extras(data=as_bytes(data), upload_bytes=data.nbytes, gate=gate)
        job = Job("write", self._lane, plan, (allocation,), extras)
        self._queue(job, exempt)
        return Command(self._scheduler, job)

    def _uploaded(self, data: Array) -> Allocation:
        """New memory that gets `data` now, also during a capture."""
        allocation = Allocation(data.nbytes, self._device._dead)
        channel = self if self._capture is None else self._device._service_stream
        channel._upload(allocation, 0, data)
        return allocation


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


def as_bytes(data: Array) -> Array:
    return data.reshape(-1).view(U8)


def write_plan(target: Target, extent: int, offset: int, nbytes: int, data: bytes | None) -> Plan:
    builder = Builder(target)
    builder.add(Write(Tensor(builder.slot(extent), offset, (nbytes,), U8), data))
    return lower(builder, [0])


@lru_cache(256)
def _upload_plan(target: Target, extent: int, offset: int, nbytes: int) -> Plan:
    return write_plan(target, extent, offset, nbytes, None)


def current_channel(device: Device) -> Channel:
    return context.current.get().streams.get(device) or device._default_stream
