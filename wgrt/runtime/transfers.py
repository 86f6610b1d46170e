"""Jobs that move bytes between the host and a device."""

from functools import lru_cache

from wgrt.dtypes import U8
from wgrt.plan import Plan, Region
from wgrt.planning.builder import Builder
from wgrt.planning.lowering import download_plan, lower
from wgrt.planning.operations import Write
from wgrt.planning.target import Target
from wgrt.planning.tensor import Tensor
from wgrt.runtime import context
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine
from wgrt.runtime.layout import Layout
from wgrt.scheduler.command import Command
from wgrt.scheduler.job import Allocation, Extras, Job
from wgrt.spec import Array


def read(name: str, engine: Engine, allocation: Allocation, layout: Layout) -> Command[Array]:
    """Queues a read into a new array, on the current stream."""
    channel = context.current_channel(engine)
    result = engine.gpu.host.empty(layout.shape, layout.dtype)
    plan = download_plan(Region(0, layout.offset, layout.offset + result.nbytes))
    job = Job(name, channel.lane, plan, (allocation,), Extras(data=_as_bytes(result)))
    job.value = result
    return Command(engine.scheduler, context.queue_for_host(channel, job, exempt=True))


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
