"""Records one job: its shaders, its storage, and as many of its steps as fit in the batch."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest

from wgrt.errors import DeviceLostError, Error, ShaderError, named
from wgrt.gpu.backend import Backend
from wgrt.gpu.pacing import BATCH_SECONDS, CUT_SECONDS, DISPATCH_SECONDS
from wgrt.gpu.pool import Storage
from wgrt.plan import Clear, Plan, Region, Step
from wgrt.scheduler import waiting
from wgrt.scheduler.compiling import Request
from wgrt.scheduler.fallback import Fallbacks
from wgrt.scheduler.freethreading import drop_allocations
from wgrt.scheduler.job import PENDING, RUNNING, Failure, Job, Lane
from wgrt.spec import round_up
from wgrt.weakmap import WeakKeyMap

_TOUCH_BYTES = 16 * 2**20


class JobEncoder:
    def __init__(
        self, gpu: Backend, fallbacks: Fallbacks, fail: Callable[[Job, Failure], None]
    ) -> None:
        self._gpu, self._fallbacks, self._fail = gpu, fallbacks, fail
        self._compiled = gpu.compiled.keys()
        # The storage of each plan's temporaries on its last run. The same needs no new bind groups.
        self._temporaries: WeakKeyMap[Plan, list[Storage]] = WeakKeyMap()

    def encode(self, job: Job, priority: int) -> bool:
        """Returns whether that was all. If not, the job has a `blocker` or else `progress`."""
        try:
            if job.progress is not None:
                if not self._record(job, *job.progress):
                    return False
            elif (plan := self._start(job, priority)) is not None:
                if not self._record(job, *self._give_storage(job, plan), 0, 0):
                    return False
            elif job.blocker is not None:
                return False
        except DeviceLostError:
            raise
        except Error as error:
            self._fail(job, Failure(named(job.name, error), job.lane))
        if job.failure is not None:
            spoil_outputs(job, job.failure)
        else:
            for slot, start, stop in job.plan.writes:
                if job.allocations[slot].spoiled is not None:
                    job.allocations[slot].mend(start, stop)
        job.progress = job.compiles = None
        if job.extras is not None and job.extras.upload_bytes:
            # Its memory can then take the next upload as soon as this batch has run.
            job.extras.data = None
        if job.extras is None or job.extras.action is None:
            drop_allocations(job)
        return True

    def encode_calls(self, lane: Lane, last: int, into: list[Job], seconds: float) -> None:
        """A short cut for plain calls: one compiled dispatch, on sound data, that nobody profiles.

        It issues such jobs from the head of `lane`, up to the number `last` or until the batch
        holds `seconds`, and appends them to `into`. It may leave the next one started.
        """
        jobs, compiled, lock = lane.jobs, self._compiled, waiting.state_lock
        acquire, replay = self._gpu.acquire, self._gpu.replay_call
        while jobs and (job := jobs[0]).number <= last:
            plan, allocations = job.plan, job.allocations
            step = plan.lone
            if step is None or job.needs or job.extras or job.observer or job.compiles:
                break
            if step.shader not in compiled:
                break
            for each in allocations:
                if each.spoiled or (each.nbytes > _TOUCH_BYTES and each.storage is None):
                    return
            with lock:
                if job.status is not PENDING:
                    break
                job.status = RUNNING
            slots: list[Storage] = []
            try:
                for allocation in allocations:
                    storage = allocation.storage
                    if storage is None:
                        clear = len(slots) not in plan.overwritten
                        storage = acquire(
                            allocation.nbytes, clear, slots[0].successor if slots else None
                        )
                        allocation.adopt(storage)
                        if slots:
                            slots[0].successor = storage
                    slots.append(storage)
                reached = replay(step, slots)
            except DeviceLostError:
                raise
            except Error as error:
                self._fail(job, Failure(named(job.name, error), lane))
                break
            if not reached:
                job.progress = plan, slots, 0, 0
                break
            drop_allocations(job)
            lane.issued = job.number
            into.append(jobs.popleft())
            if reached >= seconds:
                break

    def _start(self, job: Job, priority: int) -> Plan | None:
        """What to record, unless the job is cancelled, has failed or must wait for a shader."""
        plan: Plan | Request = job.plan
        extras, refusal, job.blocker = job.extras, None, None
        if job.status is PENDING:
            try:
                if extras is not None and extras.prepares:
                    plan = self._prepare(job, extras.gate, priority)
                elif not job.plan.shaders.keys() <= self._compiled:
                    plan = self._fallbacks.runnable_plan(job, priority)
            except Error as error:
                refusal = error
        if isinstance(plan, Request):
            plan.blocks_a_lane, job.blocker = True, plan.done
            return None
        with waiting.state_lock:
            if job.status is not PENDING:
                return None
            job.status = RUNNING
        allocations = job.allocations
        for slot, start, stop in plan.reads:
            if allocations[slot].spoiled and (why := allocations[slot].failure_in(start, stop)):
                self._fail(job, why)
                return None
        if extras is not None and (gate := extras.gate) is not None:
            extras.gate = None
            if gate.failure is not None and (plan.writes or extras.prepares):
                self._fail(job, gate.failure)
                return None
        if refusal is not None:
            raise refusal
        if job.compiles is not None:
            _report_compiles(job)
        return plan

    def _prepare(self, job: Job, planning: Job | None, priority: int) -> Plan | Request:
        """The job's own empty plan, once those that `planning` gave are compiled."""
        own, *generals = (planning and planning.value) or [job.plan]
        outcomes = [self._fallbacks.compiled_plan(job, own, priority)]
        for general in generals:
            # The work runs without it.
            with contextlib.suppress(ShaderError):
                outcomes.append(self._fallbacks.compiled_plan(job, general, priority))
        return next((each for each in outcomes if isinstance(each, Request)), job.plan)

    def _give_storage(self, job: Job, plan: Plan) -> tuple[Plan, list[Storage]]:
        """Storage for each slot, and `plan` with any steps that new storage needs first."""
        gpu = self._gpu
        slots: list[Storage] = []
        touches: tuple[Step, ...] = ()
        # Before the outputs, which could otherwise take what the temporaries had last time.
        temporaries = self._acquire_temporaries(plan) if plan.temporaries else ()
        try:
            for allocation in job.allocations:
                storage = allocation.storage
                if storage is None:
                    slot, nbytes = len(slots), allocation.nbytes
                    storage = gpu.acquire(nbytes, slot not in plan.overwritten)
                    allocation.adopt(storage)
                    is_new = nbytes > _TOUCH_BYTES and storage.batch < 0 and not job.extras
                    # Only memory that the job uses is safe from other lanes while it is cut.
                    if is_new and any(each.slot == slot for each in (*plan.reads, *plan.writes)):
                        touches += _touching(slot, nbytes)
                slots.append(storage)
        except Error:
            gpu.dead.extend(temporaries)
            raise
        for storage, nbytes in zip(temporaries, plan.temporaries, strict=True):
            if nbytes > _TOUCH_BYTES and storage.batch < 0:
                touches += _touching(len(slots), nbytes)
            slots.append(storage)
        return replace(plan, steps=touches + plan.steps) if touches else plan, slots

    def _acquire_temporaries(self, plan: Plan) -> list[Storage]:
        last = self._temporaries.get(plan) or ()
        storages: list[Storage] = []
        try:
            for nbytes, wanted in zip_longest(plan.temporaries, last):
                storages.append(self._gpu.acquire(nbytes, False, wanted))
        except Error:
            self._gpu.dead.extend(storages)
            raise
        self._temporaries[plan] = storages
        return storages

    def _record(self, job: Job, plan: Plan, slots: list[Storage], index: int, done: int) -> bool:
        gpu, steps, count = self._gpu, plan.steps, len(plan.steps)
        data = None if job.extras is None else job.extras.data
        if job.observer is not None:
            gpu.observer = job.observer()
        # A job is one command buffer, unless it would run long. Then its parts are short.
        is_cut = index or done or count * DISPATCH_SECONDS > CUT_SECONDS
        limit = BATCH_SECONDS if is_cut else CUT_SECONDS
        job.progress = None
        try:
            while index < count:
                if count > 1 and not done and (replayed := gpu.replay(plan, index, slots, limit)):
                    index += replayed
                    continue
                done = gpu.record(steps[index], slots, data, done)
                if not done:
                    index += 1
                if index < count and gpu.seconds >= (BATCH_SECONDS * 0.9 if done else limit):
                    job.progress = plan, slots, index, done
                    return False
            return True
        finally:
            gpu.observer = None
            if plan.temporaries and job.progress is None:
                gpu.dead.extend(slots[-len(plan.temporaries) :])


def _report_compiles(job: Job) -> None:
    for request in (job.compiles or {}).values():
        if request.done.done and request.span is not None:
            span, request.span = request.span, None
            if job.observer is not None:
                job.observer()(span)


def _touching(slot: int, nbytes: int) -> tuple[Step, ...]:
    """Clears new storage in pieces. wgpu would otherwise do it all in the first command buffer."""
    starts, stop = range(0, nbytes, _TOUCH_BYTES // 2), round_up(nbytes, 4)
    return tuple(Clear(Region(slot, at, min(at + starts.step, stop))) for at in starts)


def spoil_outputs(job: Job, failure: Failure) -> None:
    if job.extras is None or job.extras.spoils:
        for slot, start, stop in job.plan.writes:
            allocation = job.allocations[slot]
            if not (allocation.is_counter and any(each.slot == slot for each in job.plan.reads)):
                allocation.spoil(start, stop, failure)
