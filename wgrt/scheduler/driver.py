"""The driver thread's loop for one device: take jobs, encode them, submit, wait, finish.

What arrives while the GPU is busy becomes the next batch, so idle work starts at once and load
batches itself. One batch is in flight at a time, which is what lets urgent work get in.
"""

import time
from functools import partial
from typing import Any

from wgrt.errors import DeviceLostError, Error, named
from wgrt.gpu.backend import Backend
from wgrt.gpu.pacing import BATCH_SECONDS, CUT_SECONDS
from wgrt.plan import Clear, Region, Step
from wgrt.scheduler import admission, waiting
from wgrt.scheduler.fallback import Fallbacks
from wgrt.scheduler.freethreading import drop_allocations
from wgrt.scheduler.job import (
    CANCELLED,
    NO_PLAN,
    PENDING,
    RUNNING,
    Allocation,
    Failure,
    Job,
    Lane,
    Progress,
)
from wgrt.scheduler.promise import signal
from wgrt.scheduler.scheduler import Scheduler
from wgrt.spec import round_up

MAX_BATCH_JOBS = 256
# The next batch is encoded while one runs, which keeps a GPU fed. Behind a longer one than this it
# is chosen late instead, for urgent work's sake. A software driver gains little from the overlap.
_OVERLAP_SECONDS = {True: BATCH_SECONDS / 2, False: 2 * BATCH_SECONDS}
_TRIM_SECONDS = 2.0
_MAX_UNSEEN = 1000
_TOUCH_BYTES = 16 * 2**20


