"""The scheduler's own records: jobs, the lanes that they queue in, and the memory that they use."""

import copy
import enum
import logging
import sysconfig
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn, TypeAlias

from wgrt.finalizer import Finalizer
from wgrt.gpu.backend import Observer
from wgrt.gpu.pool import Storage
from wgrt.plan import Plan, Shader
from wgrt.spec import Array

logger = logging.getLogger("wgrt")
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))


class Status(enum.StrEnum):
    """Where a command is. A running one can no longer be cancelled."""

    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


# Looking a member up on the enum is slow enough to show in the cost of a submit.
PENDING, RUNNING, COMPLETED, FAILED, CANCELLED = Status
NO_PLAN = Plan()
# A finalizer's action must be a C callable.
_do_nothing: Callable[[], object] = type(None)


class Failure:
    """One cause, shared by the job that it began in and every job that it spoiled."""

    __slots__ = ("_traceback", "error", "lane", "reported")

    def __init__(self, error: BaseException, lane: "Lane | None", reported: bool = False) -> None:
        self.error = error
        self.lane = lane
        self.reported = reported
        self._traceback = error.__traceback__

    def take(self, lane: "Lane | None") -> BaseException:
        """The exception, which now counts as seen by `lane` and where it began."""
        self.reported = True
        for each in (lane, self.lane):
            if each is not None:
                each.unseen.pop(self, None)
        # wgrt's own errors were never raised. Copies are, since a raised exception holds the
        # frames that it passed, and so the caller's buffers.
        if self._traceback is None:
            return copy.copy(self.error)
        return self.error.with_traceback(self._traceback)

    def throw(self, lane: "Lane | None") -> NoReturn:
        raise self.take(lane)

    def log(self) -> None:
        if not self.reported:
            self.reported = True
            logger.error("a command failed and nobody waited for it", exc_info=self.error)


class Lane:
    """One stream's queue. Jobs are numbered in submission order, across all lanes."""

    __slots__ = ("finished", "gate", "id", "issued", "jobs", "last", "listed", "priority", "unseen")

    def __init__(self, id: int, priority: int) -> None:
        self.id = id
        self.priority = priority
        self.jobs: deque[Job] = deque()
        # The numbers of the last job to be submitted, to be wholly encoded, and to finish.
        self.last = self.issued = self.finished = 0
        # A host function that must return before this lane goes on.
        self.gate: Job | None = None
        # Whether it is in the queues' rotation, or parked there.
        self.listed = False
        # Failures that nobody has been told of, each with the number of its first job here.
        self.unseen: dict[Failure, int] = {}


class Allocation(Finalizer):
    """The memory behind a buffer and its views. It gets storage when a job first uses it."""

    __slots__ = (
        "_dead",
        "guard",
        "is_counter",
        "kept",
        "nbytes",
        "readers",
        "spoiled",
        "storage",
        "used",
        "writer",
        "written",
    )

    def __init__(self, nbytes: int, dead: deque[Storage]) -> None:
        self._action = _do_nothing
        # Only `adopt` sets it.
        self.storage: Storage | None = None
        self.nbytes = nbytes
        self._dead = dead
        # While set, is called with the name of each job that would use this, and may raise.
        self.guard: Callable[[str], None] | None = None
        # The last job to write it, as a lane and a number, and that lane's last job to use it.
        self.writer: Lane | None = None
        self.written = self.used = 0
        # Each other lane's last reader since.
        self.readers: dict[Lane, int] | None = None
        # (start, stop, why) for each range of bytes that a failed job should have written.
        self.spoiled: list[tuple[int, int, Failure]] | None = None
        # Whether a job that would have advanced it may fail, and leave it as good as before.
        self.is_counter = False
        # On free-threaded Python, the references of its past jobs, until its last job is encoded.
        self.kept: list[Allocation] | None = None

    def adopt(self, storage: Storage) -> None:
        """`storage` goes back to the pool when this is dropped."""
        self.storage, self._action = storage, partial(self._dead.append, storage)

    def return_storage(self) -> None:
        self._action()
        self.storage, self._action = None, _do_nothing

    def spoil(self, start: int, stop: int, failure: Failure) -> None:
        self.mend(start, stop)
        if start < stop:
            self.spoiled = [*(self.spoiled or ()), (start, stop, failure)]

    def mend(self, start: int, stop: int) -> None:
        self.spoiled = [
            (low, high, failure)
            for first, last, failure in self.spoiled or ()
            for low, high in ((first, min(last, start)), (max(first, stop), last))
            if low < high
        ] or None

    def failure_in(self, start: int, stop: int) -> Failure | None:
        overlaps = (why for low, high, why in self.spoiled or () if low < stop and start < high)
        return next(overlaps, None)


class Extras:
    """What only transfers and host work need. It is kept apart so that a kernel's job is small."""

    __slots__ = (
        "action",
        "after",
        "data",
        "gate",
        "holds_lane",
        "prepares",
        "spoils",
        "upload_bytes",
    )

    def __init__(
        self,
        *,
        data: Array | None = None,
        upload_bytes: int = 0,
        after: "Job | None" = None,
        gate: "Job | None" = None,
        action: "Callable[[Job], Any] | None" = None,
        holds_lane: bool = False,
        spoils: bool = True,
        prepares: bool = False,
    ) -> None:
        # The bytes that the plan uploads or downloads.
        self.data = data
        self.upload_bytes = upload_bytes
        # A job of this device that must be encoded first.
        self.after = after
        # A job, of any device or none, that must finish first. Its failure spoils what this writes.
        self.gate = gate
        # Runs on the driver thread once the plan has run, with the GPU idle, and gives the value.
        self.action = action
        # The action only starts the work, and the lane waits for `Driver.finish_host`.
        self.holds_lane = holds_lane
        # False where the plan's writes only claim the memory, so that a failure loses nothing.
        self.spoils = spoils
        # The value of `gate` is a list of plans, and the job ends once they are compiled.
        self.prepares = prepares


# (the plan that runs, its slots, the next step, its units that are done)
Progress: TypeAlias = tuple[Plan, list[Storage], int, int]


class Job:
    __slots__ = (
        "allocations",
        "blocker",
        "compiles",
        "done",
        "extras",
        "failure",
        "lane",
        "name",
        "needs",
        "number",
        "observer",
        "plan",
        "progress",
        "status",
        "value",
        "waiters",
    )

    def __init__(
        self,
        name: str,
        lane: Lane,
        plan: Plan = NO_PLAN,
        allocations: Sequence[Allocation] = (),
        extras: Extras | None = None,
    ) -> None:
        self.name = name
        self.lane = lane
        self.plan = plan
        # Dropped once the job is encoded, which is what lets their storage be reused.
        self.allocations = list(allocations) if IS_FREE_THREADED else allocations
        self.extras = extras
        self.status = PENDING
        self.done = False
        self.number = 0
        # For each other lane, the number of the job that must be encoded before this.
        self.needs: dict[Lane, int] | None = None
        # For a job that is cut across batches: how far it has got.
        self.progress: Progress | None = None
        # The compiler's request for each shader that it has lacked, and what it now waits for.
        self.compiles: dict[Shader, Any] | None = None
        self.blocker: Job | None = None
        self.failure: Failure | None = None
        self.waiters: list[Any] | None = None
        self.observer: Callable[[], Observer] | None = None
        self.value: Any = None
