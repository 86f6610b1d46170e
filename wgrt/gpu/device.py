"""The real `Backend`: one wgpu device."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import wgpu

from wgrt.dtypes import DType
from wgrt.errors import DeviceLostError, Error, NoDeviceError
from wgrt.gpu import faults, native, pacing, polling
from wgrt.gpu.adapter import MAPPABLE, NO_MEMORY_LIMIT, Adapter, wgpu_adapter_of
from wgrt.gpu.backend import Observer, Stats
from wgrt.gpu.batch import Batch
from wgrt.gpu.dispatching import Dispatcher
from wgrt.gpu.encoder import Encoder
from wgrt.gpu.hostpool import HostPool
from wgrt.gpu.mailboxes import Mailboxes
from wgrt.gpu.pool import Memory, Pool, Storage
from wgrt.gpu.programs import Program, Programs
from wgrt.gpu.receipts import Receipts
from wgrt.gpu.replay import CallReplays, Replays
from wgrt.gpu.textures import TextureRuns, TextureStorage
from wgrt.gpu.transfers import Transfers
from wgrt.gpu.uniforms import Uniforms
from wgrt.gpu.warming import Warmer
from wgrt.plan import Clear, Copy, Dispatch, Download, Plan, Shader, Step, Upload
from wgrt.spec import Array, Shape, round_up

_USAGE = wgpu.BufferUsage
_STORAGE = _USAGE.STORAGE | _USAGE.COPY_SRC | _USAGE.COPY_DST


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
        is_opengl, self._is_metal = adapter.backend == "OpenGL", adapter.backend == "Metal"
        # OpenGL may run the work inside the submit, and aborts if a second thread calls meanwhile.
        self.depth, self.compiles_anywhere = (1, False) if is_opengl else (2, True)
        largest = limits["max-buffer-size"]

        # With a dynamic offset new parameters need no new bind group. But lavapipe makes one of its
        # own for every such dispatch.
        is_dynamic = not self.is_software
        self._programs = Programs(self._device, pacing.FIRST_GUESS[adapter.kind], is_dynamic)
        self.compiled: Mapping[Shader, object] = self._programs.ready
        create_page = partial(self._create_buffer, usage=_USAGE.UNIFORM | _USAGE.COPY_DST)
        alignment = limits["min-uniform-buffer-offset-alignment"]
        self._uniforms = Uniforms(create_page, self._queue, alignment, largest, is_dynamic)
        can_time = "timestamp-query" in features
        self._dispatcher = Dispatcher(
            self._device, self._programs, self._uniforms, self.stats, adapter.kind, limits, can_time
        )
        self._bindings = self._dispatcher.bindings
        # Metal orders a pass's dispatches by itself, and each pass costs it a command buffer.
        self._replays = Replays(self._dispatcher, has_barriers=not self._is_metal)
        self._calls = CallReplays(self._dispatcher, self.stats)
        self._receipts = Receipts(self._device, self._programs) if self._is_metal else None
        scratch_usage = _USAGE.UNIFORM | _USAGE.STORAGE | _USAGE.INDIRECT
        create_scratch = partial(self._create_buffer, usage=scratch_usage)
        self._warmer = Warmer(self._handle, self._queue, create_scratch, is_opengl)

        self._pool = Pool(self._create, self._free, self._settle, limit=memory, largest=largest)
        self._textures = TextureRuns(self._device, self._dispatcher, self._pool, self.is_software)
        # Outside the memory limit, so that a full device can still be read.
        self._staging = Pool(
            self._create_staging, self._free, self._settle, limit=NO_MEMORY_LIMIT, largest=largest
        )
        create_mailbox = partial(self._create_buffer, usage=_USAGE.MAP_WRITE | _USAGE.COPY_SRC)
        self._mailboxes = Mailboxes(self._handle, create_mailbox, largest)
        # A software driver's own memory is written directly, and OpenGL may only pretend to map.
        self._has_mailboxes = not (self.is_software or is_opengl)
        self._transfers = Transfers(
            self._handle, self._queue, self._staging, self._mailboxes, self.is_software
        )
        self.host = HostPool()
        self._open: Batch | None = None
        # None for a batch with nothing in it.
        self._flying: deque[Batch | None] = deque()
        # The number of the open batch, and when the last one was seen to have run.
        self._batch, self._last_end = 1, 0.0
        self.dead = self._pool.dead
        self.observer: Observer | None = None

    @property
    def seconds(self) -> float:
        return 0.0 if self._open is None else self._open.seconds

    def acquire(self, nbytes: int, clear: bool, wanted: Storage | None = None) -> Storage:
        storage = self._pool.acquire(nbytes, self._always_mappable, wanted)
        # wgpu zeroes new buffers itself, and aborts if it is asked to clear no bytes.
        if clear and storage.batch >= 0 and nbytes:
            self._transfers.clear(self._current(), storage, 0, round_up(nbytes, 4))
        return storage

    def upload_memory(self, shape: Shape, dtype: DType) -> Array:
        mailbox = self._mailboxes.empty(shape, dtype) if self._has_mailboxes else None
        return self.host.empty(shape, dtype) if mailbox is None else mailbox

    def compile(self, shader: Shader) -> Program:
        return self._programs.compile(shader)

    def install(self, step: Dispatch, program: Program) -> None:
        self._programs.ready.setdefault(step.shader, program)
        self.stats.compiles += 1
        if self.is_software:
            # The step itself will report what is wrong, if it is more than the scratch's size.
            with contextlib.suppress(native.GPUError, Error), contextlib.ExitStack() as cleanup:
                textures = []
                for texture in step.textures:
                    textures.append(self._textures.stand_in(texture))
                    cleanup.callback(self._free, textures[-1])
                self._warmer.warm(step, program, textures)
                self._settle()

    def record(self, step: Step, slots: list[Storage], data: Array | None, done: int) -> int:
        batch, transfers = self._open or self._current(), self._transfers
        try:
            if type(step) is Dispatch:
                if step.textures:
                    is_over = self._textures.record(batch, step, slots, done > 0, self.observer)
                    return 0 if is_over else done + 1
                return self._dispatcher.record(batch, step, slots, done, self.observer)
            if type(step) is Copy:
                (source, skip, _), (target, start, stop) = step
                transfers.copy(batch, slots[source], skip, slots[target], start, stop - start)
            elif type(step) is Clear:
                target, start, stop = step.target
                transfers.clear(batch, slots[target], start, stop - start)
            elif type(step) is Upload:
                transfers.upload(batch, step, slots[step.target.slot], data, self.observer)
            elif type(step) is Download:
                assert data is not None
                transfers.download(batch, step, slots[step.source.slot], data, self.observer)
        except native.GPUError as error:
            raise faults.as_wgrt_error(error) from None
        return 0

    def replay_call(self, step: Dispatch, slots: list[Storage]) -> float:
        return self._calls.record(self._open or self._current(), step, slots)

    def replay(self, plan: Plan, index: int, slots: list[Storage], limit: float) -> int:
        if self.observer is not None:
            return 0
        try:
            count = self._replays.record(self._current(), plan, index, slots, limit)
        except native.GPUError as error:
            raise faults.as_wgrt_error(error) from None
        self.stats.dispatches += count
        return count

    def should_submit(self) -> bool:
        if self.is_software:
            # It would only take the cores from the threads that feed it.
            return False
        # Filling its downloads can then overlap the next batch.
        has_downloads = self._open is not None and bool(self._open.downloads)
        return has_downloads or not self._flying or native.is_idle(self._handle)

    def submit(self) -> None:
        batch, self._open = self._open, None
        if batch is None:
            self._flying.append(None)
            return
        self._batch += 1
        try:
            self._uniforms.flush()
            if self._receipts is not None:
                batch.receipt = self._receipts.request(batch.encoder)
            commands = batch.encoder.finish()
        except native.GPUError as error:
            raise faults.as_wgrt_error(error) from None
        if self._flying and (batch.on_timed or batch.timestamps):
            # Its time is wanted without that of the one before.
            self._settle()
        batch.started = time.perf_counter()
        for rate in batch.shares:
            rate.used = batch.started
        batch.index = native.submit(self._queue, [*batch.trials, commands])
        if self._is_metal:
            batch.index = native.watch_latest_submission(self._device.queue)
        self.stats.submissions += 1
        self._flying.append(batch)
        self._evict()

    def wait(self) -> None:
        batch = self._flying.popleft()
        if batch is None:
            return
        if self._is_metal:
            polling.wait_until(partial(native.has_run, self._handle, batch.index))
        else:
            native.wait(self._handle, batch.index)
        previous_end, self._last_end = self._last_end, time.perf_counter()
        batch.learn(previous_end, self._last_end)
        try:
            if self._receipts is not None and batch.receipt is not None:
                self._receipts.check(batch.receipt)
            self._transfers.finish(batch)
            if batch.timestamps:
                batch.timestamps.report(batch.started)
        except native.GPUError as error:
            raise DeviceLostError(f"the device was lost: {error}") from None

    def share(self, storage: Storage) -> Storage:
        if not storage.mappable:
            private, storage = storage, self._pool.acquire(storage.capacity, mappable=True)
            self._transfers.copy(self._current(), private, 0, storage, 0, private.capacity)
            self.submit()
            self.wait()
            self.dead.append(private)
        self._transfers.map(storage)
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
        return self._pool.trim() | self._staging.trim() | self._mailboxes.trim() | self.host.trim()

    def close(self) -> None:
        self._bindings.forget(self._bindings.bound)
        self._programs.ready.clear()
        if self._receipts is not None:
            self._receipts.stamp.release()
        for page in self._uniforms.take_pages():
            self._free(page)
        is_lent = self._pool.close() | self._mailboxes.trim(idle_seconds=0)
        self._staging.close()
        self.host.trim(idle_seconds=0)
        self.dead.clear()
        self._flying.clear()
        self._open = self._receipts = None
        self._has_mailboxes = False
        del self._warmer
        # Releasing a lost device frees all its memory. What is lent keeps it alive by its buffer.
        if not is_lent:
            native.release(self._device)
        # wgpu-py's finalizers are Python, and would swallow a Ctrl-C on the user's thread.
        del self._device, self._programs, self._dispatcher, self._replays, self._calls
        del self._textures

    def _current(self) -> Batch:
        if self._open is None:
            closing = None if self._receipts is None else self._receipts.stamp
            self._open = Batch(self._batch, Encoder(self._handle, closing))
        return self._open

    def _evict(self) -> None:
        """Bounds the caches. Only between batches, so that no handle goes while it is in use."""
        for program in self._programs.take_surplus():
            self._bindings.forget(program.bindings)
        if self._uniforms.is_full:
            for page in self._uniforms.take_pages():
                self._free(page)
        self._bindings.forget_surplus()

    def _create(self, capacity: int, mappable: bool) -> Storage:
        # The host writes these too. MAP_WRITE would ask for uncached memory, which is slow to read.
        usage = _STORAGE | (_USAGE.MAP_READ if mappable else 0)
        return self._create_buffer(capacity, usage, mappable)

    def _create_staging(self, capacity: int, mappable: bool) -> Storage:
        usage = _USAGE.COPY_DST | (_USAGE.MAP_READ if mappable else _USAGE.COPY_SRC)
        return self._create_buffer(capacity, usage, mappable)

    def _create_buffer(self, capacity: int, usage: int, mappable: bool = False) -> Storage:
        if self.is_software:
            faults.check_host_memory(capacity)
        try:
            buffer = self._device.create_buffer(size=capacity, usage=usage)
        except native.GPUError as error:
            raise faults.as_wgrt_error(error) from None
        return Storage(buffer, native.handle(buffer), capacity, mappable)

    def _free(self, storage: Storage) -> None:
        self._bindings.forget(storage.bindings)
        native.release(storage.buffer)
        if isinstance(storage, TextureStorage):
            native.release(storage.texture)
        storage.buffer = storage.successor = None

    def _settle(self) -> None:
        if self._is_metal:
            polling.wait_until(lambda: native.is_idle(self._handle))
        else:
            native.wait(self._handle)
