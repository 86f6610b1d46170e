"""The threads that make every wgpu call."""

import contextlib
import queue
import threading
from collections.abc import Callable
from typing import Protocol

from wgrt.scheduler.job import logger
from wgrt.scheduler.waiting import busy_threads


class Served(Protocol):
    def step(self) -> bool:
        """Does some work, and returns whether to call it again at once."""

    def rest(self) -> float | None:
        """How long it may go without a step: 0 if work has arrived, None for ever."""


class DriverThread:
    """Runs posted functions and steps its drivers, and sleeps when none has anything to do."""

    def __init__(self, name: str, *, ends_when_empty: bool) -> None:
        self.drivers: list[Served] = []
        self.asleep = False
        self._ends_when_empty = ends_when_empty
        # Unlike other queues, this one may be used from a finalizer or a signal handler.
        self.posts: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._name = name
        self._ident: int | None = None
        self._claim = threading.Lock()

    def start(self) -> None:
        """May be repeated, as after Ctrl-C: only the first thread that gets going stays."""
        if self._claim.locked():
            return
        # Made only now, because Python 3.13 cannot start one that was made before a fork.
        threading.Thread(target=self._run, name=self._name, daemon=True).start()

    def post(self, function: Callable[[], object]) -> None:
        busy_threads.add(self)
        self.posts.put(function)

    def wake(self) -> None:
        busy_threads.add(self)
        self.asleep = False
        self.posts.put(None)

    @property
    def is_current(self) -> bool:
        return threading.get_ident() == self._ident

    def _run(self) -> None:
        if not self._claim.acquire(blocking=False):
            return
        self._ident = threading.get_ident()
        while self.drivers or not self._ends_when_empty:
            is_busy = False
            for driver in self.drivers:
                is_busy |= driver.step()
            if not is_busy:
                self._sleep()
            while not self.posts.empty():
                self._call(self.posts.get())
        busy_threads.discard(self)

    def _sleep(self) -> None:
        busy_threads.discard(self)
        # Set before looking for work, so that a submitter either is seen or sees this.
        self.asleep = True
        rests = [rest for driver in self.drivers if (rest := driver.rest()) is not None]
        function = None
        if self.drivers or not self._ends_when_empty:
            with contextlib.suppress(queue.Empty):
                function = self.posts.get(timeout=min(rests, default=None))
        self.asleep = False
        busy_threads.add(self)
        self._call(function)

    @staticmethod
    def _call(function: Callable[[], object] | None) -> None:
        try:
            if function is not None:
                function()
        except Exception:
            logger.exception("a task on the driver thread failed")
