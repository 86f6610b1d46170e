"""Making buffers."""

from typing import Any

import numpy as np
import numpy.typing as npt

from wgrt.core import context, hostdata
from wgrt.core.buffer import Buffer, Layout
from wgrt.core.channel import Channel, current_channel
from wgrt.core.device import device
from wgrt.dtypes import is_big_endian
from wgrt.errors import ArgumentError, DeviceLostError, ShapeError
from wgrt.planning.builder import check_allocation
from wgrt.scheduler.job import Allocation
from wgrt.spec import Spec


def uploaded(channel: Channel, data: Any, dtype: npt.DTypeLike | None = None) -> Buffer:
    values = hostdata.view_of(data)
    spec = Spec(values.shape, hostdata.dtype_for(data, values, dtype))
    check_allocation(channel._device._target, spec.nbytes)
    allocation = channel._uploaded(hostdata.copied(data, values, spec.dtype))
    return Buffer(channel._device, allocation, Layout(spec.shape, spec.dtype, 0, spec.nbytes))


def array(data: Any, dtype: npt.DTypeLike | None = None) -> Buffer:
    """A buffer with a copy of `data`, taken now, on the current device.

    `data` is a list, or anything with the buffer protocol, `__array__` or DLPack on the CPU. An
    array keeps its dtype, and Python floats become f32.
    """
    if isinstance(data, Buffer):
        return (data if dtype is None else data.astype(dtype)).to(device())
    tracer = context.current.get().tracer
    if tracer is not None:
        return tracer.initialised(uploaded(tracer.device._service_stream, data, dtype))
    return uploaded(current_channel(device()), data, dtype)


def zeros(shape: Any, dtype: npt.DTypeLike = "f32") -> Buffer:
    """A buffer of zeros on the current device. It takes no memory until it is used."""
    spec = Spec(shape, dtype)
    tracer = context.current.get().tracer
    if tracer is not None:
        return tracer.zeros(spec)
    current = device()
    if current.closed:
        raise DeviceLostError(current._scheduler.closed)
    check_allocation(current._target, spec.nbytes)
    allocation = Allocation(spec.nbytes, current._dead)
    return Buffer(current, allocation, Layout(spec.shape, spec.dtype, 0, spec.nbytes))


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
