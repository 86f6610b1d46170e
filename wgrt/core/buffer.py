"""`Buffer`: a handle to an array in device memory."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn

import numpy as np
import numpy.typing as npt

from wgrt.core import hostdata
from wgrt.core.device import Device, engine_of
from wgrt.core.handles import RELEASED, Handle, Viewed, allocation_of, parts_of, refuse_released
from wgrt.core.mapping import Mapped
from wgrt.core.upward import upward
from wgrt.dtypes import DType, as_dtype, dtype_name, is_big_endian
from wgrt.errors import ArgumentError, DTypeError, ShapeError, warn
from wgrt.planning.builder import check_allocation
from wgrt.runtime import context, transfers
from wgrt.runtime.engine import Engine
from wgrt.runtime.layout import Layout
from wgrt.scheduler.command import Command, job_of
from wgrt.scheduler.job import Allocation
from wgrt.spec import Array, Shape, as_shape, fill_in_shape


def _operators(name: str) -> tuple[Callable[["Buffer", Any], "Buffer"], ...]:
    def apply(first: Any, second: Any, out: "Buffer | None" = None) -> Any:
        for operand in (first, second):
            if not (isinstance(operand, (Buffer, np.ndarray)) or hostdata.is_number(operand)):
                return NotImplemented
        return upward.submit_builtin(name, (first, second), out, {}).output

    def apply_in_place(self: "Buffer", other: Any) -> Any:
        # Python follows `x[index] += y` with an assignment, so a copy is no mistake here.
        self._is_slice_copy = False
        # An array answers `buffer + array` itself, but its answer here would be a new array.
        if isinstance(other, Viewed):
            return upward.submit_builtin(name, (self, other), self, {}).output
        return apply(self, other, self)

    return apply, lambda self, other: apply(other, self), apply_in_place


class Buffer(Handle):
    """An array on a device. Make one with `wgrt.array`, `wgrt.zeros` or `wgrt.from_bytes`.

    Its memory returns to the pool once no handle and no queued command needs it.
    """

    __slots__ = ("_is_slice_copy",)
    # Makes NumPy leave `array + buffer` to the buffer.
    __array_ufunc__ = None

    def __init__(self, engine: Engine, allocation: Allocation, layout: Layout) -> None:
        self._engine = engine
        self._allocation = allocation
        self._layout = layout
        # Whether indexing made it, where NumPy would have given a view.
        self._is_slice_copy = False

    @property
    def shape(self) -> Shape:
        return self._layout.shape

    @property
    def dtype(self) -> DType:
        return self._layout.dtype

    @property
    def ndim(self) -> int:
        return len(self._layout.shape)

    @property
    def size(self) -> int:
        return math.prod(self._layout.shape)

    @property
    def nbytes(self) -> int:
        return self._layout.nbytes

    @property
    def device(self) -> Device:
        device: Device = self._engine.device
        return device

    def read(self) -> Command[Array]:
        """A command that gives the contents, after all earlier writes, as a new array."""
        return transfers.read("read", *parts_of(self))

    def numpy(self) -> Array:
        """`read`, blocking."""
        return self.read().result()

    def to_numpy(self) -> Array:
        """`numpy`, under the name by which Matplotlib and others know an array."""
        return self.numpy()

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ArgumentError("reading a buffer makes a copy; for a view, use its map()")
        return np.asarray(self.numpy(), dtype)

    def write(self, data: Any) -> Command[None]:
        """Queues new contents of the same shape. `data` is copied now, and is never narrowed."""
        warn_if_slice_copy(self)
        if isinstance(data, Handle):
            return upward.submit_builtin("_write", (self, data), None, {})
        tracer, channel = context.current.get().tracer, context.current_channel(self._engine)
        is_queued = tracer is None and channel.capture is None
        empty = self._engine.upload_memory if is_queued else np.empty
        values = hostdata.for_writing(data, self.shape, self.dtype, empty)
        engine, allocation, (_, _, offset, extent) = parts_of(self)
        if tracer is not None:
            return tracer.write(self, values)
        if channel.capture is not None:
            plan = transfers.write_plan(
                engine.target, extent, offset, self.nbytes, values.tobytes()
            )
            return channel.run("write", plan, (allocation,), None)
        return transfers.upload(engine, channel, allocation, offset, values)

    def fill(self, value: float) -> Command[None]:
        """Queues setting every element to `value`."""
        warn_if_slice_copy(self)
        return upward.submit_builtin("_fill", (self, value), None, {})

    def copy(self) -> "Buffer":
        return self._kernel("copy")

    def astype(self, dtype: npt.DTypeLike) -> "Buffer":
        """A new buffer. Floats truncate and saturate to integers, and integers wrap."""
        return self._kernel("cast", dtype=as_dtype(dtype))

    def to(self, device: Device) -> "Buffer":
        """A new buffer on `device`. The data goes through the host, and nothing blocks."""
        if not isinstance(device, Device):
            raise ArgumentError(f"to: expected a wgrt.Device, not {device!r}")
        engine = engine_of(device)
        if engine is self._engine:
            return self.copy()
        check_allocation(engine.target, self.nbytes)
        channel = context.current_channel(engine)
        context.refuse_if_recording(channel, "to")
        read = job_of(transfers.read("to", *parts_of(self)))
        moved = new_buffer(engine, Layout(self.shape, self.dtype, 0, self.nbytes))
        transfers.upload(engine, channel, allocation_of(moved), 0, read.value, gate=read)
        return moved

    def reshape(self, *shape: Any) -> "Buffer":
        """A view of the same memory. One length may be -1."""
        return self._view(
            fill_in_shape(self.shape, shape[0] if len(shape) == 1 else shape), self.dtype
        )

    def view(self, dtype: npt.DTypeLike) -> "Buffer":
        """The same bytes as another dtype. The last axis changes length to fit."""
        new, shape = as_dtype(dtype), self.shape
        if is_big_endian(dtype):
            raise DTypeError(f"view: buffers are little-endian, and {dtype!r} is big-endian")
        if new.itemsize != self.dtype.itemsize:
            if not shape or shape[-1] * self.dtype.itemsize % new.itemsize:
                raise ShapeError(f"view: the last axis of {self!r} does not divide into {new}")
            shape = as_shape((*shape[:-1], shape[-1] * self.dtype.itemsize // new.itemsize))
        return self._view(shape, new)

    def __getitem__(self, index: Any) -> "Buffer":
        """An integer or a slice of step 1 on the first axis is a view; other slices are copies."""
        view = self._view_at(index)
        if view is not None:
            return view
        copy: Buffer = self._kernel("_slice", index=index)
        copy._is_slice_copy = True
        return copy

    def __setitem__(self, index: Any, value: Any) -> None:
        """Takes any basic index, and broadcasts `value`, which is never narrowed."""
        warn_if_slice_copy(self)
        view, is_number = self._view_at(index), hostdata.is_number(value)
        if view is not None and is_number:
            view.fill(value)
            return
        is_host_array = not (is_number or isinstance(value, Handle))
        shape = hostdata.view_of(value).shape if is_host_array else np.shape(value)
        if view is not None and shape == view.shape:
            view.write(value)
            return
        if is_host_array:
            value = hostdata.for_writing(value, shape, self.dtype)
        target, index = (self, index) if view is None else (view, ...)
        indexes = index if isinstance(index, tuple) else (index,)
        upward.submit_builtin("_assign", (target, value, indexes), None, {})

    def __iter__(self) -> Iterator["Buffer"]:
        return map(self.__getitem__, range(len(self)))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a 0-d buffer has no length")
        return self.shape[0]

    def map(self, mode: str = "r") -> Mapped:
        """A context manager, plain or async, that gives a NumPy view of the contents.

        It is zero-copy where the adapter shares memory with the host. Inside the block the buffer
        cannot be submitted. After it the view is safe to touch, with unspecified contents.
        """
        if mode != "r":
            warn_if_slice_copy(self)
        return Mapped(partial(parts_of, self), mode)

    def release(self) -> None:
        """Drops this handle now. Queued commands and other views keep the memory that they need."""
        self._allocation = RELEASED

    __add__, __radd__, __iadd__ = _operators("add")
    __sub__, __rsub__, __isub__ = _operators("sub")
    __mul__, __rmul__, __imul__ = _operators("mul")
    __truediv__, __rtruediv__, __itruediv__ = _operators("div")
    __matmul__, __rmatmul__, __imatmul__ = _operators("matmul")

    def __neg__(self) -> "Buffer":
        return self._kernel("neg")

    def __abs__(self) -> "Buffer":
        return self._kernel("abs")

    def __bool__(self) -> NoReturn:
        raise TypeError("a buffer has no truth value; read it, or test it with `is None`")

    def _compare(self, other: object) -> Any:
        if isinstance(other, Viewed):
            return NotImplemented
        raise TypeError(
            "buffers cannot be compared; read them first, or use `is`, ops.equal or ops.less"
        )

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _compare
    __hash__ = object.__hash__

    def __repr__(self) -> str:
        state = ", released" if self._allocation is RELEASED else ""
        place = self._engine.adapter.name
        return f"<wgrt.Buffer {dtype_name(self.dtype)} {self.shape} on {place}{state}>"

    def __copy__(self) -> "Buffer":
        return self.copy()

    def __deepcopy__(self, memo: Any) -> "Buffer":
        return self.copy()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a buffer cannot be pickled; send its .numpy() instead")

    def _kernel(self, name: str, **params: Any) -> "Buffer":
        result: Buffer = upward.submit_builtin(name, (self,), None, params).output
        return result

    def _view(self, shape: Shape, dtype: DType, skip: int = 0) -> "Buffer":
        if self._allocation is RELEASED:
            refuse_released("view")
        _, _, offset, extent = self._layout
        view: Buffer = Buffer(
            self._engine, self._allocation, Layout(shape, dtype, offset + skip, extent)
        )
        view._is_slice_copy = self._is_slice_copy
        return view

    def _view_at(self, index: Any) -> "Buffer | None":
        """The view that `index` stands for, or None if it needs a copy."""
        if isinstance(index, tuple) and len(index) == 1:
            (index,) = index
        if index is Ellipsis:
            return self._view(self.shape, self.dtype)
        if not self.shape or not isinstance(index, slice | int | np.integer) or type(index) is bool:
            return None
        length, rest = self.shape[0], self.shape[1:]
        row = math.prod(rest) * self.dtype.itemsize
        if isinstance(index, slice):
            rows = range(length)[index]
            is_view = rows.step == 1
            return self._view((len(rows), *rest), self.dtype, rows.start * row) if is_view else None
        if not -length <= index < length:
            raise IndexError(f"index {index} is out of range for shape {self.shape}")
        return self._view(rest, self.dtype, operator.index(index) % length * row)


def new_buffer(engine: Engine, layout: Layout) -> Buffer:
    """A buffer on memory of its own, which gets storage when it is first used."""
    return Buffer(engine, Allocation(layout.extent, engine.gpu.dead), layout)


def warn_if_slice_copy(buffer: Buffer) -> None:
    if buffer._is_slice_copy:
        buffer._is_slice_copy = False
        warn(
            "this buffer is a copy that indexing made, so the write will not reach the buffer "
            "that was indexed; assign with x[index] = ..., or take x[index].copy() to own it"
        )
