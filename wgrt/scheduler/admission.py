"""Back-pressure: how much may be queued, and who goes next when there is room."""

import time
from collections.abc import Callable

from wgrt.scheduler import waiting
from wgrt.scheduler.interrupts import Lock, run_to_end
from wgrt.scheduler.job import Job

SOFT_COMMANDS, HARD_COMMANDS = 1024, 65536
SOFT_BYTES, HARD_BYTES = 256 * 2**20, 4 * 2**30
# Waiters go in a few at a time. Otherwise a thousand would all see room, and all submit.
_TURNS = 8
# How long a turn is kept for a waiter that does not come back for it.
TURN_SECONDS = 0.05


class Admission:
    """The waiters of `ready()`. Each is a job in no queue, finished when its turn comes."""

    def __init__(self, has_room: Callable[[], bool]) -> None:
        self._has_room = has_room
        self._lock = Lock()
        self.waiting: dict[Job, None] = {}
        self._turns: dict[Job, float] = {}

    def enter(self, ticket: Job) -> None:
        with self._lock:
            self.waiting[ticket] = None
        self.advance()

    def leave(self, ticket: Job) -> None:
        with self._lock:
            self._turns.pop(ticket, None)
        if self.waiting:
            self.advance()

    def advance(self) -> None:
        run_to_end(self._admit, [])

    def _admit(self, admitted: list[Job]) -> None:
        with self._lock:
            self._give_turns(admitted)
        waiting.finish(admitted)

    def _give_turns(self, admitted: list[Job]) -> None:
        now = time.monotonic()
        self._turns = {ticket: end for ticket, end in self._turns.items() if end > now}
        while self.waiting and len(self._turns) < _TURNS and self._has_room():
            ticket = next(iter(self.waiting))
            admitted.append(ticket)
            del self.waiting[ticket]
            # An emptied list means that its waiter was cancelled, and will submit nothing.
            if ticket.waiters != [] and not ticket.done:
                self._turns[ticket] = now + TURN_SECONDS

    def close(self) -> list[Job]:
        with self._lock:
            tickets, self.waiting = list(self.waiting), {}
        return tickets
