"""The real `Backend`: one wgpu device."""

import ctypes
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import wgpu

from wgrt.errors import DeviceLostError, NoDeviceError
from wgrt.gpu import faults, native, pacing, polling
from wgrt.gpu.adapter import MAPPABLE, NO_MEMORY_LIMIT, Adapter, wgpu_adapter_of
from wgrt.gpu.backend import Observer, Span, Stats
from wgrt.gpu.batch import Batch
from wgrt.gpu.dispatching import Dispatcher
from wgrt.gpu.encoder import Encoder
from wgrt.gpu.pool import Memory, Pool, Storage
from wgrt.gpu.programs import Programs
from wgrt.gpu.receipts import Receipts
from wgrt.plan import Clear, Copy, Dispatch, Download, Step, Upload
from wgrt.spec import Array, round_up

_USAGE = wgpu.BufferUsage
_STORAGE = _USAGE.STORAGE | _USAGE.COPY_SRC | _USAGE.COPY_DST
# A write needs staging memory of wgpu's own, and loses the device if there is none. So writes are
# short, and a command buffer ends once it has this much of them.
_WRITE_BYTES, _BATCH_WRITE_BYTES = 4 * 2**20, 32 * 2**20


class Gpu:
    def __init__(
        self, adapter: Adapter, features: frozenset[str], limits: Mapping[str, int], memory: int
    ) -> None:
        try:
            self._device = native.request_device(wgpu_adapter_of(adapter), sorted(features), limits)
        except (native.GPUError, RuntimeError) as error:
            raise NoDeviceError(f"{adapter} could not be opened: {error}") from None
        self._handle = native.handle(self._device)
        self._queue = native.handle(self._device.queue)
        self.is_software = adapter.kind == "software"
        # Memory that the host can see may be slower for an integrated GPU, so there only the
        # buffers that are mapped move into it.
        self._always_mappable = MAPPABLE in features and self.is_software
        self.name = str(adapter)
        self.stats = Stats()
        self._programs = Programs(self._device)
        can_time = "timestamp-query" in features
        self._dispatcher = Dispatcher(
            self._device, self._programs, self.stats, adapter.kind, limits, can_time
        )
        self._is_metal = adapter.backend == "Metal"
        self._receipts = Receipts(self._device, self._programs) if self._is_metal else None
        largest = limits["max-buffer-size"]
        self._pool = Pool(self._create, self._free, self._settle, limit=memory, largest=largest)
        # Outside the memory limit, so that a full device can still be read.
        self._staging = Pool(
            self._create_staging, self._free, self._settle, limit=NO_MEMORY_LIMIT, largest=largest
        )
        self._open: Batch | None = None
        self._flying: Batch | None = None
        # The number of the open batch, and of the last one that is known to have run.
        self._batch, self._finished = 1, 0
        self.dead = self._pool.dead
        self.observer: Observer | None = None

    @property
    def seconds(self) -> float:
        return 0.0 if self._open is None else self._open.seconds

    def acquire(self, nbytes: int, clear: bool) -> Storage:
        storage = self._pool.acquire(nbytes, self._always_mappable)
        # wgpu zeroes new buffers itself, and aborts if it is asked to clear no bytes.
        if clear and storage.batch >= 0 and nbytes:
            self._clear(storage, 0, round_up(nbytes, 4))
        return storage

    def needs_compile(self, step: Step) -> bool:
        return type(step) is Dispatch and self._programs.find(step.shader) is None

    def compile(self, step: Dispatch) -> None:
        try:
            self._dispatcher.program(step, self.observer)
        except native.GPUError as error:
            raise faults.as_wgrt_error(error) from None

    def record(self, step: Step, slots: list[Storage], data: Array | None, done: int) -> int:
        try:
            if type(step) is Dispatch:
                batch = self._open or self._current()
                return self._dispatcher.record(batch, step, slots, done, self.observer)
            if type(step) is Copy:
                (source, source_start, _), (target, start, stop) = step
                self._copy(slots[source], source_start, slots[target], start, stop - start)
            elif type(step) is Clear:
                self._clear(slots[step.target.slot], step.target.start, step.target.nbytes)
            elif type(step) is Upload:
                self._upload(step, slots[step.target.slot], data)
            elif type(step) is Download:
                assert data is not None
                self._download(step, slots[step.source.slot], data)
        except native.GPUError as error:
            raise faults.as_wgrt_error(error) from None
        return 0

    def submit(self) -> None:
        batch, self._open = self._open, None
        if batch is None:
            return
        try:
            if self._receipts is not None:
                self._receipts.request(batch.encoder)
            commands = batch.encoder.finish()
        except native.GPUError as error:
            self._staging.dead.extend(batch.staging)
            raise faults.as_wgrt_error(error) from None
        finally:
            self._batch += 1
        batch.started = time.perf_counter()
        native.submit(self._queue, [*batch.trials, commands])
        self.stats.submissions += 1
        self._flying = batch

    def wait(self) -> None:
        batch, self._flying = self._flying, None
        if batch is None:
            return
        self._settle()
        self._finished = self._batch - 1
        batch.learn(time.perf_counter() - batch.started)
        try:
            if self._receipts is not None:
                self._receipts.check()
            if batch.downloads:
                self._fill_downloads(batch)
            if batch.timestamps:
                batch.timestamps.report(batch.started)
        except native.GPUError as error:
            raise DeviceLostError(f"the device was lost: {error}") from None
        self._staging.dead.extend(batch.staging)

    def share(self, storage: Storage) -> Storage:
        if not storage.mappable:
            private, storage = storage, self._pool.acquire(storage.capacity, mappable=True)
            self._copy(private, 0, storage, 0, private.capacity)
            self.submit()
            self.wait()
            self.dead.append(private)
        self._map(storage)
        storage.shared = True
        return storage

    def lend(self, function: Callable[..., Any], buffers: Sequence[tuple[Storage, int]]) -> Any:
        borrowed = []
        for storage, nbytes in buffers:
            storage.batch = self._batch
            borrowed.append(native.Borrowed(storage.buffer, round_up(nbytes, 4)))
        try:
            return function(self._device, *borrowed)
        finally:
            for buffer in borrowed:
                native.release(buffer)
            # This flushes the function's writes, and finds out if it lost the device.
            self._current()
            self.submit()
            self.wait()

    def memory(self) -> Memory:
        return self._pool.memory()

    def trim(self) -> bool:
        return self._pool.trim() | self._staging.trim()

    def close(self) -> None:
        self._programs.close()
        self._receipts = None
        has_views = self._pool.close()
        self._staging.close()
        self.dead.clear()
        self._open = self._flying = None
        # Releasing a lost device frees all its memory. Views keep it alive through their buffers.
        if not has_views:
            native.release(self._device)
        # wgpu-py's finalizers are Python, and would swallow a Ctrl-C on the user's thread.
        del self._device, self._programs, self._dispatcher

    def _current(self) -> Batch:
        if self._open is None:
            closing = None if self._receipts is None else self._receipts.stamp
            self._open = Batch(self._batch, Encoder(self._handle, closing))
        return self._open

    def _copy(self, source: Storage, skip: int, target: Storage, start: int, nbytes: int) -> None:
        self._current().encoder.copy(source.handle, skip, target.handle, start, nbytes)
        source.batch = target.batch = self._batch
        self._current().seconds += nbytes * pacing.SECONDS_PER_BYTE

    def _clear(self, target: Storage, start: int, nbytes: int) -> None:
        self._current().encoder.clear(target.handle, start, nbytes)
        target.batch = self._batch
        slow, quick = pacing.SOFTWARE_SECONDS_PER_CLEARED_BYTE, pacing.SECONDS_PER_BYTE
        self._current().seconds += nbytes * (slow if self.is_software else quick)

    def _upload(self, step: Upload, target: Storage, data: Array | None) -> None:
        started = time.perf_counter()
        data = data if step.data is None else np.frombuffer(step.data, np.uint8)
        assert data is not None
        _, start, stop = step.target
        data = data[step.offset : step.offset + stop - start]
        is_idle = target.batch <= self._finished
        if (
            is_idle
            and target.mappable
            and not (target.address or self._flying or len(data) < 2**16)
        ):
            self._map(target)
        if is_idle and target.address:
            ctypes.memmove(target.address + start, data.ctypes.data, len(data))
        elif target.batch < self._batch:
            self._write(target, start, data)
        else:
            # A write would overtake the steps that are recorded and not yet submitted.
            staging = self._staging.acquire(len(data), mappable=False)
            self._current().staging.append(staging)
            self._write(staging, 0, data)
            self._copy(staging, 0, target, start, round_up(len(data), 4))
        if self.observer is not None:
            seconds = time.perf_counter() - started
            self.observer(Span("upload", "upload", started, seconds, len(data)))

    def _write(self, target: Storage, start: int, data: Array) -> None:
        words, spare = len(data) // 4 * 4, len(data) % 4
        for at in range(0, words, _WRITE_BYTES):
            nbytes = min(words - at, _WRITE_BYTES)
            native.write_buffer(
                self._queue, target.handle, start + at, data.ctypes.data + at, nbytes
            )
        if spare:
            last = data[words:].tobytes().ljust(4, b"\0")
            native.write_buffer(self._queue, target.handle, start + words, last, 4)
        batch, target.batch = self._current(), self._batch
        batch.seconds += len(data) * pacing.SECONDS_PER_BYTE
        batch.written += len(data)
        if batch.written >= _BATCH_WRITE_BYTES:
            batch.fill()

    def _download(self, step: Download, source: Storage, data: Array) -> None:
        _, start, stop = step.source
        skip = start % 4
        nbytes = round_up(stop - start + skip, 4)
        staging = self._staging.acquire(nbytes, mappable=True)
        self._current().staging.append(staging)
        self._copy(source, start - skip, staging, 0, nbytes)
        into = data[step.offset : step.offset + stop - start]
        self._current().downloads.append((staging, skip, into, self.observer))

    def _fill_downloads(self, batch: Batch) -> None:
        addresses = native.map_now(self._handle, [each[0].buffer for each in batch.downloads])
        for address, (staging, skip, into, observer) in zip(
            addresses, batch.downloads, strict=True
        ):
            started = time.perf_counter()
            ctypes.memmove(into.ctypes.data, address + skip, len(into))
            native.unmap(staging.handle)
            if observer is not None:
                seconds = time.perf_counter() - started
                observer(Span("download", "download", started, seconds, len(into)))

    def _map(self, storage: Storage) -> None:
        # These buffers stay mapped underneath, and are coherent. Unmapping at once means that no
        # submit can ever meet a mapped buffer, which would abort the process.
        (storage.address,) = native.map_now(self._handle, [storage.buffer])
        native.unmap(storage.handle)
        storage.batch = max(storage.batch, 0)

    def _create(self, capacity: int, mappable: bool) -> Storage:
        # The host writes these too. MAP_WRITE would ask for uncached memory, which is slow to read.
        usage = _STORAGE | (_USAGE.MAP_READ if mappable else 0)
        return self._create_buffer(capacity, usage, mappable)

    def _create_staging(self, capacity: int, mappable: bool) -> Storage:
        usage = _USAGE.COPY_DST | (_USAGE.MAP_READ if mappable else _USAGE.COPY_SRC)
        return self._create_buffer(capacity, usage, mappable)

    def _create_buffer(self, capacity: int, usage: int, mappable: bool) -> Storage:
        if self.is_software:
            faults.check_host_memory(capacity)
        try:
            buffer = self._device.create_buffer(size=capacity, usage=usage)
        except native.GPUError as error:
            raise faults.as_wgrt_error(error) from None
        return Storage(buffer, native.handle(buffer), capacity, mappable)

    def _free(self, storage: Storage) -> None:
        for key in list(storage.bindings):
            self._programs.forget(key)
        native.release(storage.buffer)
        storage.buffer = None

    def _settle(self) -> None:
        if self._is_metal:
            polling.wait_until(lambda: native.is_idle(self._handle))
        else:
            native.wait(self._handle)
