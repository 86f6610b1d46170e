"""The real `Backend`: one wgpu device."""

import ctypes
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import wgpu

from wgrt.errors import DeviceLostError, NoDeviceError
from wgrt.gpu import faults, native, pacing
from wgrt.gpu.adapter import MAPPABLE, Adapter
from wgrt.gpu.backend import Observer, Span, Stats
from wgrt.gpu.encoder import Encoder
from wgrt.gpu.pool import Memory, Pool, Storage
from wgrt.gpu.programs import Bound, Program, Programs
from wgrt.gpu.timestamps import Timestamps
from wgrt.plan import Clear, Copy, Dispatch, Download, Grid, Step, Upload
from wgrt.spec import Array, round_up

_USAGE = wgpu.BufferUsage
_STORAGE = _USAGE.STORAGE | _USAGE.COPY_SRC | _USAGE.COPY_DST


class _Batch:
    __slots__ = ("downloads", "encoder", "estimate", "shares", "staging", "started", "timestamps")

    def __init__(self, device: int) -> None:
        self.encoder = Encoder(device)
        # (staging, bytes to skip in it, where they go, who is told)
        self.downloads: list[tuple[Storage, int, Array, Observer | None]] = []
        self.staging: list[Storage] = []
        self.shares: dict[pacing.Rate, float] = {}
        self.timestamps: Timestamps | None = None
        self.estimate = self.started = 0.0


