"""Making buffers."""

from typing import Any, cast

import numpy as np
import numpy.typing as npt

from wgrt.core import hostdata
from wgrt.core.buffer import Buffer, new_buffer
from wgrt.core.device import current_engine, device
from wgrt.core.handles import Handle, allocation_of, parts_of, view_if_any
from wgrt.core.upward import upward
from wgrt.dtypes import is_big_endian
from wgrt.errors import ArgumentError, DeviceLostError, ShapeError
from wgrt.planning.builder import check_allocation
from wgrt.runtime import context, transfers
from wgrt.runtime.channel import Channel
from wgrt.runtime.engine import Engine
from wgrt.runtime.layout import Layout
from wgrt.spec import Spec


def upload_array(
    engine: Engine, channel: Channel, data: Any, dtype: npt.DTypeLike | None = None
) -> Buffer:
    """A new buffer that gets `data` now, also during a capture."""
    values = hostdata.view_of(data)
    buffer = _allocate(engine, Spec(values.shape, hostdata.dtype_for(data, values, dtype)))
    if channel.capture is not None:
        channel = engine.service_channel
    contents = hostdata.copy_as(data, values, buffer.dtype, engine.upload_memory)
    transfers.upload(engine, channel, allocation_of(buffer), 0, contents)
    return buffer


def _allocate(engine: Engine, spec: Spec) -> Buffer:
    check_allocation(engine.target, spec.nbytes)
    return new_buffer(engine, Layout(spec.shape, spec.dtype, 0, spec.nbytes))


def array(data: Any, dtype: npt.DTypeLike | None = None) -> Buffer:
    """A buffer with a copy of `data`, taken now, on the current device.

    `data` is a list, or anything with the buffer protocol, `__array__` or DLPack on the CPU. An
    array keeps its dtype, and Python floats become f32.
    """
    if isinstance(data, Handle):
        is_strided = view_if_any(data) is not None
        if is_strided:
            data = upward.submit_builtin("copy", (data,), None, {}).output
        buffer = Buffer(*parts_of(data))
        if dtype is not None:
            buffer = buffer.astype(dtype)
        return buffer if is_strided and buffer.device is device() else buffer.to(device())
    tracer = context.current.get().tracer
    if tracer is not None:
        return cast(Buffer, tracer.array(data, dtype))
    engine = current_engine()
    return upload_array(engine, context.current_channel(engine), data, dtype)


def zeros(shape: Any, dtype: npt.DTypeLike = "f32") -> Buffer:
    """A buffer of zeros on the current device. It takes no memory until it is used."""
    spec = Spec(shape, dtype)
    tracer = context.current.get().tracer
    if tracer is not None:
        return cast(Buffer, tracer.zeros(spec))
    engine = current_engine()
    if engine.scheduler.closed is not None:
        raise DeviceLostError(engine.scheduler.closed)
    return _allocate(engine, spec)


def from_bytes(data: Any, shape: Any, dtype: npt.DTypeLike) -> Buffer:
    """A buffer with a copy of `data`, the bytes of its elements in row order.

    They are little-endian, unless `dtype` says otherwise as ">i4" does.
    """
    spec = Spec(shape, dtype)
    try:
        raw = memoryview(data)
    except TypeError:
        raise ArgumentError(f"from_bytes: expected bytes, not {type(data).__name__}") from None
    if raw.nbytes != spec.nbytes:
        raise ShapeError(f"from_bytes: {spec} needs {spec.nbytes:,} bytes, not {raw.nbytes:,}")
    stored = spec.dtype.newbyteorder(">") if is_big_endian(dtype) else spec.dtype
    values = np.frombuffer(raw if raw.c_contiguous else raw.tobytes(), stored)
    return array(values.reshape(spec.shape))
