"""Compiles shaders on worker threads, the most urgent first, while the driver thread goes on.

Some compiling can only be done with the device to itself: all of OpenGL's, and the half that a
software driver leaves to the first dispatch. The driver thread does that a shader at a time.
"""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable
from operator import attrgetter
from typing import Any

from wgrt.gpu.backend import Backend, Span
from wgrt.plan import Dispatch, Plan, Shader
from wgrt.scheduler import waiting
from wgrt.scheduler.job import Job
from wgrt.scheduler.promise import signal
from wgrt.scheduler.queues import AGING_PERIOD
from wgrt.weakmap import WeakKeyMap

# The priority of a shader that nothing waits for, because a general one stands in for it.
BACKGROUND = -math.inf
# Such a shader takes the device only once every slider has been at rest for this long.
QUIET_SECONDS = 0.5
# A compiler can take hundreds of megabytes.
_WORKERS = min(max(os.cpu_count() or 1, 2), 8)
_priority, _urgency = attrgetter("priority"), attrgetter("priority", "blocks_a_lane")


class Request:
    """One shader on its way to the device. `done` is finished once it is there, or has failed."""

    def __init__(self, step: Dispatch, priority: float) -> None:
        self.step, self.priority = step, priority
        self.done = signal("compile")
        self.program: Any = None
        self.error: BaseException | None = None
        self.is_compiled = self.is_withdrawn = False
        # For the profile of the first job that starts with it.
        self.span: Span | None = None
        # Those go first, so that the streams of one priority take turns.
        self.blocks_a_lane = False
        self.jobs: list[Job] = []

    def is_wanted(self) -> bool:
        """Not once all of its jobs have been cancelled."""
        while self.jobs and self.jobs[-1].done:
            self.jobs.pop()
        return bool(self.jobs) or self.priority == BACKGROUND


class Compiler:
    """Its methods are for the driver thread."""

    def __init__(self, gpu: Backend, wake: Callable[[], None]) -> None:
        self._gpu, self._wake = gpu, wake
        self._needs_device = gpu.is_software or not gpu.compiles_anywhere
        self.requests: dict[Shader, Request] = {}
        self._last_uses: WeakKeyMap[Plan, float] = WeakKeyMap()
        self._quiet_at = 0.0
        self._passed_over = 0
        # Guards the three below, which the workers share.
        self._shared = threading.Condition()
        self._queued: list[Request] = []
        self._running: list[Request] = []
        self._workers = 0

    def request(self, job: Job, step: Dispatch, priority: float) -> Request:
        """Asking again can only make it more urgent."""
        request = self.requests.get(step.shader)
        is_sooner = request is None or priority > request.priority
        if request is None:
            request = self.requests[step.shader] = Request(step, priority)
            with self._shared:
                self._queued.append(request)
        request.priority = max(priority, request.priority)
        if priority != BACKGROUND:
            request.jobs.append(job)
        if is_sooner and self._gpu.compiles_anywhere:
            self._add_worker(request)
        return request

    def note_use(self, plan: Plan) -> None:
        """For one that has a general form. If it has not just run, a slider is being dragged."""
        now = time.monotonic()
        if now - (self._last_uses.get(plan) or -math.inf) > QUIET_SECONDS:
            self._quiet_at = now + QUIET_SECONDS
        self._last_uses[plan] = now

    def rest(self) -> float | None:
        """How long until `advance` has work, unless a worker wakes the thread first."""
        request = self._next()
        if request is None:
            return None
        is_put_off = self._needs_device and request.priority == BACKGROUND
        return max(self._quiet_at - time.monotonic(), 0) if is_put_off else 0

    def advance(self, queued_priority: int | None, empty_gpu: Callable[[], None]) -> None:
        """Installs what is compiled. `queued_priority` is the highest of runnable work, if any."""
        for unwanted in [each for each in self.requests.values() if not each.is_wanted()]:
            self._withdraw(unwanted)
        if not self._needs_device:
            for each in [each for each in self.requests.values() if self._is_due(each)]:
                self._install(each)
            return
        request = self._next()
        if request is None or self.rest():
            return
        self._passed_over += 1
        if (
            queued_priority is None
            or request.priority > queued_priority
            or self._passed_over >= AGING_PERIOD
        ):
            self._passed_over = 0
            empty_gpu()
            self._install(request)

    def close(self) -> None:
        """Waits for the workers, since a thread inside wgpu can crash the process as it exits."""
        with self._shared:
            self._queued.clear()
            self._shared.wait_for(lambda: not self._workers)
        for request in self.requests.values():
            request.program = None
        self.requests.clear()

    def _next(self) -> Request | None:
        """The next to install. Where that takes the device, none goes before a more urgent one."""
        requests = list(self.requests.values())
        if self._needs_device and requests:
            highest = max(map(_priority, requests))
            requests = [request for request in requests if request.priority == highest]
        return max(filter(self._is_due, requests), key=_urgency, default=None)

    def _is_due(self, request: Request) -> bool:
        """Whether no worker has anything more to do with it."""
        return request.is_compiled or not self._workers

    def _withdraw(self, request: Request) -> None:
        """What a worker has in hand goes on, and what it has finished is kept if that is free."""
        with self._shared:
            if request in self._queued:
                self._queued.remove(request)
            elif not (request.is_compiled and self._needs_device):
                return
        del self.requests[request.step.shader]
        request.program, request.span, request.is_withdrawn = None, None, True
        waiting.finish([request.done])

    def _install(self, request: Request) -> None:
        if not request.is_compiled:
            with self._shared:
                self._queued.remove(request)
            self._compile(request)
        del self.requests[request.step.shader]
        if request.span is not None:
            started = time.perf_counter()
            self._gpu.install(request.step, request.program)
            seconds = request.span.seconds + time.perf_counter() - started
            request.program, request.span = None, request.span._replace(seconds=seconds)
        waiting.finish([request.done])

    def _compile(self, request: Request) -> None:
        started = time.perf_counter()
        try:
            request.program = self._gpu.compile(request.step.shader)
        except BaseException as error:
            request.error = error
        else:
            seconds = time.perf_counter() - started
            request.span = Span("compile", request.step.label, started, seconds)
        request.is_compiled = True

    def _add_worker(self, request: Request) -> None:
        with self._shared:
            # An urgent shader need not wait for a worker to finish a slow one.
            is_urgent = all(request.priority > each.priority for each in self._running)
            most = _WORKERS + (is_urgent and len(self._running) >= _WORKERS)
            if self._queued and self._workers < most:
                # Python 3.12 starts no thread once it is exiting. The driver thread then compiles.
                with contextlib.suppress(RuntimeError):
                    waiting.on_worker(self._work)
                    self._workers += 1

    def _work(self) -> None:
        me, request = threading.get_ident(), None
        waiting.busy_threads.add(me)
        while (request := self._take(request)) is not None:
            self._compile(request)
            self._wake()
        waiting.busy_threads.discard(me)

    def _take(self, finished: Request | None) -> Request | None:
        """A worker's next request, or None if it is to end."""
        with self._shared:
            if finished is not None:
                self._running.remove(finished)
            if not self._queued or (finished is not None and self._workers > _WORKERS):
                self._workers -= 1
                self._shared.notify_all()
                return None
            request = max(self._queued, key=_urgency)
            self._queued.remove(request)
            self._running.append(request)
            return request
