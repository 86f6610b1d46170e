"""Jobs that call the host: `Stream.call` and `Stream.call_raw`."""

import contextvars
import inspect
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from wgrt.core import arguments
from wgrt.core.handles import Handle, allocation_of, layout_of, parts_of, spec_of, view_if_any
from wgrt.dtypes import U8
from wgrt.errors import ArgumentError
from wgrt.plan import Plan
from wgrt.runtime import transfers
from wgrt.runtime.engine import Engine, mixed_devices
from wgrt.scheduler import waiting
from wgrt.scheduler.job import Extras, Job, Lane
from wgrt.scheduler.scheduler import host_job
from wgrt.spec import round_up


def _name_of(method: str, engine: Engine, fn: Any, buffers: Sequence[Handle]) -> str:
    if not callable(fn) or inspect.iscoroutinefunction(fn):
        raise ArgumentError(f"{method}: expected a plain function, not {fn!r}")
    for buffer in buffers:
        home, _, _ = parts_of(buffer)
        if home is not engine:
            raise mixed_devices(method, engine, home)
    return f"{method}({getattr(fn, '__name__', type(fn).__name__)})"


def call_job(engine: Engine, lane: Lane, fn: Callable[..., Any], args: Sequence[Any]) -> Job:
    buffers: list[Handle] = list(arguments.find_all(args, Handle))
    name = _name_of("call", engine, fn, buffers)
    specs = list(map(spec_of, buffers))
    *starts, nbytes = np.cumsum([0, *(round_up(spec.nbytes, 64) for spec in specs)]).tolist()
    sources = map(transfers.Source, map(layout_of, buffers), map(view_if_any, buffers), starts)
    plan = transfers.read_plan("call", engine.target, *sources)
    data = engine.gpu.host.empty((nbytes,), U8)
    arrays = (
        data[start : start + spec.nbytes].view(spec.dtype).reshape(spec.shape)
        for start, spec in zip(starts, specs, strict=True)
    )
    values = arguments.replace_all(args, Handle, lambda _: next(arrays))
    callers, driver = contextvars.copy_context(), engine.driver

    def run(job: Job) -> None:
        host_job.set(job)
        try:
            value = fn(*values)
        except Exception as error:
            driver.finish_host(job, None, error)
        except BaseException as error:
            wrapped = RuntimeError(f"{name} raised {error!r}")
            driver.finish_host(job, None, wrapped.with_traceback(error.__traceback__))
        else:
            driver.finish_host(job, value, None)

    def start(job: Job) -> None:
        waiting.on_worker(lambda: callers.run(run, job))

    allocations = [allocation_of(buffer) for buffer in buffers]
    extras = Extras(data=data, action=start, holds_lane=True)
    return Job(name, lane, plan, allocations, extras)


def raw_job(engine: Engine, lane: Lane, fn: Callable[..., Any], buffers: Sequence[Handle]) -> Job:
    if not all(isinstance(buffer, Handle) for buffer in buffers):
        raise ArgumentError("call_raw: the arguments after the function must be buffers")
    name = _name_of("call_raw", engine, fn, buffers)
    if any(layout_of(buffer).offset for buffer in buffers):
        raise ArgumentError("call_raw: a slice does not start its wgpu buffer; pass its .copy()")
    if any(map(view_if_any, buffers)):
        raise ArgumentError("call_raw: a strided view is not contiguous; pass its .copy()")
    gpu, sizes = engine.gpu, [layout_of(buffer).nbytes for buffer in buffers]

    def run(job: Job) -> Any:
        storages = [each.storage for each in job.allocations if each.storage is not None]
        return gpu.lend(fn, list(zip(storages, sizes, strict=True)))

    regions = tuple(layout_of(buffer).region(slot) for slot, buffer in enumerate(buffers))
    allocations = [allocation_of(buffer) for buffer in buffers]
    return Job(name, lane, Plan((), regions, regions), allocations, Extras(action=run))
