"""The functions that act on the current stream."""

from typing import Any

from wgrt.core import registry
from wgrt.core.arguments import Out
from wgrt.core.device import current_engine
from wgrt.core.stream import current_stream
from wgrt.core.work import Work, submit_work
from wgrt.runtime import context
from wgrt.scheduler import waiting
from wgrt.scheduler.command import Command, Ticket
from wgrt.scheduler.job import Job
from wgrt.scheduler.scheduler import host_job


def submit(work: Work | str, /, *inputs: Any, out: Out = None, **params: Any) -> Command[Any]:
    """Checks the arguments, queues a kernel or a pipeline, and returns without waiting.

    Inputs are buffers, NumPy arrays (copied now) or, for arithmetic, scalars. `out` may be or
    overlap an input, which is then read as it was before. The work runs on its inputs' device.
    """
    return submit_work(registry.as_work(work), inputs, out, params)


def synchronize() -> Command[None]:
    """Completes after the current stream's earlier work.

    Each time, it raises the oldest failure of that work that has not been raised before.
    """
    return current_stream().synchronize()


def ready() -> Command[None]:
    """Completes when the current device's queue has room. Waiters are let in by turns.

    In a host function it completes at once, since the queue may be waiting for that function.
    """
    channel = context.current_channel(current_engine())
    ticket = Job("ready", channel.lane)
    if host_job.get() is None:
        channel.scheduler.enter(ticket)
    else:
        waiting.finish([ticket])
    return Ticket(channel.scheduler, ticket)
