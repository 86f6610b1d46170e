"""Reusing storage promptly on free-threaded Python.

There, an object whose references are dropped by another thread is freed only when the thread that
made it next runs. That thread may be asleep, waiting for a long chain of jobs. So the driver thread
finds out for itself when a job held the last reference to an allocation.
"""

import sys

from wgrt.scheduler.job import IS_FREE_THREADED, Allocation, Job


def drop_allocations(job: Job) -> None:
    """Lets the storage that only `job` needed be reused at once. Only for the driver thread."""
    allocations, job.allocations = job.allocations, ()
    if not IS_FREE_THREADED:
        return
    assert isinstance(allocations, list)
    while allocations:
        allocation, unshared = allocations.pop(), object()
        if _has_another_job(allocation, job):
            # A dropped reference would go on being counted, in a queue of the sleeping thread.
            allocation.kept = allocation.kept or []
            allocation.kept.append(allocation)
            continue
        references = sys.getrefcount(allocation) - len(allocation.kept or ())
        if references == sys.getrefcount(unshared):
            allocation.return_storage()
        allocation.kept = None


def _has_another_job(allocation: Allocation, job: Job) -> bool:
    uses = [(allocation.writer, allocation.used), *(allocation.readers or {}).items()]
    return any(lane and lane.issued < number and number != job.number for lane, number in uses)
