"""The driver thread's loop for one device: take jobs, encode them, submit, wait, finish.

What arrives while the GPU is busy becomes the next batch, so idle work starts at once and load
batches itself. A short batch has the next one submitted behind it, so that the GPU goes on while
its results are delivered. No more are in flight, which is what lets urgent work get in.
"""

import time
from collections import deque
from functools import partial
from typing import Any, NamedTuple

from wgrt.errors import DeviceLostError, Error
from wgrt.gpu.backend import Backend
from wgrt.gpu.pacing import BATCH_SECONDS, EARLY_SECONDS
from wgrt.scheduler import admission, waiting
from wgrt.scheduler.compiling import Compiler
from wgrt.scheduler.encoding import JobEncoder, spoil_outputs
from wgrt.scheduler.fallback import Fallbacks
from wgrt.scheduler.freethreading import drop_allocations
from wgrt.scheduler.job import CANCELLED, NO_PLAN, PENDING, Failure, Job, Lane
from wgrt.scheduler.promise import signal
from wgrt.scheduler.scheduler import Scheduler

MAX_BATCH_JOBS = 256
# The next batch is submitted while one runs, which keeps a GPU fed. Behind a longer one than this
# it is chosen late instead, for urgent work's sake. A software driver gains little from overlap.
_OVERLAP_SECONDS = {True: BATCH_SECONDS / 2, False: 2 * BATCH_SECONDS}
_TRIM_SECONDS = 2.0
_MAX_UNSEEN = 1000


class _Flight(NamedTuple):
    """A batch that has been submitted: the jobs that end in it, and its estimated time."""

    jobs: list[Job]
    seconds: float


class Driver:
    def __init__(self, scheduler: Scheduler, gpu: Backend) -> None:
        self._scheduler = scheduler
        self._queues = scheduler.queues
        self._gpu = gpu
        self._compiler = Compiler(gpu, scheduler.thread.wake)
        self._fallbacks = Fallbacks(gpu, self._compiler)
        self._encoder = JobEncoder(gpu, self._fallbacks, self._fail)
        # Jobs that are wholly in the open batch.
        self._open: list[Job] = []
        self._flying: deque[_Flight] = deque()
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
        rests = [
            admission.TURN_SECONDS if scheduler.admission.waiting else None,
            _TRIM_SECONDS if self._holds_memory else None,
            self._compiler.rest() if self._compiler.requests else None,
        ]
        return min([rest for rest in rests if rest is not None], default=None)

    def close(self, reason: str) -> None:
        """Fails all unfinished work, after the oldest batch in flight. Any thread may call this."""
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
        jobs = [job for flight in self._flying.copy() for job in flight.jobs]
        jobs += [*self._open, *self._hosts.copy(), *scheduler.admission.close()]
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
        scheduler, gpu, flying = self._scheduler, self._gpu, self._flying
        if flying and flying[0].seconds > _OVERLAP_SECONDS[gpu.is_software]:
            self._land()
        scheduler.admit()
        if scheduler.for_compiler or self._compiler.requests:
            self._compile()
        if self._queues.levels:
            self._fill()
        if self._open or self._is_cut:
            self._launch()
        elif flying:
            self._land()
        if scheduler.admission.waiting:
            scheduler.admission.advance()
        if flying or scheduler.inbox or self._queues.levels:
            return True
        if self._closes_when_idle and not scheduler.active:
            self.close("the device was closed")
        elif (now := time.monotonic()) > self._next_trim:
            self._holds_memory, self._next_trim = gpu.trim(), now + _TRIM_SECONDS
        return False

    def _compile(self) -> None:
        jobs, self._scheduler.for_compiler = self._scheduler.for_compiler, []
        for job in jobs:
            if job.status is PENDING:
                self._fallbacks.look_ahead(job)
        self._compiler.advance(max(self._queues.levels, default=None), self._land_all)

    def _fill(self) -> None:
        queues, gpu, jobs = self._queues, self._gpu, self._open
        next_look = EARLY_SECONDS
        for job in queues.runnable():
            lane, count = job.lane, len(jobs)
            # A lane that only lends a hand to a more urgent one must not run on.
            last = queues.admitted if lane.priority == queues.serving else job.number
            self._encoder.encode_calls(lane, last, jobs, next_look)
            if len(jobs) == count:
                if not self._encoder.encode(job, queues.serving):
                    if job.blocker is not None:
                        continue
                    self._is_cut = True
                    break
                queues.issue(job)
                jobs.append(job)
            extras = job.extras
            if extras is not None and extras.action is not None and job.failure is None:
                if not extras.holds_lane:
                    # No later job may run before the action has.
                    break
                lane.gate = job
            if len(jobs) >= MAX_BATCH_JOBS:
                break
            if (seconds := gpu.seconds) >= next_look:
                if seconds >= BATCH_SECONDS or gpu.should_submit():
                    break
                next_look = min(seconds + EARLY_SECONDS, BATCH_SECONDS)
        while queues.new_gates:
            gate = queues.new_gates.pop()
            unpark = partial(self._scheduler.thread.post, partial(queues.unpark, gate))
            if not waiting.add_waiter(gate, waiting.call_each, unpark):
                queues.unpark(gate)

    def _launch(self) -> None:
        """Leaves one batch in flight, or none if it ends in an action."""
        gpu, jobs = self._gpu, self._open
        if len(self._flying) >= gpu.depth:
            self._land()
        self._flying.append(_Flight(jobs, gpu.seconds))
        self._open, self._is_cut, self._holds_memory = [], False, True
        try:
            gpu.submit()
        except DeviceLostError:
            raise
        except Error as error:
            # Each step was checked, so nothing says which job this was, or what it has spoiled.
            raise DeviceLostError(f"the driver rejected a command buffer: {error}") from None
        if jobs and jobs[-1].extras is not None and jobs[-1].extras.action is not None:
            self._land_all()
        elif len(self._flying) > 1:
            self._land()

    def _land_all(self) -> None:
        while self._flying:
            self._land()

    def _land(self) -> None:
        """Waits for the oldest batch in flight, and finishes its jobs."""
        self._gpu.wait()
        jobs = self._flying[0].jobs
        self._finish(
            [job for job in jobs if not (job.extras and job.extras.action) or self._act(job)]
        )
        self._flying.popleft()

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
            spoil_outputs(job, failure)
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
        scheduler.for_compiler.clear()
        self._flying, self._open, self._hosts = deque(), [], set()
        for lane in list(self._failed_lanes):
            self._log_unseen(lane)
        waiting.finish(jobs)
        try:
            self._compiler.close()
            self._gpu.close()
        finally:
            waiting.finish([self.ended])
