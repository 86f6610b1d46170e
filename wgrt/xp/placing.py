"""Makes arrays on a given device, and moves them to another."""

from typing import Any

from wgrt.core import creation
from wgrt.core.buffer import Buffer
from wgrt.core.device import Device, current_engine, engine_of
from wgrt.core.handles import Handle, parts_of, view_if_any
from wgrt.core.kernel import Kernel
from wgrt.core.work import submit_work
from wgrt.dtypes import DType
from wgrt.errors import ArgumentError
from wgrt.ops import construction, elementwise
from wgrt.runtime import context
from wgrt.runtime.engine import Engine, mixed_devices
from wgrt.spec import Shape


def engine_for(device: Device | None, beside: Any = None) -> Engine:
    """That of `device`, or else of `beside` if it is on one, or else the current one."""
    if device is None:
        return parts_of(beside)[0] if isinstance(beside, Handle) else current_engine()
    if not isinstance(device, Device):
        raise ArgumentError(f"device must be a wgrt.Device, such as x.device, not {device!r}")
    return engine_of(device)


def is_traced(engine: Engine) -> bool:
    """Whether a trace is running, which must then be on `engine`."""
    if context.current.get().tracer is None:
        return False
    if engine is not current_engine():
        raise mixed_devices("pipeline", current_engine(), engine)
    return True


def run_on(engine: Engine, kernel: Kernel, *arguments: Any) -> Handle:
    """For a kernel whose arguments may not say where it runs."""
    is_traced(engine)
    result: Handle = submit_work(kernel, arguments, None, {}, engine).output
    return result


def zeros_on(engine: Engine, shape: Shape, dtype: DType) -> Handle:
    if is_traced(engine):
        # These fuse into their readers.
        return construction.full(0, shape, dtype)
    result: Buffer = context.call_with({"engine": engine}, lambda: creation.zeros(shape, dtype))
    return result


def upload_to(engine: Engine, data: Any, dtype: DType | None) -> Buffer:
    if is_traced(engine):
        return creation.array(data, dtype)
    return creation.upload_array(engine, context.current_channel(engine), data, dtype)


def move_to(engine: Engine, x: Handle) -> Handle:
    """`x` itself if it is there already. Nothing blocks."""
    if parts_of(x)[0] is engine:
        return x
    context.refuse_if_recording(context.current_channel(engine), "a copy to another device")
    is_strided = view_if_any(x) is not None
    return Buffer(*parts_of(elementwise.copy(x) if is_strided else x)).to(engine.device)