class Driver:
    def __init__(self, scheduler: Scheduler, gpu: Backend) -> None:
        self._scheduler = scheduler
        self._queues = scheduler.queues
        self._gpu = gpu
        self._fallbacks = Fallbacks(gpu, before_compiling=self._land)
        # Jobs that are wholly in the open batch, and in the one in flight.
        self._open: list[Job] = []
        self._flying: list[Job] = []
        self._flying_seconds: float | None = None
        # Whether the open batch also holds a part of a job.
        self._is_cut = False
        self._hosts: set[Job] = set()
        self._failed_lanes: dict[Lane, None] = {}
        self._holds_memory = False
        self._next_trim = 0.0
        self._closes_when_idle = False
        # Finished once the device has been let go.
        self.ended = signal()

    def step(self) -> bool:
        try:
            if self._scheduler.closed is None:
                return self._step()
        except DeviceLostError as error:
            self.close(str(error))
        except BaseException as error:
            self.close(f"the driver thread failed: {error!r}")
        self._end()
        return False

    def rest(self) -> float | None:
        scheduler = self._scheduler
        if scheduler.inbox or self._queues.levels or scheduler.closed is not None:
            return 0
        if scheduler.admission.waiting:
            return admission.TURN_SECONDS
        return _TRIM_SECONDS if self._holds_memory else None

    def close(self, reason: str) -> None:
        """Fails all unfinished work, after the batch in flight. Any thread may call this."""
        with self._scheduler.lock:
            self._scheduler.closed = self._scheduler.closed or reason
        self._scheduler.thread.wake()

    def close_when_idle(self) -> None:
        """For a finalizer, so it takes no lock."""
        self._closes_when_idle = True
        self._scheduler.thread.wake()

    def unfinished_jobs(self) -> list[Job]:
        """Of a closed device. Any thread may call this, so it reads copies."""
        scheduler, queues = self._scheduler, self._queues
        lanes = {job.lane for job in scheduler.inbox.copy()}
        lanes.update(*(level.lanes.copy() for level in queues.levels.copy().values()))
        lanes.update(*queues.parked.copy().values())
        jobs = [*self._flying, *self._open, *self._hosts.copy(), *scheduler.admission.close()]
        return jobs + [job for lane in lanes for job in lane.jobs.copy()]

    def finish_host(self, job: Job, value: Any, error: BaseException | None) -> None:
        """Ends a job that holds its lane. Any thread may call this."""

        def finish() -> None:
            if job in self._hosts:
                self._hosts.remove(job)
                job.value = value
                if error is not None:
                    self._fail(job, Failure(error, job.lane))
                self._finish([job])

        self._scheduler.thread.post(finish)

    def _step(self) -> bool:
        scheduler, gpu = self._scheduler, self._gpu
        if (self._flying_seconds or 0) > _OVERLAP_SECONDS[gpu.is_software]:
            self._land()
        scheduler.admit()
        if self._queues.levels:
            self._fill()
        self._land()
        if self._open or self._is_cut:
            self._holds_memory = True
            self._flying_seconds = gpu.seconds
            self._flying, self._open = self._open, []
            self._launch()
        if scheduler.admission.waiting:
            scheduler.admission.advance()
        if self._flying_seconds is not None or scheduler.inbox or self._queues.levels:
            return True
        if self._closes_when_idle and not scheduler.active:
            self.close("the device was closed")
        elif (now := time.monotonic()) > self._next_trim:
            self._holds_memory, self._next_trim = gpu.trim(), now + _TRIM_SECONDS
        return False

    def _fill(self) -> None:
        queues, gpu, jobs = self._queues, self._gpu, self._open
        for job in queues.runnable():
            if not self._encode(job):
                self._is_cut = True
                break
            queues.issue(job)
            jobs.append(job)
            extras = job.extras
            if extras is not None and extras.action is not None and job.failure is None:
                if extras.holds_lane:
                    job.lane.gate = job
                else:
                    # No later job may run before the action has.
                    break
            if gpu.seconds >= BATCH_SECONDS or len(jobs) >= MAX_BATCH_JOBS:
                break
        while queues.new_gates:
            gate = queues.new_gates.pop()
            unpark = partial(self._scheduler.thread.post, partial(queues.unpark, gate))
            if not waiting.add_waiter(gate, waiting.call_each, unpark):
                queues.unpark(gate)

    def _encode(self, job: Job) -> bool:
        """Records as much of `job` as should go in this batch. Returns whether that was all."""
        gpu = self._gpu
        try:
            progress = job.progress or self._start(job)
            if progress is not None and not self._record(job, progress):
                return False
        except DeviceLostError:
            raise
        except Error as error:
            self._fail(job, Failure(named(job.name, error), job.lane))
        finally:
            gpu.observer = None
        if job.failure is not None:
            _spoil_outputs(job, job.failure)
        else:
            for slot, start, stop in job.plan.writes:
                if job.allocations[slot].spoiled is not None:
                    job.allocations[slot].mend(start, stop)
        job.progress = None
        if job.extras is None or job.extras.action is None:
            drop_allocations(job)
        return True

    def _start(self, job: Job) -> Progress | None:
        with waiting.state_lock:
            if job.status is not PENDING:
                return None
            job.status = RUNNING
        plan, allocations, gpu = job.plan, job.allocations, self._gpu
        for slot, start, stop in plan.reads:
            if allocations[slot].spoiled and (why := allocations[slot].failure_in(start, stop)):
                self._fail(job, why)
                return None
        if job.extras is not None and (gate := job.extras.gate) is not None:
            job.extras.gate = None
            if gate.failure is not None and plan.writes:
                self._fail(job, gate.failure)
                return None
        if plan.replan is not None:
            gpu.observer = job.observer and job.observer()
            plan = self._fallbacks.runnable_plan(plan)
        slots, steps = [], plan.steps
        for slot, allocation in enumerate(allocations):
            storage = allocation.storage
            if storage is None:
                storage = gpu.acquire(allocation.nbytes, slot not in plan.overwritten)
                allocation.storage = storage
                is_new = allocation.nbytes > _TOUCH_BYTES and storage.batch < 0 and not job.extras
                # Only memory that the job uses is safe from other lanes while it is cut.
                if is_new and any(region.slot == slot for region in (*plan.reads, *plan.writes)):
                    steps = _touching(slot, allocation.nbytes) + steps
            slots.append(storage)
        temporaries = []
        for nbytes in plan.temporaries:
            temporary = Allocation(nbytes, gpu.dead)
            temporaries.append(temporary)
            temporary.storage = gpu.acquire(nbytes, False)
            if nbytes > _TOUCH_BYTES and temporary.storage.batch < 0:
                steps = _touching(len(slots), nbytes) + steps
            slots.append(temporary.storage)
        return steps, slots, temporaries, 0, 0

    def _record(self, job: Job, progress: Progress) -> bool:
        gpu, (steps, slots, temporaries, index, done) = self._gpu, progress
        data = None if job.extras is None else job.extras.data
        if job.observer is not None:
            gpu.observer = job.observer()
        # A job is one command buffer, unless it would run long. Then its parts are short.
        limit = BATCH_SECONDS if index or done else CUT_SECONDS
        while index < len(steps):
            if self._flying and gpu.needs_compile(steps[index]):
                # Finished work should not wait for a compiler.
                self._land()
            done = gpu.record(steps[index], slots, data, done)
            if not done:
                index += 1
            if index < len(steps) and gpu.seconds >= (BATCH_SECONDS * 0.9 if done else limit):
                job.progress = steps, slots, temporaries, index, done
                return False
        return True

    def _launch(self) -> None:
        self._is_cut = False
        try:
            self._gpu.submit()
        except DeviceLostError:
            raise
        except Error as error:
            # Each step was checked, so nothing says which job this was, or what it has spoiled.
            raise DeviceLostError(f"the driver rejected a command buffer: {error}") from None
        last = self._flying[-1] if self._flying else None
        if last is not None and last.extras is not None and last.extras.action is not None:
            self._land()

    def _land(self) -> None:
        if self._flying_seconds is None:
            return
        self._gpu.wait()
        self._flying_seconds = None
        finished = []
        for job in self._flying:
            if job.extras is None or job.extras.action is None or self._act(job):
                finished.append(job)
        self._flying = []
        self._finish(finished)

    def _act(self, job: Job) -> bool:
        """Runs a job's action. Returns whether the job is then finished."""
        extras = job.extras
        assert extras is not None and extras.action is not None
        try:
            if job.failure is None:
                job.value = extras.action(job)
                if extras.holds_lane:
                    self._hosts.add(job)
                    return False
        except DeviceLostError:
            raise
        except BaseException as error:
            self._fail(job, failure := Failure(error, job.lane))
            _spoil_outputs(job, failure)
        finally:
            extras.action = None
            drop_allocations(job)
        return True

    def _finish(self, jobs: list[Job]) -> None:
        scheduler = self._scheduler
        for job in jobs:
            lane = job.lane
            lane.finished = job.number
            job.plan = NO_PLAN
            if job.extras is not None:
                if lane.gate is job:
                    lane.gate = None
                with scheduler.lock:
                    scheduler.upload_bytes -= job.extras.upload_bytes
                job.extras = None
        scheduler.active -= len(jobs)
        waiting.finish(jobs)

    def _fail(self, job: Job, failure: Failure) -> None:
        job.failure, unseen = failure, job.lane.unseen
        unseen.setdefault(failure, job.number)
        self._failed_lanes[job.lane] = None
        if len(unseen) > _MAX_UNSEEN:
            oldest = next(iter(unseen.copy()))
            unseen.pop(oldest, None)
            oldest.log()
        if len(self._failed_lanes) > _MAX_UNSEEN:
            self._log_unseen(next(iter(self._failed_lanes)))

    def _log_unseen(self, lane: Lane) -> None:
        del self._failed_lanes[lane]
        for failure in lane.unseen.copy():
            failure.log()

    def _end(self) -> None:
        scheduler = self._scheduler
        scheduler.thread.drivers = [each for each in scheduler.thread.drivers if each is not self]
        jobs = self.unfinished_jobs()
        failure = Failure(DeviceLostError(scheduler.closed), None, reported=True)
        for job in jobs:
            if job.status is not CANCELLED and not job.done:
                job.failure = failure
            job.allocations, job.progress, job.extras = (), None, None
            job.lane.finished = job.lane.last
            job.lane.jobs.clear()
        scheduler.inbox.clear()
        self._flying, self._open, self._hosts = [], [], set()
        for lane in list(self._failed_lanes):
            self._log_unseen(lane)
        waiting.finish(jobs)
        try:
            self._gpu.close()
        finally:
            waiting.finish([self.ended])


def _touching(slot: int, nbytes: int) -> tuple[Step, ...]:
    """Clears new storage in pieces. wgpu would otherwise do it all in the first command buffer."""
    starts, stop = range(0, nbytes, _TOUCH_BYTES // 2), round_up(nbytes, 4)
    return tuple(Clear(Region(slot, at, min(at + starts.step, stop))) for at in starts)


def _spoil_outputs(job: Job, failure: Failure) -> None:
    if job.extras is None or job.extras.spoils:
        for slot, start, stop in job.plan.writes:
            job.allocations[slot].spoil(start, stop, failure)
