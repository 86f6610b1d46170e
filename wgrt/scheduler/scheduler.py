"""One device's scheduler, as other threads see it. Nothing here calls into the driver."""

import itertools
from collections import deque
from collections.abc import Sequence, Set
from contextvars import ContextVar
from functools import partial

from wgrt.errors import CommandCancelledError, DeviceLostError, QueueFullError
from wgrt.plan import Shader
from wgrt.scheduler import admission, waiting
from wgrt.scheduler.interrupts import Lock, run_to_end
from wgrt.scheduler.job import CANCELLED, PENDING, Failure, Job
from wgrt.scheduler.libraries import on_event_loop
from wgrt.scheduler.queues import Queues
from wgrt.scheduler.thread import DriverThread


class Scheduler:
    def __init__(self, thread: DriverThread, compiled: Set[Shader]) -> None:
        self.thread, self._compiled = thread, compiled
        # Jobs that were admitted since the driver last looked, and that concern the compiler.
        self.for_compiler: list[Job] = []
        self.queues = Queues()
        self.admission = admission.Admission(self._has_room)
        # Makes a job's number, its lane and the inbox agree on the order.
        self.lock = Lock()
        self._numbers = itertools.count(1)
        self.inbox: deque[Job] = deque()
        # Jobs that have left the inbox and are not finished. Only the driver thread writes this.
        self.active = 0
        self.upload_bytes = 0
        # Why the device takes no more work.
        self.closed: str | None = None
        # In a forked child there is no driver thread, so nothing will ever finish.
        self.forked = False

    def submit(self, job: Job, exempt: bool = False) -> None:
        """An `exempt` job skips the hard limit: it is how callers get the queue to drain."""
        nbytes = 0 if job.extras is None else job.extras.upload_bytes
        if (nbytes or len(self.inbox) + self.active >= admission.HARD_COMMANDS) and not exempt:
            self._make_room(job, nbytes)
        lane = job.lane
        try:
            with self.lock:
                if self.closed is not None:
                    raise DeviceLostError(self.closed)
                job.number = next(self._numbers)
                # Ctrl-C strikes only after a call. If it parts these two, the lane has a job that
                # was never admitted, so the `finally` completes the pair.
                lane.last = job.number
                self.upload_bytes += nbytes
                try:
                    lane.jobs.append(job)
                finally:
                    self.inbox.append(job)
            if self.thread.asleep:
                self.thread.wake()
        except BaseException:
            if job.number:
                self.thread.wake()
            raise

    def admit(self) -> None:
        """Empties the inbox into the queues. Only for the driver thread."""
        inbox, admit, compiled = self.inbox, self.queues.admit, self._compiled
        for _ in range(len(inbox)):
            self.active += 1
            admit(job := inbox.popleft())
            plan, lone = job.plan, job.plan.lone
            is_ready = lone.shader in compiled if lone else plan.shaders.keys() <= compiled
            if plan.generalize or not is_ready:
                self.for_compiler.append(job)

    def cancel(self, jobs: Sequence[Job]) -> int:
        """Withdraws those that have not started. They stay queued, to spoil their outputs."""
        cancelled: list[Job] = []
        run_to_end(self._cancel, jobs, cancelled)
        return len(cancelled)

    def _cancel(self, jobs: Sequence[Job], cancelled: list[Job]) -> None:
        with waiting.state_lock:
            _mark_cancelled(jobs, cancelled)
        waiting.finish(cancelled)
        # Their shaders may no longer be wanted.
        self.thread.wake()
        for job in cancelled:
            # Read once, since the driver thread drops them when it reaches the job.
            extras = job.extras
            for gate in (job.blocker, None if extras is None else extras.gate):
                if gate is not None:
                    self.thread.post(partial(self.queues.unpark, gate))

    def enter(self, ticket: Job) -> None:
        """Queues `ticket` to be finished when there is room."""
        self.admission.enter(ticket)
        if self.closed is not None:
            waiting.fail(ticket, DeviceLostError(self.closed))
        elif not ticket.done:
            self.thread.wake()

    def _has_room(self) -> bool:
        return (
            len(self.inbox) + self.active < admission.SOFT_COMMANDS
            and self.upload_bytes < admission.SOFT_BYTES
        )

    def _make_room(self, job: Job, nbytes: int) -> None:
        count, queued = len(self.inbox) + self.active, self.upload_bytes
        too_large = queued >= admission.SOFT_BYTES and queued + nbytes > admission.HARD_BYTES
        if count < admission.HARD_COMMANDS and not too_large:
            return
        # A host function that blocked here could be what the queue is waiting for.
        if on_event_loop() or self.thread.is_current or host_job.get() is not None:
            raise QueueFullError(
                f"{job.name}: {count:,} commands with {queued:,} bytes to upload are queued, and "
                f"the limit is {admission.HARD_COMMANDS:,} commands or {admission.HARD_BYTES:,} "
                "bytes; `await wgrt.ready()` between submissions"
            )
        ticket = Job("ready", job.lane)
        self.enter(ticket)
        waiting.block(ticket, None)
        self.admission.leave(ticket)


def _mark_cancelled(jobs: Sequence[Job], cancelled: list[Job]) -> None:
    for job in jobs:
        if job.status is PENDING:
            error = CommandCancelledError(f"{job.name} was cancelled")
            job.failure, job.status = Failure(error, job.lane, reported=True), CANCELLED
            cancelled.append(job)


# Inside `Stream.call`, the job of that call.
host_job: ContextVar[Job | None] = ContextVar("wgrt_host_job", default=None)
