"""Finds out whether Metal ran a batch to its end.

macOS kills a command buffer that runs long or faults, and wgpu reports that as a success. Each
compute pass is a command buffer of its own there, so each ends by counting itself.
"""

import ctypes
from typing import Any, NamedTuple

import wgpu

from wgrt.errors import DeviceLostError
from wgrt.gpu import native
from wgrt.gpu.bindings import bind
from wgrt.gpu.encoder import Encoder
from wgrt.gpu.pool import Storage
from wgrt.gpu.programs import Programs
from wgrt.plan import Binding, Dispatch, Region, Shader
from wgrt.wgsl import loader

_USAGE = wgpu.BufferUsage


class Receipt(NamedTuple):
    copy: Any
    expected: int


class Receipts:
    def __init__(self, device: Any, programs: Programs) -> None:
        self._device, self._handle = device, native.handle(device)
        self._counter = device.create_buffer(size=4, usage=_USAGE.STORAGE | _USAGE.COPY_SRC)
        self._spare_copies: list[Any] = []
        shader = Shader("receipt", loader.load("receipt"), (Binding(0, 0, "read_write"),))
        step = Dispatch(shader, (Region(0, 0, 4),), (), (1, 1, 1), None, 0, shader.name)
        storage = Storage(self._counter, native.handle(self._counter), 4, mappable=False)
        # What an encoder runs at the end of each pass.
        self.stamp = bind(self._handle, programs.compile(shader), step, [storage], ())
        self._expected = 0

    def request(self, encoder: Encoder) -> Receipt:
        """Ends a batch. It gets at least one pass, so that its count differs from the last one."""
        if not self._spare_copies:
            usage = _USAGE.MAP_READ | _USAGE.COPY_DST
            self._spare_copies.append(self._device.create_buffer(size=4, usage=usage))
        copy = self._spare_copies.pop()
        if not encoder.passes:
            encoder.begin_pass()
        encoder.copy(native.handle(self._counter), 0, native.handle(copy), 0, 4)
        self._expected = (self._expected + encoder.passes) % 2**32
        return Receipt(copy, self._expected)

    def check(self, receipt: Receipt) -> None:
        """Call this once its batch has ended."""
        (address,) = native.map_now(self._handle, [receipt.copy])
        counted = ctypes.c_uint32.from_address(address).value
        native.unmap(native.handle(receipt.copy))
        self._spare_copies.append(receipt.copy)
        check_count(counted, receipt.expected)


def check_count(counted: int, expected: int) -> None:
    if counted != expected:
        raise DeviceLostError(
            "the device was lost: the system stopped a command buffer before its end, as it does "
            "when a kernel runs for too long or faults"
        )