class Gpu:
    def __init__(
        self, adapter: Adapter, features: frozenset[str], limits: Mapping[str, int], memory: int
    ) -> None:
        try:
            self._device = native.request_device(adapter._raw, sorted(features), limits)
        except (native.GPUError, RuntimeError) as error:
            raise NoDeviceError(f"{adapter} could not be opened: {error}") from None
        self._handle = native.handle(self._device)
        self._queue = native.handle(self._device.queue)
        self.is_software = adapter.kind == "software"
        self._can_time = "timestamp-query" in features
        # Memory that the host can see may be slower for an integrated GPU, so there only the
        # buffers that are mapped move into it.
        self._always_mappable = MAPPABLE in features and self.is_software
        self._first_guess = pacing.FIRST_GUESS[adapter.kind]
        self._longest_side = limits["max-compute-workgroups-per-dimension"]
        self._programs = Programs(self._device)
        self._bound = self._programs.bound
        largest = limits["max-buffer-size"]
        self._pool = Pool(self._create, self._free, self._settle, limit=memory, largest=largest)
        # Outside the memory limit, so that a full device can still be read.
        self._staging = Pool(
            self._create_staging, self._free, self._settle, limit=2**62, largest=largest
        )
        self._open: _Batch | None = None
        self._flying: _Batch | None = None
        # The number of the open batch, and of the last one that is known to have run.
        self._batch, self._finished = 1, 0
        self.dead = self._pool.dead
        self.stats = Stats()
        self.seconds = 0.0
        self.observer: Observer | None = None

    def acquire(self, nbytes: int, clear: bool) -> Storage:
        storage = self._pool.acquire(nbytes, self._always_mappable)
        # wgpu zeroes new buffers itself, and aborts if it is asked to clear no bytes.
        if clear and storage.batch >= 0 and nbytes:
            self._clear(storage, 0, round_up(nbytes, 4))
        return storage

    def needs_compile(self, step: Step) -> bool:
        return type(step) is Dispatch and self._programs.find(step.shader) is None

    def record(self, step: Step, slots: list[Storage], data: Array | None, done: int) -> int:
        try:
            if type(step) is Dispatch:
                return self._dispatch(step, slots, done)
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
            raise faults.translated(error) from None
        return 0

    def submit(self) -> None:
        batch, self._open = self._open, None
        if batch is None:
            return
        batch.estimate, self.seconds = self.seconds, 0.0
        self._batch += 1
        try:
            if batch.timestamps:
                batch.timestamps.resolve(batch.encoder)
            commands = batch.encoder.finish()
        except native.GPUError as error:
            self._staging.dead.extend(batch.staging)
            raise faults.translated(error) from None
        batch.started = time.perf_counter()
        native.submit(self._queue, commands)
        native.release_commands(commands)
        self.stats.submissions += 1
        self._flying = batch

    def wait(self) -> None:
        batch, self._flying = self._flying, None
        if batch is None:
            return
        native.wait(self._handle)
        self._finished = self._batch - 1
        if batch.shares:
            pacing.learn(batch.shares, batch.estimate, time.perf_counter() - batch.started)
        try:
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
        has_views = self._pool.close()
        self._staging.close()
        self.dead.clear()
        self._open = self._flying = None
        # Releasing a lost device frees all its memory. Views keep it alive through their buffers.
        if not has_views:
            native.release(self._device)

    def _current(self) -> _Batch:
        if self._open is None:
            self._open = _Batch(self._handle)
        return self._open

    def _dispatch(self, step: Dispatch, slots: list[Storage], done: int) -> int:
        key = (step, step.pick(slots))
        bound = self._bound.get(key)
        program = bound.program if bound else self._program(step)
        seconds = step.work * program.rate.seconds
        grid = step.grid
        is_short = seconds < pacing.CUT_SECONDS and max(grid) <= self._longest_side
        if (is_short and not done) or step.origin is None:
            bound = bound or self._bind(key, program, step, slots, (0, 0, 0), grid)
            self._run(bound, grid, seconds, step.label)
            return 0
        total = grid[0] * grid[1] * grid[2]
        allowed = total if seconds < pacing.CUT_SECONDS else total * pacing.BATCH_SECONDS / seconds
        first, grid = pacing.next_box(grid, done, max(int(allowed), 2), self._longest_side)
        part = (*key, first)
        bound = self._bound.get(part) or self._bind(part, program, step, slots, first, grid)
        count = grid[0] * grid[1] * grid[2]
        self._run(bound, grid, seconds * count / total, step.label)
        return (done + count) % total

    def _run(self, bound: Bound, grid: Grid, seconds: float, label: str) -> None:
        batch = self._open or self._current()
        if self.observer is not None and self._can_time:
            batch.timestamps = batch.timestamps or Timestamps(self._device)
            batch.timestamps.dispatch(batch.encoder, bound, grid, self.observer, label)
        else:
            batch.encoder.dispatch(bound, grid)
            if self.observer is not None:
                self.observer(Span("kernel", label, time.perf_counter(), float("nan")))
        for storage in bound.storages:
            storage.batch = self._batch
        rate = bound.program.rate
        batch.shares[rate] = batch.shares.get(rate, 0.0) + seconds
        self.seconds += seconds + pacing.DISPATCH_SECONDS
        self.stats.dispatches += 1

    def _program(self, step: Dispatch) -> Program:
        program = self._programs.find(step.shader)
        if program is None:
            started = time.perf_counter()
            program = self._programs.compile(step.shader, pacing.Rate(self._first_guess))
            self.stats.compiles += 1
            self._observe("compile", step.label, started)
        return program

    def _bind(
        self, key: Any, program: Program, step: Dispatch, slots: list[Storage], *box: Grid
    ) -> Bound:
        bound = self._programs.bind(key, program, step, slots, box[0])
        if not step.shader.trusted:
            # wgpu rejects a whole command buffer without saying why, so this is tried alone.
            trial = Encoder(self._handle)
            trial.dispatch(bound, box[1])
            try:
                native.release_commands(trial.finish())
            except native.GPUError:
                self._programs.forget(key)
                raise
        return bound

    def _copy(self, source: Storage, skip: int, target: Storage, start: int, nbytes: int) -> None:
        self._current().encoder.copy(source.handle, skip, target.handle, start, nbytes)
        source.batch = target.batch = self._batch
        self.seconds += nbytes * pacing.SECONDS_PER_BYTE

    def _clear(self, target: Storage, start: int, nbytes: int) -> None:
        self._current().encoder.clear(target.handle, start, nbytes)
        target.batch = self._batch
        slow, quick = pacing.SOFTWARE_SECONDS_PER_CLEARED_BYTE, pacing.SECONDS_PER_BYTE
        self.seconds += nbytes * (slow if self.is_software else quick)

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
        self._observe("upload", "upload", started, len(data))

    def _write(self, target: Storage, start: int, data: Array) -> None:
        words, spare = len(data) // 4 * 4, len(data) % 4
        if words:
            native.write_buffer(self._queue, target.handle, start, data.ctypes.data, words)
        if spare:
            last = data[words:].tobytes().ljust(4, b"\0")
            native.write_buffer(self._queue, target.handle, start + words, last, 4)
        self._current()
        target.batch = self._batch
        self.seconds += len(data) * pacing.SECONDS_PER_BYTE

    def _download(self, step: Download, source: Storage, data: Array) -> None:
        _, start, stop = step.source
        skip = start % 4
        nbytes = round_up(stop - start + skip, 4)
        staging = self._staging.acquire(nbytes, mappable=True)
        self._current().staging.append(staging)
        self._copy(source, start - skip, staging, 0, nbytes)
        into = data[step.offset : step.offset + stop - start]
        self._current().downloads.append((staging, skip, into, self.observer))

    def _fill_downloads(self, batch: _Batch) -> None:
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

    def _observe(self, kind: str, name: str, started: float, nbytes: int = 0) -> None:
        if self.observer is not None:
            self.observer(Span(kind, name, started, time.perf_counter() - started, nbytes))

    def _map(self, storage: Storage) -> None:
        # These buffers stay mapped underneath, and are coherent. Unmapping at once means that no
        # submit can ever meet a mapped buffer, which would abort the process.
        (storage.address,) = native.map_now(self._handle, [storage.buffer], write=True)
        native.unmap(storage.handle)
        storage.batch = max(storage.batch, 0)

    def _create(self, capacity: int, mappable: bool) -> Storage:
        usage = _STORAGE | (_USAGE.MAP_READ | _USAGE.MAP_WRITE if mappable else 0)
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
            raise faults.translated(error) from None
        return Storage(buffer, native.handle(buffer), capacity, mappable)

    def _free(self, storage: Storage) -> None:
        for key in list(storage.bindings):
            self._programs.forget(key)
        native.release(storage.buffer)

    def _settle(self) -> None:
        native.wait(self._handle)
