"""Jobs that move bytes between the host and a device."""

from functools import lru_cache
from typing import NamedTuple

from wgrt.dtypes import U8
from wgrt.errors import Error, named
from wgrt.plan import Plan, Region
from wgrt.planning.builder import Builder
from wgrt.planning.formulas import view_of
from wgrt.planning.lowering import download_plan, lower
from wgrt.planning.operations import Read, Write
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.planning.views import View
from wgrt.runtime import context
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine
from wgrt.runtime.layout import Layout
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation, Extras, Job
from wgrt.spec import Array


class Source(NamedTuple):
    """What to read of one allocation, and where it goes in the job's bytes."""

    layout: Layout
    view: View | None
    start: int


def read(
    name: str, engine: Engine, allocation: Allocation, layout: Layout, view: View | None = None
) -> Command[Array]:
    """Queues a read into a new array, on the current stream."""
    channel = context.current_channel(engine)
    if view is None:
        plan = download_plan(Region(0, layout.offset, layout.offset + layout.nbytes))
    else:
        plan = read_plan(name, engine.target, Source(layout, view, 0))
    result = engine.gpu.host.empty((view or layout).shape, layout.dtype)
    job = Job(name, channel.lane, plan, (allocation,), Extras(data=_as_bytes(result)))
    job.value = result
    return Command(engine.scheduler, context.queue_for_host(channel, job, exempt=True))


@lru_cache(256)
def read_plan(name: str, target: Target, *sources: Source) -> Plan:
    """Views are gathered in the same job, so a read is still one command that needs no room."""
    builder = Builder(target)
    builder.begin("read")
    slots = [builder.slot(source.layout.extent) for source in sources]
    for slot, (layout, view, start) in zip(slots, sources, strict=True):
        tensor = layout.tensor(slot)
        if view is not None:
            try:
                tensor = builder.evaluate(view_of(tensor, view), view.shape)
            except Error as error:
                raise named(name, error) from None
        builder.operations.append(Read(tensor, start))
    return lower(builder, slots)


def upload(
    engine: Engine,
    channel: Channel,
    allocation: Allocation,
    offset: int,
    data: Array,
    gate: Job | None = None,
    exempt: bool = False,
) -> Command[None]:
    """Queues a write of `data`, which is contiguous and now belongs to the job."""
    plan = _upload_plan(engine.target, allocation.nbytes, offset, data.nbytes)
    extras = Extras(data=_as_bytes(data), upload_bytes=data.nbytes, gate=gate)
    job = Job("write", channel.lane, plan, (allocation,), extras)
    channel.queue(job, exempt)
    return Command(engine.scheduler, job)


def write_plan(target: Target, extent: int, offset: int, nbytes: int, data: bytes | None) -> Plan:
    builder = Builder(target)
    builder.add(Write(Tensor(builder.slot(extent), offset, (nbytes,), U8), data))
    return lower(builder, [0])


@lru_cache(256)
def _upload_plan(target: Target, extent: int, offset: int, nbytes: int) -> Plan:
    return write_plan(target, extent, offset, nbytes, None)


def _as_bytes(data: Array) -> Array:
    return data.reshape(-1).view(U8)
